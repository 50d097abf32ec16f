// The maximum calls that `try` and `confirm` would add to a run.

import type { RunState } from "../execution/run-state.ts";
import { BASELINE_ID } from "../model/candidate.ts";
import type { DatasetRow } from "../model/dataset-row.ts";
import { getHeldOutRows } from "../model/plan.ts";
import { addRetryAllowance, getCallsPerRow } from "../task/plan.ts";
import { MAX_CONFIRMATION_ROW_COUNT } from "./evidence.ts";
import { getIncludedValidationRows } from "./report.ts";

export interface CallEstimates {
  tryCallCount: number;
  /** 0 if there is nothing to confirm. */
  confirmCallCount: number;
}

export function estimateAdditionalCalls(state: RunState): CallEstimates {
  const { task, settings, previousRun } = state.header;
  const callsPerRow = getCallsPerRow(task, settings);
  const rows = getIncludedValidationRows(state);
  const unscoredBaselineRows = rows.filter(({ id }) => !state.baseline.resultsByRowId.has(id));
  const confirmCallCount = getConfirmationRows(state).length * callsPerRow * (previousRun ? 3 : 2);
  return {
    tryCallCount: addRetryAllowance((rows.length + unscoredBaselineRows.length) * callsPerRow),
    confirmCallCount: confirmCallCount && addRetryAllowance(confirmCallCount),
  };
}

/** Returns the next held-out rows on which the selected candidate has no result. */
export function getConfirmationRows({ header, selectedId, candidates, excludedRows }: RunState): DatasetRow[] {
  if (selectedId === undefined || selectedId === BASELINE_ID) return [];
  const { resultsByRowId } = candidates.get(selectedId)!;
  return getHeldOutRows(header.plan)
    .filter(({ id }) => !resultsByRowId.has(id) && !excludedRows.has(id))
    .slice(0, MAX_CONFIRMATION_ROW_COUNT);
}
