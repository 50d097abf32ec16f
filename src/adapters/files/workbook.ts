// Reads the sheets of an .xlsx workbook as text. Import it dynamically, so that other formats do not load its libraries.

import { readFile, stat } from "node:fs/promises";
import { strFromU8, unzipSync, zipSync } from "fflate";
import readWorkbook from "read-excel-file/universal";
import { getErrorMessage, InputError, withFileContext } from "../../core/base/errors.ts";
import { LIMITS } from "../../core/base/limits.ts";
import { isNonBlank } from "../../core/dataset/header.ts";
import type { Sheet } from "../../core/dataset/table.ts";
import { createColumnCountError, createValueCountError } from "../../core/parsing/limit-errors.ts";
import { assertFileSize } from "./text-file.ts";

const ROW_TAG_PATTERN = /<(?:\w+:)?row\s(?:[^<>]*\s)?r\s*=\s*["']([^"'<>]*)/g;
/** A self-closing cell has only a style. */
const CELL_TAG_PATTERN = /<(?:\w+:)?c\s(?:[^<>]*\s)?r\s*=\s*["']([A-Za-z]*)([^"'<>]*)[^<>]*(?<!\/)>/g;
/** Spreadsheets display this many digits. Further ones are floating-point error. */
const SIGNIFICANT_DIGIT_COUNT = 15;

/** A formula gives its cached value, and an error gives an empty cell. `name` identifies the file in messages. */
export async function readSheets(file: string, name: string): Promise<Sheet[]> {
  const stats = await stat(file).catch(() => undefined);
  if (!stats?.isFile())
    throw new InputError("fileNotFound", `${name}: there is no such file. Check the path.`, { file });
  assertFileSize(file, name, stats.size, LIMITS.datasetBytes);
  try {
    const bytes = await readFile(file);
    const archive = withFileContext({ path: file, name }, () => expandArchive(bytes));
    const sheets = await readWorkbook(archive.buffer, { parseNumber: formatNumber });
    return sheets.map(({ sheet, data }) => ({
      name: sheet,
      rows: data.flatMap((values, index) => {
        const cells = values.map(formatCell);
        return cells.some(isNonBlank) ? [{ line: index + 1, cells }] : [];
      }),
    }));
  } catch (error) {
    if (error instanceof InputError) throw error;
    const message = `${name}: it is not a readable workbook (${getErrorMessage(error)}). Save it as .xlsx without a password, or as CSV.`;
    throw new InputError("unreadableFile", message, { file });
  }
}

/** Returns an uncompressed archive of the XML parts, after checking them against the limits, which the library lacks. */
function expandArchive(bytes: Uint8Array): Uint8Array<ArrayBuffer> {
  let byteCount = 0;
  // An entry is never inflated beyond its declared size.
  const parts = unzipSync(bytes, {
    filter: ({ name, size, originalSize }) => {
      if (!/\.(xml|rels)$/.test(name)) return false;
      if ((byteCount += Math.max(size, originalSize)) <= LIMITS.datasetBytes) return true;
      throw new InputError(
        "limitExceeded",
        `the uncompressed size exceeds the limit of ${LIMITS.datasetBytes / 2 ** 20} MB. Remove sheets or rows, or use CSV.`,
      );
    },
  });
  let cellCount = 0;
  for (const part of Object.values(parts))
    if (!((cellCount += countCells(strFromU8(part))) <= LIMITS.valueCount)) throw createValueCountError();
  return zipSync(parts, { level: 0 });
}

/** The library allocates the whole rectangle from A1 to the last value, and an array for each row. */
function countCells(xml: string): number {
  let [rowCount, dataRowCount, columnCount] = [0, 0, 0];
  for (const [, row] of xml.matchAll(ROW_TAG_PATTERN)) rowCount = Math.max(rowCount, Number(row));
  for (const [, letters, row] of xml.matchAll(CELL_TAG_PATTERN)) {
    const column = Array.from(letters!).reduce((sum, letter) => sum * 26 + Number.parseInt(letter, 36) - 9, 0);
    if (column > LIMITS.columnCount) throw createColumnCountError(Number(row));
    [dataRowCount, columnCount] = [Math.max(dataRowCount, Number(row)), Math.max(columnCount, column)];
  }
  return rowCount + dataRowCount * columnCount;
}

function formatNumber(text: string): string {
  return /^-?\d+$/.test(text) ? text : String(Number(Number(text).toPrecision(SIGNIFICANT_DIGIT_COUNT)));
}

/** A date is ISO 8601, without a time of midnight. A time without a date is stored as a date before 1900. */
function formatCell(value: unknown): string {
  if (typeof value === "boolean") return value ? "TRUE" : "FALSE";
  if (!(value instanceof Date)) return typeof value === "string" ? value : "";
  const [date, time] = new Date(Math.round(value.getTime() / 1000) * 1000).toISOString().slice(0, 19).split("T");
  if (date! < "1900") return time!;
  return time === "00:00:00" ? date! : `${date} ${time}`;
}
