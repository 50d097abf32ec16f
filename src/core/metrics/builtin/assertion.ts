// The comparisons that a dataset can prescribe for a row, with promptfoo's semantics: no text is normalized.

import type { Example } from "../../model/dataset-row.ts";
import type { MetricResult } from "../../model/metric.ts";

type Assertion = NonNullable<Example["assertion"]>;

const PREDICATES: Record<Assertion, (actual: string, expected: string) => boolean> = {
  equals: (actual, expected) => actual === expected,
  contains: (actual, expected) => actual.includes(expected),
  icontains: (actual, expected) => actual.toLowerCase().includes(expected.toLowerCase()),
};

export function scoreAssertion(assertion: Assertion, actual: string, expected: string): MetricResult {
  return { score: Number(PREDICATES[assertion](actual, expected)) };
}
