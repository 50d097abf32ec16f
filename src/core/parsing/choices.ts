// Reads the option letters that an answer to a multiple-choice question selects.

import { findBoxedAnswer } from "./final-answer.ts";
import { stripFontCommands } from "./markup.ts";
import { foldTypography } from "./text.ts";

/** Excludes the letters in "U.S.", "X-ray", "I'm", "B+", "N/A" and "°C". */
const LETTER = String.raw`(?<![\p{sc=Latin}\d°]|\p{L}[-.'/](?=[A-Z](?!\)))|\bN/)(?!N/A)[A-Z](?![\p{sc=Latin}\d+#]|[.']\p{sc=Latin}|-(?! ))`;
const OPTION = String.raw`(?:(?:[Oo]ption|[Cc]hoice|[Ll]etter)s? )?[(["']?${LETTER}[)\]"']?`;
const SEPARATOR = String.raw`(?:,? (?:and|or|&) | ?[,;、和与或] ?| )`;
/** In "B, and C is wrong", the list ends before C. */
const LIST = String.raw`${OPTION}(?:${SEPARATOR}${OPTION}(?![)\]"']? is\b)){0,25}`;
/** "A) tin and C) iron". */
const LABELED_LIST = String.raw`\(?[A-Z]\)(?: [a-z ]{1,40}(?:,| and) \(?[A-Z]\)(?= (?!is\b)[a-z])){1,25}`;
const ANSWER_NOUN = String.raw`(?<!(?:[Ww]rong|[Ii]ncorrect|other) )\b(?:[Aa]nswers?|ANSWER|(?:[Cc]orrect|[Rr]ight|[Bb]est|[Mm]y|[Ff]inal) (?:option|choice|one)s?)(?: here| to (?:the|this|your) question)?`;
const COPULA = String.raw`(?: (?:is|IS|are|must be|should be)(?: (?:[a-z]+ly|therefore|thus))?|"? ?[:=-])`;
const TRANSLATED_PREFIX = String.raw`(?:Antwort|[Rr]espuesta|[Rr]éponse|[Rr]esposta|[Оо]твет)(?: corre[a-z]+)?(?: (?:ist|est?|é))?|(?:答案|正解|答え|정답)[是为為は은]?|(?<!不)选择?`;
/** In order of precedence. The last match of a pattern wins, because a model may correct itself. */
const STATEMENT_PATTERNS = [
  String.raw`(?:${ANSWER_NOUN}${COPULA}|${TRANSLATED_PREFIX})[\s:]{0,8}(?<list>${LABELED_LIST}|${LIST})`,
  String.raw`(?:${ANSWER_NOUN} would be|(?<!not |n't )\b(?:choose|pick|select|go with)) (?<list>${LIST})(?![)\]"']? (?:only )?if)`,
  String.raw`(?<list>${LIST}) (?:is|are) (?:the )?(?:correct|right|best|answer)\b(?! only| if)`,
  String.raw`\b(?:[Ss]o|[Tt]herefore|[Tt]hus|[Hh]ence|[Ii]t is|[Ii]t's|say|leaves|leaving),? (?<list>${LIST})(?=[.!,]|\s*$| because)`,
  String.raw`\n\n(?<list>${LIST})\.?$`,
].map((source) => new RegExp(source, "gu"));
/** A clause that explains or contrasts names options that the answer does not select. */
const EXPLANATION_PATTERN = /(?<=\b[A-Z]\b[^.\n]{0,60}) (?:while|whereas|since|because) [^.\n]*/g;
const REJECTION_PATTERN = new RegExp(
  String.raw`(?:\b(?:[Nn]ot|[Nn]either|nor|[Uu]nlike|than|instead of|[Ee]liminate|rules? out)|n't|不是|不选)(?: be)? ?${OPTION}(?: n?or ${OPTION}){0,25}|` +
    String.raw`${OPTION}(?:${SEPARATOR}${OPTION}){0,25}(?: (?:is|are)(?:n't| not| wrong| incorrect| false)|[^\n.;,()]{0,40}[-:] (?:[Ww]rong|[Ii]ncorrect))`,
  "gu",
);
const LEADING_LIST_PATTERN = new RegExp(
  String.raw`^(?![Oo]ption . \p{Ll})(?<list>${LIST})(?:(?<=\))(?! is\b)|[.:,\n]| -| \(|$)`,
  "u",
);
const LABEL_PATTERN = /(?<=^|[\s(])[A-Z](?=\))|(?<=^|\n|^- |\n- )[A-Z](?=\. )/g;
const EXPLICIT_MENTION_PATTERN = new RegExp(
  String.raw`(?<=(?:[Oo]ption|[Cc]hoice):? )${LETTER}|${LETTER}(?=[).])`,
  "gu",
);
const LETTER_PATTERN = new RegExp(LETTER, "gu");
/** The article that starts a sentence, and the pronoun. */
const WORD_LETTER_PATTERN =
  /(?:(?<=^|[.:!?] |\n)A|(?<![Oo]ption )\bI)(?= (?!(?:is|and|or|because|since|seems)\b)[a-z])/g;
const LOWERCASE_OPTION_PATTERN =
  /(?<=^|[\s(])[a-z](?=\))|^[a-z](?=\. )|(?<=(?:[Aa]nswer(?: is|:)|[Oo]ption) )(?:[b-hj]\b|[a-z](?=[.,]?(?:\n|$)|[.,] ))/g;

/** Returns the letters in their written order if `text` is only a list of them: "b", "(B)", "A and C" or "AC". */
export function parseLetterList(text: string): string[] | undefined {
  const items = foldTypography(text)
    .split(/\b(?:and|or)\b|[\s,;&、。.:()[\]"'*_`$]/)
    .filter(Boolean);
  const letters =
    items.length === 1 && /^(?!.*(.).*\1)[A-J]{2,6}$/.test(items[0]!.slice(0, 7)) ? items[0]!.split("") : items;
  return letters.length > 0 && letters.every((letter) => /^[a-z]$/i.test(letter))
    ? letters.map((letter) => letter.toUpperCase())
    : undefined;
}

/** Returns sorted uppercase letters. An answer that names several options and prefers none selects them all. */
export function findSelectedLetters(text: string): string[] {
  const plain = foldTypography(stripFontCommands(findBoxedAnswer(text) ?? text))
    .replaceAll(/\*\*([A-Z])\*\*/g, "($1)")
    .replaceAll(/[*_`$\r]|\\[()[\]]|<\/?answer>|^#+ /gm, "")
    .trim();
  const letters = parseLetterList(plain) ?? findLettersInProse(plain);
  return [...new Set(letters)].toSorted();
}

function findLettersInProse(prose: string): string[] {
  const text = prose
    .replaceAll(LOWERCASE_OPTION_PATTERN, (letter) => letter.toUpperCase())
    .replaceAll(WORD_LETTER_PATTERN, (word) => word.toLowerCase())
    .replaceAll(/(?<=\b[A-J])\/(?=[A-J]\b)/g, " or ");
  for (const pattern of STATEMENT_PATTERNS) {
    const statement = [...text.matchAll(pattern)].at(-1);
    if (statement) return matchLetters(statement.groups!.list!, LETTER_PATTERN);
  }
  const remaining = text.replaceAll(REJECTION_PATTERN, "…").replaceAll(EXPLANATION_PATTERN, ".");
  const leadingList = LEADING_LIST_PATTERN.exec(remaining)?.groups?.list;
  if (leadingList !== undefined) {
    // "A) tin, C) iron" selects both. A label in a later sentence or paragraph belongs to an explanation.
    const [selection = ""] = remaining.split(/\n\n|:\n|(?<=[a-z]{2})\. /, 1);
    return [...matchLetters(leadingList, LETTER_PATTERN), ...matchLetters(selection, LABEL_PATTERN)];
  }
  const explicitLetters = matchLetters(remaining, EXPLICIT_MENTION_PATTERN);
  if (explicitLetters.length > 0) return explicitLetters;
  return matchLetters(remaining, LETTER_PATTERN).filter((letter) => letter <= "J");
}

function matchLetters(text: string, pattern: RegExp): string[] {
  return text.match(pattern) ?? [];
}
