// The search space of soft prompts: scrambled Sobol points, each multiplied by the same random matrix (§3.2).

import { range } from "es-toolkit";
import { Sobol } from "lobos";
import { Random } from "../base/random.ts";
import { addScaled } from "./vectors.ts";

export interface SoftPromptSpaceOptions {
  /** The number of soft prompts. */
  size: number;
  /** The intrinsic dimension. */
  dimension: number;
  /** The length of a soft prompt: its token count times the model's embedding size. */
  length: number;
  seed: number;
}

/** Matoušek's scramble of one axis: a random lower-triangular bit matrix, followed by a random digital shift. */
interface Scramble {
  columns: number[];
  shift: number;
}

export class SoftPromptSpace {
  readonly size: number;
  readonly dimension: number;
  readonly #sobol: Sobol;
  readonly #points: Float32Array[] = [];
  readonly #scrambles: Scramble[];
  /** One column of the projection matrix per intrinsic dimension. */
  readonly #projectionColumns: Float32Array[];

  constructor({ size, dimension, length, seed }: SoftPromptSpaceOptions) {
    const random = new Random(seed, `domain ${dimension} ${length}`);
    this.size = size;
    this.dimension = dimension;
    this.#sobol = new Sobol(dimension, { params: "new-joe-kuo-6.1000", resolution: 32 });
    this.#scrambles = range(dimension).map(() => ({
      columns: range(32).map((bit) => 2 ** bit + random.nextInt(2 ** bit)),
      shift: random.nextInt(2 ** 32),
    }));
    this.#projectionColumns = range(dimension).map(() =>
      new Float32Array(length).map(() => 2 * random.nextUniform() - 1),
    );
  }

  /** Returns the intrinsic vector at `index`, which is in the unit cube. */
  getPoint(index: number): Float32Array {
    while (this.#points.length <= index) {
      this.#points.push(
        Float32Array.from(this.#sobol.take(1)[0]!, (value, axis) => applyScramble(this.#scrambles[axis]!, value)),
      );
    }
    return this.#points[index]!;
  }

  /** Maps an intrinsic vector to a soft prompt. */
  project(point: Float32Array): Float32Array {
    const softPrompt = new Float32Array(this.#projectionColumns[0]!.length);
    this.#projectionColumns.forEach((column, axis) => addScaled(softPrompt, column, point[axis]!));
    return softPrompt;
  }

  getSoftPrompt(index: number): Float32Array {
    return this.project(this.getPoint(index % this.size));
  }
}

/** Keeps 24 bits, so the result is exact as a 32-bit float and cannot round up to 1. */
function applyScramble({ columns, shift }: Scramble, value: number): number {
  const bits = value * 2 ** 32;
  const scrambledBits = columns.reduce((result, column, bit) => ((bits >>> bit) & 1 ? result ^ column : result), shift);
  return (scrambledBits >>> 8) / 2 ** 24;
}
