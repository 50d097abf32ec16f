// The outputs behind a run's scores, row by row.

import type { RowResult } from "../execution/events.ts";
import type { CandidateRecord, RunState } from "../execution/run-state.ts";
import type { DatasetRow } from "../model/dataset-row.ts";
import { getHeldOutRows, getValidationRows, type Splits } from "../model/plan.ts";

export interface RowOutput {
  candidate: CandidateRecord;
  split: keyof Splits;
  row: DatasetRow;
  result: RowResult;
}

export function listRowOutputs({ header: { plan } }: RunState, candidates: Iterable<CandidateRecord>): RowOutput[] {
  const splits = [
    ["validation", getValidationRows(plan)],
    ["test", getHeldOutRows(plan)],
    ["training", plan.training],
  ] as const;
  return [...candidates].flatMap((candidate) =>
    splits.flatMap(([split, rows]) =>
      rows.flatMap((row) => {
        const result = candidate.resultsByRowId.get(row.id);
        return result ? [{ candidate, split, row, result }] : [];
      }),
    ),
  );
}
