// The `set` metric. An expected list is a set of items, and any other expected text is a set of words.

import { tryParseLosslessJson } from "../../parsing/json-text.ts";
import { listUnwrappedTexts, stripCodeFence } from "../../parsing/markup.ts";
import type { MetricResult } from "../../model/metric.ts";
import { foldTypography, isSameText, normalizeText, segmentWords } from "../../parsing/text.ts";
import { isRecord } from "../../parsing/values.ts";
import { createTextMetric } from "./text-metric.ts";

const SEPARATOR_PATTERN = /[,;|\n、،]|(?<=\s)(?:and|&|\/)(?=\s)/i;
const BULLET_PATTERN = /^(?:[-*•+]|\d{1,3}[.)]) /;
const MAX_LISTED_DIFFERENCE_COUNT = 20;

export const set = createTextMetric({
  description: "the same list items or words, in any order",
  minOutputTokens: 24,
  expectedKind: "list",
  compare(actual, expected) {
    const expectedItems = parseJsonItems(expected);
    if (expectedItems) return compareList(actual, expectedItems);
    const expectedWords = segmentWords(expected);
    if (expectedWords.length === 0) return { score: Number(isSameText(actual, expected)) };
    return compareSets(segmentWords(parseJsonItems(actual)?.join("\n") ?? actual), expectedWords, "words");
  },
});

function compareList(actual: string, expectedItems: string[]): MetricResult {
  const jsonItems = parseJsonItems(actual);
  if (jsonItems) return compareSets(jsonItems, expectedItems, "items");
  if (expectedItems.length === 0 && isSameText(actual, "none")) return { score: 1 };
  const text = foldTypography(stripCodeFence(actual));
  const hasColon = expectedItems.some((item) => item.includes(":"));
  const listText = (hasColon ? text : text.replace(/^[^:,\n]*:\**\s/, "")).replace(/^\[(.*)\]$/s, "$1");
  // An expected item may contain a separator, so it is split as the output is.
  const [items, expectedParts] = [splitItems(listText), expectedItems.flatMap(splitItems)];
  const isSpaceSeparated = items.length === 1 && !expectedParts.some((part) => part.includes(" "));
  return compareSets(isSpaceSeparated ? items[0]!.split(/\s+/) : items, expectedParts, "items");
}

function compareSets(actual: string[], expected: string[], noun: string): MetricResult {
  const differences = [...new Set(expected).symmetricDifference(new Set(actual))];
  if (differences.length === 0) return { score: 1 };
  return {
    score: 0,
    feedback: `Missing or extra ${noun}: ${differences.slice(0, MAX_LISTED_DIFFERENCE_COUNT).join(", ")}.`,
  };
}

function parseJsonItems(text: string): string[] | undefined {
  const value = tryParseLosslessJson(text);
  return Array.isArray(value) ? value.map(formatItem) : undefined;
}

/** Equal items have equal text, whatever the order of their keys. */
function formatItem(item: unknown): string {
  if (Array.isArray(item)) return `[${item.map(formatItem).join(", ")}]`;
  if (!isRecord(item)) return normalizeText(String(item));
  const entries = Object.entries(item).map(([key, value]) => `${key}: ${formatItem(value)}`);
  return `{${entries.toSorted().join(", ")}}`;
}

function splitItems(text: string): string[] {
  return text
    .split(SEPARATOR_PATTERN)
    .map((item) => normalizeText(listUnwrappedTexts(item.trim().replace(BULLET_PATTERN, "")).at(-1)!))
    .filter((item) => item !== "");
}
