// Normalizes a dataset's records, applies its assertions, and collects what is known about its columns.

import { InputError } from "../base/errors.ts";
import { LIMITS } from "../base/limits.ts";
import type { Message } from "../model/chat.ts";
import { createColumnCountError, createExpandedSizeError, createValueCountError } from "../parsing/limit-errors.ts";
import { isBlank, isRecord } from "../parsing/values.ts";
import {
  type Assertion,
  findUnsupportedAssertion,
  parseAssertionList,
  parseEvaluators,
  resolveAssertion,
  type SourceAssertion,
} from "./assertions.ts";
import type { Fields } from "./fields.ts";
import { getDefaultTest, readPromptfooTest } from "./promptfoo.ts";
import { QuestionError } from "./question.ts";
import { type NormalizedRecord, normalizeRecord } from "./record-formats.ts";
import type { Dataset } from "./records.ts";

export interface RowProblem {
  line: number;
  /** These values are part of the `--json` output. */
  kind: "broken" | "repeated" | "contradictory";
  message: string;
}

export interface TableRecord {
  line: number;
  fields: Fields;
  history: Message[] | undefined;
  assertion: Assertion | undefined;
}

/** Normalized records, before their columns are assigned to inputs and the expected output. */
export interface RecordTable {
  records: TableRecord[];
  problems: RowProblem[];
  /** For each column, in the file's order: the number of records in which it is not blank. */
  valueCounts: Map<string, number>;
  /** The columns that the format identifies as inputs. */
  inputNames: Set<string>;
  /** Whether the format implies that no other column is an input. */
  hasNoOtherInputs: boolean;
  isTabular: boolean;
  /** Whether the records are promptfoo tests, whose variables are usually all inputs. */
  hasTests: boolean;
  /** The name of the metric that the records' assertions specify. */
  metricName: string | undefined;
}

export interface RecordOptions {
  /** The prompt's variable names. */
  variables: readonly string[];
  /** The `evaluators` of the prompt file. They apply if the dataset has none. */
  evaluators: unknown;
  /** The text of each path that `listReferencedFiles` returns. */
  referencedFiles: ReadonlyMap<string, string>;
  /** Whether the user selected a metric, which replaces the file's own scoring. */
  hasMetric: boolean;
  hasExpectedColumn: boolean;
}

/** The column in which a record has the value of its assertion. */
export const ASSERTION_COLUMN = "expected";

/** Skips blank records, and lists invalid ones in `problems`. Throws if no record is valid. */
export function buildRecordTable({ records, root, isTabular = false }: Dataset, options: RecordOptions): RecordTable {
  const table: RecordTable = {
    records: [],
    problems: [],
    valueCounts: new Map(),
    inputNames: new Set(),
    hasNoOtherInputs: false,
    isTabular,
    hasTests: false,
    metricName: undefined,
  };
  const parseRecord = createRecordParser(root, options);
  let [fieldCount, textLength] = [0, 0];
  for (const record of records) {
    const { line } = record;
    try {
      if ("errorMessage" in record) throw new InputError("invalidDataset", record.errorMessage);
      const { value } = record;
      if (value === null || (isRecord(value) && Object.values(value).every(isBlank))) continue;
      if (!isRecord(value))
        throw new InputError("invalidDataset", 'the row is not an object. Use the form {"input": "…", "output": "…"}.');
      const { fields, history, assertion, inputNames = [], hasNoOtherInputs = false } = parseRecord(value);
      if (assertion && !options.hasMetric) table.metricName = mergeMetrics(table.metricName, assertion.metricName);
      table.records.push({ line, fields, history, assertion });
      table.hasTests ||= isRecord(value.vars);
      table.hasNoOtherInputs ||= hasNoOtherInputs;
      for (const name of inputNames) table.inputNames.add(name);
      for (const [name, field] of Object.entries(fields)) {
        table.valueCounts.set(name, (table.valueCounts.get(name) ?? 0) + Number(!isBlank(field)));
        if (++fieldCount > LIMITS.valueCount) throw createValueCountError();
        if (typeof field === "string" && (textLength += field.length) > LIMITS.datasetBytes)
          throw createExpandedSizeError();
      }
      if (table.valueCounts.size > LIMITS.columnCount) throw createColumnCountError(line);
    } catch (error) {
      if (!(error instanceof InputError) || error.code === "limitExceeded") throw error;
      table.problems.push({ line, kind: "broken", message: error.message });
    }
  }
  if (table.records.length > 0) return table;
  const { message = "the file has no rows. Add at least one.", line } = table.problems[0] ?? {};
  throw new InputError("invalidDataset", message, { line });
}

/** A run has one metric, so the assertions of a test file must agree with those of the main dataset. */
export function assertSameScoring({ metricName }: RecordTable, mainTable: RecordTable): void {
  const isCompatible = [metricName, mainTable.metricName].every(usesRowComparison);
  if (metricName === undefined || metricName === mainTable.metricName || isCompatible) return;
  throw new QuestionError(
    "invalidDataset",
    `the assertions require metric "${metricName}", but those of the exemplars do not. Select a metric with --metric, or "metric" in the mark.`,
    { metricNames: [] },
  );
}

function createRecordParser(
  root: Fields | undefined,
  { variables, evaluators, referencedFiles, hasMetric, hasExpectedColumn }: RecordOptions,
): (record: Fields) => NormalizedRecord & { assertion?: Assertion } {
  const defaultTest = getDefaultTest(root);
  const fileAssertions = [
    ...parseEvaluators(root?.evaluators ?? evaluators),
    ...parseAssertionList(defaultTest?.assert),
  ];
  const fileProblem = findUnsupportedAssertion(fileAssertions);
  if (fileProblem !== undefined && !hasMetric) {
    const message = `${fileProblem} To score the rows another way, select a metric with --metric, or "metric" in the mark.`;
    throw new QuestionError("unsupportedFeature", message, { metricNames: [] });
  }
  // With the user's metric, an assertion only supplies the expected value.
  const selectAssertions = (rowAssertions: SourceAssertion[]): SourceAssertion[] => {
    if (!hasMetric) return [...fileAssertions, ...rowAssertions];
    if (rowAssertions.length > 0) return rowAssertions;
    return fileProblem === undefined ? fileAssertions : [];
  };
  return (record) => {
    const test = readPromptfooTest(record, defaultTest, referencedFiles);
    const normalized = test
      ? { fields: { ...test.variables, ...pickSplit(record) } }
      : normalizeRecord(record, variables);
    const assertions =
      test?.usesDefaultAssertions === false ? test.assertions : selectAssertions(test?.assertions ?? []);
    const problem = findUnsupportedAssertion(assertions);
    if (assertions.length === 0 || (problem !== undefined && hasMetric && hasExpectedColumn)) return normalized;
    if (problem !== undefined) throw new InputError("unsupportedFeature", `${problem} Correct or remove the row.`);
    const assertion = resolveAssertion(assertions[0]!, normalized.fields);
    const expectedField = assertion.values && { [ASSERTION_COLUMN]: assertion.values.join("\n") };
    return { ...normalized, fields: { ...normalized.fields, ...expectedField }, assertion };
  };
}

function pickSplit(record: Fields): Fields {
  return "split" in record ? { split: record.split } : {};
}

/** These metrics apply each row's own comparison, so one run can mix their assertions. */
function usesRowComparison(metricName: string | undefined): boolean {
  return metricName === "exact" || metricName === "contains";
}

function mergeMetrics(previousName: string | undefined, name: string): string {
  if (previousName === undefined || previousName === name) return name;
  if ([previousName, name].every(usesRowComparison)) return "contains";
  throw new InputError(
    "invalidDataset",
    `the row's assertion requires metric "${name}", but previous rows require "${previousName}". Use one metric per file.`,
  );
}
