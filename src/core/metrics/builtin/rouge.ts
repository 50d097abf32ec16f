// The ROUGE metrics. They match Google's rouge-score with stemming, except that non-ASCII letters and marks
// count. As is usual for ROUGE, each Chinese or Japanese character is a token.

import { windowed } from "es-toolkit";
import { stemmer } from "stemmer";
import type { Metric } from "../../model/metric.ts";
import { splitWords } from "../../parsing/text.ts";
import { computeFMeasure, computeOverlap } from "./overlap.ts";
import { createTextMetric } from "./text-metric.ts";

export const rouge1 = createRougeN(1);
export const rouge2 = createRougeN(2);

export const rougeL = createTextMetric({
  description: "ROUGE-L F-measure",
  compare(actual, expected) {
    const [actualTokens, expectedTokens] = [tokenize(actual), tokenize(expected)];
    const matchCount = computeLcsLength(actualTokens, expectedTokens);
    return { score: computeFMeasure(matchCount, actualTokens.length, expectedTokens.length) };
  },
});

function createRougeN(n: number): Metric {
  const getNgrams = (text: string): string[] => windowed(tokenize(text), n).map((tokens) => tokens.join(" "));
  return createTextMetric({
    description: `ROUGE-${n} F-measure`,
    compare: (actual, expected) => ({ score: computeOverlap(getNgrams(actual), getNgrams(expected)) }),
  });
}

/** The length of the longest common subsequence. */
function computeLcsLength(a: string[], b: string[]): number {
  let lengths = new Uint32Array(b.length + 1);
  for (const token of a) {
    const next = new Uint32Array(lengths.length);
    b.forEach((other, j) => (next[j + 1] = token === other ? lengths[j]! + 1 : Math.max(lengths[j + 1]!, next[j]!)));
    lengths = next;
  }
  return lengths.at(-1)!;
}

function tokenize(text: string): string[] {
  // rouge-score splits at every symbol, even within a number.
  const words = splitWords(text.replaceAll(/[^\p{L}\p{M}\p{N}]/gu, " "));
  return words.map((word) => (word.length > 3 ? stemmer(word) : word));
}
