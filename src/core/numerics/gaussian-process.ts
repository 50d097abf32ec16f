// InstructZero's score model: a Gaussian process with the instruction-coupled kernel.

import { sumBy } from "es-toolkit";
import { CholeskyDecomposition, Matrix } from "ml-matrix";
import { errorFunction, median } from "simple-statistics";
import { mean } from "../base/collections.ts";
import type { Prediction } from "./surrogate.ts";
import { computeDistance } from "./vectors.ts";

export interface Sample {
  vector: Float32Array;
  /** The score on each row of the instruction that `vector` generated. */
  scores: number[];
}

interface MaternKernel {
  gram: Matrix;
  /** Returns the kernel value between `point` and each training point. */
  computeCovariances(point: Float32Array): number[];
}

export const NOISE_VARIANCE = 0.01;
/** Added to the diagonal of L for numerical stability. */
export const JITTER = 1e-4;

/** The Matérn 5/2 kernel. `r` is the distance divided by the length scale. */
export function computeMatern(r: number): number {
  const scaledDistance = Math.sqrt(5) * r;
  return (1 + scaledDistance + scaledDistance ** 2 / 3) * Math.exp(-scaledDistance);
}

/**
 * Returns the posterior for the kernel k(z, z′) = l(z)ᵀ L⁻¹ S L⁻¹ l(z′). L is the Matérn Gram matrix of the observed
 * vectors, l(z) is the Matérn kernel between z and those vectors, and S is the Matérn Gram matrix of their row scores.
 */
export function fitCoupledProcess(samples: Sample[]): (vector: Float32Array) => Prediction {
  const size = samples.length;
  const vectorKernel = createMaternKernel(samples.map(({ vector }) => vector));
  const scoreKernel = createMaternKernel(samples.map(({ scores }) => Float32Array.from(scores)));
  const invertRegularized = (matrix: Matrix, diagonal: number): Matrix =>
    new CholeskyDecomposition(Matrix.add(matrix, Matrix.eye(size, size, diagonal))).solve(Matrix.eye(size));

  const targets = samples.map(({ scores }) => mean(scores));
  const targetMean = mean(targets);
  const targetDeviation = Math.sqrt(mean(targets.map((target) => (target - targetMean) ** 2))) || 1;
  const lInverse = invertRegularized(vectorKernel.gram, JITTER);
  const crossCovariance = lInverse.mmul(scoreKernel.gram);
  const gainMatrix = crossCovariance.mmul(invertRegularized(scoreKernel.gram, NOISE_VARIANCE));
  const meanWeights = gainMatrix.mmul(Matrix.columnVector(targets.map((target) => target - targetMean))).to1DArray();
  const posteriorCovariance = Matrix.sub(
    crossCovariance.mmul(lInverse),
    gainMatrix.mmul(crossCovariance.transpose()),
  ).to2DArray();
  return (vector) => {
    const l = vectorKernel.computeCovariances(vector);
    const multiplyByL = (row: number[]): number => sumBy(row, (value, index) => value * l[index]!);
    const variance = multiplyByL(posteriorCovariance.map(multiplyByL));
    return {
      mean: targetMean + multiplyByL(meanWeights),
      deviation: targetDeviation * Math.sqrt(Math.max(0, variance)),
    };
  };
}

export function computeExpectedImprovement(prediction: Prediction, bestScore: number): number {
  const { deviation } = prediction;
  const improvement = prediction.mean - bestScore;
  if (deviation === 0) return Math.max(0, improvement);
  const z = improvement / deviation;
  return deviation * ((z * (1 + errorFunction(z / Math.SQRT2))) / 2 + Math.exp(-(z ** 2) / 2) / Math.sqrt(2 * Math.PI));
}

/** The length scale is the median of the nonzero distances between `trainingPoints`. */
function createMaternKernel(trainingPoints: Float32Array[]): MaternKernel {
  const distances = trainingPoints
    .flatMap((point, index) => trainingPoints.slice(0, index).map((otherPoint) => computeDistance(point, otherPoint)))
    .filter((distance) => distance > 0);
  const lengthScale = distances.length > 0 ? median(distances) : 1;
  const computeCovariances = (point: Float32Array): number[] =>
    trainingPoints.map((trainingPoint) => computeMatern(computeDistance(point, trainingPoint) / lengthScale));
  return { gram: new Matrix(trainingPoints.map(computeCovariances)), computeCovariances };
}
