// Detects classification datasets, whose expected outputs come from a small set of labels.

import { uniqBy } from "es-toolkit";
import type { Example } from "../model/dataset-row.ts";
import { normalizeText } from "../parsing/text.ts";

const MAX_LABEL_COUNT = 24;
const MAX_LABELS_PER_ROW = 0.6;
const MAX_LABEL_LENGTH = 40;

/** Returns the sorted labels, or undefined if `rows` are not a classification dataset. */
export function detectLabels(rows: readonly Example[]): string[] | undefined {
  const labels = uniqBy(
    rows.map(({ expected }) => expected[0]!),
    normalizeText,
  );
  const isSmallSet = labels.length >= 2 && labels.length <= Math.min(MAX_LABEL_COUNT, rows.length * MAX_LABELS_PER_ROW);
  return isSmallSet && labels.every((label) => label.length <= MAX_LABEL_LENGTH && !label.includes("\n"))
    ? labels.toSorted()
    : undefined;
}
