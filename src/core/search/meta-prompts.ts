// The prompts that a soft prompt is inserted into, and the examples that they contain.

import { type DatasetRow, formatInputs } from "../model/dataset-row.ts";
import type { MetaPrompt } from "../model/soft-prompt-model.ts";
import { SoftPromptSpace } from "../numerics/soft-prompt-space.ts";
import type { TrainingContext } from "./context.ts";

/** The paper's limit on the length of an instruction. */
export const MAX_INSTRUCTION_TOKENS = 64;
export const PAPER_PREFILL = "The instruction was to";
const MAX_EXAMPLE_TOKENS = 1024;
const MAX_FIELD_LENGTH = 800;
const TRUNCATION_NOTICE =
  "The white box sees fewer or truncated exemplars, because they are long. The black box receives them in full.";

/** The paper's Figure 9. */
export const REASONING_META_PROMPT: MetaPrompt = {
  prefix: "",
  suffix: [
    "I have some instruction examples for solving school math problems.",
    "Instruction:\nLet's figure it out!",
    "Instruction:\nLet's solve the problem.",
    "Instruction:\nLet's think step by step.",
    "Write your new instruction that is different from the examples to solve the school math problems.",
  ].join("\n\n"),
  assistantPrefill: "Instruction:\n",
};

export function createSoftPromptSpace(
  { settings, localModel }: TrainingContext,
  dimension = settings.dimension ?? (settings.chainOfThought ? 1000 : 10),
  tokenCount = settings.softTokenCount,
): SoftPromptSpace {
  const length = tokenCount * localModel.embeddingSize;
  return new SoftPromptSpace({ size: settings.poolSize, dimension, length, seed: settings.seed });
}

/** Formats as many leading `rows` as fit in a meta-prompt, and at least one. */
export function formatExamples(context: TrainingContext, rows: readonly DatasetRow[]): string {
  const { localModel } = context;
  const maxTokenCount = Math.min(MAX_EXAMPLE_TOKENS, localModel.contextSize / 2);
  const blocks = rows.map(
    (row) =>
      `Input: ${truncateMiddle(context, formatInputs(row))}\nOutput: ${truncateMiddle(context, row.expected[0]!)}`,
  );
  while (blocks.length > 1 && localModel.countTokens(blocks.join("\n\n")) > maxTokenCount) {
    blocks.pop();
    context.addNotice(TRUNCATION_NOTICE);
  }
  return blocks.join("\n\n");
}

/** Adds a notice if it truncates. */
export function truncateMiddle({ addNotice }: TrainingContext, text: string, maxLength = MAX_FIELD_LENGTH): string {
  if (text.length <= maxLength) return text;
  addNotice(TRUNCATION_NOTICE);
  return `${text.slice(0, maxLength / 2)} … ${text.slice(-maxLength / 2)}`.toWellFormed();
}
