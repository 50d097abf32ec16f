// The result of parsing JSON or YAML: plain values, with their line numbers and the source text of their numbers.

import { ignoreErrors } from "../base/errors.ts";

declare global {
  /** Node 22 has these, but the ES2024 types lack them. */
  interface JSON {
    rawJSON(text: string): unknown;
    parse(text: string, reviver: (key: string, value: unknown, context: { source?: string }) => unknown): unknown;
  }
}

/** Deeper containers are never rows or marks, so their lines are not recorded. */
export const MAX_LINE_DEPTH = 3;

export interface ParsedDocument {
  value: unknown;
  /** The 1-based line on which each object or array starts, for at least `MAX_LINE_DEPTH` levels. */
  lines: Map<unknown, number>;
}

/** A number whose source text differs from `String(value)`, such as `1.10`, `007` or a 20-digit identifier. */
export class RawNumber {
  readonly sourceText: string;

  constructor(sourceText: string) {
    this.sourceText = sourceText;
  }

  toString(): string {
    return this.sourceText;
  }

  /** A spelling that only YAML allows, such as `007`, becomes a string. */
  toJSON(): unknown {
    return ignoreErrors(() => JSON.rawJSON(this.sourceText)) ?? this.sourceText;
  }
}

export function preserveNumberText(value: number, sourceText: string): number | RawNumber {
  return String(value) === sourceText ? value : new RawNumber(sourceText);
}

/** Parses strict JSON, and preserves the text of its numbers. Returns undefined if `text` is not JSON. */
export function tryParseExactJson(text: string): unknown {
  return ignoreErrors((): unknown =>
    JSON.parse(text, (_key: string, value: unknown, { source }: { source?: string }) =>
      typeof value === "number" ? preserveNumberText(value, source!) : value,
    ),
  );
}

export function isBlank(value: unknown): boolean {
  return value === null || value === undefined || (typeof value === "string" && value.trim() === "");
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof RawNumber);
}

/** Formats `value` as message text. Returns "" for null and undefined. */
export function formatValue(value: unknown): string {
  if (typeof value === "string") return value;
  if (value instanceof RawNumber) return value.sourceText;
  return value === null || value === undefined ? "" : JSON.stringify(value);
}

/** Returns the 1-based line that contains `offset`. */
export function getLineNumber(text: string, offset: number): number {
  let line = 1;
  for (let index = 0; index < offset; index++) if (text[index] === "\n") line++;
  return line;
}

/** Replaces each CR that is not part of a CRLF with an LF. Preserves all offsets. */
export function replaceLoneCarriageReturns(text: string): string {
  return text.replaceAll(/\r(?!\n)/g, "\n");
}
