// The `json` metric.

import { isEqual } from "es-toolkit";
import { tryParseLosslessJson } from "../../parsing/json-text.ts";
import { createTextMetric } from "./text-metric.ts";

export const json = createTextMetric({
  description: "equal JSON values",
  outputKind: "json",
  expectedKind: "json",
  expectedConstraint: { description: "JSON", isSatisfied: (expected) => tryParseLosslessJson(expected) !== undefined },
  compare(actual, expected) {
    const value = tryParseLosslessJson(actual);
    if (value === undefined) return { score: 0, feedback: "The output is not valid JSON." };
    return { score: Number(isEqual(value, tryParseLosslessJson(expected))) };
  },
});
