// Finds and encodes string expressions in Python.

import { parser } from "@lezer/python";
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

type Node = ReturnType<typeof parser.parse>["topNode"];

const ESCAPE_PATTERN = String.raw`\\(?:U[\dA-Fa-f]{8}|u[\dA-Fa-f]{4}|x[\dA-Fa-f]{2}|[0-7]{1,3}|\r\n|[\n\\'"abfnrtv])`;
const BRACE_ESCAPE_PATTERN = String.raw`\{\{|\}\}`;
const NEVER_MATCHING_PATTERN = "(?!)";
/** The number of characters around a literal that are searched for a `dedent` or `format` call. */
const CONTEXT_LENGTH = 200;

export const pythonLanguage: Language = {
  findLiterals: (source) => {
    const literals: Literal[] = [];
    parser.parse(source).iterate({
      enter: ({ node }) => {
        const operandNodes = flattenConcatenation(source, node);
        if (!operandNodes.some(isStringNode)) return true;
        literals.push(createLiteral(source, node, operandNodes));
        return false;
      },
    });
    return literals;
  },
  createFallbackQuoting: (hasInterpolations) => {
    const prefix = hasInterpolations ? "f" : "";
    return { ...createQuoting(prefix, '"""', true), openingQuote: `${prefix}"""`, closingQuote: '"""' };
  },
};

function createLiteral(source: string, node: Node, operandNodes: Node[]): Literal {
  const textBefore = source.slice(Math.max(0, node.from - CONTEXT_LENGTH), node.from);
  const textAfter = source.slice(node.to, node.to + CONTEXT_LENGTH);
  let hasSyntaxError = false;
  node.cursor().iterate(({ type }) => void (hasSyntaxError ||= type.isError));
  return {
    start: node.from,
    end: node.to,
    name: findEnclosingName(source, node),
    operands: hasSyntaxError ? [] : operandNodes.map((operandNode) => createOperand(source, operandNode)),
    isDedented: DEDENT_FUNCTION_PATTERN.test(textBefore.replace(/\(\s*$/, "")),
    isFormatString: /^[\s)]*(\.strip\(\))?\.format(_map)?\(/.test(textAfter),
    error: hasSyntaxError
      ? { code: "syntaxError", message: "invalid syntax in the string expression." }
      : findUnsupportedFeature(source, node, operandNodes, textAfter),
  };
}

function findUnsupportedFeature(source: string, node: Node, operandNodes: Node[], textAfter: string): Literal["error"] {
  const code = "unsupportedFeature";
  if (operandNodes.filter(isStringNode).some(({ from }) => /^r?[bt]/i.test(source.slice(from, from + 2))))
    return { code, message: "bytes and template strings (prefix b or t) are not supported. Use a str or an f-string." };
  if (/(?<!\\)\\N\{/.test(source.slice(node.from, node.to)))
    return { code, message: "\\N{…} escapes are not supported. Use the character itself, or a \\u escape." };
  if (/^[\s)]*%/.test(textAfter))
    return { code, message: "% formatting is not supported. Use an f-string or str.format." };
  return undefined;
}

function createOperand(source: string, node: Node): Operand {
  const { from: start, to: end } = node;
  if (!isStringNode(node)) return { start, end, tokens: [createInterpolation(start, end, source.slice(start, end))] };
  const [openingQuote, rawPrefix, quote] = /^(\w*)("""|'''|"|')/.exec(source.slice(start, end))!;
  const prefix = rawPrefix!.toLowerCase();
  const escapePattern = [
    prefix.includes("r") ? NEVER_MATCHING_PATTERN : ESCAPE_PATTERN,
    prefix.includes("f") ? BRACE_ESCAPE_PATTERN : NEVER_MATCHING_PATTERN,
  ].join("|");
  const tokenizeRange = (rangeStart: number, rangeEnd: number): Token[] =>
    tokenizeString(source, rangeStart, rangeEnd, escapePattern, (sequence) =>
      sequence === "\\a" ? "\x07" : sequence.slice(1),
    );
  const bodyStart = start + openingQuote.length;
  const fields = node.getChildren("FormatReplacement");
  const tokens = [
    ...fields.flatMap((field, index) => [
      ...tokenizeRange(fields[index - 1]?.to ?? bodyStart, field.from),
      createInterpolation(field.from, field.to, source.slice(field.from + 1, field.to - 1)),
    ]),
    ...tokenizeRange(fields.at(-1)?.to ?? bodyStart, end - quote!.length),
  ];
  return { start, end, tokens, quoting: { ...createQuoting(prefix, quote!, false), bodyStart } };
}

/** Unless `escapesAllQuotes` is true, a triple-quoted string escapes only the quotes that could terminate it. */
function createQuoting(prefix: string, quote: string, escapesAllQuotes: boolean): Quoting {
  const isMultiline = quote.length === 3;
  const quotePattern = new RegExp(isMultiline && !escapesAllQuotes ? `${quote[0]}(?=${quote[0]}|$)` : quote[0]!, "g");
  return {
    escapeText: (text) => {
      const escapedText = prefix.includes("r")
        ? text
        : escapeSpecialCharacters(text, isMultiline).replaceAll(quotePattern, "\\$&");
      return prefix.includes("f") ? escapedText.replaceAll(/[{}]/g, "$&$&") : escapedText;
    },
    formatInterpolation: (expression) => `{${expression}}`,
  };
}

/** Flattens both `+` and the implicit concatenation of adjacent strings. */
function flattenConcatenation(source: string, node: Node): Node[] {
  const isAddition = node.name === "BinaryExpression" && source[node.getChild("ArithOp")?.from ?? -1] === "+";
  if (!isAddition && node.name !== "ContinuedString") return [node];
  const operandNodes: Node[] = [];
  for (let child = node.firstChild; child; child = child.nextSibling) {
    if (child.name !== "ArithOp" && child.name !== "Comment") operandNodes.push(...flattenConcatenation(source, child));
  }
  return operandNodes;
}

function findEnclosingName(source: string, literalNode: Node): string | undefined {
  for (let node = literalNode.parent; node; node = node.parent) {
    const target =
      node.name === "AssignStatement"
        ? node.firstChild
        : node.name === "FunctionDefinition"
          ? node.getChild("VariableName")
          : null;
    if (target) return source.slice(target.from, target.to);
  }
  return undefined;
}

function isStringNode(node: Node): boolean {
  return node.name === "String" || node.name === "FormatString";
}
