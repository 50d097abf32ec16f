// Reads and edits a JSON or YAML array of `{role, content}` messages, either at the root or under the key "messages".

import { isMap, isScalar, isSeq, parseDocument, type Range, type Scalar, stringify, type YAMLSeq } from "yaml";
import { InputError } from "../../base/errors.ts";
import { parseMessage } from "../../dataset/record-formats.ts";
import type { Message } from "../../model/chat.ts";
import { isRecord } from "../../parsing/values.ts";
import { getYamlValue, parseYaml } from "../../parsing/yaml.ts";
import { matchLineEndings, type MessageTemplate, type PromptDocument, type TextEdit } from "../document/document.ts";
import { buildResponseFormat, extractRequestParameters } from "../document/parameters.ts";
import { doubleBraceEngine } from "../document/template-engines.ts";

/** The number of characters that `getColumn` searches for the start of a line. */
const MAX_COLUMN = 200;

/** JSON is also parsed as YAML, because the YAML syntax tree has the offsets of each value. */
export function readMessageList(source: string): PromptDocument {
  const { document, getLine } = parseYaml(source);
  const sequence = isMap(document.contents) ? document.contents.get("messages", true) : document.contents;
  if (!isSeq(sequence) || sequence.items.length === 0) {
    throw new InputError(
      "invalidPrompt",
      'no array of messages was found. Use the form [{"role": "system", "content": "…"}].',
    );
  }
  const rootValue = getYamlValue(document);
  const header = isRecord(rootValue) ? rootValue : {};
  const messageValues = [header.messages ?? rootValue].flat();
  const messages = sequence.items.map((item, index): MessageTemplate => {
    const { role, content } = parseMessage(messageValues[index], "invalidPrompt");
    const contentNode = isMap(item) ? item.get("content", true) : undefined;
    if (!isScalar(contentNode)) {
      throw new InputError(
        "unsupportedFeature",
        `the "content" of message ${index + 1} comes from a YAML alias, which cannot be edited. Inline its text.`,
        { line: getLine(sequence.range[0]) },
      );
    }
    const [start, end] = contentNode.range!;
    const keyColumn = getColumn(source, source.lastIndexOf("content", start));
    return {
      role,
      text: content,
      start,
      end,
      createEdit: (text) => createScalarEdit(source, contentNode, keyColumn, text),
    };
  });
  return {
    messages,
    engine: doubleBraceEngine,
    parameters: extractRequestParameters(
      header,
      header.modelParameters,
      buildResponseFormat(header.responseFormat, header.jsonSchema),
    ),
    defaults: {},
    insertTurns: (messageIndex, turns) =>
      (sequence.flow ? insertIntoFlowSequence : insertIntoBlockSequence)(source, sequence, messageIndex, turns),
    removeMessages: (firstIndex, lastIndex) => removeFromSequence(source, sequence, firstIndex, lastIndex),
  };
}

/** Preserves the style of `node` if that style can represent `text`. Otherwise uses double quotes. */
function createScalarEdit(source: string, node: Scalar, keyColumn: number, text: string): TextEdit {
  const [start, end] = node.range!;
  const oldScalar = source.slice(start, end).replaceAll("\r\n", "\n");
  const trailingNewlines = /\n*$/.exec(oldScalar)![0];
  const isBlock = node.type === "BLOCK_LITERAL" || node.type === "BLOCK_FOLDED";
  const comment = isBlock ? /^\S+(.*)/.exec(oldScalar)![1]! : "";
  const indent = (isBlock && /\n( +)\S/.exec(oldScalar)?.[1]) || " ".repeat(keyColumn + 2);
  const lines = text
    .replace(/\n$/, "")
    .split("\n")
    .map((line) => line && indent + line);
  const blockScalar = `|${text.endsWith("\n") ? "" : "-"}${comment}\n${lines.join("\n")}`;
  const isAtLineEnd = /^[ \t]*(\r?\n|$)/.test(source.slice(end));
  const preferredScalars = {
    BLOCK_LITERAL: [blockScalar],
    BLOCK_FOLDED: [blockScalar],
    PLAIN:
      /[,[\]{}]/.test(text) && !isAtLineEnd ? [] : [text, ...(isAtLineEnd && text.includes("\n") ? [blockScalar] : [])],
    QUOTE_SINGLE: [`'${text.replaceAll("'", "''")}'`],
    QUOTE_DOUBLE: [],
  }[node.type!];
  const isRoundTripSafe = (scalar: string): boolean => {
    const document = parseDocument(`${" ".repeat(keyColumn)}content: ${scalar}\n`);
    return document.errors.length === 0 && document.get("content") === text && !/[^\P{Cc}\n\t]/u.test(text);
  };
  const newScalar = preferredScalars.find(isRoundTripSafe) ?? JSON.stringify(text) + comment;
  return { start, end, text: matchLineEndings(source, newScalar + trailingNewlines) };
}

function insertIntoBlockSequence(source: string, sequence: YAMLSeq, messageIndex: number, turns: Message[]): TextEdit {
  const indent = " ".repeat(getColumn(source, sequence.range![0]));
  const text = stringify(turns, { lineWidth: 0 }).replaceAll(/^(?=.)/gm, indent);
  const nextRange = getMapRange(sequence.items[messageIndex]);
  const offset = nextRange ? getItemLineStart(source, nextRange) : sequence.range![1];
  const isAtLineStart = nextRange !== undefined || source[offset - 1] === "\n";
  return { start: offset, end: offset, text: matchLineEndings(source, isAtLineStart ? text : `\n${text}`) };
}

/** Copies the line breaks and indentation of the next message, or of the last one when appending. */
function insertIntoFlowSequence(source: string, sequence: YAMLSeq, messageIndex: number, turns: Message[]): TextEdit {
  const nextRange = getMapRange(sequence.items[messageIndex]);
  const [start, end] = nextRange ?? getMapRange(sequence.items.at(-1))!;
  const lineBreak = /\n[ \t]*$/.exec(source.slice(0, start))?.[0];
  const propertyIndent = lineBreak && /\n[ \t]*/.exec(source.slice(start, end))?.[0].slice(lineBreak.length);
  const separator = `,${lineBreak ?? " "}`;
  const text = turns
    .map(({ role, content }) =>
      propertyIndent
        ? JSON.stringify({ role, content }, null, propertyIndent).replaceAll("\n", lineBreak)
        : `{ "role": "${role}", "content": ${JSON.stringify(content)} }`,
    )
    .map((item) => (nextRange ? item + separator : separator + item))
    .join("");
  const offset = nextRange ? start : end;
  return { start: offset, end: offset, text: matchLineEndings(source, text) };
}

/** Keeps any comment that precedes the next message. */
function removeFromSequence(source: string, sequence: YAMLSeq, firstIndex: number, lastIndex: number): TextEdit {
  const [previous, first, last, next] = [firstIndex - 1, firstIndex, lastIndex, lastIndex + 1].map((index) =>
    getMapRange(sequence.items[index]),
  );
  if (sequence.flow)
    return previous ? { start: previous[1], end: last![1], text: "" } : { start: first![0], end: next![0], text: "" };
  const lineEnd = source.indexOf("\n", last![1] - 1);
  return { start: getItemLineStart(source, first!), end: lineEnd < 0 ? source.length : lineEnd + 1, text: "" };
}

/** Returns the offset of the line that has the item's dash, after any byte-order mark. */
function getItemLineStart(source: string, [start]: Range): number {
  return source.lastIndexOf("\n", source.lastIndexOf("-", start - 1)) + 1 || Number(source.startsWith("\uFEFF"));
}

function getMapRange(item: unknown): Range | undefined {
  return isMap(item) ? item.range! : undefined;
}

/** Returns the 0-based column of `offset`, or of the quote that directly precedes it. */
function getColumn(source: string, offset: number): number {
  const linePrefix = /[^\n\uFEFF]*$/.exec(source.slice(Math.max(0, offset - MAX_COLUMN), offset))![0];
  return linePrefix.replace(/["']$/, "").length;
}
