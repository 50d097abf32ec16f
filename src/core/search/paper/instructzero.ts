// InstructZero (Chen et al., 2023): Bayesian optimization of the intrinsic vector.

import { maxBy, range } from "es-toolkit";
import { Random } from "../../base/random.ts";
import { maximize } from "../../numerics/cma-es.ts";
import { computeExpectedImprovement, fitCoupledProcess } from "../../numerics/gaussian-process.ts";
import type { SearchContext } from "../context.ts";
import { FixedSetEvaluator } from "./fixed-set-evaluator.ts";
import { searchGrid } from "./grid.ts";

export function runInstructZero(context: SearchContext): Promise<void> {
  const { settings } = context;
  const evaluator = new FixedSetEvaluator(context);
  const random = new Random(settings.seed, "instructzero");
  return evaluator.runLoop(() =>
    searchGrid(context, evaluator, async (space, getRemainingCount) => {
      const observations: { vector: Float32Array; scores: number[]; score: number }[] = [];
      const evaluateVectors = async (vectors: Float32Array[]): Promise<void> => {
        const results = await evaluator.evaluateSoftPrompts(vectors.map((vector) => space.project(vector)));
        observations.push(
          ...results.map(({ rowScores, score }, index) => ({ vector: vectors[index]!, scores: rowScores, score })),
        );
      };
      const initialCount = Math.max(0, evaluator.getInitialArmCount(getRemainingCount()));
      await evaluateVectors(range(initialCount).map((index) => space.getPoint(index)));
      for (let round = 0; round < settings.maxRounds && getRemainingCount() > 0; round++) {
        const predict = fitCoupledProcess(observations);
        const best = maxBy(observations, ({ score }) => score)!;
        const getAcquisition = (vector: Float32Array): number =>
          computeExpectedImprovement(predict(vector), best.score);
        await evaluateVectors([maximize(getAcquisition, best.vector, random)]);
      }
    }),
  );
}
