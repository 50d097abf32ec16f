// Writes a candidate into the prompt file.

import path from "node:path";
import { assertWritable, readTextFile, writeTextFile } from "../adapters/files/text-file.ts";
import { withFileContext } from "../core/base/errors.ts";
import { LIMITS } from "../core/base/limits.ts";
import type { RunState } from "../core/execution/run-state.ts";
import { type Acceptance, planAcceptance } from "../core/prompt/accept.ts";
import { buildReport } from "../core/report/report.ts";
import { getCandidate, openRun } from "./history.ts";

export interface AcceptRequest {
  /** Default: the run's best. */
  candidateId?: string;
  /** Replace the instruction even if it was edited after the run started. */
  force?: boolean;
}

export function planRunAcceptance(
  state: RunState,
  currentText: string,
  { candidateId = buildReport(state, false).best.id, force }: AcceptRequest,
): Acceptance & { candidateId: string } {
  const { task } = state.header;
  const candidate = getCandidate(state, candidateId);
  const acceptance = withFileContext({ path: task.prompt.path, name: path.basename(task.prompt.path) }, () =>
    planAcceptance(task, candidate, currentText, { undoPatch: state.accepted?.undoPatch, force }),
  );
  return { ...acceptance, candidateId };
}

/** The editor applies and saves the edit itself, and can overwrite a read-only file. */
export async function planEditorAcceptance(
  state: RunState,
  currentText: string,
  request: AcceptRequest,
): Promise<Acceptance> {
  await assertWritable(state.header.task.prompt.path);
  return planRunAcceptance(state, currentText, request);
}

export async function acceptOnDisk(
  runId: string,
  request: AcceptRequest = {},
): Promise<Acceptance & { candidateId: string; file: string; previousText: string }> {
  using run = openRun(runId);
  const { journal } = run;
  const file = journal.state.header.task.prompt.path;
  const current = await readTextFile(file, file, LIMITS.promptBytes);
  const acceptance = planRunAcceptance(journal.state, current.text, request);
  if (acceptance.text !== current.text) {
    await writeTextFile(file, { ...current, text: acceptance.text });
    journal.emit({ type: "accepted", candidateId: acceptance.candidateId, undoPatch: acceptance.undoPatch });
  }
  return { ...acceptance, file, previousText: current.text };
}
