// The `paper` metric: the normalization in the INSTINCT paper's code, under which 3.14 equals 3.99 and -5 equals 5.

import { createTextMetric } from "./text-metric.ts";

export const paper = createTextMetric({
  description: "equal after the INSTINCT paper's normalization, which drops signs and decimals",
  minOutputTokens: 24,
  compare: (actual, expected) => ({ score: Number(normalizeAsPaper(actual) === normalizeAsPaper(expected)) }),
});

function normalizeAsPaper(text: string): string {
  return text
    .trim()
    .replaceAll(" and ", " ")
    .split(/[\n.]/)[0]!
    .toLowerCase()
    .replaceAll(/[!-/:-@[-`{-~]/g, "")
    .trim();
}
