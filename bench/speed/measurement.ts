// Timing and number formatting for the speed benchmarks.

/** One row of the printed table. */
export type Measurement = [description: string, value: string];

export const NEVER_ABORTED_SIGNAL = new AbortController().signal;

export async function measureSeconds(operation: () => unknown): Promise<number> {
  const startTime = performance.now();
  await operation();
  return (performance.now() - startTime) / 1000;
}

/** Rounds to three significant digits. */
export function formatNumber(value: number): string {
  return value.toLocaleString("en", { maximumSignificantDigits: 3 });
}
