// Fits a metric to a dataset: suggests one, validates expected values, and derives its options.

import { InputError } from "../base/errors.ts";
import type { Example } from "../model/dataset-row.ts";
import type { MetricSpec } from "../model/metric.ts";
import { getMetric } from "./registry.ts";

export { suggestMetric } from "./suggestion.ts";

export function validateExpectedValues(metricName: string, rows: readonly Example[]): void {
  const metric = getMetric(metricName);
  metric.validateRows?.(rows);
  const constraint = metric.expectedConstraint;
  if (!constraint) return;
  for (const { expected, line } of rows) {
    const invalidValue = expected.find((value) => !constraint.isSatisfied(value));
    if (invalidValue === undefined) continue;
    throw new InputError(
      "invalidDataset",
      `metric "${metricName}" requires ${constraint.description}, but the expected value is ${JSON.stringify(invalidValue)}. ` +
        "Correct the row, or select another metric with --metric.",
      { line },
    );
  }
}

export function createMetricSpec(name: string, rubric: string | undefined, rows: readonly Example[]): MetricSpec {
  return { name, rubric, options: getMetric(name).createOptions?.(rows) };
}
