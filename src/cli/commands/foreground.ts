// Executes a run command in the foreground, with progress, signal handling and a final report.

import { InputError } from "../../core/base/errors.ts";
import type { RunKind } from "../../core/model/run-command.ts";
import { formatPercent } from "../../core/report/format.ts";
import type { Report } from "../../core/report/report.ts";
import { convertToModelConfig } from "../../formats/model-options.ts";
import { executeCommand, type RunCommand } from "../../run/execute-command.ts";
import type { StartRunCommand } from "../../run/start-run.ts";
import { parseRuntimeOptions, type RuntimeFlags, type TaskFlags } from "../options/definitions.ts";
import { parseTaskSpec } from "../options/task-spec.ts";
import { EXIT_STATUS } from "../terminal/exit-status.ts";
import { printRun } from "../terminal/print-run.ts";
import { createDownloadListener, createProgressListener } from "../terminal/progress.ts";
import { writeStderr } from "../terminal/streams.ts";

const SHUTDOWN_TIMEOUT_MS = 400;

export async function executeInForeground(command: RunCommand, flags: RuntimeFlags): Promise<void> {
  const interruption = new AbortController();
  const { signal } = interruption;
  const { state, candidateId } = await executeCommand(command, {
    runtime: parseRuntimeOptions(flags),
    signal,
    onDownload: createDownloadListener(),
    onOpen: (journal) => {
      for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(name, () => interruption.abort());
      writeStderr(`Run ${journal.state.header.runId}`);
      journal.listeners.add(createProgressListener(journal.state));
      return undefined;
    },
  });
  const report = printRun(state, false, { json: flags.json, candidateId });
  if (signal.aborted) {
    process.exitCode = EXIT_STATUS.interrupted;
    // A normal exit would wait for a model that is still loading.
    process.stdout.write("", () => setTimeout(() => process.kill(process.pid, "SIGKILL"), SHUTDOWN_TIMEOUT_MS).unref());
  } else if (report.status === "paused") process.exitCode = EXIT_STATUS.paused;
  else if (command.kind !== "try") applyGate(report, state.header.minScore);
}

function applyGate({ baseline: { validationScore } }: Report, minScore: number | undefined): void {
  if (minScore === undefined || (validationScore ?? 0) >= minScore - 1e-9) return;
  writeStderr(`The score is ${formatPercent(validationScore)}, but --min-score is ${formatPercent(minScore)}.`);
  process.exitCode = EXIT_STATUS.failed;
}

export async function createStartCommand(kind: RunKind, prompt: string, flags: TaskFlags): Promise<StartRunCommand> {
  const { blackBox } = flags;
  if (blackBox === undefined)
    throw new InputError(
      "invalidOption",
      "--black-box is missing. Use --black-box MODEL --base-url URL, or --black-box FILE.gguf.",
    );
  const models = convertToModelConfig({ ...flags, blackBox });
  return { kind, taskSpec: await parseTaskSpec(prompt, flags), models, useCache: flags.cache };
}
