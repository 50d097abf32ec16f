// Finds and encodes string expressions in TypeScript and JavaScript.

import { parse, type ParseError, type ParserPlugin } from "@babel/parser";
import type { Node } from "@babel/types";
import { getErrorMessage, InputError } from "../../base/errors.ts";
import {
  createInterpolation,
  DEDENT_FUNCTION_PATTERN,
  escapeSpecialCharacters,
  type Language,
  type Literal,
  type Operand,
  type Quoting,
  type Token,
  tokenizeString,
} from "./literal.ts";

const ESCAPE_PATTERN = String.raw`\\(?:u\{[\dA-Fa-f]+\}|u[\dA-Fa-f]{4}|x[\dA-Fa-f]{2}|[0-3][0-7]{0,2}|[4-7][0-7]?|\r\n|[^])`;

/** `extension` determines whether TypeScript and JSX syntax are enabled. */
export function createJavaScriptLanguage(extension: string): Language {
  const plugins: ParserPlugin[] = ["decorators"];
  if (extension.includes("ts")) plugins.push("typescript");
  if (!extension.endsWith("ts")) plugins.push("jsx");
  return {
    findLiterals: (source) => {
      const literals: Literal[] = [];
      collectLiterals(source, parseProgram(source, plugins), [], literals);
      return literals;
    },
    createFallbackQuoting: () => ({ ...createQuoting("`"), openingQuote: "`", closingQuote: "`" }),
  };
}

function parseProgram(source: string, plugins: ParserPlugin[]): Node {
  try {
    return parse(source, {
      sourceType: "unambiguous",
      plugins,
      errorRecovery: true,
      attachComment: false,
      createParenthesizedExpressions: true,
    }).program;
  } catch (error) {
    throw new InputError("syntaxError", `invalid syntax: ${getErrorMessage(error)}.`, {
      line: isParseError(error) ? error.loc.line : undefined,
    });
  }
}

/** Appends the literals in the subtree of `node` to `literals`. */
function collectLiterals(source: string, node: Node, ancestors: Node[], literals: Literal[]): void {
  if (/^(Import|JSXAttribute|TSLiteralType)/.test(node.type)) return;
  const operandNodes = flattenConcatenation(node);
  if (operandNodes.some(isStringNode)) {
    literals.push(createLiteral(source, node, operandNodes, ancestors));
    return;
  }
  for (const child of Object.values(node).flat().filter(isNode))
    collectLiterals(source, child, [...ancestors, node], literals);
}

function createLiteral(source: string, node: Node, operandNodes: Node[], ancestors: Node[]): Literal {
  const parent = ancestors.at(-1)!;
  const tag = parent.type === "TaggedTemplateExpression" ? parent.tag : undefined;
  const callee = parent.type === "CallExpression" ? parent.callee : tag;
  const calleeName = callee ? source.slice(callee.start!, callee.end!) : "";
  const isDedented = DEDENT_FUNCTION_PATTERN.test(calleeName);
  return {
    start: node.start!,
    end: node.end!,
    name: findEnclosingName(source, ancestors),
    operands: operandNodes.map((operandNode) => createOperand(source, operandNode)),
    isDedented,
    isFormatString: false,
    error:
      tag && !isDedented
        ? {
            code: "unsupportedFeature",
            message: `the template tag ${calleeName} computes the string's value at run time. Remove the tag.`,
          }
        : undefined,
  };
}

function createOperand(source: string, node: Node): Operand {
  const [start, end] = [node.start!, node.end!];
  if (!isStringNode(node)) return { start, end, tokens: [createInterpolation(start, end, source.slice(start, end))] };
  const tokenizeRange = (rangeStart: number, rangeEnd: number): Token[] =>
    tokenizeString(source, rangeStart, rangeEnd, ESCAPE_PATTERN, (sequence) => sequence.slice(1));
  const tokens =
    node.type === "TemplateLiteral"
      ? node.quasis.flatMap((quasi, index) => {
          const nextStart = node.quasis[index + 1]?.start ?? undefined;
          const quasiTokens = tokenizeRange(quasi.start!, quasi.end!);
          if (nextStart === undefined) return quasiTokens;
          const expression = source.slice(quasi.end! + "${".length, nextStart - "}".length);
          return [...quasiTokens, createInterpolation(quasi.end!, nextStart, expression)];
        })
      : tokenizeRange(start + 1, end - 1);
  return { start, end, tokens, quoting: { ...createQuoting(source[start]!), bodyStart: start + 1 } };
}

function createQuoting(quote: string): Quoting {
  const isTemplate = quote === "`";
  return {
    escapeText: (text) =>
      escapeSpecialCharacters(text, isTemplate).replaceAll(isTemplate ? /`|\$(?=\{)/g : quote, "\\$&"),
    formatInterpolation: (expression) => (isTemplate ? `\${${expression}}` : `${quote} + ${expression} + ${quote}`),
  };
}

function findEnclosingName(source: string, ancestors: Node[]): string | undefined {
  for (const node of ancestors.toReversed()) {
    const target =
      "key" in node ? node.key : "id" in node ? node.id : node.type === "AssignmentExpression" ? node.left : undefined;
    if (target) return /^["']?([\w$.#]+)/.exec(source.slice(target.start!, target.end!))?.[1];
  }
  return undefined;
}

function flattenConcatenation(node: Node): Node[] {
  return node.type === "BinaryExpression" && node.operator === "+"
    ? [...flattenConcatenation(node.left), node.right]
    : [node];
}

function isStringNode(node: Node): boolean {
  return node.type === "StringLiteral" || node.type === "TemplateLiteral";
}

function isNode(value: unknown): value is Node {
  return typeof value === "object" && value !== null && "type" in value;
}

/** Deeply nested source causes a `RangeError` instead, which has no location. */
function isParseError(error: unknown): error is ParseError {
  return error instanceof SyntaxError && "loc" in error;
}
