// A run's entry in the history.

import type { RunState } from "../execution/run-state.ts";
import { getHeldOutRows } from "../model/plan.ts";
import type { LiteralAnchor } from "../model/task.ts";
import { getGroupId } from "../task/task-splits.ts";
import { buildReport, type Report } from "./report.ts";

export interface RunSummary extends Pick<Report, "runId" | "kind" | "status" | "promptPath" | "callCount" | "verdict"> {
  startTime: number;
  literal?: LiteralAnchor;
  /** The test score if there is one, and otherwise the validation score. */
  baselineScore: number | null;
  bestScore: number | null;
  acceptedId?: string;
  hasCandidates: boolean;
  testedRowIds: string[];
  /** The `getGroupId` of each training row. */
  trainedGroupIds: string[];
}

export function buildSummary(state: RunState, isRunning: boolean): RunSummary {
  const { runId, kind, status, promptPath, callCount, verdict, baseline, best } = buildReport(state, isRunning);
  const { startTime, task, plan } = state.header;
  return {
    runId,
    kind,
    status,
    promptPath,
    callCount,
    verdict,
    startTime,
    literal: task.prompt.literal,
    baselineScore: baseline.testScore ?? baseline.validationScore,
    bestScore: best.testScore ?? best.validationScore,
    acceptedId: state.accepted?.candidateId,
    hasCandidates: state.candidates.size > 1,
    trainedGroupIds: plan.training.map(getGroupId),
    testedRowIds: getHeldOutRows(plan)
      .map(({ id }) => id)
      .filter((id) => state.baseline.resultsByRowId.has(id)),
  };
}
