// Parses JSON that may contain comments and trailing commas.

import { lowerCase } from "es-toolkit";
import { printParseErrorCode, visit } from "jsonc-parser";
import { InputError } from "../base/errors.ts";
import { LIMITS } from "../base/limits.ts";
import {
  createNestingError,
  createRowCountError,
  createValueCountError,
  createValueLengthError,
} from "./limit-errors.ts";
import { getLineNumber, MAX_LINE_DEPTH, type ParsedDocument, preserveNumberText } from "./values.ts";

type Container = unknown[] | Record<string, unknown>;

/** `firstLine` is the line of the file on which `source` starts. Calls that share `counter` share `LIMITS.valueCount`. */
export function readJson(source: string, firstLine = 1, counter = { valueCount: 0 }): ParsedDocument {
  const text = source.replace(/^\uFEFF/, "");
  assertTokenLengths(text, firstLine);
  const lines = new Map<unknown, number>();
  const root: unknown[] = [];
  const containerStack: Container[] = [root];
  const sizeStack = [0];
  let currentKey = "";
  const addValue = (value: unknown): void => {
    const parent = containerStack.at(-1)!;
    if (++counter.valueCount > LIMITS.valueCount) throw createValueCountError();
    if (++sizeStack[containerStack.length - 1]! > LIMITS.rowCount)
      throw Array.isArray(parent) ? createRowCountError() : createKeyCountError();
    if (Array.isArray(parent)) parent.push(value);
    else if (currentKey !== "__proto__") parent[currentKey] = value;
  };
  const pushContainer = (container: Container, lineIndex: number): void => {
    addValue(container);
    if (containerStack.length <= MAX_LINE_DEPTH) lines.set(container, firstLine + lineIndex);
    sizeStack[containerStack.length] = 0;
    if (containerStack.push(container) > LIMITS.nestingDepth) throw createNestingError(firstLine + lineIndex);
  };
  visit(
    text,
    {
      onObjectBegin: (_offset, _length, lineIndex) => pushContainer({}, lineIndex),
      onArrayBegin: (_offset, _length, lineIndex) => pushContainer([], lineIndex),
      onObjectEnd: () => void containerStack.pop(),
      onArrayEnd: () => void containerStack.pop(),
      onObjectProperty: (key, _offset, _length, lineIndex) => {
        if (Object.hasOwn(containerStack.at(-1)!, key)) {
          throw new InputError("syntaxError", `the object has a duplicate key "${key}". Remove or rename it.`, {
            line: firstLine + lineIndex,
          });
        }
        currentKey = key;
      },
      onLiteralValue: (value: unknown, offset, length) => {
        const token = text.slice(offset, offset + length);
        if (typeof value === "number") addValue(preserveNumberText(value, token));
        // The scanner concatenates a string at each escape, and the result retains about 64 bytes per escape.
        else addValue(token.includes("\\") ? JSON.parse(token) : value);
      },
      onError: (code, _offset, _length, lineIndex, columnIndex) => {
        const reason = lowerCase(printParseErrorCode(code));
        throw new InputError("syntaxError", `invalid JSON: ${reason} at column ${columnIndex + 1}.`, {
          line: firstLine + lineIndex,
        });
      },
    },
    { allowTrailingComma: true },
  );
  return { value: root[0], lines };
}

/** The scanner's memory grows with the length of a string or a run of whitespace, so both are bounded before it runs. */
function assertTokenLengths(text: string, firstLine: number): void {
  if (text.length <= LIMITS.valueLength) return;
  let start = 0;
  for (let offset = 0; offset < text.length; offset++) {
    const character = text[offset];
    if (character === "\\") offset++;
    else if (character === '"' || character === "\n") start = offset;
    if (offset - start > LIMITS.valueLength)
      throw createValueLengthError("value", firstLine - 1 + getLineNumber(text, offset));
  }
}

function createKeyCountError(): InputError {
  return new InputError(
    "limitExceeded",
    `an object's key count exceeds the limit of ${LIMITS.rowCount}. Remove rows or fields.`,
  );
}
