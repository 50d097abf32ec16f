// How the `number` metric reads outputs and expected values.

import * as fc from "fast-check";
import { expect, test } from "vitest";
import { validateExpectedValues } from "../../src/core/metrics/dataset-fit.ts";
import { findLastNumber } from "../../src/core/parsing/numbers.ts";
import { createRows, scoreFirstRow, scoreText, type TestRow } from "../support/metrics.ts";
import { captureError } from "../support/tasks.ts";

const SEED = { seed: 1, numRuns: 500 };
const { raw } = String;

test.each([
  ["It fell to −12.", "-12"],
  ["It fell to –12 °C", "-12"],
  ["结果为-15。", "-15"],
  ["4减19等于-15", "-15"],
  ["答えは－３です", "-3"],
  ["정답은-6", "-6"],
  ["等于负8", "-8"],
  ["It is negative 4", "-4"],
  ["x = - 4", "-4"],
  ["The balance is -$1,040.25", "-1040.25"],
  ["The balance is $-40$", "-40"],
  ["**-9**", "-9"],
  ["- 9", "9"],
  ["the result—9", "9"],
  ["结果是——9", "9"],
  ["pages 10-14", "14"],
  ["pages 10–14", "14"],
  ["5%-14%", "14"],
  ["3月-7月", "7"],
  ["on 2031-04-17", "17"],
  ["20 - 6", "6"],
  ["1 250 000", "1250000"],
  ["1\u202f250,75", "1250.75"],
  ["CHF 12'500", "12500"],
  ["12,34,567", "1234567"],
  ["1.234.567,8 €", "1234567.8"],
  ["Das sind 7,5 Liter.", "7.5"],
  ["0,125", "0.125"],
  ["3,4,9", "9"],
  ["about .5", "0.5"],
  ["USD250", "250"],
  ["１２，３００円", "12300"],
  ["分别是3，5", "5"],
  ["٤٢٫٥", "42.5"],
  ["उत्तर १२ है", "12"],
  [raw`$\boxed{31{,}500}$ for 3 years`, "31500"],
  [raw`\boxed{\$31,\!500}`, "31500"],
  [raw`\(31\,500\)`, "31500"],
  [raw`\boxed{x = -\dfrac{3}{8}}`, "-0.375"],
  [raw`\boxed{24 \text{ cm}^{2}}`, "24"],
  [raw`$2\frac12$`, "2.5"],
  [raw`\frac{-1}{4}`, "-0.25"],
  [raw`3.2 \times 10^{-3}`, "0.0032"],
  ["3.2 × 10⁴", "32000"],
  [raw`\boxed{-\,5}`, "-5"],
  ["3.2e4", "32000"],
  ["2^10", "1024"],
  ["24 m²", "24"],
  ["44 g of CO2", "44"],
  ["6/16", "3/8"],
  ["0.375", "3/8"],
  ["-1 3/4", "-1.75"],
  ["1¾ cups", "1.75"],
  ["$8/hour", "8"],
  ["0.3", "0.30000000000000004"],
  ["35%", "35"],
  ["35%", "0.35"],
  ["0.35", "35%"],
  ["35", "35%"],
  ["2.4 million", "2400000"],
  ["3万", "30000"],
  ["90,071,992,547,409,931", "90071992547409931"],
  ["#### 18\nThat took 2 steps.", "18"],
  ["#### 1. Add\nSo there are 18", "18"],
  ["**Answer:** 18\n\nCheck: 18 / 3 = 6", "18"],
  ["Answer: 18 apples\nThere are 3 bags.", "18"],
  ["Answer:\n1. Add the bags.\n2. That makes 18", "18"],
  ["The answer is 12. Wait, it is 18.", "18"],
  ["The answer is 12 + 6 = 18", "18"],
  ["18", "Each of 3 bags has 6, so 3 * 6 = 18.\n#### 18"],
  ["18", raw`We get $\boxed{18}$ for all 3 bags.`],
  ["18", "18 apples"],
])("%j equals %j, and no other number", async (text, expected) => {
  expect(await scoreText("number", text, expected)).toEqual({ score: 1 });
  expect((await scoreText("number", text, "123.456")).score).toBe(0);
});

test.each([
  ["结果为-15", "15"],
  ["pages 10-14", "-14"],
  ["COVID-19", "-19"],
  ["2/7", "5/7"],
  ["2/7", "7"],
  ["2,5", "5"],
  ["2,5", "7,5"],
  ["12 500", "500"],
  ["0.333", "1/3"],
  ["0.35%", "0.35"],
  ["0.35%", "35%"],
  ["4 million", "4"],
  ["€5", "£5"],
  ["90071992547409930", "90071992547409931"],
  ["1.2.3", "3"],
  ["1.2.3", "1.2"],
  ["10:30", "30"],
  [raw`\boxed{\sqrt{2}}`, "2"],
  [raw`\boxed{2\pi}`, "2"],
  [raw`\boxed{x+2}`, "2"],
  [raw`\frac{\pi}{2}`, "2"],
  ["1/0", "0"],
])("%j does not equal %j", async (text, expected) => {
  expect((await scoreText("number", text, expected)).score).toBe(0);
});

test.each<[TestRow[], string, number]>([
  [["1250", "3,5"], "1.250 Euro", 1],
  [["1250", "3.5"], "1.250", 0],
  [[["How many millions?", "4"]], "4 million", 1],
  [[["What percentage?", "0.5"]], "0.5%", 1],
  [[["Simplify 4/10", "2/5"]], "4/10", 0],
  [[["Simplify 4/10", "2/5"]], "4/10 = 2/5", 1],
])("with the rows %j, %j scores %d", async (rows, text, score) => {
  expect(await scoreFirstRow(rows, text, "number")).toBe(score);
});

test.each(["NaN", "5-10", "2031-04-17", "3 or 4", "(-250)", "<5", "5k", "1.2.3", "1/0"])(
  "the expected value %j is rejected with its line",
  (value) => {
    const error = captureError(() => validateExpectedValues("number", createRows(["1", value])));
    expect(error).toMatchObject({ line: 2, message: expect.stringContaining(value) });
  },
);

test.each(["1.250", "1,250"])("%j is ambiguous beside a decimal comma", (value) => {
  const error = captureError(() => validateExpectedValues("number", createRows(["3,5", "8", value])));
  expect(error).toMatchObject({ line: 3, message: expect.stringContaining(value) });
});

test("findLastNumber reads a decimal as any locale formats it", async () => {
  const locales = ["en", "en-IN", "de", "de-CH", "fr", "sv", "mr", "zh-u-nu-fullwide"];
  const frames = ["#", "3 steps give #.", "结果是#。", "x=#", "(#)", "**#** in all", "$#$"];
  await fc.assert(
    fc.property(
      fc.integer({ min: -1e13, max: 1e13 }),
      fc.constantFrom(...locales),
      fc.constantFrom(...frames),
      (cents, locale, frame) => {
        const text = (cents / 100).toLocaleString(locale, { minimumFractionDigits: 2 });
        expect(findLastNumber(frame.replace("#", () => text))?.value).toBe(String(cents / 100));
      },
    ),
    SEED,
  );
});

test("findLastNumber keeps every digit of an integer", async () => {
  await fc.assert(
    fc.property(fc.bigInt(), (value) => {
      for (const text of [String(value), value.toLocaleString("en")])
        expect(findLastNumber(`It is ${text}.`)?.value).toBe(String(value));
    }),
    SEED,
  );
});

test("two fractions match exactly when their values are equal", async () => {
  const integer = fc.integer({ min: 1, max: 12 });
  await fc.assert(
    fc.asyncProperty(integer, integer, integer, integer, async (a, b, c, d) => {
      const { score } = await scoreText("number", raw`\frac{${a}}{${b}}`, `${c}/${d}`);
      expect(score).toBe(Number(a * d === b * c));
    }),
    SEED,
  );
});
