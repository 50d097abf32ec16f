// Decides whether a text asserts a phrase, as opposed to negating it, hedging it or naming a longer label.

import { splitWords } from "../../parsing/text.ts";

const CLAUSE_END_PATTERN = /[,.;:!?](?=[\s*]|$)|\s-\s|[\n，。；：！？—]/;
/** Both patterns match words that are joined with spaces. Each Chinese, Japanese or Korean character is a word. */
const PRECEDING_NEGATION_PATTERN = new RegExp(
  "(?:^| )(?:not|no|non|never|neither|nor|cannot|\\p{L}+n t|rather than|instead of|nicht|kein\\p{L}{0,2}|pas|não|не|नहीं|ไม่|ไม่ใช่|[不非没无無])" +
    "(?: (?:an?|the|any|be|been|as|to|at all|really|very|actually|considered|classified|look|seem|appear|like|think|it|this|is|s|es|un|une?|eine?|ใช่|[是有太很算属于一封个]))" +
    "{0,5}$",
  "u",
);
const FOLLOWING_NEGATION_PATTERN = /^(?:(?:で は|じ ゃ|で) (?:な [いく]|あ り ま せ ん)|(?:[이가] )?아 [니닙님닌]|नहीं)/;
const CONTEXT_WORD_COUNT = 8;

/** Returns the words of `text`. Korean is split into syllables, because its particles attach to the word. */
export function splitPhrase(text: string): string[] {
  return splitWords(text.replaceAll(/\p{sc=Hangul}/gu, " $& "));
}

/** `otherLabels` are the phrases of the dataset's other labels. */
export function isAsserted(text: string, phrase: string[], otherLabels: string[][]): boolean {
  const clauses = text.split(CLAUSE_END_PATTERN).map(splitPhrase);
  const words = clauses.flat();
  const clauseIndices = clauses.flatMap((clause, index) => clause.map(() => index));
  const occursAt = (label: string[], start: number): boolean => label.every((word, i) => words[start + i] === word);
  const joinClause = (start: number, end: number, wordIndex: number): string =>
    words
      .slice(Math.max(start, 0), end)
      .filter((_, i) => clauseIndices[Math.max(start, 0) + i] === clauseIndices[wordIndex])
      .join(" ");
  const longerLabels = otherLabels.filter((label) => ` ${label.join(" ")} `.includes(` ${phrase.join(" ")} `));

  return words.some((_, start) => {
    if (!occursAt(phrase, start)) return false;
    const end = start + phrase.length;
    const isInLongerLabel = longerLabels.some((label) =>
      label.some((_word, offset) => offset + phrase.length <= label.length && occursAt(label, start - offset)),
    );
    const isHedged =
      (words[end] === "or" && otherLabels.some((label) => occursAt(label, end + 1))) ||
      (words[start - 1] === "or" && otherLabels.some((label) => occursAt(label, start - 1 - label.length)));
    return (
      !isInLongerLabel &&
      !isHedged &&
      !PRECEDING_NEGATION_PATTERN.test(joinClause(start - CONTEXT_WORD_COUNT, start, start)) &&
      !FOLLOWING_NEGATION_PATTERN.test(joinClause(end, end + CONTEXT_WORD_COUNT, end - 1))
    );
  });
}
