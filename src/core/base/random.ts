// Seeded random numbers. Each named stream is independent, so concurrent work cannot change another stream's sequence.

import { uniformFloat64 } from "pure-rand/distribution/uniformFloat64";
import { xoroshiro128plusFromState } from "pure-rand/generator/xoroshiro128plus";
import { digest } from "./digest.ts";

export class Random {
  readonly #generator: ReturnType<typeof xoroshiro128plusFromState>;

  /** `streamName` is part of the seed: renaming a stream changes every run that uses it. */
  constructor(seed: number, streamName: string) {
    const stateWords = digest([seed, streamName]).match(/.{8}/g)!;
    this.#generator = xoroshiro128plusFromState(stateWords.map((word) => Number.parseInt(word, 16) | 0));
  }

  /** In [0, 1). */
  nextUniform(): number {
    return uniformFloat64(this.#generator);
  }

  /** In [0, limit). */
  nextInt(limit: number): number {
    return Math.floor(this.nextUniform() * limit);
  }

  nextNormal(): number {
    return Math.sqrt(-2 * Math.log(1 - this.nextUniform())) * Math.cos(2 * Math.PI * this.nextUniform());
  }

  /** Samples up to `count` items without replacement, in random order. */
  sample<T>(items: readonly T[], count = items.length): T[] {
    const shuffled = [...items];
    const sampleSize = Math.min(count, shuffled.length);
    for (let i = 0; i < sampleSize; i++) {
      const j = i + this.nextInt(shuffled.length - i);
      [shuffled[i], shuffled[j]] = [shuffled[j]!, shuffled[i]!];
    }
    return shuffled.slice(0, sampleSize);
  }
}
