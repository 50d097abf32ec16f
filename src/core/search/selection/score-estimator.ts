// Predicts each candidate's score on all validation rows, from its scores so far and its hidden-state features.

import { sumBy } from "es-toolkit";
import { mean } from "../../base/collections.ts";
import { Random } from "../../base/random.ts";
import type { ScoredCandidate } from "../../execution/candidate-evaluator.ts";
import type { DatasetRow } from "../../model/dataset-row.ts";
import type { Settings } from "../../model/settings.ts";
import { createStandardizer } from "../../numerics/features.ts";
import { createPoint, type Point } from "../../numerics/orthonormal-basis.ts";
import { type Prediction, Surrogate } from "../../numerics/surrogate.ts";
import type { CandidateFeatures } from "./policy.ts";

/** The typical score difference between two good candidates. The surrogate's targets are in these units. */
const SCORE_SCALE = 0.1;
/** The variance of one row's score after its bias is removed. */
const ROW_VARIANCE = 0.15;
/** The observation weight of one row. The paper's λ of 0.1 assumes that an observation is a mean of many rows. */
const ROW_WEIGHT = (0.1 * SCORE_SCALE ** 2) / ROW_VARIANCE;
/** A one-hot candidate index models the part of the score that the hidden state does not explain. */
const ONE_HOT_SIZE = 256;
/** The typical norm of each part of the feature vector. Larger norms overfit the first few rows. */
const FEATURE_NORMS = { hiddenState: 0.5, likelihood: 0.25, oneHot: 0.4 };
const BIAS_ITERATION_COUNT = 3;

export class ScoreEstimator implements Disposable {
  readonly #settings: Settings;
  readonly #surrogate: Surrogate;
  readonly #arms = new Map<ScoredCandidate, { point: Point; prior: number }>();
  #standardize: ((vector: Float32Array) => Float32Array) | undefined;

  constructor(settings: Settings, maxCandidateCount: number) {
    this.#settings = settings;
    this.#surrogate = new Surrogate(maxCandidateCount, settings.lambda, new Random(settings.seed, "surrogate"));
  }

  /** The likelihood is the prior score. It is also a feature, so the surrogate can learn to discount it. */
  addCandidates(features: CandidateFeatures[]): void {
    const { ablations } = this.#settings;
    const usesHiddenState = !ablations.includes("surrogate");
    const standardize = (this.#standardize ??= createStandardizer(features.map(({ hiddenState }) => hiddenState)));
    for (const { candidate, hiddenState, likelihood } of features) {
      const prior = ablations.includes("likelihood") ? 0.5 : likelihood;
      const vector = new Float32Array(hiddenState.length + 1 + ONE_HOT_SIZE);
      if (usesHiddenState) {
        vector.set(standardize(hiddenState).map((value) => value * FEATURE_NORMS.hiddenState));
        vector[hiddenState.length] = (FEATURE_NORMS.likelihood * (prior - 0.5)) / SCORE_SCALE;
      }
      vector[hiddenState.length + 1 + (this.#arms.size % ONE_HOT_SIZE)] = usesHiddenState ? FEATURE_NORMS.oneHot : 1;
      this.#arms.set(candidate, { point: createPoint(vector), prior });
    }
  }

  /** Continues training the surrogate on the scores for `rows`, and returns its predictions. */
  estimateScores(rows: DatasetRow[]): Map<ScoredCandidate, Prediction> {
    const arms = [...this.#arms];
    const adjustedScores = removeRowBias([...this.#arms.keys()], rows);
    this.#surrogate.fit(
      arms.flatMap(([, { point, prior }], index) => {
        const scores = adjustedScores[index]!;
        return scores.length === 0
          ? []
          : [{ point, value: (mean(scores) - prior) / SCORE_SCALE, weight: scores.length * ROW_WEIGHT }];
      }),
    );
    const predictions = this.#surrogate.predict(arms.map(([, { point }]) => point));
    return new Map(
      arms.map(([candidate, { prior }], index) => {
        const { mean: offset, deviation } = predictions[index]!;
        return [candidate, { mean: prior + SCORE_SCALE * offset, deviation: SCORE_SCALE * deviation }];
      }),
    );
  }

  [Symbol.dispose](): void {
    this.#surrogate[Symbol.dispose]();
  }
}

/**
 * Returns each candidate's scores minus each row's estimated bias. Without this, easy leading rows would favor
 * candidates that have been scored on few rows.
 */
function removeRowBias(candidates: ScoredCandidate[], rows: DatasetRow[]): number[][] {
  const observations = candidates.map(({ resultsByRowId }) =>
    rows.flatMap(({ id }) => (resultsByRowId.has(id) ? [{ id, score: resultsByRowId.get(id)!.score }] : [])),
  );
  let rowBias = new Map<string, number>();
  const adjustScores = (entries: (typeof observations)[number]): number[] =>
    entries.map(({ id, score }) => score - (rowBias.get(id) ?? 0));
  for (let iteration = 0; iteration < BIAS_ITERATION_COUNT; iteration++) {
    const residuals = observations.flatMap((entries) => {
      const candidateMean = mean(adjustScores(entries));
      return entries.map(({ id, score }) => ({ id, residual: score - candidateMean }));
    });
    rowBias = new Map(
      Array.from(
        Map.groupBy(residuals, ({ id }) => id),
        ([id, group]) => [id, sumBy(group, ({ residual }) => residual) / (group.length + 1)],
      ),
    );
  }
  return observations.map(adjustScores);
}
