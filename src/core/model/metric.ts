// The `Metric` port.

import type { Output, SendRequest } from "./chat.ts";
import type { Example } from "./dataset-row.ts";

/** A metric's registered name and its options. */
export interface MetricSpec {
  name: string;
  rubric?: string;
  /** JSON values from `Metric.createOptions`. Absent in runs that were stored without them. */
  options?: Record<string, unknown>;
}

export interface MetricResult {
  /** From 0 to 1. */
  score: number;
  /** The reason for the score, where comparing the output with the expected value does not show it. */
  feedback?: string;
}

/** Tests `text` against the regular expression of the row on `line`. Rejects with an `InputError` on a timeout. */
export type TestPattern = (pattern: string, text: string, line: number) => Promise<boolean>;

export interface MetricContext {
  spec: MetricSpec;
  sendRequest: SendRequest;
  testPattern: TestPattern;
}

export interface Metric {
  /** Shown in the metric picker and by `inspect`. */
  readonly description: string;
  /** Model calls that one `scoreOutput` makes. Default: 0. */
  readonly callCount?: number;
  /** Lower bound of `outputHint`. Default: 128. */
  readonly minOutputTokens?: number;
  /** The kind of output that the metric parses. Format instructions ask for it. */
  readonly outputKind?: "number" | "choice" | "json";
  /**
   * How to read a row's expected value. By default, a list holds alternative outputs.
   * - `json`: a list is one value, as JSON text.
   * - `list`: a list is one value, as JSON text, and its items are unordered.
   * - `pattern`: the value describes the output, so the row cannot be a demonstration.
   */
  readonly expectedKind?: "json" | "list" | "pattern";
  /** Checked for every expected value before a run starts. */
  readonly expectedConstraint?: { description: string; isSatisfied(expected: string): boolean };
  /** Checks the expected values against each other before a run starts. Throws an `InputError` with a line. */
  validateRows?(rows: readonly Example[]): void;
  /** Whether an output much longer than every expected value always scores 0. */
  rejectsLongOutput?(spec: MetricSpec): boolean;
  /** Derives options from the whole dataset, once, when a run starts. */
  createOptions?(rows: readonly Example[]): Record<string, unknown> | undefined;
  /** A thrown error fails the row's evaluation. It is never recorded as a score of 0. */
  scoreOutput(output: Output, row: Example, context: MetricContext): Promise<MetricResult>;
}
