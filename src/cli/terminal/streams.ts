// All terminal output passes through here, so that no row or candidate can inject an escape sequence.

import { styleText } from "node:util";

// oxlint-disable-next-line no-control-regex -- these are the characters to escape
const CONTROL_PATTERN = /[\0-\x08\x0B-\x1F\x7F-\x9F\u202A-\u202E\u2066-\u2069]/g;
const CLEAR_LINE = "\r\x1B[K";

let hasStatusLine = false;

export function writeStdout(text: string, style?: Parameters<typeof styleText>[0]): void {
  clearStatusLine();
  const escaped = escapeControlCharacters(text);
  process.stdout.write(`${style ? styleText(style, escaped) : escaped}\n`);
}

/** The escapes that `writeStdout` adds are valid JSON escapes. */
export function printJson(value: unknown): void {
  writeStdout(JSON.stringify(value, null, 2));
}

export function writeStderr(text: string): void {
  clearStatusLine();
  process.stderr.write(`${escapeControlCharacters(text)}\n`);
}

/** Overwrites one line of ASCII text on standard error. Does nothing if that is not a TTY. */
export function showStatusLine(text: string): void {
  if (!process.stderr.isTTY) return;
  process.stderr.write(CLEAR_LINE + escapeControlCharacters(text).slice(0, (process.stderr.columns || 80) - 1));
  hasStatusLine = true;
}

export function escapeControlCharacters(text: string): string {
  return text
    .replaceAll("\r\n", "\n")
    .replaceAll(CONTROL_PATTERN, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

function clearStatusLine(): void {
  if (hasStatusLine) process.stderr.write(CLEAR_LINE);
  hasStatusLine = false;
}
