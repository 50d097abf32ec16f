// Reads scores from a candidate's results.

import type { DatasetRow } from "../model/dataset-row.ts";
import type { RowResult } from "./events.ts";

export interface HasResults {
  resultsByRowId: ReadonlyMap<string, RowResult>;
}

/** Skips rows on which `candidate` has no result. */
export function getScores(candidate: HasResults, rows: readonly DatasetRow[]): number[] {
  return rows.flatMap(({ id }) => candidate.resultsByRowId.get(id)?.score ?? []);
}

/** Returns the score of `candidate` minus that of `reference`, for each row on which both have a result. */
export function getScoreDifferences(
  candidate: HasResults,
  reference: HasResults,
  rows: readonly DatasetRow[],
): number[] {
  return rows.flatMap(({ id }) => {
    const [result, referenceResult] = [candidate.resultsByRowId.get(id), reference.resultsByRowId.get(id)];
    return result && referenceResult ? [result.score - referenceResult.score] : [];
  });
}
