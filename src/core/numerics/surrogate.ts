// NeuralUCB's score model: the network's prediction μ, and the exact uncertainty σ of equation 4.

import * as tf from "@tensorflow/tfjs-core";
import { CholeskyDecomposition, Matrix } from "ml-matrix";
import type { Random } from "../base/random.ts";
import { Network } from "./network.ts";
import { OrthonormalBasis, type Point } from "./orthonormal-basis.ts";

export interface Observation {
  point: Point;
  value: number;
  /** The sample weight. A weight of w is equivalent to w identical observations. */
  weight: number;
}

export interface Prediction {
  mean: number;
  /** √λ · σ, which is in the units of the observed values. The paper's code uses the same scale. */
  deviation: number;
}

/** The factors of the tangent kernel, and the network's output. Each tensor has one row per point. */
type TangentFeatures = Record<"inputs" | "activations" | "hiddenGradients" | "output", tf.Tensor>;

const MAX_OBSERVATION_COUNT = 256;
const INITIAL_STEP_COUNT = 150;
const MAX_REFIT_STEP_COUNT = 60;
/** The observation count times the step count of a refit. With more observations, a new one changes the weights less. */
const REFIT_SAMPLE_BUDGET = 1600;
/** Relative to the Gram matrix's diagonal. It keeps the matrix positive definite despite 32-bit rounding. */
const RELATIVE_JITTER = 1e-5;

export class Surrogate implements Disposable {
  readonly network: Network;
  readonly basis: OrthonormalBasis;
  readonly #lambda: number;
  #observations: Observation[] = [];

  /** `maxPointCount` bounds the number of observed points. Feature vectors should have a norm of about 1. */
  constructor(maxPointCount: number, lambda: number, random: Random) {
    this.basis = new OrthonormalBasis(Math.min(maxPointCount, MAX_OBSERVATION_COUNT));
    this.network = new Network(1 + this.basis.capacity, random);
    this.#lambda = lambda;
  }

  /** `observations` replaces the previous observations. Training resumes from the current weights. */
  fit(observations: Observation[]): void {
    const stepCount =
      this.#observations.length === 0
        ? INITIAL_STEP_COUNT
        : Math.min(MAX_REFIT_STEP_COUNT, Math.ceil(REFIT_SAMPLE_BUDGET / observations.length));
    this.#observations = observations.length > MAX_OBSERVATION_COUNT ? selectHighestWeight(observations) : observations;
    const points = this.#observations.map(({ point }) => point);
    if (points.length === 0) return;
    for (const point of points) this.basis.addPoint(point);
    tf.tidy(() => {
      const inputs = this.#createInputTensor(points);
      const createColumn = (field: "value" | "weight"): tf.Tensor =>
        tf.tensor2d(
          this.#observations.map((observation) => observation[field]),
          [points.length, 1],
        );
      const batch = {
        inputs,
        transposedInputs: tf.transpose(inputs),
        targets: createColumn("value"),
        sampleWeights: createColumn("weight"),
      };
      this.network.train(batch, this.#lambda, stepCount);
    });
  }

  /**
   * σ² = gᵀV⁻¹g with V = λI + Σ w·ggᵀ. By the Woodbury identity, λσ² = k(x, x) − kᵀ(K + λ/w)⁻¹k, where k is the tangent
   * kernel g(x)·g(x′). This avoids computing V, which has one row and one column per network weight.
   */
  predict(points: readonly Point[]): Prediction[] {
    if (points.length === 0) return [];
    const { means, variances } = tf.tidy(() => {
      const query = this.#computeTangentFeatures(points);
      const inputSquaredNorms = tf.tensor1d(points.map(({ squaredNorm }) => squaredNorm + 1));
      const priorVariances = tf.add(
        tf.add(tf.mul(inputSquaredNorms, sumRowSquares(query.hiddenGradients)), sumRowSquares(query.activations)),
        1,
      );
      if (this.#observations.length === 0)
        return { means: query.output.dataSync(), variances: priorVariances.dataSync() };
      const observed = this.#computeTangentFeatures(this.#observations.map(({ point }) => point));
      const whiteningMatrix = this.#computeWhiteningMatrix(computeTangentKernel(observed, observed));
      const explainedVariances = sumRowSquares(tf.matMul(computeTangentKernel(query, observed), whiteningMatrix));
      return { means: query.output.dataSync(), variances: tf.sub(priorVariances, explainedVariances).dataSync() };
    });
    return points.map((_, index) => ({ mean: means[index]!, deviation: Math.sqrt(Math.max(0, variances[index]!)) }));
  }

  [Symbol.dispose](): void {
    this.network.dispose();
  }

  #createInputTensor(points: readonly Point[]): tf.Tensor {
    return tf.tensor2d(this.basis.buildInputMatrix(points), [points.length, 1 + this.basis.capacity]);
  }

  #computeTangentFeatures(points: readonly Point[]): TangentFeatures {
    const inputs = this.#createInputTensor(points);
    const { activations, output } = this.network.forward(inputs);
    return { inputs, activations, output, hiddenGradients: this.network.computeHiddenGradients(activations) };
  }

  /** Returns L⁻ᵀ, where LLᵀ = K + λ/w and K is `gram`. */
  #computeWhiteningMatrix(gram: tf.Tensor): tf.Tensor {
    const size = this.#observations.length;
    const gramValues = gram.dataSync();
    const matrix = new Matrix(size, size);
    for (let i = 0; i < size; i++) {
      for (let j = 0; j <= i; j++) matrix.set(i, j, gramValues[i * size + j]!).set(j, i, gramValues[i * size + j]!);
      matrix.set(
        i,
        i,
        gramValues[i * size + i]! * (1 + RELATIVE_JITTER) + this.#lambda / this.#observations[i]!.weight,
      );
    }
    const lowerRows = new CholeskyDecomposition(matrix).lowerTriangularMatrix.to2DArray();
    const inverse = new Float32Array(size * size);
    for (let row = 0; row < size; row++) {
      for (let column = row; column < size; column++) {
        const lowerRow = lowerRows[column]!;
        let value = Number(row === column);
        for (let k = row; k < column; k++) value -= lowerRow[k]! * inverse[row * size + k]!;
        inverse[row * size + column] = value / lowerRow[column]!;
      }
    }
    return tf.tensor2d(inverse, [size, size]);
  }
}

/** k(x, x′) = (x·x′ + 1) Σⱼ aⱼ² sⱼ(x) sⱼ(x′) + h(x)·h(x′) + 1, where a is `outputWeights` and sⱼ is 1 if unit j is active. */
function computeTangentKernel(left: TangentFeatures, right: TangentFeatures): tf.Tensor {
  const computeInnerProducts = (field: keyof TangentFeatures): tf.Tensor =>
    tf.matMul(left[field], tf.transpose(right[field]));
  const hiddenLayerTerm = tf.mul(computeInnerProducts("inputs"), computeInnerProducts("hiddenGradients"));
  return tf.add(tf.add(hiddenLayerTerm, computeInnerProducts("activations")), 1);
}

function sumRowSquares(matrix: tf.Tensor): tf.Tensor {
  return tf.sum(tf.square(matrix), 1);
}

/** Among observations of equal weight, later ones take precedence. */
function selectHighestWeight(observations: Observation[]): Observation[] {
  return observations.toSorted((a, b) => a.weight - b.weight).slice(-MAX_OBSERVATION_COUNT);
}
