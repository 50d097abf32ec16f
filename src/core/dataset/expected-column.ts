// Selects the column that contains the expected output, and the field inside it if an export wraps the output.

import { InputError } from "../base/errors.ts";
import { isBlank, isRecord } from "../parsing/values.ts";
import { type ColumnKind, findColumn, formatNameList, getColumnKind, normalizeColumnName } from "./columns.ts";
import { getField, parseContainer } from "./fields.ts";
import { QuestionError } from "./question.ts";
import { ASSERTION_COLUMN, type RecordTable } from "./record-table.ts";

export interface ExpectedColumnOptions {
  /** The columns that the prompt's variables read, or that the user listed as inputs. */
  knownInputs: readonly string[];
  /** Whether the prompt's text contains a name. */
  isMentioned: (name: string) => boolean;
  /** Whether the metric or the response format requires JSON. */
  requiresJson: boolean;
}

/** A column with one of these names contains a grade, so another column may be a reference for the grader. */
const GRADE_NAME_PATTERN = /^(verdict|judge?ment|grade|iscorrect)$/;
const WRAPPER_NAME_PATTERN = /^(expected|reference)?outputs$|^expectations$/;
const WRAPPED_KEY_PATTERN = /^(expected)?(answer|output|response|result|label|text|content|value)s?$|^expected$/;

/** Resolves the user's `requestedName`, which may be a dotted path into a column. */
export function resolveColumn(table: RecordTable, requestedName: string, option: "expected" | "inputs"): string {
  const columnNames = [...table.valueCounts.keys()];
  const column = findColumn(columnNames, requestedName);
  if (column !== undefined) return column;
  if (table.records.some(({ fields }) => getField(fields, requestedName) !== undefined)) return requestedName;
  throw new InputError(
    "invalidOption",
    `${option} specifies the column "${requestedName}", which does not exist. Use one of: ${formatNameList(columnNames)}.`,
  );
}

export function inferExpectedColumn(table: RecordTable, options: ExpectedColumnOptions): string {
  if (table.records.some(({ assertion }) => assertion?.values)) return ASSERTION_COLUMN;
  const { names, isCertain } = findCandidates(table, options.knownInputs);
  if (names.length === 0) {
    throw new InputError(
      "invalidDataset",
      `no expected-output column was found. The columns are ${formatNameList([...table.valueCounts.keys()])}. Add a column named "output".`,
    );
  }
  if (names.length > 1 || !isCertain) throw createExpectedQuestion(names);
  return unwrapColumn(table, names[0]!, options);
}

function findCandidates(table: RecordTable, knownInputs: readonly string[]): { names: string[]; isCertain: boolean } {
  const columnNames = [...table.valueCounts.keys()];
  const unassigned = columnNames.filter((name) => !knownInputs.includes(name) && !table.inputNames.has(name));
  const select = (...kinds: ColumnKind[]): string[] => unassigned.filter((name) => kinds.includes(getColumnKind(name)));
  const hasValues = (name: string): boolean => table.valueCounts.get(name)! > 0;
  const hasExpectedKind = select("expected").length > 0;
  const named = hasExpectedKind ? select("expected", "label", "reference") : select("output", "label", "reference");
  if (named.some((name) => getColumnKind(name) !== "reference")) {
    const grades = unassigned.filter((name) => GRADE_NAME_PATTERN.test(normalizeColumnName(name)));
    return { names: named.some(hasValues) ? [...named, ...grades].filter(hasValues) : named, isCertain: true };
  }
  const names = select("reference", "prediction", "result", "other").filter(hasValues);
  const hasInput = unassigned.length < columnNames.length || select("input").length > 0;
  if (hasInput && names.length > 0) return { names, isCertain: !table.hasTests };
  // Without an evident input, a column such as "comment" may be the input or the output.
  const remarks = select("annotation", "explanation").filter(hasValues);
  const innerNames = names.length + remarks.length > 0 ? [] : [...table.inputNames];
  return { names: [...names, ...remarks, ...innerNames], isCertain: names.length > 0 && !table.hasTests };
}

/** An object is either a JSON answer or an export's wrapper around the answer. */
function unwrapColumn(
  table: RecordTable,
  column: string,
  { isMentioned, requiresJson }: ExpectedColumnOptions,
): string {
  const hasWrapperName = WRAPPER_NAME_PATTERN.test(normalizeColumnName(column));
  const keys = new Set<string>();
  for (const { fields } of table.records) {
    const cell = getField(fields, column);
    if (isBlank(cell)) continue;
    const value = hasWrapperName || table.isTabular ? parseContainer(cell) : cell;
    if (!isRecord(value)) return column;
    for (const key of Object.keys(value)) keys.add(key);
  }
  const paths = Array.from(keys, (key) => `${column}.${key}`);
  const asksForJson = requiresJson || isMentioned("json");
  const hasWrappedKey = keys.values().some((key) => WRAPPED_KEY_PATTERN.test(normalizeColumnName(key)));
  if (keys.size === 1 && hasWrapperName) {
    const hasInnerObject = table.records.some(({ fields }) => isRecord(parseContainer(getField(fields, paths[0]!))));
    if (!asksForJson || (hasInnerObject && hasWrappedKey)) return paths[0]!;
    if (keys.values().every(isMentioned) && !hasWrappedKey) return column;
    throw createExpectedQuestion([column, ...paths]);
  }
  if (keys.size === 0 || asksForJson || !(hasWrapperName || hasWrappedKey)) return column;
  if (keys.size > 1 && keys.values().every(isMentioned)) return column;
  if (keys.size === 1 && table.inputNames.size > 0) return paths[0]!;
  throw createExpectedQuestion([column, ...paths]);
}

function createExpectedQuestion(columnNames: string[]): QuestionError {
  return new QuestionError(
    "ambiguousColumns",
    `the expected-output column is ambiguous: ${formatNameList(columnNames)}. Select one with --expected, or "expected" in the mark.`,
    { columnNames },
  );
}
