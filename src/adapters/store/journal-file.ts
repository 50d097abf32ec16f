// A journal on disk: append-only, one record per line. A final line without a newline is a torn write, and is ignored.

import { appendFileSync, closeSync, openSync, readFileSync, truncateSync } from "node:fs";
import writeFileAtomic from "write-file-atomic";
import { getErrorMessage, ignoreErrors, InputError, RunPausedError } from "../../core/base/errors.ts";
import type { RunEvent, RunHeader } from "../../core/execution/events.ts";
import { type Journal, RunState } from "../../core/execution/run-state.ts";
import { createJournalDecoder, encodeEvent, encodeHeader } from "../../formats/journal.ts";

export interface JournalContent {
  state: RunState;
  /** Of the complete lines. */
  byteCount: number;
  /** Set if the file has an earlier version: its events, migrated. */
  migratedEvents: RunEvent[] | undefined;
}

const NEWLINE = 10;

export function readJournal(file: string): JournalContent {
  const bytes = readFileSync(file);
  const byteCount = bytes.lastIndexOf(NEWLINE) + 1;
  if (byteCount === 0) throw new InputError("corruptJournal", `${file} has no header. Start a new run.`, { file });
  const lines = splitLines(bytes);
  let line = 1;
  try {
    const { header, isOutdated, decodeEvents } = createJournalDecoder(lines.next().value!);
    const state = new RunState(header);
    const migratedEvents: RunEvent[] | undefined = isOutdated ? [] : undefined;
    for (const text of lines) {
      line++;
      for (const event of decodeEvents(text)) {
        state.apply(event);
        migratedEvents?.push(event);
      }
    }
    return { state, byteCount, migratedEvents };
  } catch (error) {
    if (error instanceof InputError) throw error;
    const message = `${file}, line ${line}: the record is corrupt. Delete this line and all later ones to keep the earlier results.`;
    throw new InputError("corruptJournal", message, { file, line });
  }
}

/** Returns undefined if the header is corrupt too. */
export function tryReadHeader(file: string): RunHeader | undefined {
  return ignoreErrors(() => createJournalDecoder(splitLines(readFileSync(file)).next().value!).header);
}

/** The caller must hold the run's lock. */
export class JournalFile implements Journal, Disposable {
  readonly state: RunState;
  readonly listeners = new Set<(event: RunEvent) => void>();
  readonly #descriptor: number;
  #writeError: RunPausedError | undefined;

  /** Creates the file if `header` is given. Atomically rewrites a file of an earlier version in the current one. */
  constructor(file: string, header?: RunHeader) {
    if (header) appendFileSync(file, encodeHeader(header), { flag: "wx", mode: 0o600 });
    const { state, byteCount, migratedEvents } = readJournal(file);
    if (migratedEvents)
      writeFileAtomic.sync(file, encodeHeader(state.header) + migratedEvents.map(encodeEvent).join(""));
    else truncateSync(file, byteCount);
    this.state = state;
    this.#descriptor = openSync(file, "a");
  }

  /** Nothing is written after a failed write, so only the last line can be torn. */
  emit(event: RunEvent): void {
    if (this.state.isDuplicateEvent(event)) return;
    try {
      if (!this.#writeError) appendFileSync(this.#descriptor, encodeEvent(event));
    } catch (error) {
      const message = `The journal could not be written (${getErrorMessage(error)}). Free some disk space, then resume.`;
      this.#writeError = new RunPausedError("storageFailed", message);
    }
    if (this.#writeError && event.type !== "ended") throw this.#writeError;
    this.state.apply(event);
    for (const listener of this.listeners) listener(event);
  }

  [Symbol.dispose](): void {
    this.#writeError = new RunPausedError("runClosed", "The run has ended.");
    closeSync(this.#descriptor);
  }
}

/** Decodes one complete line at a time, because a journal can exceed the maximum string length. */
function* splitLines(bytes: Buffer): Generator<string, undefined> {
  for (let start = 0, end = bytes.indexOf(NEWLINE); end >= 0; start = end + 1, end = bytes.indexOf(NEWLINE, start))
    yield bytes.toString("utf8", start, end);
}
