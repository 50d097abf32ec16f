// The `regex` metric.

import { ignoreErrors } from "../../base/errors.ts";
import type { Metric } from "../../model/metric.ts";

export const regex: Metric = {
  description: "matches the expected regular expression",
  minOutputTokens: 512,
  expectedKind: "pattern",
  expectedConstraint: {
    description: "a regular expression",
    isSatisfied: (expected) => ignoreErrors(() => new RegExp(expected)) !== undefined,
  },
  async scoreOutput({ text }, { expected, line }, { testPattern }) {
    for (const pattern of expected) if (await testPattern(pattern, text.trim(), line)) return { score: 1 };
    return { score: 0 };
  },
};
