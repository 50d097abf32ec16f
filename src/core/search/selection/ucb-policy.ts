// Allocates evaluations with NeuralUCB. Each one scores a candidate on its next minibatch, in one row order for all.

import { sum } from "es-toolkit";
import { mean, sortByDescending } from "../../base/collections.ts";
import type { ScoredCandidate } from "../../execution/candidate-evaluator.ts";
import { findLostLabel } from "../../execution/label-recall.ts";
import { getScoreDifferences, getScores } from "../../execution/scores.ts";
import { getInstruction } from "../../model/candidate.ts";
import type { DatasetRow } from "../../model/dataset-row.ts";
import { MINIBATCH_SIZE } from "../../model/plan.ts";
import type { Settings } from "../../model/settings.ts";
import { computeStandardError } from "../../numerics/statistics.ts";
import type { Prediction } from "../../numerics/surrogate.ts";
import type { CandidateFeatures, EvaluationRequest, ScoreTable, SelectionPolicy } from "./policy.ts";
import { ScoreEstimator } from "./score-estimator.ts";

/** Minibatches that are planned together and sent concurrently. */
export const MINIBATCHES_PER_ROUND = 4;
/** This many distinct instructions get a minibatch regardless of their predicted score, which may be wrong. */
const MIN_EXPLORED_INSTRUCTION_COUNT = 9;

export class UcbPolicy implements SelectionPolicy {
  readonly #settings: Settings;
  readonly #estimator: ScoreEstimator;
  #predictions = new Map<ScoredCandidate, Prediction>();

  constructor(settings: Settings, maxCandidateCount: number) {
    this.#settings = settings;
    this.#estimator = new ScoreEstimator(settings, maxCandidateCount);
  }

  addCandidates(features: CandidateFeatures[]): void {
    this.#estimator.addCandidates(features);
  }

  observeScores({ rows }: ScoreTable): void {
    this.#predictions = this.#estimator.estimateScores(rows);
  }

  /** The first minibatch goes to the highest μ, whose remaining rows are reserved. The others go to the highest μ + ν·σ. */
  planEvaluations(table: ScoreTable, remainingRowBudget: number, isFinalStage: boolean): EvaluationRequest[] {
    const { nu, ablations } = this.#settings;
    const active = [...this.#predictions.keys()].filter(
      (candidate) => !candidate.isDropped && !hasLostLabel(candidate, table),
    );
    const affordable = active.filter((candidate) => {
      const { length } = getUnscoredRows(candidate, table);
      return length > 0 && length <= remainingRowBudget;
    });
    const explored = new Set(active.filter(({ resultsByRowId }) => resultsByRowId.size > 0).map(getInstruction));
    const unexplored =
      explored.size < MIN_EXPLORED_INSTRUCTION_COUNT
        ? affordable.filter((candidate) => !explored.has(getInstruction(candidate)))
        : [];
    // Before the final stage, calls are saved for later generations instead of spent on a stalled candidate.
    const challengers = affordable
      .filter(this.#createCanWinCheck(active, table))
      .filter((candidate) => isFinalStage || !hasStalled(candidate, table));
    const [favorite] = this.#sortByBound(challengers, 0);
    const queue = new Set([
      ...(favorite ? [favorite] : []),
      ...this.#sortByBound(unexplored, nu).slice(0, 2),
      ...this.#sortByBound(challengers, nu),
    ]);

    const batchSize = ablations.includes("racing") ? table.rows.length : MINIBATCH_SIZE;
    const requests: EvaluationRequest[] = [];
    let rowBudget = remainingRowBudget;
    for (const candidate of queue) {
      const unscoredRows = getUnscoredRows(candidate, table);
      const rows = unscoredRows.slice(0, batchSize);
      const isExploration = unexplored.includes(candidate) && candidate !== favorite;
      const requiredRowCount = isExploration ? rows.length : unscoredRows.length;
      if (requests.length * batchSize >= MINIBATCHES_PER_ROUND * MINIBATCH_SIZE || requiredRowCount > rowBudget)
        continue;
      requests.push({ candidate, rows });
      rowBudget -= candidate === favorite ? requiredRowCount : rows.length;
    }
    return requests;
  }

  /** The highest μ − σ/2 among candidates that have a score. */
  predictBest({ baseline, rows }: ScoreTable): ScoredCandidate {
    const scored = [...this.#predictions.keys()].filter(
      (candidate) => !candidate.isDropped && getScores(candidate, rows).length > 0,
    );
    return this.#sortByBound(scored, -0.5)[0] ?? baseline;
  }

  /** The best of the candidates scored on the most rows, if it beats the baseline by a standard error. Ties go to the shorter. */
  selectBest({ baseline, candidates, rows }: ScoreTable): ScoredCandidate {
    const challengers = candidates
      .filter(
        (candidate) =>
          candidate !== baseline && !candidate.isDropped && !hasLostLabel(candidate, { baseline, candidates, rows }),
      )
      .map((candidate) => ({ candidate, differences: getScoreDifferences(candidate, baseline, rows) }));
    const maxRowCount = Math.max(2, ...challengers.map(({ differences }) => differences.length));
    const finalists = challengers
      .filter(({ differences }) => differences.length === maxRowCount)
      .toSorted((a, b) => getPromptLength(a.candidate) - getPromptLength(b.candidate));
    const [best] = sortByDescending(finalists, ({ differences }) => Math.round(1e6 * mean(differences)));
    return best && exceedsStandardError(best.differences) ? best.candidate : baseline;
  }

  [Symbol.dispose](): void {
    this.#estimator[Symbol.dispose]();
  }

  /** A candidate can win if its maximum possible total, and its μ + 2σ, exceed those of every fully scored candidate. */
  #createCanWinCheck(active: ScoredCandidate[], table: ScoreTable): (candidate: ScoredCandidate) => boolean {
    const getTotal = (candidate: ScoredCandidate): number => sum(getScores(candidate, table.rows));
    const complete = active.filter((candidate) => getUnscoredRows(candidate, table).length === 0);
    const bestTotal = Math.max(0, ...complete.map(getTotal));
    const bestMean = Math.max(-1, ...complete.map((candidate) => this.#getBound(candidate, 0)));
    const bestLength = Math.min(
      ...complete.filter((candidate) => getTotal(candidate) === bestTotal).map(getPromptLength),
    );
    return (candidate) => {
      const maxTotal = getTotal(candidate) + getUnscoredRows(candidate, table).length;
      const canOutscore = maxTotal > bestTotal || (maxTotal === bestTotal && getPromptLength(candidate) < bestLength);
      return canOutscore && this.#getBound(candidate, 2) > bestMean;
    };
  }

  #getBound(candidate: ScoredCandidate, nu: number): number {
    const prediction = this.#predictions.get(candidate)!;
    return prediction.mean + nu * prediction.deviation;
  }

  #sortByBound(candidates: ScoredCandidate[], nu: number): ScoredCandidate[] {
    return sortByDescending(candidates, (candidate) => this.#getBound(candidate, nu));
  }
}

function getUnscoredRows({ resultsByRowId }: ScoredCandidate, { rows }: ScoreTable): DatasetRow[] {
  return rows.filter(({ id }) => !resultsByRowId.has(id));
}

function getPromptLength({ compiled }: ScoredCandidate): number {
  return compiled.text.length;
}

/** Decided only once `candidate` is scored on every row. */
function hasLostLabel(candidate: ScoredCandidate, table: ScoreTable): boolean {
  return (
    getUnscoredRows(candidate, table).length === 0 && findLostLabel(candidate, table.baseline, table.rows) !== undefined
  );
}

function hasStalled(candidate: ScoredCandidate, { baseline, rows }: ScoreTable): boolean {
  const differences = getScoreDifferences(candidate, baseline, rows);
  return differences.length >= 2 * MINIBATCH_SIZE && !exceedsStandardError(differences);
}

function exceedsStandardError(differences: number[]): boolean {
  return mean(differences) > computeStandardError(differences) + 1e-9;
}
