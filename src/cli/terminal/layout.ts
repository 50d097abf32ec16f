// Lays out text by display width, so that CJK text and emoji stay aligned.

import truncate from "cli-truncate";
import stringWidth from "string-width";
import { escapeControlCharacters } from "./streams.ts";

/** Measuring is slow, so longer input is cut to this many code units per column first. */
const MAX_CODE_UNITS_PER_COLUMN = 16;

export function formatSingleLine(text: string, maxWidth: number): string {
  const line = text.replaceAll(/\s+/g, " ").slice(0, maxWidth * MAX_CODE_UNITS_PER_COLUMN);
  return truncate(escapeControlCharacters(line), maxWidth);
}

export function formatTable(rows: string[][]): string {
  const widths = rows[0]!.map((_, column) => rows.reduce((max, row) => Math.max(max, stringWidth(row[column]!)), 0));
  const padCell = (cell: string, column: number): string => cell + " ".repeat(widths[column]! - stringWidth(cell));
  return rows.map((row) => row.map(padCell).join("  ").trimEnd()).join("\n");
}
