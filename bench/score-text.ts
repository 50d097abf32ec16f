// Scores output text outside a run, with a metric that needs no model call.

import { z } from "zod";
import { createPatternTester } from "../src/adapters/files/pattern-tester.ts";
import { getMetric, METRIC_NAMES } from "../src/core/metrics/registry.ts";

/** The metrics that `scoreText` supports. */
export const LocalMetricName = z.enum(METRIC_NAMES.filter((name) => !getMetric(name).callCount));

export async function scoreText(metricName: string, text: string, expected: string[]): Promise<number> {
  const { score } = await getMetric(metricName).scoreOutput(
    { text, toolCalls: [], truncated: false },
    { inputs: {}, expected, line: 1 },
    {
      spec: { name: metricName },
      testPattern: createPatternTester(),
      sendRequest: () => Promise.reject(new Error(`metricName is "${metricName}", which requires a model call.`)),
    },
  );
  return score;
}
