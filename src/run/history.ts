// The stored runs, for the command line and the server.

import { InputError } from "../core/base/errors.ts";
import type { CandidateRecord, RunState } from "../core/execution/run-state.ts";

export type { JournalFile } from "../adapters/store/journal-file.ts";
export { listRuns, openRun, readRun, type RunSnapshot } from "../adapters/store/runs.ts";

export function getCandidate({ candidates, header }: RunState, candidateId: string): CandidateRecord {
  const candidate = candidates.get(candidateId);
  if (candidate) return candidate;
  throw new InputError(
    "candidateNotFound",
    `The run has no candidate "${candidateId}". "instinct show ${header.runId}" lists them.`,
  );
}
