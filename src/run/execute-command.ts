// The entry point for every command that spends calls. The command line, the server, tests and benchmarks all use it.

import type { JournalFile } from "../adapters/store/journal-file.ts";
import { openRun } from "../adapters/store/runs.ts";
import type { RunState } from "../core/execution/run-state.ts";
import type { StoredRunCommand } from "../core/model/run-command.ts";
import type { Clock } from "../core/model/services.ts";
import { ModelLoader, type ModelLoaderOptions } from "./model-loader.ts";
import { RunSession } from "./run-session.ts";
import { startRun, type StartRunCommand } from "./start-run.ts";

export type RunCommand = StartRunCommand | StoredRunCommand;

export interface CommandOptions extends ModelLoaderOptions {
  /** Called once the run is stored and locked, before any call. The result is disposed before the lock is released. */
  onOpen?: (journal: JournalFile) => Disposable | undefined;
  clock?: Clock;
  createModelLoader?: (options: ModelLoaderOptions) => ModelLoader;
}

export interface CommandResult {
  state: RunState;
  /** The candidate that `try` scored. */
  candidateId?: string;
}

/** Once the run is open, an abort resolves normally with the results so far. */
export async function executeCommand(command: RunCommand, options: CommandOptions): Promise<CommandResult> {
  const { runtime, signal, clock, onOpen, createModelLoader } = options;
  const models = createModelLoader?.(options) ?? new ModelLoader(options);
  try {
    using run = "runId" in command ? openRun(command.runId) : await startRun(command, models);
    using _subscription = onOpen?.(run.journal);
    const session = new RunSession({ ...run, models, runtime, signal, clock });
    const candidateId = await dispatchCommand(session, command).catch((error: unknown) => {
      if (signal.aborted) return undefined;
      throw error;
    });
    return { state: run.journal.state, candidateId };
  } finally {
    // After an abort, a model may still be loading. Disposal waits for it, but the caller does not.
    const disposal = models[Symbol.asyncDispose]();
    if (!signal.aborted) await disposal;
  }
}

async function dispatchCommand(session: RunSession, command: RunCommand): Promise<string | undefined> {
  if (command.kind === "try") return session.tryInstruction(command.instruction, command.parentId);
  if (command.kind === "resume") await session.resume(command);
  else if (command.kind === "confirm") await session.confirm();
  else await session.execute();
  return undefined;
}
