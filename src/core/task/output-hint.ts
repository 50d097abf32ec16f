// Sizes the output of a task's requests from its expected values.

import { getMetric } from "../metrics/registry.ts";
import type { Example } from "../model/dataset-row.ts";

const DEFAULT_MIN_OUTPUT_TOKENS = 128;

/** One token per byte of the longest expected value, or the metric's minimum. Version 1 cache keys contain this number. */
export function getOutputHint(metricName: string, rows: readonly Example[]): number {
  const encoder = new TextEncoder();
  const maxByteCount = rows
    .flatMap(({ expected }) => expected)
    .reduce((max, value) => Math.max(max, encoder.encode(value).length), 0);
  return Math.max(getMetric(metricName).minOutputTokens ?? DEFAULT_MIN_OUTPUT_TOKENS, 16 + maxByteCount);
}
