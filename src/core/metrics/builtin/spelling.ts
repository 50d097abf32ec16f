// Detects expected values that only case or punctuation distinguishes from an input or from another expected value.

import { uniq } from "es-toolkit";
import type { Example } from "../../model/dataset-row.ts";
import { foldTypography, normalizeText, splitWords, trimPunctuation } from "../../parsing/text.ts";

/** A row with more inputs lists options, one of which is the expected value. */
const MAX_EDITED_INPUT_COUNT = 2;
const MAX_SYMBOL_LENGTH = 40;

/** Returns the input that differs from `expected` only in case, punctuation or spaces. */
export function findRespelledInput({ inputs }: Example, expected: string): string | undefined {
  const values = Object.values(inputs).map((value) => value.trim());
  if (values.length > MAX_EDITED_INPUT_COUNT || values.includes(expected)) return undefined;
  const letters = values.some((value) => value.length <= 3 * expected.length + 8) ? getLetters(expected) : "";
  return letters === "" ? undefined : values.find((value) => getLetters(value) === letters);
}

/** Whether most of the rows that change their input change only its case, punctuation or spaces. */
export function isRespellingTask(rows: readonly Example[]): boolean {
  const changedRows = rows.filter(({ inputs, expected }) => !Object.values(inputs).includes(expected[0]!));
  const respelledRows = changedRows.filter((row) => findRespelledInput(row, row.expected[0]!) !== undefined);
  return respelledRows.length > changedRows.length / 2;
}

/**
 * Returns the values that have the same words as another value but a different meaning: "mW" and "MW", or "A" and "A-".
 * "Billing" and "billing." are one label, unless the dataset has no other.
 */
export function listConfusableValues(rows: readonly Example[]): string[] {
  const values = uniq(rows.map(({ expected }) => expected[0]!));
  const shortValues = values.filter(({ length }) => length <= MAX_SYMBOL_LENGTH);
  const groups = [...Map.groupBy(shortValues, getWordKey).values()].filter(({ length }) => length > 1);
  return groups
    .filter((group) => group.length === values.length || group.some(isCaseSensitiveSymbol) || hasDistinctSymbols(group))
    .flat();
}

/** Returns the other entries of `confusableValues` that have the words of `expected`. */
export function findConfusableValues(confusableValues: string[], expected: string): string[] {
  if (!confusableValues.includes(expected)) return [];
  const key = getWordKey(expected);
  return confusableValues.filter((value) => value !== expected && getWordKey(value) === key);
}

function getLetters(text: string): string {
  return foldTypography(text)
    .toLowerCase()
    .replaceAll(/[^\p{L}\p{M}\p{N}]/gu, "");
}

function getWordKey(text: string): string {
  return splitWords(text).join(" ");
}

/** A unit, an element or a genotype: "Mb", "CO", "mAh" and "Aa". */
function isCaseSensitiveSymbol(value: string): boolean {
  const symbol = trimPunctuation(value);
  const letters = symbol.replaceAll(/\P{L}/gu, "");
  if (letters.length <= 2)
    return letters.toLowerCase() !== letters.toUpperCase() && !/^(?:no|ok|ja|s[ií])$/i.test(symbol);
  return letters.length <= 4 && /\p{Ll}/u.test(letters) && /.\p{Lu}/u.test(letters);
}

function hasDistinctSymbols(values: string[]): boolean {
  return uniq(values.map((value) => normalizeText(value).replaceAll(/(?<=\p{L})[-_](?=\p{L})/gu, " "))).length > 1;
}
