// Reads the fields of a record, including nested ones and those that a cell contains as JSON or Python text.

import { ignoreErrors } from "../base/errors.ts";
import { isRecord, tryParseExactJson } from "../parsing/values.ts";

export type Fields = Record<string, unknown>;

/** A string and the whitespace between it and a next string, which is how NumPy separates items; or a constant. */
const PYTHON_TOKEN_PATTERN = /(?:'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)")(\s+(?=['"]))?|\b(?:True|False|None)\b/g;
const MAX_PYTHON_LENGTH = 10_000;

/** `name` is a key of `fields`, or a dotted path that starts with one. */
export function getField(fields: Fields, name: string): unknown {
  if (Object.hasOwn(fields, name)) return fields[name];
  const dotIndex = name.lastIndexOf(".");
  if (dotIndex < 0) return undefined;
  const parent = parseContainer(getField(fields, name.slice(0, dotIndex)));
  const key = name.slice(dotIndex + 1);
  return (isRecord(parent) || Array.isArray(parent)) && Object.hasOwn(parent, key)
    ? Reflect.get(parent, key)
    : undefined;
}

/** Parses a string that contains an array or an object, as JSON or as Python prints it. Returns any other value as is. */
export function parseContainer(value: unknown): unknown {
  if (typeof value !== "string" || !/^\s*[[{]/.test(value)) return value;
  return tryParseExactJson(value) ?? parsePythonLiteral(value) ?? value;
}

function parsePythonLiteral(text: string): unknown {
  if (text.length > MAX_PYTHON_LENGTH) return undefined;
  const convertToken = (token: string, single?: string, double?: string, separator?: string): string => {
    const body = single ?? double;
    if (body === undefined) return token === "None" ? "null" : token.toLowerCase();
    return `"${body.replaceAll(/\\(?:x\w{2}|U\w{8}|.)|"/g, convertEscape)}"${separator ? "," : ""}`;
  };
  return ignoreErrors(() => tryParseExactJson(text.replaceAll(PYTHON_TOKEN_PATTERN, convertToken)));
}

function convertEscape(sequence: string): string {
  if (sequence === '"') return '\\"';
  if (sequence === "\\'") return "'";
  if (sequence.length === 2) return sequence;
  return JSON.stringify(String.fromCodePoint(Number.parseInt(sequence.slice(2), 16))).slice(1, -1);
}
