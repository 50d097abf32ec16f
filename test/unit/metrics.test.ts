// The scores and feedback of the metrics that need no model, and the confidence intervals of scores.

import { range } from "es-toolkit";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { Random } from "../../src/core/base/random.ts";
import { METRIC_NAMES } from "../../src/core/metrics/registry.ts";
import { computePairedDelta, computeScoreInterval } from "../../src/core/numerics/statistics.ts";
import rougeCases from "../fixtures/rouge.json" with { type: "json" };
import { scoreText } from "../support/metrics.ts";

test.each([
  ["exact", ' "Cold". ', "cold", 1],
  ["exact", "-5", "5", 0],
  ["exact", "3.14", "3.99", 0],
  ["exact", "it is cold", "cold", 0],
  ["paper", "-5", "5", 1],
  ["paper", "3.14", "3.99", 1],
  ["paper", "Cats and dogs!\nMore", "cats dogs", 1],
  ["contains", "It is cold today", "cold", 1],
  ["contains", "scolded", "cold", 0],
  ["f1", "a b c d", "a b", 2 / 3],
  ["set", "b, a", "a b", 1],
  ["number", "So 3 + 4 makes $1,200.50.", "1200.5", 1],
  ["choice", "A cat would say the answer is (C).", "C", 1],
  ["json", '```json\n{"b": 2, "a": [1]}\n```', '{"a":[1],"b":2}', 1],
  ["json", '{"a": "1"}', '{"a":1}', 0],
  ["fields", '{"a": "Yes", "b": 0}', '{"a":"yes"}', 1],
  ["regex", "ID-42", String.raw`^ID-\d+$`, 1],
])("%s scores %j against %j as %d, without feedback", async (metricName, text, expected, score) => {
  expect(await scoreText(metricName, text, expected)).toEqual({ score: expect.closeTo(score) });
});

test.each([
  ["number", "7, or rather -7", "7", 0, "The last number in the output is -7."],
  ["number", "seven", "7", 0, "The output contains no number."],
  ["choice", "The answer is B.", "C", 0, "The output selects option B."],
  ["choice", "none of them", "C", 0, "The output selects no option."],
  ["json", '{"a": 1', '{"a":1}', 0, "The output is not valid JSON."],
  ["fields", "a is 1", '{"a":1}', 0, "The output is not valid JSON."],
  ["fields", '{"a": 1, "b": 0}', '{"a":1,"b":2}', 0.5, "Missing or wrong fields: b."],
  ["fields", '{"a": {"b": 1, "c": 0}}', '{"a":{"b":1,"c":2},"d":3}', 1 / 3, "Missing or wrong fields: a.c, d."],
  ["set", "red, green", "red blue", 0, "Missing or extra words: blue, green."],
])("%s scores %j against %j as %d, with the feedback %j", async (metricName, text, expected, score, feedback) => {
  expect(await scoreText(metricName, text, expected)).toEqual({ score: expect.closeTo(score), feedback });
});

test("a row with several expected values gets the highest score and its feedback", async () => {
  expect(await scoreText("fields", '{"a": 1}', '{"c":3}', '{"a":1,"b":2}', '{"d":4}')).toEqual({
    score: 0.5,
    feedback: "Missing or wrong fields: b.",
  });
});

test.each(rougeCases)("ROUGE matches Google's rouge-score 0.1.2, with stemming, on $answer", async (rougeCase) => {
  for (const metricName of ["rouge1", "rouge2", "rougeL"] as const) {
    const { score } = await scoreText(metricName, rougeCase.answer, rougeCase.expected);
    expect(score).toBeCloseTo(rougeCase[metricName], 5);
  }
});

// `judge` needs a model, and `regex` needs a valid pattern as its expected value.
test.each(METRIC_NAMES.filter((name) => name !== "judge" && name !== "regex"))(
  "%s scores arbitrary text between 0 and 1",
  async (metricName) => {
    const textArbitrary = fc.oneof(fc.string(), fc.json());
    await fc.assert(
      fc.asyncProperty(textArbitrary, textArbitrary, async (text, expected) => {
        const { score } = await scoreText(metricName, text, expected);
        expect(score).toBeGreaterThanOrEqual(0);
        expect(score).toBeLessThanOrEqual(1);
      }),
    );
  },
);

test("computeScoreInterval returns the Wilson score interval", () => {
  expect(computeScoreInterval([1, 1, 1, 1, 1, 1, 1, 0, 0, 0])).toEqual({
    low: expect.closeTo(0.3968, 3),
    high: expect.closeTo(0.8922, 3),
  });
});

test('the false-positive rate of the verdict "better" is below 4%', () => {
  const trialCount = 2000;
  const random = new Random(1, "verdicts");
  const verdicts = range(trialCount).map(
    () => computePairedDelta(range(30).map(() => random.nextInt(2) - random.nextInt(2))).verdict,
  );
  expect(verdicts.filter((verdict) => verdict === "better").length / trialCount).toBeLessThan(0.04);
});

test.each([
  [2, 1, "unclear"],
  [10, 1, "better"],
  [10, -1, "worse"],
])("%d differences of %d have the verdict %j", (rowCount, difference, verdict) => {
  expect(computePairedDelta(range(rowCount).map(() => difference)).verdict).toBe(verdict);
});
