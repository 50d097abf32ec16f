// Builds a metric from a function that compares the output text with one expected value.

import { maxBy } from "es-toolkit";
import type { Example } from "../../model/dataset-row.ts";
import type { Metric, MetricResult } from "../../model/metric.ts";

export interface ComparisonContext {
  row: Example;
  /** Empty if the run was stored without options. */
  options: Record<string, unknown>;
}

export interface TextMetricDefinition extends Omit<Metric, "scoreOutput"> {
  compare(actual: string, expected: string, context: ComparisonContext): MetricResult;
}

/** A row with several expected values gets its highest score. */
export function createTextMetric(definition: TextMetricDefinition): Metric {
  return {
    ...definition,
    scoreOutput: async ({ text }, row, { spec }) =>
      maxBy(
        row.expected.map((expected) => definition.compare(text, expected, { row, options: spec.options ?? {} })),
        ({ score }) => score,
      )!,
  };
}

/** Returns the strings of an option that is a list. */
export function getStringList(option: unknown): string[] {
  return Array.isArray(option) ? option.filter((item) => typeof item === "string") : [];
}
