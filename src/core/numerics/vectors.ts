// Arithmetic on dense vectors.

export function dot(a: Float32Array, b: Float32Array): number {
  // Four independent accumulators allow instruction-level parallelism.
  let [sum0, sum1, sum2, sum3] = [0, 0, 0, 0];
  let i = 0;
  for (; i + 3 < a.length; i += 4) {
    sum0 += a[i]! * b[i]!;
    sum1 += a[i + 1]! * b[i + 1]!;
    sum2 += a[i + 2]! * b[i + 2]!;
    sum3 += a[i + 3]! * b[i + 3]!;
  }
  for (; i < a.length; i++) sum0 += a[i]! * b[i]!;
  return sum0 + sum1 + sum2 + sum3;
}

/** Adds `factor` times `source` to `target`, in place. */
export function addScaled(target: Float32Array, source: Float32Array, factor: number): void {
  for (let i = 0; i < target.length; i++) target[i]! += factor * source[i]!;
}

export function computeCosine(a: Float32Array, b: Float32Array): number {
  return dot(a, b) / Math.sqrt(dot(a, a) * dot(b, b));
}

export function computeDistance(a: Float32Array, b: Float32Array): number {
  return Math.sqrt(Math.max(0, dot(a, a) + dot(b, b) - 2 * dot(a, b)));
}

export function computeCentroid(vectors: readonly Float32Array[]): Float32Array {
  const centroid = new Float32Array(vectors[0]!.length);
  for (const vector of vectors) addScaled(centroid, vector, 1 / vectors.length);
  return centroid;
}
