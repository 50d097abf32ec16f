// Text normalization and word splitting.

const NON_ASCII_PATTERN = /[^\0-\x7f]/;
const QUOTED_PATTERN = /^(?:"([^"]*)"|'([^']*)'|`([^`]*)`|「([^」]*)」|『([^』]*)』)$/;
/** In Unicode mode, `\w` and `\b` know only ASCII. These sources need the `v` flag. */
const LETTER = String.raw`[\p{L}\p{M}\p{N}]`;
const CJK_LETTER = String.raw`[[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}]&&[\p{L}\p{N}]]`;
const SOUTHEAST_ASIAN_LETTER = String.raw`[[\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]&&${LETTER}]`;
const SPACED_LETTER = String.raw`[${LETTER}--${CJK_LETTER}--${SOUTHEAST_ASIAN_LETTER}]`;
const NUMBER = String.raw`(?:(?<![${SPACED_LETTER}\)])-\p{Sc}?)?(?:\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?|(?<![${SPACED_LETTER}.])\.\d+)`;
const SPACED_WORD = String.raw`${NUMBER}(?!${SPACED_LETTER})|${SPACED_LETTER}+[+#]*`;
/** Bounds the input of `Intl.Segmenter`, whose time grows faster than its input. */
const MAX_RUN_LENGTH = 1000;
const SOUTHEAST_ASIAN_RUN = `${SOUTHEAST_ASIAN_LETTER}{1,${MAX_RUN_LENGTH}}`;
const WORD_PATTERN = new RegExp(`${SPACED_WORD}|${CJK_LETTER}|${SOUTHEAST_ASIAN_RUN}`, "gv");
const RUN_PATTERN = new RegExp(`${SPACED_WORD}|${CJK_LETTER}{1,${MAX_RUN_LENGTH}}|${SOUTHEAST_ASIAN_RUN}`, "gv");
const UNSPACED_RUN_PATTERN = new RegExp(`^[${CJK_LETTER}${SOUTHEAST_ASIAN_LETTER}].`, "v");
/** The locale is fixed, so that a score does not depend on the user's environment. */
const WORD_SEGMENTER = new Intl.Segmenter("en", { granularity: "word" });

/** Replaces typographic spaces, quotes, dashes and full-width forms with plain ones. Unlike NFKC, keeps "x²" and "½". */
export function foldTypography(text: string): string {
  if (!NON_ASCII_PATTERN.test(text)) return text;
  return text
    .replaceAll(/[\u00ad\u200b\u200e\u200f\u2060\ufeff]|\ufe0e|\ufe0f/g, "")
    .replaceAll(/[…\ufb00-\ufb06\uff01-\uffe6]+/g, (characters) => characters.normalize("NFKC"))
    .replaceAll(/\p{Zs}/gu, " ")
    .replaceAll(/[‘’‚ʼ]/g, "'")
    .replaceAll(/« ?| ?»|[“”„]/g, '"')
    .replaceAll(/[\u2010-\u2015\u2212\ufe63]/g, "-")
    .normalize("NFC");
}

/** Lowercases `text`, folds its typography, and removes outer whitespace, enclosing quotes and a final period. */
export function normalizeText(text: string): string {
  return trimPunctuation(text).toLowerCase();
}

/** Like `normalizeText`, but keeps the case. */
export function trimPunctuation(text: string): string {
  const outer = trimFinalPeriod(foldTypography(text).replaceAll("\r\n", "\n"));
  const inner = QUOTED_PATTERN.exec(outer)?.findLast((group) => group !== undefined);
  return inner === undefined ? outer : trimFinalPeriod(inner);
}

export function isSameText(a: string, b: string): boolean {
  return normalizeText(a) === normalizeText(b);
}

/**
 * Returns lowercase words. A number keeps its sign and decimals. Each Chinese or Japanese character is a word, so a
 * phrase has the same words in any context.
 */
export function splitWords(text: string): string[] {
  return matchWords(text, WORD_PATTERN);
}

/** Like `splitWords`, but finds Chinese and Japanese words with a dictionary, which is slower. */
export function segmentWords(text: string): string[] {
  return matchWords(text, RUN_PATTERN);
}

export function normalizeLineEndings(text: string): string {
  return text.replaceAll(/\r\n?/g, "\n");
}

function matchWords(text: string, pattern: RegExp): string[] {
  if (!NON_ASCII_PATTERN.test(text)) return text.toLowerCase().match(pattern) ?? [];
  // An em dash is never a minus sign.
  const runs: string[] = foldTypography(text.replaceAll("—", " ")).toLowerCase().match(pattern) ?? [];
  if (!runs.some((run) => UNSPACED_RUN_PATTERN.test(run))) return runs;
  return runs.flatMap((run) =>
    UNSPACED_RUN_PATTERN.test(run) ? Array.from(WORD_SEGMENTER.segment(run), ({ segment }) => segment) : run,
  );
}

function trimFinalPeriod(text: string): string {
  return text
    .trim()
    .replace(/(?<=[^.])[.。।]$/, "")
    .trim();
}
