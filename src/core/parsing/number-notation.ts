// Rewrites the LaTeX and Unicode notations of numbers in the plain notation that `numbers.ts` scans.

import { stripFontCommands } from "./markup.ts";
import { foldTypography } from "./text.ts";

const FRACTION_PATTERN = /\\[dt]?frac ?(?:\{([^{}]*)\}|(\d)) ?(?:\{([^{}]*)\}|(\d))/g;
const CURRENCY_CODE_PATTERN = /\b(?:USD|EUR|GBP|JPY|CNY|RMB|CHF|CAD|AUD|INR|Rs\.?)(?=-?\d)/g;
/** The hyphen between two numbers with the same unit, as in "5%-10%" and "3月-5月". */
const RANGE_HYPHEN_PATTERN = /(?<=\d)([\p{L}\p{Sc}°]{1,3})-(?=[\d.,]{1,20}\1)/gu;
const MINUS_WORD_PATTERN =
  /(?:\bnegative |(?<!\d )\bminus |[负負]|零下|マイナス|(?<=(?:^|[=(]) ?)− |(?<== ?)- )(?=\d)/gi;

export function normalizeNumberNotation(text: string): string {
  return normalizeUnicode(text.includes("\\") || text.includes("{") ? normalizeLatex(text) : text)
    .replaceAll(CURRENCY_CODE_PATTERN, "$& ")
    .replaceAll(RANGE_HYPHEN_PATTERN, "$1 ");
}

function normalizeLatex(text: string): string {
  return stripFontCommands(text)
    .replaceAll(/\{([,.])\}|\\([$%])|\\!|\\[()[\]]|\\left|\\right/g, "$1$2")
    .replaceAll(/\\[,;: ]/g, " ")
    .replaceAll(/\\times|\\cdot/g, "×")
    .replaceAll(/\\pi\b/g, "π")
    .replaceAll(/\\sqrt(?:\[\d\])? ?(?:\{([^{}]*)\})?/g, "√$1")
    .replaceAll(/([_^])\{([^{}]*)\}/g, "$1$2")
    .replaceAll(/- (?=\\[dt]?frac)/g, "-")
    .replaceAll(/(?<=\d)(?=\\[dt]?frac)/g, " ")
    .replaceAll(FRACTION_PATTERN, "$1$2/$3$4");
}

function normalizeUnicode(text: string): string {
  const plain = text
    // An em dash is never a minus sign, and a full-width comma between short numbers separates a list.
    .replaceAll(/—|，(?!\p{Nd}{3})/gu, "; ")
    .replaceAll(/(?<=\d)(?=[¼-¾⅐-⅞])/g, " ")
    .replaceAll(/[¼-¾⅐-⅞]/g, (fraction) => fraction.normalize("NFKC"))
    .replaceAll(/[⁻⁰¹²³⁴-⁹]+/g, (exponent) => `^${exponent.normalize("NFKC")}`)
    .replaceAll(/[\p{Nd}--\d]/gv, convertDigit)
    .replaceAll(/[⁄٫٬٪]/g, (symbol) => "/.,%"["⁄٫٬٪".indexOf(symbol)]!)
    .replaceAll(MINUS_WORD_PATTERN, " -");
  return foldTypography(plain);
}

/** Unicode encodes the digits of each script in ascending order, in runs of 10. */
function convertDigit(digit: string): string {
  let offset = 0;
  while (/\p{Nd}/u.test(String.fromCodePoint(digit.codePointAt(0)! - offset - 1))) offset++;
  return String(offset % 10);
}
