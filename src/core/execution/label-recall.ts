// Recall by label, and the check that a candidate has not given up a label.

import { mean } from "../base/collections.ts";
import { detectLabels } from "../dataset/labels.ts";
import type { DatasetRow } from "../model/dataset-row.ts";
import { normalizeText } from "../parsing/text.ts";
import { getScores, type HasResults } from "./scores.ts";

export interface LabelRecall {
  label: string;
  rowCount: number;
  baselineRecall: number;
  candidateRecall: number;
}

/** Uses the rows on which both have a result. Returns none if `rows` are not a classification dataset. */
export function computeLabelRecalls(
  candidate: HasResults,
  baseline: HasResults,
  rows: readonly DatasetRow[],
): LabelRecall[] {
  const rowsByLabel = Map.groupBy(
    rows.filter(({ id }) => candidate.resultsByRowId.has(id) && baseline.resultsByRowId.has(id)),
    ({ expected }) => normalizeText(expected[0]!),
  );
  return (detectLabels(rows) ?? []).flatMap((label) => {
    const labelRows = rowsByLabel.get(normalizeText(label));
    if (!labelRows) return [];
    const [baselineRecall, candidateRecall] = [
      mean(getScores(baseline, labelRows)),
      mean(getScores(candidate, labelRows)),
    ];
    return [{ label, rowCount: labelRows.length, baselineRecall, candidateRecall }];
  });
}

/**
 * Returns a label that the baseline finds and `candidate` gives up. That is a label whose recall falls from at least a
 * half to 0, or a label whose recall halves while the mean recall over labels does not rise. One missed row is not
 * enough for the first rule if the candidate still outputs the label.
 */
export function findLostLabel(
  candidate: HasResults,
  baseline: HasResults,
  rows: readonly DatasetRow[],
): LabelRecall | undefined {
  const recalls = computeLabelRecalls(candidate, baseline, rows);
  const hasBalancedGain = mean(recalls.map((each) => each.candidateRecall - each.baselineRecall)) > 0;
  const isEverOutput = (label: string): boolean =>
    candidate.resultsByRowId.values().some(({ output }) => normalizeText(output.text) === normalizeText(label));
  return recalls.find(({ label, rowCount, baselineRecall, candidateRecall }) => {
    if (baselineRecall === 0 || candidateRecall > baselineRecall / 2) return false;
    const isAbandoned =
      candidateRecall === 0 && baselineRecall >= 0.5 && (baselineRecall * rowCount > 1.5 || !isEverOutput(label));
    return isAbandoned || !hasBalancedGain;
  });
}
