// Detects text that copies data from rows. With `--demonstrations 0`, no candidate may contain such text.

import { windowed } from "es-toolkit";
import { detectLabels } from "../dataset/labels.ts";
import type { DatasetRow } from "../model/dataset-row.ts";
import { splitWords } from "../parsing/text.ts";
import { findLeakedRow } from "./leakage.ts";

/** Copying this many consecutive words of a row is a quotation. */
const QUOTATION_WORD_COUNT = 6;
/** A shorter output that is not a label, such as a number or a word, occurs in an instruction by chance. */
const MIN_COPIED_OUTPUT_LENGTH = 12;
const PERSONAL_DATA_PATTERNS = [
  // E-mail addresses, handles and URLs
  /(?<![\w.+-])[\w.+-]*@[\w.-]*\w|\b(?:https?:\/\/|www\.)[^\s"',]*[\w/]/g,
  // Phone, account and other numbers with at least five digits
  /\d(?:[ ()./-]{0,2}\d){4,}/g,
  // Names: consecutive capitalized words, or the form "first.last"
  /(?<![\p{L}])\p{Lu}[\p{Ll}.]+(?:[ '’-]\p{Lu}\p{Ll}+)+|(?<![\p{L}.])\p{Ll}{2,}\.\p{Ll}{2,}(?![\p{L}.])/gu,
];

/** Returns a predicate for whether a text copies anything from `rows` that `originalText` does not already contain. */
export function createPrivacyCheck(originalText: string, rows: readonly DatasetRow[]): (text: string) => boolean {
  const outputs = rows.flatMap(({ expected }) => expected);
  const values = [...rows.flatMap(({ inputs }) => Object.values(inputs)), ...outputs];
  const lowercaseOriginal = originalText.toLowerCase();
  const privateTexts = new Set(
    [
      ...values.flatMap((value) => PERSONAL_DATA_PATTERNS.flatMap((pattern) => value.match(pattern) ?? [])),
      ...(detectLabels(rows) ? [] : outputs.filter(({ length }) => length >= MIN_COPIED_OUTPUT_LENGTH)),
    ]
      .map((value) => value.toLowerCase())
      .filter((value) => !lowercaseOriginal.includes(value)),
  );
  const rowWords = values.map((value) => ` ${splitWords(value).join(" ")} `).join("\n");
  const originalPhrases = new Set(listPhrases(originalText));
  return (text) => {
    const lowercaseText = text.toLowerCase();
    return (
      findLeakedRow(text, originalText, rows) !== undefined ||
      privateTexts.values().some((value) => lowercaseText.includes(value)) ||
      listPhrases(text).some((phrase) => !originalPhrases.has(phrase) && rowWords.includes(phrase))
    );
  };
}

function listPhrases(text: string): string[] {
  return windowed(splitWords(text), QUOTATION_WORD_COUNT).map((words) => ` ${words.join(" ")} `);
}
