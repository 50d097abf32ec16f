// Classifies SQLite errors by result code.

import { isRecord } from "../../core/parsing/values.ts";

const RESULT_CODES = { BUSY: 5, LOCKED: 6, CORRUPT: 11, NOTADB: 26 };

export function isSqliteError(error: unknown, ...names: (keyof typeof RESULT_CODES)[]): boolean {
  // The low byte of an extended result code is its primary code.
  return isRecord(error) && names.some((name) => RESULT_CODES[name] === (Number(error.errcode) & 0xff));
}
