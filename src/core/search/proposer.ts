// The `Proposer` seam of the default search.

import type { Random } from "../base/random.ts";
import type { RowResult } from "../execution/events.ts";
import type { Candidate, CandidateDraft } from "../model/candidate.ts";
import type { DatasetRow } from "../model/dataset-row.ts";
import type { Ablation } from "../model/settings.ts";
import type { TrainingContext } from "./context.ts";
import type { FormatInstructions } from "./format-instructions.ts";

/**
 * - `initial`: once, with the baseline as the parent, before any row is scored.
 * - `exploration`: once, with the predicted best of the initial candidates as the parent.
 * - `refinement`: once per later generation, with the predicted best as the parent.
 */
export type ProposalStage = "initial" | "exploration" | "refinement";

export interface ProposalContext extends TrainingContext {
  /** 0 for the initial stage, 1 for exploration, and 2 or more for refinement. */
  generation: number;
  /** One stream per generation, shared by its proposers in order of name. */
  random: Random;
  formats: FormatInstructions;
  /** The parent's mean score so far, or 0 if it has none. */
  parentScore: number;
  /** Training rows that the parent failed, worst first. Empty before refinement. */
  failures: DatasetRow[];
  /** `failures` followed by random training rows, each with the parent's result if it has one. Empty before refinement. */
  examples: { row: DatasetRow; result: RowResult | undefined }[];
  /** `settings.maxDemonstrations`, less the rows that the prompt quotes in a form that cannot be removed. */
  maxDemonstrationCount: number;
  /** False for rows that the prompt cannot quote, and for rows that the target model rejected. */
  canDemonstrate: (row: DatasetRow) => boolean;
}

export interface Proposer {
  readonly stage: ProposalStage;
  /** The value of `--without` that disables it. */
  readonly ablation?: Ablation;
  /** Starts local-model work while earlier candidates are scored. The recorder replays it to `proposeCandidates`. */
  prefetch?(context: TrainingContext): Promise<unknown>;
  /** Drafts that the prompt source cannot represent are discarded, and duplicates are merged. */
  proposeCandidates(parent: Candidate, context: ProposalContext): Promise<CandidateDraft[]>;
}
