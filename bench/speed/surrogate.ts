// Measures one round of NeuralUCB at the paper's size: a surrogate update, and a prediction for each arm.

import { range } from "es-toolkit";
import { median } from "simple-statistics";
import { loadTensorBackend } from "../../src/adapters/tensor/backend.ts";
import { Random } from "../../src/core/base/random.ts";
import { createPoint } from "../../src/core/numerics/orthonormal-basis.ts";
import { Surrogate } from "../../src/core/numerics/surrogate.ts";
import { formatNumber, type Measurement, measureSeconds } from "./measurement.ts";

const EMBEDDING_SIZE = 2048;
const OBSERVATION_COUNT = 165;
const ARM_COUNT = 1000;

export async function measureSurrogate(): Promise<Measurement[]> {
  await loadTensorBackend(process.env.INSTINCT_GPU_PACKAGES);
  const random = new Random(1, "speed");
  const points = range(OBSERVATION_COUNT + ARM_COUNT).map(() =>
    createPoint(new Float32Array(EMBEDDING_SIZE).map(() => random.nextNormal() / Math.sqrt(EMBEDDING_SIZE))),
  );
  const observations = points
    .slice(0, OBSERVATION_COUNT)
    .map((point) => ({ point, value: random.nextUniform(), weight: 1 }));
  using surrogate = new Surrogate(OBSERVATION_COUNT, 0.1, random);
  const roundSeconds: number[] = [];
  for (let count = OBSERVATION_COUNT - 15; count <= OBSERVATION_COUNT; count++) {
    const runRound = (): unknown => {
      surrogate.fit(observations.slice(0, count));
      return surrogate.predict(points.slice(OBSERVATION_COUNT));
    };
    roundSeconds.push(await measureSeconds(runRound));
  }
  // The rounds before the last nine are warm-up.
  const medianMs = 1000 * median(roundSeconds.slice(-9));
  return [["A surrogate update and a choice among 1,000 arms, at 165 observations", `${formatNumber(medianMs)} ms`]];
}
