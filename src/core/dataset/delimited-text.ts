// Splits CSV and TSV text into rows. It infers the delimiter, and whether quotes in a TSV file are syntax or text.

import { maxBy } from "es-toolkit";
import Papa from "papaparse";
import { catchInputError, InputError } from "../base/errors.ts";
import { LIMITS } from "../base/limits.ts";
import {
  createColumnCountError,
  createRowCountError,
  createValueCountError,
  createValueLengthError,
} from "../parsing/limit-errors.ts";
import { normalizeLineEndings } from "../parsing/text.ts";
import { hasExpectedName } from "./columns.ts";
import { findHeader, getWidth, isNonBlank, SAMPLE_ROW_COUNT, type TableRow } from "./header.ts";

interface Dialect {
  delimiter: string;
  quoteChar: string;
}

/** A text file contains no NUL, so it disables quoting. */
const NO_QUOTE = "\0";
const DELIMITERS = [",", ";", "\t", "|"];
/** The parser receives the text in chunks of this length, so that a long row is rejected before it is split. */
const CHUNK_LENGTH = 2 ** 20;
const MAX_SAMPLE_ROW_COUNT = 1000;

/** Omits blank rows. `variables` are the prompt's. */
export function parseDelimitedText(source: string, isTsv: boolean, variables: readonly string[]): TableRow[] {
  // Excel's "sep=" line is cleared instead of removed, which preserves the line numbers.
  const text = normalizeLineEndings(source).replace(/^"?sep=."?(?=\n)/, "");
  const dialects = [
    ...(isTsv ? [{ delimiter: "\t", quoteChar: NO_QUOTE }] : []),
    ...DELIMITERS.map((delimiter) => ({ delimiter, quoteChar: '"' })),
  ];
  const { delimiter } = maxBy(dialects, (dialect) => scoreDialect(text, dialect, variables))!;
  return isTsv && delimiter === "\t" ? parseTsv(text) : parseRows(text, { delimiter, quoteChar: '"' });
}

/** Counts the first rows that fit their header. A header that names the expected output counts for more. */
function scoreDialect(text: string, dialect: Dialect, variables: readonly string[]): number {
  const { data } = Papa.parse<string[]>(text.slice(0, LIMITS.valueLength), {
    ...dialect,
    newline: "\n",
    fastMode: false,
    preview: MAX_SAMPLE_ROW_COUNT,
  });
  const rows = data
    .map((cells, index) => ({ cells: cells.slice(0, LIMITS.columnCount), line: index + 1 }))
    .filter(({ cells }) => cells.some(isNonBlank))
    .slice(0, SAMPLE_ROW_COUNT);
  const header = findHeader(rows, variables);
  if (!header) return 0;
  const fittingRows = rows.filter(
    (row) => row.line >= header.line && row.cells.length > 1 && getWidth(row) <= header.cells.length,
  );
  return fittingRows.length + (header.cells.some((cell) => hasExpectedName(cell.trim())) ? 2 : 0);
}

/**
 * Plain TSV has no quoting, but spreadsheets and pandas quote as in CSV. Their quoting is valid, covers every cell that
 * contains a quote, and has a cause: a special character in the cell, or a policy that also covers the header.
 */
function parseTsv(text: string): TableRow[] {
  const parseQuoted = (): TableRow[] => parseRows(text, { delimiter: "\t", quoteChar: '"' });
  if (/^\s*"[^"\t\n]*"\t"/.test(text)) return parseQuoted();
  const plainRows = parseRows(text, { delimiter: "\t", quoteChar: NO_QUOTE });
  const quotedRows = /(?:^|[\t\n])"/.test(text) ? catchInputError(parseQuoted) : undefined;
  if (!quotedRows) return plainRows;
  if (countIrregularRows(quotedRows) < countIrregularRows(plainRows)) return quotedRows;
  // If every line is a complete row, quotes that span lines are unrelated.
  if (quotedRows.length !== plainRows.length) return plainRows;
  const hasCell = (pattern: RegExp): boolean => plainRows.some(({ cells }) => cells.some((cell) => pattern.test(cell)));
  return !hasCell(/^[^"]+"/) && hasCell(/^"(?:"$|[^",;]*[",;].)/) ? quotedRows : plainRows;
}

/** Counts the rows that have fewer cells than the widest. */
function countIrregularRows(rows: readonly TableRow[]): number {
  const maxCellCount = rows.reduce((max, { cells }) => Math.max(max, cells.length), 0);
  return rows.filter(({ cells }) => cells.length !== maxCellCount).length;
}

/** Omits blank rows. Throws on invalid quoting, and as soon as a limit is exceeded. */
function parseRows(text: string, dialect: Dialect): TableRow[] {
  const rows: TableRow[] = [];
  let [line, offset, cellCount, chunkEnd] = [1, 0, 0, 0];
  Papa.parse<string[]>(text, {
    ...dialect,
    newline: "\n",
    fastMode: false,
    chunkSize: CHUNK_LENGTH,
    chunk: () => {
      chunkEnd = Math.min(chunkEnd + CHUNK_LENGTH, text.length);
      if (chunkEnd - offset > LIMITS.valueLength) throw createValueLengthError("row", line);
    },
    step: ({ data: cells, errors: [error], meta }) => {
      if (error) {
        throw new InputError(
          "syntaxError",
          `invalid quoting: ${error.message.toLowerCase()}. Close each quoted value, and write a quote inside it as "".`,
          { line },
        );
      }
      if (meta.cursor - offset > LIMITS.valueLength) throw createValueLengthError("row", line);
      if (cells.some(isNonBlank)) {
        if (cells.length > LIMITS.columnCount) throw createColumnCountError(line);
        if ((cellCount += cells.length) > LIMITS.valueCount) throw createValueCountError();
        if (rows.push({ line, cells }) > LIMITS.rowCount + SAMPLE_ROW_COUNT) throw createRowCountError();
      }
      for (; offset < meta.cursor; offset++) if (text[offset] === "\n") line++;
    },
  });
  return rows;
}
