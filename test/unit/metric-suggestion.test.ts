// The metric that a dataset suggests.

import { range } from "es-toolkit";
import { expect, test } from "vitest";
import { suggestMetric } from "../../src/core/metrics/dataset-fit.ts";
import { createRows, scoreFirstRow, type TestRow } from "../support/metrics.ts";

const SENTENCE = "The committee met on Monday and agreed to postpone the vote until spring.";

test.each<[string, TestRow[]]>([
  ...["2,400", "$5.50", "−3", "12%", "1e3", "3/4", "2,5", "3.10", "007", "12345678901234567890"].map(
    (value): [string, TestRow[]] => ["number", ["14", value, "9"]],
  ),
  [
    "number",
    [
      ["Two pens at $1.55", "3.10"],
      ["The mug costs 4.20", "4.20"],
    ],
  ],
  ["number", [`${SENTENCE}\n#### 1,200`, String.raw`${SENTENCE} $\boxed{4}$`]],
  ["exact", [String.raw`${SENTENCE} $\boxed{x+1}$`, `${SENTENCE} The answer is yes.`]],
  [
    "exact",
    [
      ["Built on Ruby 2.10", "2.10"],
      ["Needs Lua 5.4", "5.4"],
    ],
  ],
  [
    "exact",
    [
      ["Which release added it?", "3.1"],
      ["Which version removed it?", "3.9"],
    ],
  ],
  ["exact", ["4.1", "4.10", "4.2"]],
  ["exact", ["4.1", "4.1.2", "4.2"]],
  ["exact", ["02134", "90210", "60601"]],
  ["exact", ["12 kg", "3 lb"]],
  ["exact", ["2031-04-17", "2030-01-02"]],
  ["exact", ["1", "2", "unknown", "3", "unknown"]],
  [
    "exact",
    [
      ["1234567", "1,234,567"],
      ["1000", "1,000"],
    ],
  ],
  ["exact", [[SENTENCE.toLowerCase(), SENTENCE]]],
  ["exact", ["oak", "elm", SENTENCE.repeat(5)]],
  ["exact", ["Select a plan from the list", "Update the app"]],
  ["exact", ["B, A, C", "C, A, B", "A, B, C"]],
  ["exact", ["Y", "N"]],
  [
    "exact",
    [
      ["q", "yes", "y"],
      ["r", "no", "n"],
      ["s", "yes", "y"],
    ],
  ],
  ["choice", ["A", "H", "(J)"]],
  ["choice", ["A", "b", "C"]],
  ["choice", ["A, C", "B"]],
  ["choice", [["k) oak l) elm", "k"]]],
  ["code", ["select id from t where n > 2", "SELECT count(*) FROM t"]],
  ["code", ["def add(a, b):\n  return a + b", "x => x * 2", "tar -xf a.tar"]],
  ["f1", [SENTENCE, `${SENTENCE} (See item 3; it is open.)`]],
  ["json", ['{"a":1}', "[1]", "[2]"]],
])("%s is suggested for %j", (metricName, rows) => {
  expect(suggestMetric(createRows(rows))).toBe(metricName);
});

test.each<[TestRow[], string]>([
  [["4", "N/A"], "N/A"],
  [["4", "#DIV/0!", "NaN", "2"], "#DIV/0!"],
  [["4", "four", "2"], "four"],
  [["4", "3-5", "?", "about ten", ...range(30).map(String)], "3-5"],
  [["A", "none of these", "C"], "none of these"],
  [['{"a":1}', '{"a":', '{"a":2}'], "JSON object"],
])("an unreadable value among %j is rejected with its line", async (rows, text) => {
  await expect(scoreFirstRow(rows, "")).rejects.toMatchObject({ line: 2, message: expect.stringContaining(text) });
});

test("worked solutions are compared by their final answers", async () => {
  const rows = [String.raw`${SENTENCE} $\boxed{x+1}$`, `${SENTENCE} The answer is yes.`];
  expect(await scoreFirstRow(rows, String.raw`So \boxed{x+1}`)).toBe(1);
  expect(await scoreFirstRow(rows, String.raw`${SENTENCE} $\boxed{x-1}$`)).toBe(0);
});

test.each([
  ["(1,250.50)", "It is -1250.5", 1],
  ["(1,250.50)", "(1,250.50)", 1],
  ["(1,250.50)", "It is 1250.5", 0],
  ["$40-", "-40", 1],
  ["40-", "40", 0],
  ["40", "(40)", 1],
])("beside other accounting negatives, the expected value %j scores %j as %i", async (expected, output, score) => {
  expect(await scoreFirstRow([expected, "(7)", "3-", "12", "9.5"], output)).toBe(score);
});

test("numbers that are all in parentheses are labels", () => {
  expect(suggestMetric(createRows(["(1)", "(2)", "(3)"]))).toBe("exact");
});
