// Measures how much a column's values reveal about the expected output.

import { uniqBy } from "es-toolkit";
import { mean } from "../base/collections.ts";
import { normalizeText } from "../parsing/text.ts";
import { formatValue } from "../parsing/values.ts";
import { getField } from "./fields.ts";
import type { RecordTable } from "./record-table.ts";

export interface ColumnProfile {
  /** The distinct values, normalized. */
  values: string[];
  meanLength: number;
  /** The fraction of rows in which the value equals an expected value. */
  matchFraction: number;
  /** Whether equal values have equal expected outputs, and the reverse. Trivially true if nothing repeats. */
  isOneToOne: boolean;
  /** Whether enough values repeat to show that the value determines the expected output. */
  determinesExpected: boolean;
  /** Whether each value contains its row's label and no other, as a file path often does. */
  containsLabel: boolean;
  /** Whether most expected outputs contain the value. */
  isQuotedInExpected: boolean;
}

const MAX_SAMPLE_SIZE = 2000;
const MAX_COMPARED_LENGTH = 500;
/** A many-to-one mapping arises by chance more easily than a one-to-one mapping, so it requires more repeats. */
const MIN_MANY_TO_ONE_REPEAT_COUNT = 8;
const MIN_QUOTED_LENGTH = 4;

/** Profiles `columnNames` and `expectedColumn` on a sample of rows that differ in `columnNames`. */
export function profileColumns(
  { records }: RecordTable,
  columnNames: readonly string[],
  expectedColumn: string,
): Map<string, ColumnProfile> {
  const stride = Math.ceil(records.length / Math.min(MAX_SAMPLE_SIZE, 100_000 / columnNames.length));
  const normalize = (value: unknown): string => normalizeText(formatValue(value).slice(0, MAX_COMPARED_LENGTH));
  // The varying offset prevents the stride from coinciding with a cycle of labels.
  const sample = uniqBy(
    records
      .filter((_record, index) => index % stride === Math.floor(Math.sqrt(index)) % stride)
      .map(({ fields }) => ({
        values: columnNames.map((name) => normalize(getField(fields, name))),
        alternatives: [getField(fields, expectedColumn)].flat().map(normalize),
      })),
    ({ values }) => values.join("\0"),
  );
  const alternatives = sample.map((row) => row.alternatives);
  return new Map([
    ...columnNames.map((name, index) => {
      const values = sample.map((row) => row.values[index]!);
      return [name, createProfile(values, alternatives)] as const;
    }),
    [expectedColumn, createProfile(alternatives.map(String), alternatives)],
  ]);
}

function createProfile(values: string[], alternatives: string[][]): ColumnProfile {
  const expected = alternatives.map(String);
  const [distinctValues, labels] = [[...new Set(values)], [...new Set(expected)]];
  const getFraction = (isTrue: (value: string, index: number) => boolean): number =>
    values.filter(isTrue).length / values.length;
  const pairCount = new Set(values.map((value, index) => `${value}\0${expected[index]}`)).size;
  const isFunction = labels.length > 1 && pairCount === distinctValues.length;
  const isOneToOne = pairCount === distinctValues.length && pairCount === labels.length;
  const repeatCount = values.length - distinctValues.length;
  const hasLabels = labels.length > 1 && labels.length <= Math.min(values.length * (2 / 3), 100);
  return {
    values: distinctValues,
    meanLength: mean(values.map((value) => value.length)),
    matchFraction: getFraction((value, index) => alternatives[index]!.includes(value)),
    isOneToOne,
    determinesExpected:
      isFunction && repeatCount >= Math.max(values.length / 4, isOneToOne ? 1 : MIN_MANY_TO_ONE_REPEAT_COUNT),
    containsLabel:
      hasLabels &&
      values.every((value, index) =>
        labels.every((label) => value.includes(label) === expected[index]!.includes(label)),
      ),
    isQuotedInExpected:
      getFraction((value, index) => value.length >= MIN_QUOTED_LENGTH && expected[index]!.includes(value)) > 0.5,
  };
}
