// Reads and edits a prompt that is a string literal. In every language, its variables appear as `{{expression}}`.

import { escapeRegExp, minBy } from "es-toolkit";
import { catchInputError, InputError } from "../../base/errors.ts";
import type { LiteralAnchor } from "../../model/task.ts";
import { getLineNumber } from "../../parsing/values.ts";
import {
  applyEdits,
  computeMinimalEdit,
  matchLineEndings,
  type PromptDocument,
  type TextEdit,
} from "../document/document.ts";
import { createVariableEngine } from "../document/template-engines.ts";
import {
  createInterpolation,
  type DelimitedQuoting,
  type Language,
  type Literal,
  type Operand,
  type Quoting,
  type Token,
} from "./literal.ts";
import { selectLiteral } from "./select-literal.ts";

/** A literal after dedenting and placeholder parsing. */
interface LiteralValue {
  operands: Operand[];
  text: string;
  /** The source text of each variable's expression, by variable name. */
  expressions: Map<string, string>;
  /** Whether its variables are `{name}` placeholders instead of interpolations. */
  usesPlaceholders: boolean;
  /** The indentation that dedenting removed. */
  indent: string;
}

/** The number of tokens that are examined for one `{name}` placeholder. */
const MAX_PLACEHOLDER_LENGTH = 80;

/** `placeholders` are names that the program substitutes at run time, written as `{name}` or `{{name}}`. */
export function readCode(
  source: string,
  language: Language,
  anchor: LiteralAnchor,
  placeholders: readonly string[],
): PromptDocument {
  const literal = selectLiteral(source, language.findLiterals(source), anchor);
  const line = getLineNumber(source, literal.start);
  if (literal.error) throw new InputError(literal.error.code, literal.error.message, { line });
  const value = evaluateLiteral(literal, placeholders);
  const variables = value.expressions.size > 0 ? [...value.expressions.keys()] : placeholders;
  const engine = createVariableEngine(
    new RegExp(`\\{\\{(${variables.map(escapeRegExp).join("|") || "(?!)"})\\}\\}`, "g"),
  );
  const createEdit = (text: string): TextEdit => {
    const isRoundTripSafe = (edit: TextEdit): boolean => {
      const expectedEnd = literal.end + edit.text.length - (edit.end - edit.start);
      const editedLiteral = catchInputError(() => language.findLiterals(applyEdits(source, [edit])))?.find(
        ({ start }) => start === literal.start,
      );
      return (
        editedLiteral?.end === expectedEnd &&
        !editedLiteral.error &&
        evaluateLiteral(editedLiteral, placeholders).text === text
      );
    };
    const fallbackQuoting = language.createFallbackQuoting(value.expressions.size > 0 && !value.usesPlaceholders);
    const safeEdit = listPossibleEdits(value, text, fallbackQuoting, engine.tagPattern)
      .map((edit) => ({ ...edit, text: matchLineEndings(source, edit.text) }))
      .find(isRoundTripSafe);
    if (safeEdit) return safeEdit;
    throw new InputError(
      "invalidCandidate",
      "the string literal cannot represent this text. Change the text, or move the prompt to a text file.",
      { line },
    );
  };
  return {
    messages: [{ role: undefined, text: value.text, start: literal.start, end: literal.end, createEdit }],
    engine,
    parameters: {},
    defaults: {},
    literal: { line, name: literal.name },
  };
}

/**
 * Returns edits that change `value` to `text`, from smallest to largest: an edit inside one quoted operand, a
 * replacement of the changed operands, and a replacement of all operands.
 */
function listPossibleEdits(
  value: LiteralValue,
  text: string,
  fallbackQuoting: DelimitedQuoting,
  tagPattern: RegExp,
): TextEdit[] {
  const change = computeMinimalEdit(value.text, text);
  // `valueStart` and `valueEnd` are offsets into `value.text`.
  let offset = 0;
  const operands = value.operands.map((operand) => {
    const valueStart = offset;
    const tokens = operand.tokens.map((token) => ({
      ...token,
      valueStart: offset,
      valueEnd: (offset += token.value.length),
    }));
    return { ...operand, tokens, valueStart, valueEnd: offset };
  });
  const encodeReplacement = (quoting: Quoting, valueStart: number, valueEnd: number): string =>
    encodeText(value, text.slice(valueStart, text.length - (value.text.length - valueEnd)), quoting, tagPattern);
  const replaceOperands = (first: (typeof operands)[number], last: (typeof operands)[number]): TextEdit => {
    const body = encodeReplacement(fallbackQuoting, first.valueStart, last.valueEnd);
    return {
      start: first.start,
      end: last.end,
      text: fallbackQuoting.openingQuote + body + fallbackQuoting.closingQuote,
    };
  };
  const inPlaceEdits = operands.flatMap(({ quoting, tokens, valueStart, valueEnd }): TextEdit[] => {
    if (!quoting || valueStart > change.start || valueEnd < change.end) return [];
    const previousToken = tokens.findLast((token) => token.valueEnd <= change.start);
    const lastToken =
      tokens.findLast((token) => token.valueEnd > change.start && token.valueStart < change.end) ?? previousToken;
    const start = previousToken?.end ?? quoting.bodyStart;
    const body = encodeReplacement(quoting, previousToken?.valueEnd ?? valueStart, lastToken?.valueEnd ?? valueStart);
    return [{ start, end: lastToken?.end ?? start, text: body }];
  });
  const firstChanged = operands.findLast(({ valueStart }) => valueStart <= change.start)!;
  const lastChanged =
    operands.find(
      ({ valueStart, valueEnd }) => valueEnd >= change.end && (valueEnd > change.start || valueStart >= change.start),
    ) ?? operands.at(-1)!;
  return [...inPlaceEdits, replaceOperands(firstChanged, lastChanged), replaceOperands(operands[0]!, operands.at(-1)!)];
}

/** The inverse of `evaluateLiteral`: converts `text` to the body of a string that uses `quoting`. */
function encodeText(
  { expressions, usesPlaceholders, indent }: LiteralValue,
  text: string,
  quoting: Quoting,
  tagPattern: RegExp,
): string {
  const encodePlainText = (plainText: string): string => {
    const escapedText = usesPlaceholders ? plainText.replaceAll(/[{}]/g, "$&$&") : plainText;
    return quoting.escapeText(escapedText.replaceAll(/\n(?!\n)/g, `\n${indent}`));
  };
  const encodeVariable = (name: string): string => {
    if (usesPlaceholders) return quoting.escapeText(`{${name}}`);
    const expression = expressions.get(name);
    return expression === undefined ? quoting.escapeText(`{{${name}}}`) : quoting.formatInterpolation(expression);
  };
  // `tagPattern` has one group, so the segments at odd indexes are variable names.
  return text
    .split(tagPattern)
    .map((segment, index) => (index % 2 === 0 ? encodePlainText(segment) : encodeVariable(segment)))
    .join("");
}

function evaluateLiteral(literal: Literal, placeholders: readonly string[]): LiteralValue {
  const rawText = joinTokenValues(literal.operands.flatMap(({ tokens }) => tokens));
  const hasInterpolations = literal.operands.some(({ tokens }) =>
    tokens.some(({ expression }) => expression !== undefined),
  );
  const usesPlaceholders =
    !hasInterpolations &&
    (literal.isFormatString || placeholders.some((name) => rawText.replaceAll(/\{\{|\}\}/g, "").includes(`{${name}}`)));
  const indent = literal.isDedented ? getCommonIndent(rawText) : "";
  const operands = literal.operands.map((operand) => ({
    ...operand,
    tokens: removeIndent(usesPlaceholders ? parsePlaceholders(operand.tokens) : operand.tokens, indent),
  }));
  const allTokens = operands.flatMap(({ tokens }) => tokens);
  const expressions = allTokens.flatMap(({ expression }) => expression ?? []);
  return {
    operands,
    text: joinTokenValues(allTokens),
    expressions: new Map(expressions.map((expression) => [expression.trim(), expression])),
    usesPlaceholders,
    indent,
  };
}

/** Merges the tokens of each `{name}`, `{{` and `}}`, as a format string interprets them. */
function parsePlaceholders(tokens: Token[]): Token[] {
  const mergedTokens: Token[] = [];
  for (let index = 0; index < tokens.length;) {
    const token = tokens[index]!;
    const lookahead = /[{}]/.test(token.value)
      ? joinTokenValues(tokens.slice(index, index + MAX_PLACEHOLDER_LENGTH))
      : "";
    const [match = "", name] = /^(?:\{\{|\}\}|\{([\w.]+)\})/.exec(lookahead) ?? [];
    index += Math.max(1, match.length);
    const { end } = tokens[index - 1]!;
    mergedTokens.push(name === undefined ? { ...token, end } : createInterpolation(token.start, end, name));
  }
  return mergedTokens;
}

function getCommonIndent(text: string): string {
  const indents: string[] = text.match(/(?<=^|\n)[ \t]+(?=\S)|(?<=\n)(?=\S)/g) ?? [];
  return minBy(indents, ({ length }) => length) ?? "";
}

/** Clears the value of each token in a line's `indent`. The tokens remain, because edits need their offsets. */
function removeIndent(tokens: Token[], indent: string): Token[] {
  let column = 0;
  return tokens.map((token) => {
    const isIndent = column < indent.length && token.value === indent[column];
    column = token.value === "\n" ? 0 : isIndent ? column + 1 : token.value === "" ? column : Infinity;
    return isIndent ? { ...token, value: "" } : token;
  });
}

function joinTokenValues(tokens: Token[]): string {
  return tokens.map(({ value }) => value).join("");
}
