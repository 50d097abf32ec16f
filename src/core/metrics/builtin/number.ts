// The `number` metric.

import { InputError } from "../../base/errors.ts";
import { type Example, formatInputs } from "../../model/dataset-row.ts";
import { findBoxedAnswer, findMarkedAnswer } from "../../parsing/final-answer.ts";
import {
  convertAccountingNegative,
  findLastNumber,
  type ParsedNumber,
  parseSingleNumber,
  scaleValue,
} from "../../parsing/numbers.ts";
import { createTextMetric } from "./text-metric.ts";

/** In shorter text, several numbers are a range, a date or a list. */
const MIN_SOLUTION_WORD_COUNT = 4;

export const number = createTextMetric({
  description: "the final number in the output is the expected number",
  minOutputTokens: 512,
  outputKind: "number",
  expectedConstraint: { description: "a number", isSatisfied: (expected) => parseExpected(expected) !== undefined },
  validateRows,
  createOptions: (rows) => (findDecimalCommaRow(rows) ? { hasDecimalComma: true } : undefined),
  compare(actual, expected, { row, options }) {
    const expectedNumber = parseExpected(expected);
    // For a positive number, parentheses around the output are only punctuation.
    const isNegative = expectedNumber?.value?.startsWith("-");
    const parsed = findMarkedNumber(isNegative ? convertAccountingNegative(actual) : actual, findLastNumber);
    if (!parsed) return { score: 0, feedback: "The output contains no number." };
    const values = [parsed.value, options.hasDecimalComma ? parsed.decimalCommaValue : undefined];
    if (!expectedNumber || !values.some((value) => isSameQuantity({ ...parsed, value }, expectedNumber, row)))
      return { score: 0, feedback: `The last number in the output is ${parsed.text}.` };
    // For "Simplify 6/8", the input has the expected value.
    if (
      parsed.isExpression &&
      parsed.text !== expectedNumber.text &&
      parsed.text === parseSingleNumber(formatInputs(row))?.text
    )
      return { score: 0, feedback: `The output repeats ${parsed.text} from the input.` };
    return { score: 1 };
  },
});

/** Returns the number that `text` marks as its answer. If it marks none, returns the result of `findUnmarked`. */
function findMarkedNumber(
  text: string,
  findUnmarked: (text: string) => ParsedNumber | undefined,
): ParsedNumber | undefined {
  const boxed = findBoxedAnswer(text);
  if (boxed !== undefined) return parseSingleNumber(boxed.slice(boxed.lastIndexOf("=") + 1));
  const answer = findMarkedAnswer(text)?.answer ?? "";
  const marked = parseSingleNumber(answer);
  // With more words than a unit, the marker may be a Markdown heading or the start of a calculation.
  return marked && (!marked.hasWords || /^\W?\d\S* \S+$/.test(answer)) ? marked : findUnmarked(text);
}

function parseExpected(expected: string): ParsedNumber | undefined {
  const isSolution = (expected.match(/\p{L}+/gu)?.length ?? 0) >= MIN_SOLUTION_WORD_COUNT;
  const parsed = findMarkedNumber(convertAccountingNegative(expected), isSolution ? findLastNumber : parseSingleNumber);
  return parsed?.value === undefined ? undefined : parsed;
}

function isSameQuantity(actual: ParsedNumber, expected: ParsedNumber, row: Example): boolean {
  if (actual.value === undefined || expected.value === undefined) return false;
  if (actual.currency && expected.currency && actual.currency !== expected.currency) return false;
  if (scaleValue(actual.value, actual.unit?.factor ?? 1) === scaleValue(expected.value, expected.unit?.factor ?? 1))
    return true;
  if (actual.value !== expected.value || (actual.unit && expected.unit)) return false;
  // One side omits the unit. "40%" answers 40, but "0.4%" answers 0.4, and "4 million" 4, only if the input names the unit.
  const { name, factor } = (actual.unit ?? expected.unit)!;
  if (factor > 1) return formatInputs(row).toLowerCase().includes(name);
  return !actual.unit || Math.abs(Number(actual.value)) >= 1 || /percent|%/i.test(formatInputs(row));
}

function findDecimalCommaRow(rows: readonly Example[]): Example | undefined {
  return rows.find(({ expected }) =>
    expected.some((value) => /,|\.\d{3}\./.test(value) && parseExpected(value)?.hasDecimalComma),
  );
}

/** Beside a decimal comma, "1,250" and "1.250" each have two readings. */
function validateRows(rows: readonly Example[]): void {
  const decimalCommaRow = findDecimalCommaRow(rows);
  if (!decimalCommaRow) return;
  for (const { expected, line } of rows) {
    const parsed = expected.map(parseExpected).find((each) => each?.decimalCommaValue !== undefined);
    if (!parsed) continue;
    throw new InputError(
      "invalidDataset",
      `the expected number "${parsed.text}" is ${parsed.value} or ${parsed.decimalCommaValue}, because line ${decimalCommaRow.line} uses a decimal comma. ` +
        "Write the numbers with a decimal point and no thousands separator.",
      { line },
    );
  }
}
