// The `f1` metric.

import { foldTypography, isSameText, segmentWords } from "../../parsing/text.ts";
import { computeOverlap } from "./overlap.ts";
import { findRespelledInput } from "./spelling.ts";
import { createTextMetric } from "./text-metric.ts";

/** Arithmetic operators count only between spaces, because Markdown and prose use the same characters. */
const OPERATOR_PATTERN = /[<>!=]=|<>|&&|\|\||(?<!^|-)[<>=≤≥≠]|(?<=\S )[+*/](?= )/gm;

export const f1 = createTextMetric({
  description: "word overlap",
  compare(actual, expected, { row }) {
    // Without case and punctuation, a copy of this row's input would score 1.
    if (/\s/.test(expected) && findRespelledInput(row, expected) !== undefined)
      return { score: computeOverlap(splitAtSpaces(actual), splitAtSpaces(expected)) };
    return { score: isSameText(actual, expected) ? 1 : computeOverlap(tokenize(actual), tokenize(expected)) };
  },
});

function tokenize(text: string): string[] {
  return [...segmentWords(text), ...(text.match(OPERATOR_PATTERN) ?? [])];
}

function splitAtSpaces(text: string): string[] {
  return foldTypography(text).match(/\S+/g) ?? [];
}
