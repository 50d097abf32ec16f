// Scores outputs with a metric, outside a run.

import { createPatternTester } from "../../src/adapters/files/pattern-tester.ts";
import { createMetricSpec, suggestMetric, validateExpectedValues } from "../../src/core/metrics/dataset-fit.ts";
import { getMetric } from "../../src/core/metrics/registry.ts";
import type { SendRequest } from "../../src/core/model/chat.ts";
import type { Example } from "../../src/core/model/dataset-row.ts";
import type { MetricSpec } from "../../src/core/model/metric.ts";

/** An expected value, or an input and its expected values. */
export type TestRow = string | [input: string, ...expected: string[]];

const rejectRequest: SendRequest = () => Promise.reject(new Error("The metric must not send a request."));

export function createRows(testRows: TestRow[]): Example[] {
  return testRows.map((testRow, index) => {
    const [input, ...expected] = typeof testRow === "string" ? ["question", testRow] : testRow;
    return { inputs: { input }, expected, line: index + 1 };
  });
}

export function scoreRow(spec: MetricSpec, text: string, row: Example, sendRequest = rejectRequest) {
  const context = { spec, sendRequest, testPattern: createPatternTester() };
  return getMetric(spec.name).scoreOutput({ text, toolCalls: [], truncated: false }, row, context);
}

/** Uses no options, as a run that was stored without them does. */
export function scoreText(metricName: string, text: string, ...expected: string[]) {
  return scoreRow({ name: metricName }, text, { inputs: {}, expected, line: 1 });
}

/** Fits the metric to `testRows` as a run does, and scores `text` on the first row. Default: the suggested metric. */
export async function scoreFirstRow(testRows: TestRow[], text: string, metricName?: string) {
  const rows = createRows(testRows);
  const name = metricName ?? suggestMetric(rows);
  validateExpectedValues(name, rows);
  return (await scoreRow(createMetricSpec(name, undefined, rows), text, rows[0]!)).score;
}
