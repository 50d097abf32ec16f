// Selects the input columns. It omits those that contain the answer or bookkeeping, and asks about unclear ones.

import { sumBy } from "es-toolkit";
import { type ColumnProfile, profileColumns } from "./answer-leaks.ts";
import { type ColumnKind, formatNameList, getColumnKind, normalizeColumnName } from "./columns.ts";
import { QuestionError } from "./question.ts";
import type { RecordTable } from "./record-table.ts";

export interface InputColumnOptions {
  expected: string;
  /** The columns that the prompt's variables read. */
  boundInputs: readonly string[];
  /** Whether the prompt's text contains a name. */
  isMentioned: (name: string) => boolean;
  /** False if the prompt has its own user message, so that only `boundInputs` can be sent. */
  acceptsUnboundInputs: boolean;
}

type Decision = "send" | "omit" | "ask";

interface ColumnContext extends InputColumnOptions {
  table: RecordTable;
  profiles: Map<string, ColumnProfile>;
  /** The columns that an assertion's value reads. */
  assertedNames: Set<string>;
  /** Whether a column is named "input", which suggests that it is the whole input. */
  hasInputColumn: boolean;
  /** Whether several columns are bookkeeping, which suggests that unknown ones are too. */
  isExport: boolean;
}

/** What remains of a name such as "label_text" without the expected column's name. */
const ENCODING_AFFIX_PATTERN =
  /^(text|name|str|string|desc|description|id|idx|index|code|key|num|int|value|encoded)s?$/;
const POSITION_AFFIX_PATTERN = /^(start|end|span|offset|alias|aliase)s?$/;
const CLASS_NAME_PATTERN = /(sentiment|polarity|class|category|intent|emotion|stars)(name|text)?$/;
const OPTION_NAME_PATTERN = /^(option|choice|candidate)|^[a-e]$/;
const TIMESTAMP_OR_UUID_PATTERN = /^\d{4}-\d\d-\d\d[t ]\d\d:\d\d:\d\d|^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/;
/** An output above this mean length is free text, which an earlier output rarely equals. */
const MAX_LABEL_LENGTH = 25;

/** `omitted` lists the columns with values that a user might expect to be sent. */
export function inferInputColumns(
  table: RecordTable,
  options: InputColumnOptions,
): { inputs: string[]; omitted: string[] } {
  const { expected, boundInputs, acceptsUnboundInputs } = options;
  const candidates = [...table.valueCounts]
    .filter(([name, valueCount]) => valueCount > 0 && !boundInputs.includes(name) && !isPathInside(expected, name))
    .map(([name]) => name)
    .filter((name) => getKind(table, name) !== "split" && (!table.hasNoOtherInputs || table.inputNames.has(name)));
  const dataNames = candidates.filter((name) => getKind(table, name) !== "rowId");
  const isOnlyInput =
    dataNames.length === 1 &&
    boundInputs.length === 0 &&
    ["input", "other"].includes(getKind(table, dataNames[0]!)) &&
    !getAffix(dataNames[0]!, expected);
  if (dataNames.length === 0 || isOnlyInput) return { inputs: [...boundInputs, ...dataNames], omitted: [] };

  const context: ColumnContext = {
    ...options,
    table,
    profiles: profileColumns(table, [...boundInputs, ...dataNames], expected),
    assertedNames: new Set(table.records.flatMap(({ assertion }) => assertion?.fieldNames ?? [])),
    hasInputColumn: [...boundInputs, ...dataNames].some((name) => normalizeColumnName(name) === "input"),
    isExport: dataNames.filter((name) => getKind(table, name) === "bookkeeping").length > 1,
  };
  const { send = [], ask = [], omit = [] } = Object.groupBy(dataNames, (name) => decideColumn(name, context));
  if (!acceptsUnboundInputs) return { inputs: [...boundInputs, ...send, ...ask], omitted: [] };
  const hasInput = boundInputs.length + send.length > 0;
  if (hasInput && ask.length === 0) return { inputs: [...boundInputs, ...send], omitted: omit };
  // If no other column can be the input, a name such as "comment" or "student_answer" is no reason to ask.
  if (!hasInput && ask.length === 1 && !mayReveal(ask[0]!, context) && !getAffix(ask[0]!, expected))
    return { inputs: ask, omitted: omit };

  const unclearNames = ask.length > 0 ? ask : omit;
  const example = [...boundInputs, ...send].join(",") || unclearNames[0];
  throw new QuestionError(
    "ambiguousColumns",
    `it is unclear whether the model should see ${formatNameList(unclearNames)}, which may be input or may reveal the expected output in "${expected}". ` +
      `List every input column with --inputs (such as --inputs ${example}), or "inputs" in the mark.`,
    { columnNames: dataNames, inputColumnNames: send },
  );
}

/** Whether `path` is `column`, or a dotted path into it. */
export function isPathInside(path: string, column: string): boolean {
  return path === column || path.startsWith(`${column}.`);
}

function decideColumn(name: string, context: ColumnContext): Decision {
  const { table, profiles, expected, boundInputs, isMentioned } = context;
  const profile = profiles.get(name)!;
  const kind = getKind(table, name);
  const affix = getAffix(name, expected) ?? "";
  if (POSITION_AFFIX_PATTERN.test(affix)) return "omit";
  if (ENCODING_AFFIX_PATTERN.test(affix) && kind !== "input") return profile.isOneToOne ? "omit" : "ask";
  if (context.assertedNames.has(name) && kind !== "input") return profile.matchFraction === 1 ? "omit" : "ask";
  switch (kind) {
    case "bookkeeping":
      return isMentioned(name) || profile.isQuotedInExpected ? "ask" : "omit";
    case "explanation":
      return isMentioned(name) ? "ask" : "omit";
    case "annotation": {
      const isRowIndex = /^unnamed/i.test(name) && profile.values.every((value) => /^\d+$/.test(value));
      const isSparse = table.valueCounts.get(name)! <= table.records.length / 2;
      const isSecondary =
        context.hasInputColumn || profile.meanLength < sumBy(boundInputs, (input) => profiles.get(input)!.meanLength);
      return isRowIndex || (!isMentioned(name) && (isSparse || isSecondary)) ? "omit" : "ask";
    }
    case "input":
      return mayReveal(name, context) ? "ask" : "send";
    case "other": {
      const mayBeBookkeeping = context.isExport && context.hasInputColumn && !isMentioned(name);
      return mayBeBookkeeping || mayReveal(name, context) ? "ask" : "send";
    }
    case "result":
      return "ask";
    default: {
      // An earlier output resembles the expected output, whereas a text to grade does not resemble its grade.
      const isFreeText = profiles.get(expected)!.meanLength > MAX_LABEL_LENGTH;
      const isEarlierOutput = isFreeText && /^(actual)?output$|^predict/.test(normalizeColumnName(name));
      return profile.matchFraction >= 0.25 || (isEarlierOutput && !isMentioned(name)) ? "omit" : "ask";
    }
  }
}

/** Whether the values of a column with an inconspicuous name look like the answer or like bookkeeping. */
function mayReveal(name: string, { table, profiles, isMentioned }: ColumnContext): boolean {
  const { values, matchFraction, isOneToOne, determinesExpected, containsLabel } = profiles.get(name)!;
  if (determinesExpected) return true;
  if (getKind(table, name) === "input") return false;
  const normalizedName = normalizeColumnName(name);
  // A small file has no repeats, so the name or the prompt must show that the values are labels.
  const hasLabels =
    isOneToOne && values.length > 1 && (CLASS_NAME_PATTERN.test(normalizedName) || values.every(isMentioned));
  return (
    hasLabels ||
    containsLabel ||
    (matchFraction >= 0.5 && !OPTION_NAME_PATTERN.test(normalizedName)) ||
    (!table.inputNames.has(name) &&
      !isMentioned(name) &&
      values.every((value) => TIMESTAMP_OR_UUID_PATTERN.test(value)))
  );
}

/** The name of a column that the format identifies as an input is no evidence against it. */
function getKind(table: RecordTable, name: string): ColumnKind {
  const kind = getColumnKind(name);
  return table.inputNames.has(name) && kind !== "input" && kind !== "split" ? "other" : kind;
}

/** If one name starts with the other, returns the rest of the longer name. */
function getAffix(name: string, otherName: string): string | undefined {
  const [shorter, longer] = [name, otherName].map(normalizeColumnName).toSorted((a, b) => a.length - b.length);
  return longer!.startsWith(shorter!) ? longer!.slice(shorter!.length) : undefined;
}
