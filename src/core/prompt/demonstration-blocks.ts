// Finds the parts of a prompt that have the form of a demonstration.

import { escapeRegExp, maxBy } from "es-toolkit";
import type { DatasetRow } from "../model/dataset-row.ts";
import { tryParseJson } from "../parsing/json-text.ts";
import { normalizeLineEndings } from "../parsing/text.ts";
import type { PromptDocument } from "./document/document.ts";

export interface Block {
  query: string;
  output: string;
}

/** A user message and the assistant message after it. */
export interface TurnBlock extends Block {
  messageIndex: number;
}

/** A paragraph of a message. The range includes the blank line before it. */
export interface InlineBlock extends Block {
  start: number;
  end: number;
}

export const EXAMPLES_HEADER = "\n\nExamples:";
/** A longer query is not used as the layout of inline demonstrations. */
export const MAX_LAYOUT_LENGTH = 200;

/** Returns the pairs that contain no template tag. */
export function findTurnBlocks({ messages, engine, removeMessages }: PromptDocument): TurnBlock[] {
  if (!removeMessages) return [];
  return messages.flatMap(({ role, text }, messageIndex) => {
    const next = messages[messageIndex + 1];
    const isBlock =
      role === "user" && next?.role === "assistant" && `${text}\n${next.text}`.search(engine.tagPattern) < 0;
    return isBlock ? [{ query: text.trim(), output: next.text.trim(), messageIndex }] : [];
  });
}

/**
 * Returns the "Input: … Output: …" blocks of `text` after `offset`, and those in the layout of its final query.
 * An output spans several lines only if it is JSON or an expected value of `rows`, so that no rule is taken for one.
 */
export function findInlineBlocks(
  text: string,
  offset: number,
  tagPattern: RegExp,
  rows: readonly DatasetRow[],
): InlineBlock[] {
  const sources = [
    String.raw`Input: (?:(?!\n\nInput: )[^])*?\nOutput:`,
    ...createLayoutSource(text.slice(offset), tagPattern),
  ];
  const pattern = new RegExp(String.raw`\n\n(${sources.join("|")}) (?=\S)`, "g");
  const blocks: InlineBlock[] = [];
  let multilineOutputs: string[] | undefined;
  pattern.lastIndex = offset;
  for (let match = pattern.exec(text); match; match = pattern.exec(text)) {
    const rest = text.slice(pattern.lastIndex);
    const paragraph = rest.split("\n\n", 1)[0]!;
    multilineOutputs ??= rows
      .map(({ expected }) => normalizeLineEndings(expected[0]!))
      .filter((value) => value.includes("\n"));
    const output =
      maxBy(
        multilineOutputs.filter((value) => rest.startsWith(value)),
        ({ length }) => length,
      ) ?? (tryParseJson(paragraph) === undefined ? paragraph.split("\n", 1)[0]! : paragraph);
    pattern.lastIndex += output.length;
    const block = { query: match[1]!, output: output.trim(), start: match.index, end: pattern.lastIndex };
    if (text.slice(block.start, block.end).search(tagPattern) < 0) blocks.push(block);
  }
  return blocks;
}

/** Returns the row that `block` shows. If several fit, it is the one with the longest inputs. */
export function findBlockRow({ query, output }: Block, rows: readonly DatasetRow[]): DatasetRow | undefined {
  const normalize = (value: string): string => normalizeLineEndings(value).trim();
  const matches = rows.filter(
    ({ inputs, expected }) =>
      normalize(expected[0]!) === output && Object.values(inputs).every((value) => query.includes(normalize(value))),
  );
  return maxBy(matches, ({ inputs }) => Object.values(inputs).join("").length);
}

/** Returns a pattern for the final query, such as "Q: {{text}}\nA:", with any one paragraph for each variable. */
function createLayoutSource(text: string, tagPattern: RegExp): string[] {
  const tagOffset = text.search(tagPattern);
  const layout = text.slice(Math.max(0, text.lastIndexOf("\n\n", tagOffset))).trim();
  if (tagOffset < 0 || !layout.endsWith(":") || layout.length > MAX_LAYOUT_LENGTH) return [];
  const literals = layout.replaceAll(tagPattern, "\0").split("\0");
  return [literals.map(escapeRegExp).join(String.raw`(?:(?!\n\n)[^])*?`)];
}
