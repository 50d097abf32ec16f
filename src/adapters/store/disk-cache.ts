// A bounded key-value store in SQLite, which stays consistent when processes share it or exit during a write.

import { mkdirSync, rmSync } from "node:fs";
import path from "node:path";
import { DatabaseSync, type StatementSync } from "node:sqlite";
import { ignoreErrors } from "../../core/base/errors.ts";
import type { KeyValueStore } from "../../core/model/services.ts";
import { isSqliteError } from "./sqlite-errors.ts";

const CACHE_VERSION = 1;
const DAY_MS = 86_400_000;

export interface CacheLimits {
  maxBytes: number;
  maxAgeDays: number;
}

/** A failed read is a miss, and a failed write is ignored: the journal is what keeps paid responses. */
export class DiskCache implements KeyValueStore, Disposable {
  readonly #file: string;
  readonly #database: DatabaseSync;
  readonly #limits: CacheLimits;
  readonly #selectStatement: StatementSync;
  readonly #insertStatement: StatementSync;
  #bytesSinceEviction = Infinity;

  constructor(directory: string, name: string, limits: CacheLimits) {
    mkdirSync(directory, { recursive: true, mode: 0o700 });
    this.#file = path.join(directory, `${name}-v${CACHE_VERSION}.sqlite`);
    this.#database = openOrRecreate(this.#file);
    this.#limits = limits;
    this.#selectStatement = this.#database.prepare("SELECT value FROM entries WHERE key = ? AND time > ?");
    this.#insertStatement = this.#database.prepare("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)");
  }

  get(key: string): unknown {
    return ignoreErrors(() => {
      const bytes = this.#selectStatement.get(key, Date.now() - this.#limits.maxAgeDays * DAY_MS)?.value;
      return bytes instanceof Uint8Array ? decodeValue(bytes) : undefined;
    });
  }

  set(key: string, value: unknown): void {
    const bytes = encodeValue(value);
    ignoreErrors(() => this.#insertStatement.run(key, Date.now(), bytes));
    this.#bytesSinceEviction += bytes.length + key.length;
    if (this.#bytesSinceEviction > this.#limits.maxBytes / 20) ignoreErrors(() => this.#evictOldest());
  }

  /** Call it after disposal. */
  deleteFiles(): void {
    deleteDatabase(this.#file);
  }

  [Symbol.dispose](): void {
    this.#database.close();
  }

  /** The file does not shrink, but reuses the freed pages. */
  #evictOldest(): void {
    this.#bytesSinceEviction = 0;
    const selectUsedBytes = this.#database.prepare(
      "SELECT (page_count - freelist_count) * page_size AS bytes FROM pragma_page_count, pragma_freelist_count, pragma_page_size",
    );
    const deleteOldest = this.#database.prepare(
      "DELETE FROM entries WHERE rowid IN (SELECT rowid FROM entries ORDER BY rowid LIMIT (SELECT count(*) / 10 + 1 FROM entries))",
    );
    while (Number(selectUsedBytes.get()?.bytes) > this.#limits.maxBytes * 0.9 && deleteOldest.run().changes > 0);
  }
}

function openOrRecreate(file: string): DatabaseSync {
  try {
    return openDatabase(file);
  } catch (error) {
    if (!isSqliteError(error, "CORRUPT", "NOTADB")) throw error;
    deleteDatabase(file);
    return openDatabase(file);
  }
}

function openDatabase(file: string): DatabaseSync {
  const database = new DatabaseSync(file, { timeout: 5000 });
  try {
    database.exec(`PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
      CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, time INTEGER NOT NULL, value BLOB NOT NULL)`);
    return database;
  } catch (error) {
    database.close();
    throw error;
  }
}

function deleteDatabase(file: string): void {
  for (const suffix of ["", "-wal", "-shm"]) rmSync(file + suffix, { force: true });
}

/** JSON with Base64 vectors. V8 serialization is not portable between the editor's Node and the CLI's. */
function encodeValue(value: unknown): Buffer {
  const encodeVector = (_key: string, item: unknown): unknown =>
    item instanceof Float32Array
      ? { float32: Buffer.from(item.buffer, item.byteOffset, item.byteLength).toString("base64") }
      : item;
  return Buffer.from(JSON.stringify(value, encodeVector));
}

function decodeValue(bytes: Uint8Array): unknown {
  return JSON.parse(new TextDecoder().decode(bytes), (_key, item: { float32?: string } | null) =>
    item?.float32 === undefined ? item : new Float32Array(Uint8Array.from(Buffer.from(item.float32, "base64")).buffer),
  );
}
