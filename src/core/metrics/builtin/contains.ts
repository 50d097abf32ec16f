// The `contains` metric.

import { uniq } from "es-toolkit";
import { foldTypography, isSameText } from "../../parsing/text.ts";
import { scoreAssertion } from "./assertion.ts";
import { isAsserted, splitPhrase } from "./mentions.ts";
import { findConfusableValues, listConfusableValues } from "./spelling.ts";
import { createTextMetric, getStringList } from "./text-metric.ts";

const MAX_LABEL_COUNT = 200;
const MAX_LABEL_LENGTH = 60;

export const contains = createTextMetric({
  description: "contains the expected text as whole words, not negated and not within another label",
  createOptions(rows) {
    const labels = uniq(rows.flatMap(({ expected }) => expected)).filter(({ length }) => length <= MAX_LABEL_LENGTH);
    return labels.length <= MAX_LABEL_COUNT ? { labels, confusableValues: listConfusableValues(rows) } : undefined;
  },
  compare(actual, expected, { row, options }) {
    if (row.assertion) return scoreAssertion(row.assertion, actual, expected);
    const phrase = splitPhrase(expected);
    const confusableValues = findConfusableValues(getStringList(options.confusableValues), expected);
    if ((phrase.length === 0 || confusableValues.length > 0) && !containsSpelling(actual, expected, confusableValues))
      return { score: 0 };
    const acceptedKeys = row.expected.map((value) => splitPhrase(value).join(" "));
    const otherLabels = getStringList(options.labels)
      .map(splitPhrase)
      .filter((label) => label.length > 0 && !acceptedKeys.includes(label.join(" ")));
    return { score: Number(phrase.length === 0 || isAsserted(actual, phrase, otherLabels)) };
  },
});

/** Whether `expected` is a substring of `actual`, outside any of `confusableValues`. */
function containsSpelling(actual: string, expected: string, confusableValues: string[]): boolean {
  const keepsCase = confusableValues.some((value) => isSameText(value, expected));
  const normalize = (text: string): string => foldTypography(keepsCase ? text : text.toLowerCase()).trim();
  const substring = normalize(expected);
  const longerValues = confusableValues
    .map(normalize)
    .filter((value) => value !== substring && value.includes(substring));
  return longerValues.reduce((text, value) => text.replaceAll(value, " "), normalize(actual)).includes(substring);
}
