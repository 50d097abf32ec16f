// Selects the default metric from the kind of the expected values.

import { mean } from "../base/collections.ts";
import { type Example, formatInputs } from "../model/dataset-row.ts";
import { parseLetterList } from "../parsing/choices.ts";
import { isCode } from "../parsing/code.ts";
import { findFinalAnswer } from "../parsing/final-answer.ts";
import { tryParseJson } from "../parsing/json-text.ts";
import { stripCodeFence } from "../parsing/markup.ts";
import { convertAccountingNegative, parseSingleNumber } from "../parsing/numbers.ts";
import { segmentWords } from "../parsing/text.ts";
import { hasWorkedSolutions } from "./builtin/exact.ts";
import { isRespellingTask } from "./builtin/spelling.ts";
import { hasNumericIdentifiers } from "./numeric-identifiers.ts";

/** What spreadsheets and data frames write for a missing value. */
const MISSING_VALUE_PATTERN =
  /^(?:nan|n\/a|n\.a\.|<?na>?|null|none|undefined|tbd|-?inf(?:inity)?|#[a-z/0]+[!?]?|[-–—?]+)$/i;
const MAX_OUTLIER_FRACTION = 0.1;
const MAX_SAMPLE_SIZE = 2000;
const MAX_EXACT_WORD_COUNT = 10;

/** A few outliers do not change the result. The selected metric then reads them, or rejects them with their line. */
export function suggestMetric(allRows: readonly Example[]): string {
  const stride = Math.ceil(allRows.length / MAX_SAMPLE_SIZE);
  const rows = allRows.filter(
    ({ expected }, index) => index % stride === 0 && !MISSING_VALUE_PATTERN.test(expected[0]!),
  );
  const countRows = (predicate: (value: string, row: Example) => boolean): number =>
    rows.filter((row) => row.expected.every((value) => predicate(value, row))).length;
  const isTypical = (predicate: (value: string, row: Example) => boolean): boolean => {
    const count = countRows(predicate);
    return count > rows.length / 2 && rows.length - count <= Math.max(1, rows.length * MAX_OUTLIER_FRACTION);
  };

  if (isTypical((value) => isJsonContainer(value, "{"))) return "fields";
  if (isTypical((value) => isJsonContainer(value, "{") || isJsonContainer(value, "["))) return "json";
  if (isRespellingTask(rows) || hasNumericIdentifiers(rows)) return "exact";
  // Without any plain number, "(1)" and "(2)" are the labels of options.
  if (countRows(isNumber) > 0 && isTypical((value) => isNumber(convertAccountingNegative(value)))) return "number";
  if (isTypical(isChoice)) return "choice";
  if (hasWorkedSolutions(rows)) return "exact";
  if (countRows(isCode) > rows.length / 2) return "code";
  // The longest value is omitted, so that one pasted paragraph does not decide.
  const wordCounts = rows.map(({ expected }) => segmentWords(expected[0]!).length).toSorted((a, b) => a - b);
  return mean(wordCounts.length > 2 ? wordCounts.slice(0, -1) : wordCounts) > MAX_EXACT_WORD_COUNT ? "f1" : "exact";
}

function isJsonContainer(value: string, opening: string): boolean {
  return stripCodeFence(value).startsWith(opening) && tryParseJson(value) !== undefined;
}

/** "12 kg" is not a number, because `number` would ignore its unit. */
function isNumber(value: string): boolean {
  return parseSingleNumber(findFinalAnswer(value) ?? value)?.hasWords === false;
}

/** Letters out of alphabetical order are a ranking. Lowercase letters, and those past J, must label an option in the input. */
function isChoice(value: string, row: Example): boolean {
  const answer = findFinalAnswer(value) ?? value;
  const letters = parseLetterList(answer);
  if (!letters || letters.some((letter, index) => index > 0 && letter <= letters[index - 1]!)) return false;
  if (/^\(?[A-J]\b/.test(answer) && letters.at(-1)! <= "J") return true;
  return letters.every((letter) => new RegExp(String.raw`(?:^|[\s(])${letter}[.):]`, "i").test(formatInputs(row)));
}
