// Errors for the size limits that several file formats share.

import { InputError } from "../base/errors.ts";
import { LIMITS } from "../base/limits.ts";

export function createRowCountError(): InputError {
  return new InputError("limitExceeded", `the row count exceeds the limit of ${LIMITS.rowCount}. Remove rows.`);
}

export function createColumnCountError(line: number): InputError {
  return new InputError(
    "limitExceeded",
    `the column count exceeds the limit of ${LIMITS.columnCount}. Remove unused columns.`,
    { line },
  );
}

export function createNestingError(line: number): InputError {
  return new InputError(
    "limitExceeded",
    `the nesting depth exceeds the limit of ${LIMITS.nestingDepth}. Flatten the value.`,
    { line },
  );
}

export function createValueCountError(): InputError {
  return new InputError(
    "limitExceeded",
    `the count of values or cells exceeds the limit of ${LIMITS.valueCount}. Remove rows or columns.`,
  );
}

export function createValueLengthError(kind: "row" | "value", line: number): InputError {
  return new InputError(
    "limitExceeded",
    `the ${kind} length exceeds the limit of ${LIMITS.valueLength / 2 ** 20} MB. Shorten it, or close its quote.`,
    { line },
  );
}

export function createExpandedSizeError(): InputError {
  return new InputError(
    "limitExceeded",
    `the size of the rows, with shared and referenced text expanded, exceeds the limit of ${LIMITS.datasetBytes / 2 ** 20} MB. Remove rows or shorten that text.`,
  );
}
