// The `SelectionPolicy` seam: decides which rows to score next, and which candidate wins. It performs no I/O.

import type { ScoredCandidate } from "../../execution/candidate-evaluator.ts";
import type { DatasetRow } from "../../model/dataset-row.ts";

export interface ScoreTable {
  baseline: ScoredCandidate;
  /** In order of registration, including the baseline. */
  candidates: ScoredCandidate[];
  /** The validation rows that have not been excluded. */
  rows: DatasetRow[];
}

export interface EvaluationRequest {
  candidate: ScoredCandidate;
  rows: DatasetRow[];
}

export interface CandidateFeatures {
  candidate: ScoredCandidate;
  hiddenState: Float32Array;
  /** The local model's mean likelihood of the expected outputs. */
  likelihood: number;
}

export interface SelectionPolicy extends Disposable {
  /** Makes candidates eligible for `planEvaluations`. */
  addCandidates(features: CandidateFeatures[]): void;
  /** Called after `addCandidates`, and after each planned round is scored. */
  observeScores(table: ScoreTable): void;
  /**
   * Returns one round of concurrent evaluations, or none if no candidate is worth more calls.
   * `isFinalStage` means that no more candidates will be added.
   */
  planEvaluations(table: ScoreTable, remainingRowBudget: number, isFinalStage: boolean): EvaluationRequest[];
  /** Returns the parent of the next generation. */
  predictBest(table: ScoreTable): ScoredCandidate;
  /** Returns the candidate that the scores support recommending, which may be the baseline. */
  selectBest(table: ScoreTable): ScoredCandidate;
}
