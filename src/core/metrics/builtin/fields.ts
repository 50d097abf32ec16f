// The `fields` metric. It ignores fields that the expected object lacks, and compares strings with `isSameText`.

import { isEqualWith } from "es-toolkit";
import { tryParseLosslessJson } from "../../parsing/json-text.ts";
import { isSameText } from "../../parsing/text.ts";
import { isRecord } from "../../parsing/values.ts";
import { createTextMetric } from "./text-metric.ts";

export const fields = createTextMetric({
  description: "the fraction of the expected JSON fields that match",
  expectedConstraint: {
    description: "a JSON object",
    isSatisfied: (expected) => isRecord(tryParseLosslessJson(expected)),
  },
  compare(actual, expected) {
    const value = tryParseLosslessJson(actual);
    if (value === undefined) return { score: 0, feedback: "The output is not valid JSON." };
    const leaves = compareLeaves(value, tryParseLosslessJson(expected), []);
    if (leaves.length === 0) return { score: 1 };
    const mismatches = leaves.filter(({ isMatch }) => !isMatch).map(({ path }) => path.join("."));
    return {
      score: (leaves.length - mismatches.length) / leaves.length,
      feedback: mismatches.length > 0 ? `Missing or wrong fields: ${mismatches.join(", ")}.` : undefined,
    };
  },
});

/** Omits a field that is empty on both sides, so that an output that extracts nothing earns nothing. */
function compareLeaves(actual: unknown, expected: unknown, path: string[]): { path: string[]; isMatch: boolean }[] {
  if (isRecord(expected) && Object.keys(expected).length > 0) {
    return Object.entries(expected).flatMap(([key, value]) =>
      compareLeaves(isRecord(actual) ? actual[key] : undefined, value, [...path, key]),
    );
  }
  const isMatch = isEqualWith(actual, expected, (a, b) =>
    typeof a === "string" && typeof b === "string" ? isSameText(a, b) : undefined,
  );
  return isMatch && isEmptyValue(expected) ? [] : [{ path, isMatch }];
}

function isEmptyValue(value: unknown): boolean {
  if (typeof value === "string") return /^(?:n\/a|null)?$/i.test(value.trim());
  return typeof value === "object" && Object.keys(value ?? {}).length === 0;
}
