// Executes the evaluations that a `SelectionPolicy` plans, and reports the incumbent after each round.

import { clamp } from "es-toolkit";
import { awaitAllThenThrow } from "../../base/promises.ts";
import type { ScoredCandidate } from "../../execution/candidate-evaluator.ts";
import { getScores } from "../../execution/scores.ts";
import { MINIBATCH_SIZE } from "../../model/plan.ts";
import type { SearchContext } from "../context.ts";
import type { CandidateFeatures, EvaluationRequest, ScoreTable, SelectionPolicy } from "../selection/policy.ts";
import { MINIBATCHES_PER_ROUND } from "../selection/ucb-policy.ts";

export class SelectionLoop {
  readonly #context: SearchContext;
  readonly #policy: SelectionPolicy;

  constructor(context: SearchContext, policy: SelectionPolicy) {
    this.#context = context;
    this.#policy = policy;
  }

  predictBest(): ScoredCandidate {
    return this.#policy.predictBest(this.#getScoreTable());
  }

  hasPerfectIncumbent(): boolean {
    const table = this.#getScoreTable();
    return (
      getScores(this.#policy.selectBest(table), table.rows).filter((score) => score === 1).length === table.rows.length
    );
  }

  /** Scores one minibatch for the baseline and for the first of `candidates`. It needs no features. */
  evaluateFirstRound(candidates: ScoredCandidate[]): Promise<void> {
    const { evaluator, maxCallCount } = this.#context;
    const { baseline, rows } = this.#getScoreTable();
    const spareRowCount = maxCallCount / evaluator.callsPerRow - 2 * rows.length;
    const count = clamp(Math.floor(spareRowCount / MINIBATCH_SIZE), 0, MINIBATCHES_PER_ROUND - 1);
    return this.#evaluateRound(
      [baseline, ...candidates.slice(0, count)].map((candidate) => ({
        candidate,
        rows: rows.slice(0, MINIBATCH_SIZE),
      })),
    );
  }

  evaluateBaseline(): Promise<void> {
    const { baseline, rows } = this.#getScoreTable();
    return this.#evaluateRound([{ candidate: baseline, rows }]);
  }

  admitCandidates(features: CandidateFeatures[]): void {
    if (features.length === 0) return;
    this.#policy.addCandidates(features);
    this.#policy.observeScores(this.#getScoreTable());
  }

  /** Runs rounds until the used call count reaches `callCount`, or the policy plans none. */
  async evaluateUntil(callCount: number): Promise<void> {
    const { budget, evaluator, maxCallCount } = this.#context;
    while (budget.usedCallCount < callCount) {
      const remainingRowBudget = Math.floor((maxCallCount - budget.usedCallCount) / evaluator.callsPerRow);
      const requests = this.#policy.planEvaluations(
        this.#getScoreTable(),
        remainingRowBudget,
        callCount >= maxCallCount,
      );
      if (requests.length === 0) return;
      await this.#evaluateRound(requests);
      this.#policy.observeScores(this.#getScoreTable());
    }
  }

  #getScoreTable(): ScoreTable {
    const { evaluator, validationRows } = this.#context;
    const { baseline, candidates } = evaluator;
    return { baseline, candidates, rows: evaluator.filterIncludedRows(validationRows) };
  }

  async #evaluateRound(requests: EvaluationRequest[]): Promise<void> {
    const { evaluator, setIncumbent } = this.#context;
    try {
      await awaitAllThenThrow(requests.map(({ candidate, rows }) => evaluator.evaluateRows(candidate, rows)));
    } finally {
      setIncumbent(this.#policy.selectBest(this.#getScoreTable()));
    }
  }
}
