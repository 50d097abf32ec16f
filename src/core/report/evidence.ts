// Decides whether the evidence supports recommending a run's selected candidate, and calling it better.

import { mean } from "../base/collections.ts";
import { getGroupKey } from "../dataset/near-duplicates.ts";
import { findLostLabel, type LabelRecall } from "../execution/label-recall.ts";
import type { CandidateRecord, RunState } from "../execution/run-state.ts";
import { getScoreDifferences, type HasResults } from "../execution/scores.ts";
import type { DatasetRow } from "../model/dataset-row.ts";
import { computeGainPValue, computePairedDelta, type ScoreDelta } from "../numerics/statistics.ts";

export interface Evidence {
  isRecommended: boolean;
  /** On the test rows, if there are any. */
  scoreDelta?: ScoreDelta;
  /** How many times the held-out rows have been examined: 1 for the test, and 1 more per confirmation. */
  checkCount: number;
  lostLabel?: LabelRecall;
}

export const MAX_CONFIRMATION_ROW_COUNT = 100;
/** One-sided significance levels of the first check. Each later check halves them, so their sums are at most twice these. */
const SIGNIFICANCE = { recommendation: 0.05, verdict: 0.025 };

/** `testRows` are the held-out rows on which both `challenger` and the baseline have a result. */
export function assessEvidence(
  state: RunState,
  challenger: CandidateRecord,
  validationRows: DatasetRow[],
  testRows: DatasetRow[],
): Evidence {
  const { baseline } = state;
  const lostLabel = findLostLabel(challenger, baseline, [...validationRows, ...testRows]);
  const isEligible = !lostLabel && challenger.dropReason === undefined;
  const scoreDelta = computeDelta(challenger, baseline, testRows);
  if (!scoreDelta)
    return {
      isRecommended: isEligible && hasValidationEvidence(state, challenger, validationRows),
      checkCount: 0,
      lostLabel,
    };
  const checkCount = countChecks(state, testRows.length);
  const pValue = computeGainPValue(getGroupDifferences(challenger, baseline, testRows)) * 2 ** (checkCount - 1);
  const isSignificantLoss = scoreDelta.verdict === "worse";
  const verdict = isEligible && pValue < SIGNIFICANCE.verdict ? "better" : isSignificantLoss ? "worse" : "unclear";
  return {
    isRecommended: isEligible && pValue < SIGNIFICANCE.recommendation,
    scoreDelta: { ...scoreDelta, verdict },
    checkCount,
    lostLabel,
  };
}

/** Returns undefined if the two have no scored row in common. */
export function computeDelta(candidate: HasResults, reference: HasResults, rows: DatasetRow[]): ScoreDelta | undefined {
  const differences = getScoreDifferences(candidate, reference, rows);
  if (differences.length === 0) return undefined;
  return { ...computePairedDelta(getGroupDifferences(candidate, reference, rows)), rowCount: differences.length };
}

/**
 * The validation rows selected `challenger`, so the significance level is divided among all scored candidates. Cached
 * responses may come from an earlier version of the model, so a run that used any has no such evidence.
 */
function hasValidationEvidence(state: RunState, challenger: CandidateRecord, rows: DatasetRow[]): boolean {
  const candidateCount =
    [...state.candidates.values()].filter(({ resultsByRowId }) => resultsByRowId.size > 0).length - 1;
  const pValue = computeGainPValue(getGroupDifferences(challenger, state.baseline, rows));
  return state.cacheHitCount === 0 && pValue * Math.max(1, candidateCount) < SIGNIFICANCE.recommendation;
}

/** Near-duplicate rows are not independent, so each group contributes its mean difference once. */
function getGroupDifferences(candidate: HasResults, reference: HasResults, rows: DatasetRow[]): number[] {
  return Array.from(Map.groupBy(rows, getGroupKey).values(), (group) =>
    getScoreDifferences(candidate, reference, group),
  )
    .filter((differences) => differences.length > 0)
    .map(mean);
}

/** An unfinished test counts as an extra check, because the user chose when to stop it. */
function countChecks({ header, ended }: RunState, testedRowCount: number): number {
  const confirmationCount = Math.ceil(
    Math.max(0, testedRowCount - header.plan.testRowCount) / MAX_CONFIRMATION_ROW_COUNT,
  );
  return Math.max(1, confirmationCount + Number(header.plan.testRowCount > 0) + Number(ended?.status !== "finished"));
}
