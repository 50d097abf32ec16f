// The assignment of rows to splits.

import { countBy, range } from "es-toolkit";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { getGroupKey } from "../../src/core/dataset/near-duplicates.ts";
import type { Splits } from "../../src/core/model/plan.ts";
import { EMPTY_HISTORY, splitTask } from "../../src/core/task/task-splits.ts";
import { resolveSettings } from "../../src/formats/options.ts";
import { prepareTestTask } from "../support/tasks.ts";

function splitTestRows(rows: unknown[]) {
  const prepared = prepareTestTask(["p.txt", "Classify it.\n\n{{text}}"], ["rows.json", rows]);
  return splitTask(prepared, resolveSettings({}), true, EMPTY_HISTORY);
}

const listTexts = (splits: Splits, name: keyof Splits) => splits[name].map(({ inputs }) => inputs.text!);
const getTextKey = (text: string) => getGroupKey({ inputs: { text } });

test.each([
  ["Where's my order?", "wheres  my ORDER"],
  ["Café — open?", "CAFE\u0301, open"],
  ["注文はどこですか？", "注文は どこですか。"],
  ["ＡＢＣ １２", "abc 12"],
])("%j and %j are near-duplicates", (first, second) => {
  expect(getTextKey(first)).toBe(getTextKey(second));
});

test.each([
  ["1 23", "12 3"],
  ["👍", "👎"],
  ["order 12", "order 13"],
])("%j and %j are distinct", (first, second) => {
  expect(getTextKey(first)).not.toBe(getTextKey(second));
});

test("near-duplicates share a split", async () => {
  const spelling = fc.record({
    index: fc.nat(60),
    isUppercase: fc.boolean(),
    suffix: fc.constantFrom("", "!", " ?", "..."),
  });
  await fc.assert(
    fc.property(fc.array(spelling, { minLength: 20, maxLength: 150 }), (spellings) => {
      const splits = splitTestRows(
        spellings.map(({ index, isUppercase, suffix }) => ({
          text: `${isUppercase ? "ITEM" : "item"} ${index}${suffix}`,
          output: index % 2 === 0 ? "even" : "odd",
        })),
      );
      const indices = (["training", "validation", "test"] as const).flatMap((name) => [
        ...new Set(listTexts(splits, name).map((text) => /\d+/.exec(text)![0])),
      ]);
      expect(indices).toHaveLength(new Set(spellings.map(({ index }) => index)).size);
    }),
    { numRuns: 40 },
  );
});

test.each(range(5))("each split has its share of a rare label, early in its order (dataset %i)", (datasetIndex) => {
  const splits = splitTestRows(
    range(300).map((index) => ({ text: `case ${datasetIndex}-${index}`, output: index < 10 ? "fraud" : "normal" })),
  );
  const countRare = (name: keyof Splits, rowCount?: number) =>
    countBy(splits[name].slice(0, rowCount), ({ expected }) => expected[0]!).fraud;
  expect([countRare("training"), countRare("validation"), countRare("test")]).toEqual([3, 4, 3]);
  expect([countRare("validation", 20), countRare("test", 20)]).toEqual([1, 1]);
});

test.each([
  [["train", "test"], { training: /train/, validation: /train/, test: /test/ }],
  [["train", "dev", "test"], { training: /train/, validation: /dev/, test: /test/ }],
  [["train", "validation"], { training: /train/, validation: /validation/ }],
])("a split column with the values %j is followed", (values, patterns) => {
  const splits = splitTestRows(
    range(90).map((index) => {
      const split = values[index % values.length];
      return { text: `${split} case ${index}`, output: index % 4 < 2 ? "yes" : "no", split };
    }),
  );
  expect(splits.training.length + splits.validation.length + splits.test.length).toBe(90);
  for (const [name, pattern] of Object.entries(patterns)) {
    const texts = listTexts(splits, name as keyof Splits);
    expect(texts).not.toEqual([]);
    expect(texts.filter((text) => !pattern.test(text))).toEqual([]);
  }
});
