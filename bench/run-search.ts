// Writes a prompt and its rows to temporary files, and optimizes them with the command that the CLI uses.

import { mkdtempDisposable, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import type { RunState } from "../src/core/execution/run-state.ts";
import type { Message } from "../src/core/model/chat.ts";
import type { Example } from "../src/core/model/dataset-row.ts";
import { DEFAULT_RUNTIME_OPTIONS } from "../src/core/model/runtime-options.ts";
import { convertToModelConfig } from "../src/formats/model-options.ts";
import type { Options } from "../src/formats/options.ts";
import { type CommandOptions, executeCommand } from "../src/run/execute-command.ts";

export interface SearchSpec extends Pick<CommandOptions, "onOpen"> {
  prompt: Message[] | string;
  rows: Pick<Example, "inputs" | "expected">[];
  options: Options;
  /** The endpoint of the target model. */
  baseUrl: string;
  localModelPath: string;
}

/** Skips the test, so that the search gets all of `options.maxCalls`. Throws unless the run finishes. */
export async function runSearch(spec: SearchSpec): Promise<RunState> {
  const { prompt, rows, options, baseUrl, localModelPath, onOpen } = spec;
  await using directory = await mkdtempDisposable(path.join(tmpdir(), "instinct-bench-"));
  const promptPath = path.join(directory.path, typeof prompt === "string" ? "prompt.txt" : "prompt.json");
  const datasetPath = path.join(directory.path, "rows.json");
  const records = rows.map(({ inputs, expected }) => ({ ...inputs, output: expected }));
  await writeFile(promptPath, typeof prompt === "string" ? prompt : JSON.stringify(prompt, null, 2));
  await writeFile(datasetPath, JSON.stringify(records, null, 2));
  const { state } = await executeCommand(
    {
      kind: "optimize",
      taskSpec: { promptPath, datasetPath, options, test: false },
      models: convertToModelConfig({ blackBox: "bench", baseUrl, whiteBox: localModelPath }),
      useCache: false,
    },
    { runtime: { ...DEFAULT_RUNTIME_OPTIONS, timeoutSeconds: 3600 }, signal: new AbortController().signal, onOpen },
  );
  assertRunFinished(state);
  return state;
}

export function assertRunFinished({ header, ended }: RunState): void {
  if (ended?.status !== "finished")
    throw new Error(`The run ${header.runId} ended with status "${ended?.status}": ${ended?.error?.message}`);
}
