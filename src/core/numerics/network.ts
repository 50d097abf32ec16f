// The surrogate's network (§3.1): one hidden ReLU layer. The first input is a constant 1 for the layer's bias.

import * as tf from "@tensorflow/tfjs-core";
import { mapValues } from "es-toolkit";
import type { Random } from "../base/random.ts";

export const HIDDEN_SIZE = 100;
const LEARNING_RATE = 0.003;
const WEIGHT_NAMES = ["hiddenWeights", "outputWeights", "outputBias"] as const;

export interface Weights {
  /** Shape: [inputSize, HIDDEN_SIZE]. */
  hiddenWeights: tf.Tensor;
  /** Shape: [HIDDEN_SIZE, 1]. */
  outputWeights: tf.Tensor;
  outputBias: tf.Tensor;
}

export interface TrainingBatch {
  inputs: tf.Tensor;
  /** Precomputed, because `matMul` on the WebAssembly backend is slow if it has to transpose an operand. */
  transposedInputs: tf.Tensor;
  targets: tf.Tensor;
  sampleWeights: tf.Tensor;
}

export class Network {
  readonly weights: Record<keyof Weights, tf.Variable>;
  readonly #initialWeights: Weights;
  readonly #optimizer = tf.train.adam(LEARNING_RATE);

  /** Hidden units are initialized in pairs with opposite output weights, so the untrained network predicts exactly 0. */
  constructor(inputSize: number, random: Random) {
    const pairCount = HIDDEN_SIZE / 2;
    const sampleMatrix = (rowCount: number, columnCount: number): tf.Tensor =>
      tf.tensor2d(
        new Float32Array(rowCount * columnCount).map(() => random.nextNormal() / Math.sqrt(HIDDEN_SIZE)),
        [rowCount, columnCount],
      );
    this.#initialWeights = tf.tidy(() => {
      const hiddenHalf = sampleMatrix(inputSize, pairCount);
      const outputHalf = sampleMatrix(pairCount, 1);
      return {
        hiddenWeights: tf.concat([hiddenHalf, hiddenHalf], 1),
        outputWeights: tf.concat([outputHalf, tf.neg(outputHalf)]),
        outputBias: tf.zeros([1]),
      };
    });
    this.weights = mapValues(this.#initialWeights, (tensor) => tf.variable(tensor));
  }

  forward(inputs: tf.Tensor): { activations: tf.Tensor; output: tf.Tensor } {
    const { hiddenWeights, outputWeights, outputBias } = this.weights;
    const activations = tf.relu(tf.matMul(inputs, hiddenWeights));
    return { activations, output: tf.add(tf.matMul(activations, outputWeights), outputBias) };
  }

  /** Returns the derivative of the output with respect to each hidden unit's pre-activation. */
  computeHiddenGradients(activations: tf.Tensor): tf.Tensor {
    return tf.mul(tf.sign(activations), tf.reshape(this.weights.outputWeights, [1, HIDDEN_SIZE]));
  }

  /** Returns the closed-form gradients of ½ Σ sampleWeight · (output − target)² + ½ λ ‖θ − θ₀‖². */
  computeLossGradients({ inputs, transposedInputs, targets, sampleWeights }: TrainingBatch, lambda: number): Weights {
    const { activations, output } = this.forward(inputs);
    const errors = tf.mul(tf.sub(output, targets), sampleWeights);
    const dataGradients: Weights = {
      hiddenWeights: tf.matMul(transposedInputs, tf.mul(this.computeHiddenGradients(activations), errors)),
      outputWeights: tf.reshape(tf.matMul(tf.reshape(errors, [1, -1]), activations), [HIDDEN_SIZE, 1]),
      outputBias: tf.sum(errors),
    };
    return mapValues(dataGradients, (gradient, name) =>
      tf.add(gradient, tf.mul(tf.sub(this.weights[name], this.#initialWeights[name]), lambda)),
    );
  }

  train(batch: TrainingBatch, lambda: number, stepCount: number): void {
    for (let step = 0; step < stepCount; step++) {
      tf.tidy(() => {
        const gradients = this.computeLossGradients(batch, lambda);
        this.#optimizer.applyGradients(
          WEIGHT_NAMES.map((name) => ({ name: this.weights[name].name, tensor: gradients[name] })),
        );
      });
    }
  }

  dispose(): void {
    tf.dispose([...Object.values(this.weights), ...Object.values(this.#initialWeights)]);
    this.#optimizer.dispose();
  }
}
