// An orthonormal basis of the observed feature vectors. Training changes the network's weights only within their span,
// so the network needs one input per observation instead of one per hidden-state dimension.

import { addScaled, dot } from "./vectors.ts";

export interface Point {
  readonly vector: Float32Array;
  readonly squaredNorm: number;
  /** Cached coordinates of `vector` in one basis. `buildInputMatrix` appends the missing ones. */
  readonly coordinates: number[];
}

/** A vector adds no axis unless its residual has more than this fraction of its squared norm. */
const RESIDUAL_TOLERANCE = 1e-6;

export function createPoint(vector: Float32Array): Point {
  return { vector, squaredNorm: dot(vector, vector), coordinates: [] };
}

export class OrthonormalBasis {
  /** The maximum number of axes. */
  readonly capacity: number;
  readonly #axes: Float32Array[] = [];
  readonly #addedPoints = new WeakSet<Point>();

  constructor(capacity: number) {
    this.capacity = capacity;
  }

  /** Performs one Gram-Schmidt step. Existing axes do not change, so training can resume from the previous weights. */
  addPoint(point: Point): void {
    if (this.#addedPoints.has(point) || this.#axes.length >= this.capacity) return;
    this.#addedPoints.add(point);
    const residual = point.vector.slice();
    for (const axis of this.#axes) addScaled(residual, axis, -dot(residual, axis));
    const squaredNorm = dot(residual, residual);
    if (squaredNorm > RESIDUAL_TOLERANCE * point.squaredNorm)
      this.#axes.push(residual.map((value) => value / Math.sqrt(squaredNorm)));
  }

  /** Returns a row-major matrix. Each row is a 1 for the bias, then a point's zero-padded coordinates. */
  buildInputMatrix(points: readonly Point[]): Float32Array {
    const columnCount = 1 + this.capacity;
    const matrix = new Float32Array(points.length * columnCount);
    points.forEach(({ vector, coordinates }, index) => {
      while (coordinates.length < this.#axes.length) coordinates.push(dot(vector, this.#axes[coordinates.length]!));
      matrix[index * columnCount] = 1;
      matrix.set(coordinates, index * columnCount + 1);
    });
    return matrix;
  }
}
