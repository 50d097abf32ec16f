// The F-measure of two token sequences.

/** Treats both sequences as multisets. */
export function computeOverlap(actual: string[], expected: string[]): number {
  const unmatched = Map.groupBy(expected, (token) => token);
  const matchCount = actual.filter((token) => unmatched.get(token)?.pop() !== undefined).length;
  return computeFMeasure(matchCount, actual.length, expected.length);
}

export function computeFMeasure(matchCount: number, actualCount: number, expectedCount: number): number {
  return matchCount === 0 ? 0 : (2 * matchCount) / (actualCount + expectedCount);
}
