// The language-independent model of a string expression in source code.

import { findKey } from "es-toolkit";
import type { ErrorCode } from "../../base/errors.ts";

/** One character, escape sequence or interpolation. `start` and `end` are offsets into the source file. */
export interface Token {
  start: number;
  end: number;
  /** The decoded text. For an interpolation, it is `{{expression}}`. */
  value: string;
  /** The source text of an interpolated expression. */
  expression?: string;
}

/** One operand of a concatenation: a quoted string, or any other expression. */
export interface Operand {
  start: number;
  end: number;
  tokens: Token[];
  /** Set only for a quoted string. `bodyStart` is the offset after its opening quote. */
  quoting?: Quoting & { bodyStart: number };
}

/** Encodes text and expressions for the body of a quoted string. */
export interface Quoting {
  escapeText(text: string): string;
  formatInterpolation(expression: string): string;
}

export interface DelimitedQuoting extends Quoting {
  openingQuote: string;
  closingQuote: string;
}

export interface Literal {
  start: number;
  end: number;
  /** The name of the enclosing variable, property or function. */
  name: string | undefined;
  operands: Operand[];
  /** Whether it is the argument of a function that removes indentation. */
  isDedented: boolean;
  /** Whether it is the receiver of a `format` call. */
  isFormatString: boolean;
  /** Set if its value cannot be determined statically. */
  error?: { code: ErrorCode; message: string };
}

export interface Language {
  findLiterals(source: string): Literal[];
  /** Returns the quoting of a new string that can represent any text. */
  createFallbackQuoting(hasInterpolations: boolean): DelimitedQuoting;
}

export const DEDENT_FUNCTION_PATTERN = /(dedent|outdent|cleandoc|stripIndent)$/;

const MAX_CODE_POINT = 0x10_ff_ff;
const CHARACTERS_BY_ESCAPE_LETTER: Record<string, string> = { n: "\n", r: "\r", t: "\t", b: "\b", f: "\f", v: "\v" };

/**
 * Tokenizes `source` from `start` to `end`. `escapePattern` is the source of a pattern that matches the language's
 * escape sequences. `decodeOtherEscape` decodes those that are specific to the language.
 */
export function tokenizeString(
  source: string,
  start: number,
  end: number,
  escapePattern: string,
  decodeOtherEscape: (sequence: string) => string,
): Token[] {
  const decodeToken = (text: string): string => {
    if (text.startsWith("\r")) return "\n";
    const isEscape = text.length > 1 && /^[\\{}]/.test(text);
    return isEscape ? (decodeCommonEscape(text) ?? decodeOtherEscape(text)) : text;
  };
  return Array.from(
    source.slice(start, end).matchAll(new RegExp(`${escapePattern}|\\r\\n?|[^]`, "gu")),
    ({ 0: text, index }) => ({ start: start + index, end: start + index + text.length, value: decodeToken(text) }),
  );
}

export function createInterpolation(start: number, end: number, expression: string): Token {
  return { start, end, expression, value: `{{${expression.trim()}}}` };
}

/** Escapes backslashes and non-printing characters. If `isMultiline`, line feeds and tabs are not escaped. */
export function escapeSpecialCharacters(text: string, isMultiline: boolean): string {
  return text.replaceAll(/[\\\p{Cc}\p{Cs}\u2028\u2029\uFEFF]/gu, (character) => {
    if (character === "\\") return "\\\\";
    if (isMultiline && (character === "\n" || character === "\t")) return character;
    const letter = findKey(CHARACTERS_BY_ESCAPE_LETTER, (value) => value === character);
    return `\\${letter ?? `u${character.charCodeAt(0).toString(16).padStart(4, "0")}`}`;
  });
}

/** Decodes the escape sequences that JavaScript and Python share. Returns undefined for any other. */
function decodeCommonEscape(sequence: string): string | undefined {
  if (/^\\[\r\n]/.test(sequence)) return "";
  if (/^\\[0-7]/.test(sequence)) return String.fromCodePoint(Number.parseInt(sequence.slice(1), 8));
  if (/^\\[xuU]\{?[\da-f]/i.test(sequence)) {
    const codePoint = Number.parseInt(sequence.replaceAll(/^..|[{}]/g, ""), 16);
    // An out-of-range escape is valid in a tagged template and in a bytes literal, where it is text.
    return codePoint <= MAX_CODE_POINT ? String.fromCodePoint(codePoint) : sequence;
  }
  return sequence.startsWith("\\") ? CHARACTERS_BY_ESCAPE_LETTER[sequence.slice(1)] : undefined;
}
