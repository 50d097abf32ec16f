// Reads the expected values of a record: one value, alternatives, or a list that is one value.

import { uniq } from "es-toolkit";
import type { Metric } from "../model/metric.ts";
import { formatValue, isBlank, isRecord } from "../parsing/values.ts";
import { getField, parseContainer } from "./fields.ts";
import { QuestionError } from "./question.ts";
import { ASSERTION_COLUMN, type RecordTable, type TableRecord } from "./record-table.ts";

const MAX_LABEL_COUNT = 50;
const MAX_LABEL_LENGTH = 40;
/** Lists draw on a set of labels if at most this fraction of their items is distinct. */
const MAX_DISTINCT_FRACTION = 0.85;

/** Returns a function that lists a record's accepted outputs, without blank ones. */
export function createExpectedReader(
  table: RecordTable,
  column: string,
  expectedKind: Metric["expectedKind"],
): (record: TableRecord) => string[] {
  const readValue = createValueReader(table, column, expectedKind);
  const isOneValue = expectedKind === "json" || expectedKind === "list";
  return (record) => {
    const { assertion } = record;
    const hasAssertedValues = assertion?.values !== undefined && column === ASSERTION_COLUMN;
    // The spaces around a substring are significant.
    const keepsSpaces = hasAssertedValues && assertion.metricName === "contains";
    const value = hasAssertedValues ? assertion.values : readValue(record);
    const values = isFlatList(value) && (hasAssertedValues || !isOneValue) ? value : [value];
    return values
      .map((item) => (keepsSpaces ? formatValue(item) : formatValue(item).trim()))
      .filter((text) => !isBlank(text));
  };
}

/** Throws if the lists in `column` draw on a small set of labels, because an output might then require all of a list. */
export function assertListsAreAlternatives(table: RecordTable, column: string): void {
  const values = table.records.map(createValueReader(table, column, undefined));
  if (!values.some((value) => isFlatList(value) && value.length > 1)) return;
  const lists = values.map((value) => uniq([value].flat().map((item) => formatValue(item).trim().toLowerCase())));
  const labels = uniq(lists.flat());
  const isLabelSet =
    lists.some((list) => list.length > 1) &&
    labels.length <=
      Math.min(Math.max(MAX_LABEL_COUNT, lists.length / 4), lists.flat().length * MAX_DISTINCT_FRACTION) &&
    labels.every((label) => label.length <= MAX_LABEL_LENGTH);
  if (!isLabelSet) return;
  throw new QuestionError(
    "invalidDataset",
    `the lists in the column "${column}" draw on ${labels.length} labels, so it is unclear whether a list is one answer or alternatives. ` +
      'Use --metric set if an output must have every label of its list, or --metric exact if any one is right ("metric" in the mark).',
    { metricNames: ["set", "exact"] },
  );
}

/** Parses a cell that contains a list of strings as JSON, or a list or a dictionary as Python prints it. */
function createValueReader(
  { records, isTabular }: RecordTable,
  column: string,
  expectedKind: Metric["expectedKind"],
): (record: TableRecord) => unknown {
  if (expectedKind === "pattern") return ({ fields }) => getField(fields, column);
  const hasCell = (isMatch: (cell: string) => boolean): boolean =>
    records.some(({ fields }) => {
      const cell = getField(fields, column);
      return typeof cell === "string" && isMatch(cell);
    });
  // JSON has its own arrays, so Python text in it is literal unless the whole column was converted to text.
  const readsPython = isTabular || !hasCell((cell) => !/^\s*([[{]|$)/.test(cell));
  const pattern = readsPython ? /^\s*(\[\s*["']|\{\s*'|\[\s*\{\s*')/ : /^\s*\[\s*"/;
  const hasLists = hasCell((cell) => pattern.test(cell));
  return ({ fields }) => {
    const cell = getField(fields, column);
    return typeof cell === "string" && (pattern.test(cell) || (hasLists && cell === "[]"))
      ? parseContainer(cell)
      : cell;
  };
}

function isFlatList(value: unknown): value is unknown[] {
  return Array.isArray(value) && !value.some((item) => isRecord(item) || Array.isArray(item));
}
