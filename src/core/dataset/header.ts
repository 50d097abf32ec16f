// Finds the header among the first rows of a table, below any titles and captions.

import { maxBy } from "es-toolkit";
import { findColumn, getColumnKind, hasExpectedName } from "./columns.ts";

export interface TableRow {
  /** The 1-based line on which the row starts, or its number in a sheet. */
  line: number;
  cells: string[];
}

/** The number of leading rows from which the delimiter and the header are inferred. */
export const SAMPLE_ROW_COUNT = 50;
/** Below this many rows, a row whose cells look like column names is more likely to be data. */
const MAX_PREAMBLE_ROW_COUNT = 8;
const MAX_NAME_LENGTH = 100;
/** A date, a number, a comment, the rest of a sentence, or a key that ends with a colon. */
const CAPTION_PATTERN = /\d\d|^#.|:\s*$|^ |(\S+ +){4}/;

/** `rows` are not blank. `variables` are the prompt's. Returns undefined if no row has two cells. */
export function findHeader(rows: readonly TableRow[], variables: readonly string[]): TableRow | undefined {
  const candidates = rows.slice(0, SAMPLE_ROW_COUNT).filter(({ cells }) => cells.filter(isNonBlank).length > 1);
  const typicalWidth = maxBy([...Map.groupBy(candidates, getWidth)], ([, group]) => group.length)?.[0] ?? 0;
  const hasName = (row: TableRow, isName: (cell: string) => boolean): boolean =>
    row.cells.some(
      (cell, index) =>
        cell.length <= MAX_NAME_LENGTH &&
        isNonBlank(cell) &&
        isName(cell.trim()) &&
        // A value that recurs in its column is a label, such as "answer".
        !candidates.some(({ cells }) => cells[index] === cell && cells.join() !== row.cells.join()),
    );
  const isVariable = (cell: string): boolean => findColumn(variables, cell) !== undefined;
  const isHeader = (row: TableRow, index: number): boolean => {
    const hasExpected = hasName(row, (cell) => hasExpectedName(cell) && getColumnKind(cell) !== "reference");
    const hasVariable = hasName(row, isVariable);
    const previousRow = rows[rows.indexOf(row) - 1];
    const followsGap = previousRow !== undefined && row.line > getLastLine(previousRow) + 1;
    if (!hasExpected && !hasVariable) return followsGap && index > 0 && candidates.slice(0, index).every(isCaption);
    const hasInput = hasVariable || hasName(row, (cell) => getColumnKind(cell) === "input");
    return (
      (hasExpected && hasInput) ||
      followsGap ||
      candidates.slice(0, index).every((other) => getWidth(other) < getWidth(row) || isCaption(other))
    );
  };
  return (
    candidates.slice(0, MAX_PREAMBLE_ROW_COUNT).find(isHeader) ??
    candidates.find((row) => getWidth(row) >= typicalWidth)
  );
}

function getLastLine({ line, cells }: TableRow): number {
  return line + cells.join().split("\n").length - 1;
}

function isCaption({ cells }: TableRow): boolean {
  return cells.some((cell) => CAPTION_PATTERN.test(cell.slice(0, MAX_NAME_LENGTH)));
}

export function isNonBlank(cell: string): boolean {
  return cell.trim() !== "";
}

/** The cell count without trailing blank cells. */
export function getWidth({ cells }: Pick<TableRow, "cells">): number {
  return cells.findLastIndex(isNonBlank) + 1;
}
