// Separable CMA-ES (Ros and Hansen, 2008) on the unit cube. Its cost is linear in the dimension.

import { clamp, range, sum, sumBy } from "es-toolkit";
import { sortByDescending } from "../base/collections.ts";
import type { Random } from "../base/random.ts";

interface Offspring {
  point: Float32Array;
  /** The offset of `point` from the distribution's mean, in standard deviations. */
  z: Float32Array;
  value: number;
}

const POPULATION_SIZE = 16;
const GENERATION_COUNT = 40;
const INITIAL_STEP_SIZE = 0.3;

/** Returns the sampled point with the highest `objective`. */
export function maximize(
  objective: (point: Float32Array) => number,
  initialPoint: Float32Array,
  random: Random,
): Float32Array {
  const n = initialPoint.length;
  const rawWeights = range(POPULATION_SIZE / 2).map((rank) => Math.log(POPULATION_SIZE / 2 + 0.5) - Math.log(rank + 1));
  const weights = rawWeights.map((weight) => weight / sum(rawWeights));
  // μ_eff, the variance-effective selection mass.
  const muEff = 1 / sumBy(weights, (weight) => weight ** 2);
  const pathRate = (muEff + 2) / (n + muEff + 5);
  const damping = 1 + pathRate + 2 * Math.max(0, Math.sqrt((muEff - 1) / (n + 1)) - 1);
  const varianceRate = Math.min(1, (((n + 2) / 3) * 2 * (muEff - 2 + 1 / muEff)) / ((n + 2) ** 2 + muEff));
  // E‖N(0, I)‖.
  const expectedNorm = Math.sqrt(n) * (1 - 1 / (4 * n) + 1 / (21 * n ** 2));

  let center = initialPoint;
  let variances = new Float32Array(n).fill(1);
  let evolutionPath = new Float32Array(n);
  let stepSize = INITIAL_STEP_SIZE;
  let best = { point: initialPoint, value: -Infinity };
  const getDeviation = (axis: number): number => stepSize * Math.sqrt(variances[axis]!);
  const sampleOffspring = (): Offspring => {
    const point = center.map((value, axis) => clamp(value + getDeviation(axis) * random.nextNormal(), 0, 1));
    const z = point.map((value, axis) => (value - center[axis]!) / getDeviation(axis) || 0);
    return { point, z, value: objective(point) };
  };
  for (let generation = 0; generation < GENERATION_COUNT; generation++) {
    const population = sortByDescending(range(POPULATION_SIZE).map(sampleOffspring), ({ value }) => value);
    const getWeightedMean = (getValue: (offspring: Offspring) => number): number =>
      sumBy(weights, (weight, rank) => weight * getValue(population[rank]!));
    if (population[0]!.value > best.value) best = population[0]!;
    center = center.map((_, axis) => getWeightedMean(({ point }) => point[axis]!));
    evolutionPath = evolutionPath.map(
      (value, axis) =>
        (1 - pathRate) * value + Math.sqrt(pathRate * (2 - pathRate) * muEff) * getWeightedMean(({ z }) => z[axis]!),
    );
    variances = variances.map(
      (value, axis) => value * (1 - varianceRate + varianceRate * getWeightedMean(({ z }) => z[axis]! ** 2)),
    );
    stepSize *= Math.exp((pathRate / damping) * (Math.hypot(...evolutionPath) / expectedNorm - 1));
  }
  return best.point;
}
