// Converts the rows of a CSV file or a sheet to records, by their header.

import { InputError } from "../base/errors.ts";
import { formatNameList } from "./columns.ts";
import { findHeader, getWidth, isNonBlank, type TableRow } from "./header.ts";
import { QuestionError } from "./question.ts";

/** A parsed record, or the error that prevented parsing it. */
export type SourceRecord = { line: number; value: unknown } | { line: number; errorMessage: string };

export interface Sheet {
  name: string;
  /** Without blank rows. */
  rows: TableRow[];
}

/** `rows` are not blank. A row may omit its last cells, and its record then lacks those fields. */
export function readTable(rows: readonly TableRow[], variables: readonly string[]): SourceRecord[] {
  const header = findHeader(rows, variables);
  if (!header) {
    throw new InputError(
      "invalidDataset",
      'no header with at least 2 columns was found. Add a header row, such as "input,output".',
    );
  }
  const isHeaderCopy = ({ cells }: TableRow): boolean => cells.every((cell, index) => cell === header.cells[index]);
  const dataRows = rows.filter((row) => row.line > header.line && (row.cells.length < 2 || !isHeaderCopy(row)));
  // A spreadsheet pads every row. Otherwise, a cell to the right of the last name comes from an unquoted delimiter.
  const isPadded = dataRows.every(({ cells }) => cells.length === header.cells.length);
  const columnNames = header.cells
    .slice(0, isPadded ? undefined : getWidth(header))
    .map((name, index) => name.trim() || `Unnamed: ${index}`);
  const duplicateName = columnNames.find((name, index) => columnNames.indexOf(name) !== index);
  if (duplicateName !== undefined) {
    throw new InputError("invalidDataset", `the header has a duplicate column "${duplicateName}". Rename it.`, {
      line: header.line,
    });
  }
  // An unnamed column without values is a margin.
  const usedIndexes = [...columnNames.keys()].filter(
    (index) => isNonBlank(header.cells[index]!) || dataRows.some(({ cells }) => isNonBlank(cells[index] ?? "")),
  );
  return dataRows.map(({ line, cells }) => {
    if (line === dataRows.at(-1)!.line && isTotalRow(cells))
      return { line, errorMessage: "the row contains a spreadsheet's totals. Remove it, or move it up if it is data." };
    if (getWidth({ cells }) > columnNames.length) {
      const errorMessage = `the row has ${cells.length} cells, but the header has ${columnNames.length}. Quote each value that contains the delimiter, or name the column.`;
      return { line, errorMessage };
    }
    const indexes =
      cells.length < columnNames.length ? usedIndexes.filter((index) => index < cells.length) : usedIndexes;
    return { line, value: Object.fromEntries(indexes.map((index) => [columnNames[index], cells[index]!.trim()])) };
  });
}

function isTotalRow(cells: string[]): boolean {
  const [label = "", ...values] = cells.filter(isNonBlank);
  return /^(grand )?(totals?|sum):?$/i.test(label.trim()) && values.every((value) => !/\p{L}/u.test(value));
}

/** Returns the rows of the only sheet that contains a table. */
export function selectSheet(sheets: readonly Sheet[]): TableRow[] {
  const tableSheets = sheets.filter(({ rows }) => findHeader(rows, []) !== undefined && rows.length > 1);
  if (tableSheets.length <= 1) return (tableSheets[0] ?? sheets[0])?.rows ?? [];
  const sheetNames = tableSheets.map(({ name }) => name);
  throw new QuestionError(
    "invalidDataset",
    `several sheets contain a table: ${formatNameList(sheetNames)}. Append one to the path in --exemplars or --test, as in "FILE.xlsx#${sheetNames[0]}".`,
    { sheetNames },
  );
}
