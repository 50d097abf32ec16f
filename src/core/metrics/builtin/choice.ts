// The `choice` metric.

import { isEqual } from "es-toolkit";
import { findSelectedLetters, parseLetterList } from "../../parsing/choices.ts";
import { findFinalAnswer } from "../../parsing/final-answer.ts";
import { createTextMetric } from "./text-metric.ts";

export const choice = createTextMetric({
  description: "selects the expected letters, and no others",
  minOutputTokens: 512,
  outputKind: "choice",
  expectedConstraint: { description: "a letter", isSatisfied: (expected) => parseExpectedLetters(expected).length > 0 },
  compare(actual, expected) {
    const letters = findSelectedLetters(actual);
    if (letters.length === 0) return { score: 0, feedback: "The output selects no option." };
    if (isEqual(letters, parseExpectedLetters(expected))) return { score: 1 };
    return { score: 0, feedback: `The output selects option${letters.length > 1 ? "s" : ""} ${letters.join(", ")}.` };
  },
});

/** Returns no letters for an option's text, such as "Vitamin C", and for "A or B", which may mean either or both. */
function parseExpectedLetters(expected: string): string[] {
  const answer = findFinalAnswer(expected) ?? expected;
  const isSelection =
    parseLetterList(answer) !== undefined || /^\W?[a-z][.):] |\b(?:option|choice)\b|\([a-z]\)/i.test(answer);
  return isSelection && !/^\W?\w\W? or \W?\w\W?$/.test(answer) ? findSelectedLetters(answer) : [];
}
