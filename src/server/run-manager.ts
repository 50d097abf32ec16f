// Tracks the runs that this process is executing, and reports their progress.

import { throttle } from "es-toolkit";
import type { RunEvent } from "../core/execution/events.ts";
import { createRemainingTimeEstimator } from "../core/report/estimate.ts";
import type { EditorCommand, MarkSnapshot, Params, Progress, Result } from "../protocol/server.ts";
import { executeCommand, type RunCommand } from "../run/execute-command.ts";
import { type JournalFile, openRun, readRun, type RunSnapshot } from "../run/history.ts";
import { resolveMark } from "../run/marks.ts";
import type { TaskSpec } from "../run/sources.ts";

const PROGRESS_INTERVAL_MS = 150;

export class RunManager {
  readonly #activeJournals = new Map<string, JournalFile>();
  readonly #sendProgress: (progress: Progress) => void;

  constructor(sendProgress: (progress: Progress) => void) {
    this.#sendProgress = sendProgress;
  }

  readRun(runId: string): RunSnapshot {
    const journal = this.#activeJournals.get(runId);
    return journal ? { state: journal.state, isRunning: true } : readRun(runId);
  }

  appendEvent(runId: string, event: RunEvent): void {
    const activeJournal = this.#activeJournals.get(runId);
    if (activeJournal) return activeJournal.emit(event);
    using run = openRun(runId);
    run.journal.emit(event);
  }

  async executeCommand(
    { command, runtime, progressToken }: Params<"executeCommand">,
    signal: AbortSignal,
  ): Promise<Result<"executeCommand">> {
    const { state, candidateId } = await executeCommand(await resolveCommand(command), {
      runtime,
      signal,
      onDownload: (downloadedBytes, totalBytes) =>
        this.#sendProgress({ progressToken, download: { downloadedBytes, totalBytes } }),
      onOpen: (journal) => this.#trackRun(journal, progressToken),
    });
    return { runId: state.header.runId, candidateId };
  }

  #trackRun(journal: JournalFile, progressToken: number): Disposable {
    const { state } = journal;
    const { runId } = state.header;
    const getRemainingSeconds = createRemainingTimeEstimator(state, Date.now);
    const reportProgress = throttle(() => {
      const { phase, callCount, maxCalls } = state;
      this.#sendProgress({ progressToken, runId, phase, callCount, maxCalls, remainingSeconds: getRemainingSeconds() });
    }, PROGRESS_INTERVAL_MS);
    this.#activeJournals.set(runId, journal);
    journal.listeners.add(reportProgress);
    reportProgress();
    return {
      [Symbol.dispose]: () => {
        reportProgress.cancel();
        this.#activeJournals.delete(runId);
      },
    };
  }
}

export async function resolveSnapshot({ root, mark, unsavedFiles }: MarkSnapshot): Promise<TaskSpec> {
  return { ...(await resolveMark(root, mark)), unsavedFiles, workspaceRoot: root };
}

async function resolveCommand(command: EditorCommand): Promise<RunCommand> {
  if ("runId" in command) return command;
  const { snapshot, ...rest } = command;
  return { ...rest, taskSpec: await resolveSnapshot(snapshot), useCache: true };
}
