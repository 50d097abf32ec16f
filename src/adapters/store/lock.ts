// An exclusive lock per run. It is a SQLite transaction, so the operating system releases it when its process exits.

import { existsSync } from "node:fs";
import { DatabaseSync } from "node:sqlite";
import { isSqliteError } from "./sqlite-errors.ts";

/** Long enough to outlast another process's `isLocked`. */
const LOCK_TIMEOUT_MS = 300;

/** Returns undefined if the lock is held. */
export function tryLock(file: string, timeoutMs = LOCK_TIMEOUT_MS): Disposable | undefined {
  const database = new DatabaseSync(file, { timeout: timeoutMs });
  try {
    database.exec("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE");
    return { [Symbol.dispose]: () => database.close() };
  } catch (error) {
    database.close();
    if (isSqliteError(error, "BUSY", "LOCKED")) return undefined;
    throw error;
  }
}

export function isLocked(file: string): boolean {
  if (!existsSync(file)) return false;
  using lock = tryLock(file, 0);
  return lock === undefined;
}
