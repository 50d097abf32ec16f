// Recognizes the demonstrations that a prompt already contains, so that a candidate can keep, replace or remove them.

import { takeWhile, uniqBy } from "es-toolkit";
import { digest } from "../base/digest.ts";
import type { DatasetRow } from "../model/dataset-row.ts";
import type { Task } from "../model/task.ts";
import { normalizeText } from "../parsing/text.ts";
import {
  type Block,
  EXAMPLES_HEADER,
  findBlockRow,
  findInlineBlocks,
  findTurnBlocks,
  type InlineBlock,
} from "./demonstration-blocks.ts";
import { readPrompt } from "./read.ts";

/** A demonstration that matches no dataset row has this line. It can be kept, but not written anywhere else. */
export const NO_LINE = 0;

/** Sets `promptDemonstrations`, and ends the instruction before any that it contains. */
export function separateDemonstrations(task: Task, rows: readonly DatasetRow[]): Task {
  const document = readPrompt(task.prompt);
  const [instruction, ...otherComponents] = task.components;
  const { span } = instruction!;
  const { text } = document.messages[span.messageIndex]!;
  const inlineBlocks = takeWhile(
    findInlineBlocks(text, span.start + 1, document.engine.tagPattern, rows),
    (block, index, blocks) => getHeaderStart(text, block) <= Math.max(span.end, blocks[index - 1]?.end ?? 0),
  );
  const turnBlocks = findTurnBlocks(document).filter(
    (block) =>
      block.messageIndex !== span.messageIndex &&
      block.messageIndex + 1 !== span.messageIndex &&
      hasOutputForm(block, rows),
  );
  const blocks = [...inlineBlocks, ...turnBlocks];
  if (blocks.length === 0) return task;
  const instructionText = text
    .slice(span.start, Math.min(span.end, inlineBlocks[0] ? getHeaderStart(text, inlineBlocks[0]) : Infinity))
    .trimEnd();
  return {
    ...task,
    components: [
      { ...instruction!, span: { ...span, end: span.start + instructionText.length }, text: instructionText },
      ...otherComponents,
    ],
    promptDemonstrations: uniqBy(
      blocks.map((block) => findBlockRow(block, rows) ?? createRow(block)),
      ({ id }) => id,
    ),
  };
}

/** Returns the start of the "Examples:" line directly before `block`, or else that of `block`. */
export function getHeaderStart(text: string, { start }: InlineBlock): number {
  return text.endsWith(EXAMPLES_HEADER, start) ? start - EXAMPLES_HEADER.length : start;
}

/** Distinguishes a demonstration from an exchange that states rules, such as one that ends in "Understood.". */
function hasOutputForm({ output }: Block, rows: readonly DatasetRow[]): boolean {
  const getForm = (text: string): string =>
    /^[[{]/.test(text) ? text[0]! : /^-?\d[\d.,]*$/.test(text) ? "0" : normalizeText(text);
  const form = getForm(output);
  return rows.some(({ expected }) => getForm(expected[0]!) === form);
}

function createRow({ query, output }: Block): DatasetRow {
  const input = query.replace(/^Input: ([^]*)\nOutput:$/, "$1");
  return { id: `prompt-${digest([input, output]).slice(0, 16)}`, inputs: { input }, expected: [output], line: NO_LINE };
}
