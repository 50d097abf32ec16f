// The grid over soft-prompt shapes (§4). The shapes share one budget, and validation scores select among them.

import type { SoftPromptSpace } from "../../numerics/soft-prompt-space.ts";
import type { SearchContext } from "../context.ts";
import { createSoftPromptSpace } from "../meta-prompts.ts";
import type { FixedSetEvaluator } from "./fixed-set-evaluator.ts";

const DIMENSIONS = [10, 50, 100];
const SOFT_TOKEN_COUNTS = [3, 5, 10];

/** Calls `searchSpace` once per shape. `getRemainingCount` returns how many more candidates that shape may score. */
export async function searchGrid(
  context: SearchContext,
  evaluator: FixedSetEvaluator,
  searchSpace: (space: SoftPromptSpace, getRemainingCount: () => number) => Promise<void>,
): Promise<void> {
  const { settings, journal } = context;
  const dimensions = settings.chainOfThought ? [undefined] : DIMENSIONS;
  const shapes = settings.grid
    ? dimensions.flatMap((dimension) => SOFT_TOKEN_COUNTS.map((tokenCount) => ({ dimension, tokenCount })))
    : [{ dimension: settings.dimension, tokenCount: settings.softTokenCount }];
  let bestShape: string | undefined;
  for (const [index, { dimension, tokenCount }] of shapes.entries()) {
    const space = createSoftPromptSpace(context, dimension, tokenCount);
    const description = `dimension ${space.dimension} and ${tokenCount} soft tokens`;
    const reservedCount = Math.ceil(evaluator.remainingCandidateCount * (1 - 1 / (shapes.length - index)));
    const previousBest = evaluator.best;
    journal.emit({ type: "phase", text: `Searching with ${description}` });
    await searchSpace(space, () => evaluator.remainingCandidateCount - reservedCount);
    if (evaluator.best !== previousBest) bestShape = description;
  }
  if (settings.grid && bestShape) context.addNotice(`The grid chose ${bestShape}.`);
}
