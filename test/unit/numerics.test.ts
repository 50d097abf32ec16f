// Checks the numerical code against finite differences, dense matrix algebra and simulation.

import * as tf from "@tensorflow/tfjs-core";
import { range, sum, sumBy } from "es-toolkit";
import { inverse, Matrix } from "ml-matrix";
import { beforeAll, expect, test } from "vitest";
import { loadTensorBackend } from "../../src/adapters/tensor/backend.ts";
import { mean } from "../../src/core/base/collections.ts";
import { Random } from "../../src/core/base/random.ts";
import { maximize } from "../../src/core/numerics/cma-es.ts";
import {
  computeExpectedImprovement,
  computeMatern,
  fitCoupledProcess,
  JITTER,
  NOISE_VARIANCE,
} from "../../src/core/numerics/gaussian-process.ts";
import { HIDDEN_SIZE, Network } from "../../src/core/numerics/network.ts";
import { createPoint, type Point } from "../../src/core/numerics/orthonormal-basis.ts";
import { SoftPromptSpace } from "../../src/core/numerics/soft-prompt-space.ts";
import { type Observation, Surrogate } from "../../src/core/numerics/surrogate.ts";
import { computeDistance, dot } from "../../src/core/numerics/vectors.ts";
import { computeDistances } from "../../src/core/search/paper/distances.ts";

const LAMBDA = 0.1;

beforeAll(() => loadTensorBackend());

/** Returns a Gaussian vector with a norm of about 1. */
function sampleVector(random: Random, length: number) {
  return new Float32Array(length).map(() => random.nextNormal() / Math.sqrt(length));
}

function flattenTensors(tensors: object) {
  return Object.values(tensors).flatMap((tensor: tf.Tensor) => Array.from(tensor.dataSync()));
}

/** A double-precision reference for `Network.forward`. `weights` is the result of `flattenTensors`. */
function computeReferenceOutput(weights: number[], input: number[]) {
  const outputWeightOffset = input.length * HIDDEN_SIZE;
  const activations = range(HIDDEN_SIZE).map((unit) => {
    const preActivation = sumBy(input, (value, row) => value * weights[row * HIDDEN_SIZE + unit]!);
    return Math.max(0, preActivation);
  });
  return sumBy(activations, (value, unit) => value * weights[outputWeightOffset + unit]!) + weights.at(-1)!;
}

function computeNumericGradient(evaluate: (weights: number[]) => number, weights: number[]) {
  const step = 1e-7;
  return weights.map(
    (value, index) =>
      (evaluate(weights.with(index, value + step)) - evaluate(weights.with(index, value - step))) / (2 * step),
  );
}

/** Samples observations of a smooth function of 12 features. */
function sampleObservations(random: Random, count: number): Observation[] {
  const direction = sampleVector(random, 12);
  return range(count).map(() => {
    const vector = sampleVector(random, 12);
    return { point: createPoint(vector), value: Math.tanh(2 * dot(vector, direction)), weight: 1 };
  });
}

test("the closed-form gradients match finite differences", () => {
  const random = new Random(1, "gradients");
  const network = new Network(3, random);
  const initialWeights = flattenTensors(network.weights);
  const inputs = range(4).map(() => [1, random.nextNormal(), random.nextNormal()]);
  const targets = [0.2, -0.4, 1, 0];
  const sampleWeights = [1, 2, 0.5, 1];
  const batch = {
    inputs: tf.tensor2d(inputs),
    transposedInputs: tf.transpose(tf.tensor2d(inputs)),
    targets: tf.tensor2d(targets, [4, 1]),
    sampleWeights: tf.tensor2d(sampleWeights, [4, 1]),
  };
  network.train(batch, LAMBDA, 5);
  const computeLoss = (weights: number[]) =>
    sumBy(inputs, (input, row) => sampleWeights[row]! * (computeReferenceOutput(weights, input) - targets[row]!) ** 2) /
      2 +
    (LAMBDA * sumBy(weights, (weight, index) => (weight - initialWeights[index]!) ** 2)) / 2;
  const expected = computeNumericGradient(computeLoss, flattenTensors(network.weights));
  expect(flattenTensors(network.computeLossGradients(batch, LAMBDA))).toEqual(
    expected.map((value) => expect.closeTo(value, 4)),
  );
});

test("σ matches equation 4 computed with the dense matrix V", () => {
  const random = new Random(2, "sigma");
  using surrogate = new Surrogate(3, LAMBDA, random);
  const observations = range(6).map((index) => ({
    point: createPoint(sampleVector(random, 3)),
    value: random.nextNormal(),
    weight: 1 + (index % 2),
  }));
  surrogate.fit(observations);
  const queryPoints = range(3).map(() => createPoint(sampleVector(random, 3)));
  const fittedWeights = flattenTensors(surrogate.network.weights);
  const getInput = (point: Point) => Array.from(surrogate.basis.buildInputMatrix([point]));
  const computeGradient = (point: Point) =>
    Matrix.columnVector(
      computeNumericGradient((weights) => computeReferenceOutput(weights, getInput(point)), fittedWeights),
    );
  const v = Matrix.eye(fittedWeights.length).mul(LAMBDA);
  for (const { point, weight } of observations) {
    const g = computeGradient(point);
    v.add(g.mmul(g.transpose()).mul(weight));
  }
  const vInverse = inverse(v);
  const expected = queryPoints.map((point) => {
    const g = computeGradient(point);
    return {
      mean: expect.closeTo(computeReferenceOutput(fittedWeights, getInput(point)), 4),
      deviation: expect.closeTo(Math.sqrt(LAMBDA * g.transpose().mmul(vInverse).mmul(g).get(0, 0)), 3),
    };
  });
  expect(surrogate.predict(queryPoints)).toEqual(expected);
});

test.each(range(3))("incremental fits of Surrogate explain most of the held-out variance (seed %d)", (seed) => {
  const random = new Random(seed, "synthetic");
  const heldOut = sampleObservations(random, 240);
  const training = heldOut.splice(0, 40);
  using surrogate = new Surrogate(training.length, LAMBDA, random);
  const computeHeldOutError = () => {
    const predictions = surrogate.predict(heldOut.map(({ point }) => point));
    return mean(heldOut.map(({ value }, index) => (predictions[index]!.mean - value) ** 2));
  };
  const untrainedError = computeHeldOutError();
  for (const count of range(4, training.length + 1, 4)) surrogate.fit(training.slice(0, count));
  expect(computeHeldOutError()).toBeLessThan(0.25 * untrainedError);
});

test("Surrogate releases all of its tensors", () => {
  const initialTensorCount = tf.memory().numTensors;
  const random = new Random(1, "synthetic");
  const observations = sampleObservations(random, 8);
  {
    using surrogate = new Surrogate(observations.length, LAMBDA, random);
    for (const count of [0, 4, 8]) {
      surrogate.fit(observations.slice(0, count));
      surrogate.predict(observations.map(({ point }) => point));
    }
    expect(tf.memory().numTensors).toBeGreaterThan(initialTensorCount);
  }
  expect(tf.memory().numTensors).toBe(initialTensorCount);
});

test("scrambled Sobol points depend on the seed, and each stratum of an axis contains one", () => {
  const createSpace = (seed: number) => new SoftPromptSpace({ size: 64, dimension: 10, length: 1, seed });
  const space = createSpace(1);
  for (const axis of range(10))
    expect(new Set(range(64).map((index) => Math.floor(64 * space.getPoint(index)[axis]!))).size).toBe(64);
  expect(space.getPoint(0)).not.toEqual(createSpace(2).getPoint(0));
});

test("the soft-prompt projection is linear, and its entries have the variance of Uniform(-1, 1)", () => {
  const space = new SoftPromptSpace({ size: 64, dimension: 10, length: 5000, seed: 1 });
  const columns = range(10).map((axis) => space.project(new Float32Array(10).with(axis, 1)));
  expect(dot(columns[0]!, columns[0]!) / 5000).toBeCloseTo(1 / 3, 1);
  expect(space.getSoftPrompt(3)[7]).toBeCloseTo(
    sum(columns.map((column, axis) => column[7]! * space.getPoint(3)[axis]!)),
    5,
  );
});

test("the Gaussian process uses the kernel l(z)ᵀ L⁻¹ S L⁻¹ l(z′)", () => {
  const vectors = [Float32Array.of(0, 0), Float32Array.of(1, 0), Float32Array.of(0, 2)];
  const scores = [
    [1, 1, 1, 0],
    [1, 0, 0, 0],
    [0, 0, 1, 0],
  ];
  expect(computeMatern(1)).toBeCloseTo(0.52399, 4);
  // Each length scale is the median distance: 2 for the vectors, and √2 for the scores.
  const l = (z: Float32Array) =>
    Matrix.columnVector(vectors.map((vector) => computeMatern(computeDistance(z, vector) / 2)));
  const s = new Matrix(
    scores.map((a) =>
      scores.map((b) => computeMatern(Math.hypot(...a.map((value, row) => value - b[row]!)) / Math.SQRT2)),
    ),
  );
  const lInverse = inverse(new Matrix(vectors.map((vector) => l(vector).to1DArray())).add(Matrix.eye(3, 3, JITTER)));
  const computeKernel = (a: Float32Array, b: Float32Array) =>
    l(a).transpose().mmul(lInverse).mmul(s).mmul(lInverse).mmul(l(b)).get(0, 0);
  const z = Float32Array.of(0.4, 0.5);
  const k = Matrix.rowVector(vectors.map((vector) => computeKernel(z, vector)));
  const gram = new Matrix(vectors.map((a) => vectors.map((b) => computeKernel(a, b))));
  const gainMatrix = k.mmul(inverse(gram.add(Matrix.eye(3, 3, NOISE_VARIANCE))));
  const targetMean = 1.25 / 3;
  const centeredTargets = [0.75, 0.25, 0.25].map((target) => target - targetMean);
  const targetVariance = mean(centeredTargets.map((value) => value ** 2));
  const prediction = fitCoupledProcess(vectors.map((vector, index) => ({ vector, scores: scores[index]! })))(z);
  expect(prediction.mean).toBeCloseTo(targetMean + gainMatrix.mmul(Matrix.columnVector(centeredTargets)).get(0, 0), 3);
  expect(prediction.deviation).toBeCloseTo(
    Math.sqrt(targetVariance * (computeKernel(z, z) - gainMatrix.mmul(k.transpose()).get(0, 0))),
    3,
  );
});

test("expected improvement matches a Monte Carlo estimate", () => {
  const random = new Random(1, "improvement");
  const expected = mean(range(100_000).map(() => Math.max(0, 0.4 + 0.3 * random.nextNormal() - 0.5)));
  expect(computeExpectedImprovement({ mean: 0.4, deviation: 0.3 }, 0.5)).toBeCloseTo(expected, 2);
});

test("CMA-ES finds the maximum within the unit cube", () => {
  const optimum = Float32Array.of(0.9, 0.1, 0.5, 1.4);
  const actual = maximize((point) => -computeDistance(point, optimum), new Float32Array(4), new Random(1, "peak"));
  expect(computeDistance(actual, optimum.with(3, 1))).toBeLessThan(0.02);
});

test("computeDistances groups pairs of arms by whether they generated the same text", () => {
  const createArm = (text: string, softPrompt: number, hiddenState: number) => ({
    text,
    softPrompt: Float32Array.of(softPrompt),
    hiddenState: Float32Array.of(hiddenState),
  });
  expect(computeDistances([createArm("a", 0, 0), createArm("a", 4, 1), createArm("b", 2, 10)])).toEqual({
    softPrompts: { same: 4, different: 2 },
    hiddenStates: { same: 1, different: 9.5 },
    pairs: { same: 1, different: 2 },
  });
});
