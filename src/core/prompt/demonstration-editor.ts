// Computes the edits that remove the prompt's own demonstrations which a candidate does not keep.

import type { DatasetRow } from "../model/dataset-row.ts";
import type { Task } from "../model/task.ts";
import {
  type Block,
  findBlockRow,
  findInlineBlocks,
  findTurnBlocks,
  type InlineBlock,
  type TurnBlock,
} from "./demonstration-blocks.ts";
import { getHeaderStart } from "./demonstrations.ts";
import type { PromptDocument, TextEdit } from "./document/document.ts";

export interface DemonstrationRemoval {
  /** Edits to the text of the instruction's message. */
  inlineEdits: TextEdit[];
  /** The end of the last inline demonstration that stays. New ones continue there. */
  inlineEnd: number | undefined;
  /** In ascending order. */
  messageIndices: number[];
}

export class DemonstrationEditor {
  readonly #messageText: string;
  readonly #inlineBlocks: (InlineBlock & { rowId: string })[];
  readonly #turnBlocks: (TurnBlock & { rowId: string })[];

  constructor({ components, promptDemonstrations: rows = [] }: Task, document: PromptDocument) {
    const { span } = components[0]!;
    const identifyBlocks = <T extends Block>(blocks: T[]): (T & { rowId: string })[] =>
      blocks.flatMap((block) => {
        const row = findBlockRow(block, rows);
        return row ? [{ ...block, rowId: row.id }] : [];
      });
    this.#messageText = document.messages[span.messageIndex]!.text;
    this.#inlineBlocks =
      rows.length === 0
        ? []
        : identifyBlocks(findInlineBlocks(this.#messageText, span.end, document.engine.tagPattern, rows));
    this.#turnBlocks = identifyBlocks(findTurnBlocks(document));
  }

  planRemoval(keptRows: readonly DatasetRow[]): DemonstrationRemoval {
    const keptIds = new Set(keptRows.map(({ id }) => id));
    const inlineEdits: TextEdit[] = [];
    let headerEdit: TextEdit | undefined;
    for (const block of this.#inlineBlocks) {
      const headerStart = getHeaderStart(this.#messageText, block);
      if (headerStart < block.start)
        inlineEdits.push((headerEdit = { start: headerStart, end: block.start, text: "" }));
      if (!keptIds.has(block.rowId)) inlineEdits.push({ start: block.start, end: block.end, text: "" });
      // A header stays if any block under it does.
      else if (headerEdit) headerEdit.end = headerEdit.start;
    }
    return {
      inlineEdits: inlineEdits.filter(({ start, end }) => start < end),
      inlineEnd: this.#inlineBlocks.findLast(({ rowId }) => keptIds.has(rowId))?.end,
      messageIndices: this.#turnBlocks
        .filter(({ rowId }) => !keptIds.has(rowId))
        .flatMap(({ messageIndex }) => [messageIndex, messageIndex + 1]),
    };
  }
}

/** Returns one file edit per run of consecutive `messageIndices`. */
export function createMessageRemovals({ removeMessages }: PromptDocument, messageIndices: number[]): TextEdit[] {
  const runs = Map.groupBy(messageIndices, (messageIndex, position) => messageIndex - position);
  return Array.from(runs.values(), (run) => removeMessages!(run[0]!, run.at(-1)!));
}
