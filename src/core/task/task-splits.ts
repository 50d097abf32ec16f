// Splits a task's rows, following the user's choices and keeping rows that earlier runs used out of the test.

import { InputError } from "../base/errors.ts";
import { digest } from "../base/digest.ts";
import { getGroupKey } from "../dataset/near-duplicates.ts";
import { deduplicateRows } from "../dataset/rows.ts";
import { orderRows, type SplitOverride, splitRows } from "../dataset/splits.ts";
import type { DatasetRow } from "../model/dataset-row.ts";
import type { Splits } from "../model/plan.ts";
import type { Settings } from "../model/settings.ts";
import { createLeakageCheck } from "../prompt/leakage.ts";
import type { PreparedTask } from "./prepare.ts";

/** Sets of `getGroupId` values. */
export interface RowHistory {
  /** Rows that an earlier run of this prompt trained on. They stay in the training split. */
  trained: ReadonlySet<string>;
  /** Rows that selected the candidates that this run starts from. They are never held out. */
  validated: ReadonlySet<string>;
}

export const EMPTY_HISTORY: RowHistory = { trained: new Set(), validated: new Set() };

/** A short form of `getGroupKey`, for storage. */
export function getGroupId(row: DatasetRow): string {
  return digest(getGroupKey(row)).slice(0, 16);
}

export function splitTask(
  { task, rows: allRows, testRows = [] }: PreparedTask,
  { pinnedLines, excludedLines }: Settings,
  includeTest: boolean,
  history: RowHistory,
): Splits {
  assertLinesExist(allRows, "pin", pinnedLines);
  assertLinesExist(allRows, "exclude", excludedLines);
  const excludedLineSet = new Set(excludedLines);
  const rows = deduplicateRows(allRows.filter(({ line }) => !excludedLineSet.has(line)));
  const isQuoted = createLeakageCheck(task);
  const isPinned = (row: DatasetRow): boolean => pinnedLines.includes(row.line);
  const isListed = (ids: ReadonlySet<string>, row: DatasetRow): boolean => ids.size > 0 && ids.has(getGroupId(row));
  // A split column with one value, as in an export of one split, divides nothing.
  const markedSplits = new Set(allRows.map(({ split }) => split));
  const getMarkedSplit = (row: DatasetRow): DatasetRow["split"] => (markedSplits.size > 1 ? row.split : undefined);

  const markedTestRows = allRows.filter(
    (row) => getMarkedSplit(row) === "test" && !isPinned(row) && !excludedLineSet.has(row.line),
  );
  const explicitTest = deduplicateRows([...testRows, ...markedTestRows]);
  const explicitTestKeys = new Set(explicitTest.map(getGroupKey));
  const overrideSplit: SplitOverride = (row, defaultSplit) => {
    const markedSplit = getMarkedSplit(row);
    if (isListed(history.trained, row)) return "training";
    if (markedSplit === "validation" || (markedSplit === "training" && markedSplits.has("validation")))
      return markedSplit;
    return defaultSplit === "test" && (markedSplit || isListed(history.validated, row)) ? "validation" : defaultSplit;
  };
  const splits = splitRows(
    explicitTest.length === 0 ? rows : rows.filter((row) => !explicitTestKeys.has(getGroupKey(row))),
    (row) => isPinned(row) || isQuoted(row),
    includeTest && explicitTest.length === 0,
    overrideSplit,
  );
  if (explicitTest.length === 0 || !includeTest) return splits;
  const isUnseen = (row: DatasetRow): boolean =>
    !isQuoted(row) && !isListed(history.trained, row) && !isListed(history.validated, row);
  return { ...splits, test: orderRows(explicitTest.filter(isUnseen)) };
}

function assertLinesExist(rows: DatasetRow[], optionName: string, lines: number[]): void {
  const unknownLine = lines.find((line) => !rows.some((row) => row.line === line));
  if (unknownLine === undefined) return;
  throw new InputError(
    "invalidOption",
    `${optionName} contains ${unknownLine}, but no exemplar row starts on that line. "instinct inspect --json" lists the line of each row.`,
  );
}
