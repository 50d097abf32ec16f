// Standardizes hidden states for the surrogate, and projects them to two dimensions for display.

import { range, zip } from "es-toolkit";
import { mean } from "../base/collections.ts";
import { addScaled, computeCentroid, computeDistance, dot } from "./vectors.ts";

/** Both are fractions of the centroid's norm. A sample with a lower deviation, such as one vector, uses the fallback. */
const MIN_RELATIVE_DEVIATION = 0.002;
const FALLBACK_RELATIVE_DEVIATION = 0.3;
const POWER_ITERATION_COUNT = 12;

/** Returns a function that subtracts the centroid of `sample`, and divides by the sample's RMS distance from it. */
export function createStandardizer(sample: readonly Float32Array[]): (vector: Float32Array) => Float32Array {
  const centroid = computeCentroid(sample);
  const deviation = Math.sqrt(mean(sample.map((vector) => computeDistance(vector, centroid) ** 2)));
  const centroidNorm = Math.sqrt(dot(centroid, centroid));
  const scale =
    deviation > MIN_RELATIVE_DEVIATION * centroidNorm ? deviation : FALLBACK_RELATIVE_DEVIATION * centroidNorm || 1;
  return (vector) => vector.map((value, index) => (value - centroid[index]!) / scale);
}

/** Returns each vector's coordinates on the first two principal components, computed by power iteration with deflation. */
export function projectToPca2d(vectors: readonly Float32Array[]): [number, number][] {
  const residuals = vectors.map(createStandardizer(vectors));
  const [xCoordinates, yCoordinates] = range(2).map(() => {
    let axis: Float32Array = new Float32Array(residuals[0]!.length).map((_, index) => Math.sin(index + 1));
    for (let iteration = 0; iteration < POWER_ITERATION_COUNT; iteration++) {
      const nextAxis = new Float32Array(axis.length);
      for (const residual of residuals) addScaled(nextAxis, residual, dot(residual, axis));
      const norm = Math.sqrt(dot(nextAxis, nextAxis)) || 1;
      axis = nextAxis.map((value) => value / norm);
    }
    return residuals.map((residual) => {
      const coordinate = dot(residual, axis);
      addScaled(residual, axis, -coordinate);
      return Number(coordinate.toFixed(3));
    });
  });
  return zip(xCoordinates!, yCoordinates!);
}
