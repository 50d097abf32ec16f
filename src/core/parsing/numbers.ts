// Reads numbers in text, with their signs, separators, fractions, exponents and units.

import { normalizeNumberNotation } from "./number-notation.ts";

export interface ParsedNumber {
  /** As written, in plain notation. */
  text: string;
  /** Canonical decimal text, before `unit` is applied. Undefined for "1.2.3", "10:30", "√2" and "1/0". */
  value: string | undefined;
  /** For "1,250" and "1.250", the value in a locale with a decimal comma. */
  decimalCommaValue?: string;
  /** Whether the spelling is valid only in a locale with a decimal comma. */
  hasDecimalComma: boolean;
  /** Whether it is a fraction or a power. */
  isExpression: boolean;
  currency?: string;
  unit?: { name: string; factor: number };
}

const UNIT_FACTORS: Record<string, number> = {
  "%": 0.01,
  percent: 0.01,
  thousand: 1e3,
  million: 1e6,
  billion: 1e9,
  trillion: 1e12,
  万: 1e4,
  亿: 1e8,
  億: 1e8,
};
/** A double holds any decimal with this many digits. */
const SIGNIFICANT_DIGIT_COUNT = 15;
const DECIMAL_FORMAT = new Intl.NumberFormat("en", {
  useGrouping: false,
  maximumSignificantDigits: SIGNIFICANT_DIGIT_COUNT,
  signDisplay: "negative",
});

const COMMA_GROUPS = String.raw`(?:[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d?(?:,\d\d){1,8},\d{3})(?:\.\d+)?`;
const PERIOD_GROUPS = String.raw`[1-9]\d{0,2}(?:(?:\.\d{3})+,\d+|(?:\.\d{3}){2,})`;
const SPACE_GROUPS = String.raw`[1-9]\d{0,2}(?:[ '_]\d{3})+(?:[.,]\d+)?`;
/** "1,2,3" is a list. */
const COMMA_DECIMAL = String.raw`(?<!\d,)\d+,\d+(?![.,]\d)`;
const POINT_DECIMAL = String.raw`\d+(?:\.\d+)?|(?<![\p{L}.])\.\d+`;
const DECIMAL = String.raw`(?:${COMMA_GROUPS}|${PERIOD_GROUPS}|${SPACE_GROUPS}|${COMMA_DECIMAL}|${POINT_DECIMAL})(?!\d)`;
const NUMBER_PATTERN = new RegExp(
  [
    // A hyphen after a word or a number joins the two: "COVID-19", "5-10", "2024-03-05".
    String.raw`(?<sign>(?<![\p{sc=Latin}\p{sc=Cyrillic}\p{sc=Greek}\d)%^-])-)?`,
    String.raw`(?:(?<currency>\p{Sc}) ?)?`,
    String.raw`(?<operator>√\(?|/ ?)?`,
    // These digits belong to a name or a unit: "CO2", "v1.5", "x_1", "m^2".
    String.raw`(?<![\p{sc=Latin}\d^]|\d\.|\^-|\p{L}_)`,
    String.raw`(?:(?<whole>\d{1,3}) (?=\d{1,3}/\d))?`,
    String.raw`(?<numerator>${DECIMAL})(?: ?/ ?(?<denominator>-?${DECIMAL}))?`,
    String.raw`(?:(?:e| ?[×x*·] ?10\^)(?<exponent>[+-]?\d+)|\^(?<power>-?\d+))?`,
    String.raw`(?<remainder>(?:[.:/]\d+)+| ?π)?`,
    String.raw`(?: ?(?:(?<unit>${Object.keys(UNIT_FACTORS).join("|")})(?![a-z])|(?<finalCurrency>[€£¥₹₽])(?! ?\d)))?`,
  ].join(""),
  "giu",
);
const COMMA_GROUPS_PATTERN = new RegExp(`^${COMMA_GROUPS}$`);
const AMBIGUOUS_DECIMAL_PATTERN = /^[1-9]\d{0,2}[.,]\d{3}$/;
/** The text around a number, where "\0" stands for the number, that changes its value: "<5", "5+", "(5)" and "5k". */
const MODIFIER_PATTERN = /[<>≤≥±+] ?\0|\0 ?[+±]|\0[kKMB]\b|\(\0\)|[a-z] ?\+/u;

export function findLastNumber(text: string): ParsedNumber | undefined {
  let lastMatch: RegExpExecArray | undefined;
  for (const match of normalizeNumberNotation(text).matchAll(NUMBER_PATTERN)) lastMatch = match;
  return lastMatch && parseMatch(lastMatch);
}

/** Returns undefined unless `text` has exactly one number, and that number has a value. `hasWords` is true for "12 kg". */
export function parseSingleNumber(text: string): (ParsedNumber & { hasWords: boolean }) | undefined {
  const plain = normalizeNumberNotation(text)
    .trim()
    .replace(/^\+|^(-) /, "$1");
  const [match, otherMatch] = plain.matchAll(NUMBER_PATTERN);
  if (!match || otherMatch) return undefined;
  const context = `${plain.slice(0, match.index)}\0${plain.slice(match.index + match[0].length)}`;
  const parsed = parseMatch(match);
  if (parsed.value === undefined || MODIFIER_PATTERN.test(context)) return undefined;
  return { ...parsed, hasWords: /[^\0\s\p{Sc}.*]/u.test(context) };
}

/** Returns "-5" for the accounting notations "(5)" and "5-", and any other `text` unchanged. */
export function convertAccountingNegative(text: string): string {
  const magnitude = /^\s*(?:\(([^()-]+)\)|([^-]+)-)\s*$/.exec(text)?.findLast((group) => group !== undefined);
  return magnitude !== undefined && parseSingleNumber(magnitude)?.hasWords === false ? `-${magnitude}` : text;
}

/** Returns the canonical decimal text of `value` times `factor`. */
export function scaleValue(value: string, factor: number): string {
  return factor === 1 ? value : DECIMAL_FORMAT.format(Number(value) * factor);
}

function parseMatch({ 0: text, groups = {} }: RegExpExecArray): ParsedNumber {
  const { numerator = "", denominator, power, unit, currency, finalCurrency } = groups;
  const isAmbiguous = AMBIGUOUS_DECIMAL_PATTERN.test(numerator);
  const hasDecimalComma = isDecimalCommaSpelling(numerator);
  return {
    text,
    value: computeValue(groups, removeSeparators(numerator, hasDecimalComma)),
    decimalCommaValue: isAmbiguous ? computeValue(groups, removeSeparators(numerator, true)) : undefined,
    hasDecimalComma,
    isExpression: denominator !== undefined || power !== undefined,
    currency: currency ?? finalCurrency,
    unit: unit === undefined ? undefined : { name: unit.toLowerCase(), factor: UNIT_FACTORS[unit.toLowerCase()]! },
  };
}

function computeValue(groups: Partial<Record<string, string>>, decimal: string): string | undefined {
  const { sign = "", operator, whole = "0", denominator, exponent, power, remainder } = groups;
  if (operator !== undefined || remainder !== undefined) return undefined;
  const [integer = "", fraction = ""] = decimal.replace(/^0+/, "").split(".");
  if (integer.length > SIGNIFICANT_DIGIT_COUNT && (denominator ?? exponent ?? power) === undefined)
    return sign + integer + (/^\d*[1-9]/.exec(fraction)?.[0].replace(/^/, ".") ?? "");
  const divisor = denominator ? Number(removeSeparators(denominator, isDecimalCommaSpelling(denominator))) : 1;
  const dividend = Number(`${decimal}e${exponent ?? 0}`);
  const raise = (base: number): number => base ** Number(power ?? 1);
  const value = Number(whole) + (denominator ? dividend / raise(divisor) : raise(dividend));
  return Number.isFinite(value) ? DECIMAL_FORMAT.format(sign ? -value : value) : undefined;
}

function isDecimalCommaSpelling(decimal: string): boolean {
  return decimal.includes(",") ? !COMMA_GROUPS_PATTERN.test(decimal) : /\.\d+\./.test(decimal);
}

function removeSeparators(decimal: string, hasDecimalComma: boolean): string {
  return hasDecimalComma ? decimal.replaceAll(/[. '_]/g, "").replace(",", ".") : decimal.replaceAll(/[, '_]/g, "");
}
