// Converts a table's records to dataset rows, and reports invalid, duplicate and conflicting rows.

import { maxBy, sumBy } from "es-toolkit";
import { LIMITS } from "../base/limits.ts";
import { computeRowId, type DatasetRow } from "../model/dataset-row.ts";
import type { Metric } from "../model/metric.ts";
import { createExpandedSizeError, createValueCountError } from "../parsing/limit-errors.ts";
import { isSameText } from "../parsing/text.ts";
import { formatValue, isBlank } from "../parsing/values.ts";
import { type Columns, getColumnKind } from "./columns.ts";
import { createExpectedReader } from "./expected-values.ts";
import { getField } from "./fields.ts";
import { isSystemMessage } from "./record-formats.ts";
import type { RecordTable, RowProblem, TableRecord } from "./record-table.ts";

export type { RowProblem } from "./record-table.ts";

export interface RowOptions {
  columns: Columns;
  expectedKind: Metric["expectedKind"];
  /** Whether the user selected a metric, which replaces the comparisons of the rows' assertions. */
  hasMetric: boolean;
  /** The inputs that the prompt's variables read. */
  boundInputs: readonly string[];
  /** The value of each input that the prompt allows a row to omit. */
  inputDefaults: ReadonlyMap<string, string>;
  /** The inputs that the user listed. Any of their cells may be empty. */
  listedInputs: readonly string[];
  /** The result of `hasVaryingSystemMessages`. */
  sendsSystemMessages: boolean;
}

const SPLIT_PATTERNS = [
  ["training", /^train(ing)?$/i],
  ["validation", /^(val|valid|validation|dev|development)$/i],
  ["test", /^test(ing)?$/i],
] as const;
/** What pandas and spreadsheets write in place of a value. */
const MISSING_VALUE_PATTERN = /^(NaN|nan|NaT|<NA>|#(N\/A|DIV\/0!|VALUE!|REF!|NAME\?|NUM!|NULL!))$/;
/** An input that is empty in at least this fraction of the rows, and in more than one, is optional. */
const MIN_OPTIONAL_FRACTION = 0.2;

/** A system message that all rows share is an instruction, which the prompt replaces. One that varies is an input. */
export function hasVaryingSystemMessages(tables: readonly RecordTable[]): boolean {
  const texts = tables.flatMap(({ records }) =>
    records.map(({ history = [] }) =>
      history
        .filter(isSystemMessage)
        .map(({ content }) => content.trim())
        .join("\n"),
    ),
  );
  return new Set(texts.filter((text) => text !== "")).size > 1;
}

/** `rows` omits invalid rows, but includes duplicate and conflicting ones. `problems` is sorted by line. */
export function buildRows(table: RecordTable, options: RowOptions): { rows: DatasetRow[]; problems: RowProblem[] } {
  if (table.records.length * options.columns.inputs.length > LIMITS.valueCount) throw createValueCountError();
  const rows: DatasetRow[] = [];
  const problems = [...table.problems];
  const firstRowsById = new Map<string, DatasetRow>();
  const buildRow = createRowBuilder(table, options);
  let textLength = 0;
  for (const record of table.records) {
    const row = buildRow(record);
    if (typeof row === "string") {
      problems.push({ line: record.line, kind: "broken", message: row });
      continue;
    }
    textLength += sumBy(Object.values(row.inputs), (value) => value.length);
    if (textLength > LIMITS.datasetBytes) throw createExpandedSizeError();
    rows.push(row);
    const firstRow = firstRowsById.get(row.id);
    if (firstRow) problems.push(createDuplicateProblem(row, firstRow));
    else firstRowsById.set(row.id, row);
  }
  return { rows, problems: problems.toSorted((a, b) => a.line - b.line) };
}

/** The returned function gives a row, or the reason why the record is invalid. */
function createRowBuilder(table: RecordTable, options: RowOptions): (record: TableRecord) => DatasetRow | string {
  const { columns, expectedKind, hasMetric, inputDefaults, sendsSystemMessages } = options;
  const readExpected = createExpectedReader(table, columns.expected, expectedKind);
  const findMissingInput = createMissingInputCheck(table, options);
  const splitColumn = [...table.valueCounts.keys()].find(
    (name) =>
      getColumnKind(name) === "split" &&
      name !== columns.expected &&
      !columns.inputs.includes(name) &&
      !options.listedInputs.includes(name),
  );
  return (record) => {
    const { fields, line } = record;
    const expected = readExpected(record);
    if (expected.length === 0) return `the column "${columns.expected}" is empty. Add a value or remove the row.`;
    if (!hasMetric && !record.assertion && MISSING_VALUE_PATTERN.test(expected[0]!))
      return `the column "${columns.expected}" is "${expected[0]}", which marks a missing value. Correct or remove the row, or select a metric with --metric if it is the answer.`;
    const inputs = Object.fromEntries(
      columns.inputs.map((name) => {
        const value = getField(fields, name);
        const isMissing = table.isTabular ? isBlank(value) : value === undefined || value === null;
        return [name, isMissing ? (inputDefaults.get(name) ?? "") : formatValue(value)];
      }),
    );
    if (Object.values(inputs).every(isBlank))
      return `the column "${columns.inputs[0]}" is empty. Add a value or remove the row.`;
    const inputProblem = findMissingInput(record);
    if (inputProblem !== undefined) return inputProblem;
    const splitText = splitColumn === undefined ? "" : formatValue(fields[splitColumn]).trim();
    const split = SPLIT_PATTERNS.find(([, pattern]) => pattern.test(splitText))?.[0];
    if (splitText !== "" && !split)
      return `the column "${splitColumn}" is "${splitText}". Use train, validation or test, or leave it empty. If it is an input, list it in --inputs.`;
    const messages = record.history?.filter((message) => sendsSystemMessages || !isSystemMessage(message));
    const history = messages?.length ? messages : undefined;
    const assertion = hasMetric ? undefined : record.assertion?.comparison;
    return {
      inputs,
      expected,
      ...(history && { history }),
      ...(split && { split }),
      ...(assertion && { assertion }),
      line,
      id: computeRowId({ inputs, history }),
    };
  };
}

/** Every variable requires a value. In a prompt without variables, only the input with the most text does. */
function createMissingInputCheck(
  { records, valueCounts, isTabular }: RecordTable,
  { columns, boundInputs, inputDefaults, listedInputs }: RowOptions,
): (record: TableRecord) => string | undefined {
  const isOftenEmpty = (name: string): boolean =>
    records.length - (valueCounts.get(name) ?? 0) >= Math.max(2, records.length * MIN_OPTIONAL_FRACTION);
  const findMainInput = (): string[] => {
    const sample = records.slice(0, 100);
    const name = maxBy(columns.inputs, (each) =>
      sumBy(sample, ({ fields }) => formatValue(getField(fields, each)).length),
    )!;
    return isOftenEmpty(name) ? [] : [name];
  };
  const requiredInputs = (boundInputs.length > 0 ? boundInputs : findMainInput())
    .filter((name) => !inputDefaults.has(name))
    .map((name) => ({ name, allowsEmpty: listedInputs.includes(name) || isOftenEmpty(name) }));
  return ({ fields }) => {
    for (const { name, allowsEmpty } of requiredInputs) {
      const value = getField(fields, name);
      if (!isBlank(value)) continue;
      if (typeof value !== "string" && !(isTabular && valueCounts.has(name)))
        return `the row has no value for the input "${name}". Add one or remove the row.`;
      if (!allowsEmpty)
        return `the input "${name}" is empty. Add a value or remove the row. If it may be empty, list it in --inputs.`;
    }
    return undefined;
  };
}

/** Keeps the first row of each id. Omits an id if its rows have conflicting expected values. */
export function deduplicateRows(rows: readonly DatasetRow[]): DatasetRow[] {
  const groups = Map.groupBy(rows, ({ id }) => id).values();
  return [...groups].flatMap(([firstRow, ...duplicates]) =>
    duplicates.every((duplicate) => hasCommonExpectedValue(firstRow!, duplicate)) ? [firstRow!] : [],
  );
}

function createDuplicateProblem(row: DatasetRow, firstRow: DatasetRow): RowProblem {
  const { line } = row;
  if (hasCommonExpectedValue(firstRow, row))
    return { line, kind: "repeated", message: `the row repeats line ${firstRow.line}.` };
  return {
    line,
    kind: "contradictory",
    message: `line ${firstRow.line} has the same inputs but a different expected output. Correct or remove one of the rows.`,
  };
}

function hasCommonExpectedValue(row: DatasetRow, otherRow: DatasetRow): boolean {
  return row.expected.some((value) => otherRow.expected.some((otherValue) => isSameText(value, otherValue)));
}
