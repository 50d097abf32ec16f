// The stored runs. Each has a directory with its journal, its lock, a derived summary and any temporary effect results.

import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync } from "node:fs";
import path from "node:path";
import writeFileAtomic from "write-file-atomic";
import { ignoreErrors, InputError } from "../../core/base/errors.ts";
import type { RunHeader } from "../../core/execution/events.ts";
import type { RunState } from "../../core/execution/run-state.ts";
import type { KeyValueStore } from "../../core/model/services.ts";
import { buildSummary, type RunSummary } from "../../core/report/summary.ts";
import { SummaryFile } from "../../formats/summary-file.ts";
import { getDataDirectory } from "./directories.ts";
import { DiskCache } from "./disk-cache.ts";
import { JournalFile, readJournal, tryReadHeader } from "./journal-file.ts";
import { isLocked, tryLock } from "./lock.ts";

/** A run that is locked for writing. */
export interface OpenRun extends Disposable {
  journal: JournalFile;
  /** For the recorder's temporary results. Its file is created on first use, and deleted once the search has ended. */
  temporaryStore: KeyValueStore;
}

export interface RunSnapshot {
  /** Must not be modified: it is shared between calls while the journal is unchanged. */
  state: RunState;
  isRunning: boolean;
}

/** Has `summary` if the journal is readable, and `error` otherwise. */
export interface RunEntry extends Partial<Pick<RunSummary, "kind" | "promptPath">> {
  runId: string;
  startTime: number;
  summary?: RunSummary;
  error?: InputError;
}

const RUN_ID_PATTERN = /^\d{8}-\d{6}-[\da-f]{4}$/;
const JOURNAL_FILE = "journal.jsonl";
const LOCK_FILE = "lock";

let lastRead: { file: string; byteCount: number; state: RunState } | undefined;

export function createRun(header: Omit<RunHeader, "runId" | "startTime">): OpenRun {
  const now = new Date();
  const timestamp = now.toISOString().slice(0, 19).replaceAll(/[-:]/g, "").replace("T", "-");
  const runId = `${timestamp}-${randomBytes(2).toString("hex")}`;
  mkdirSync(getRunPath(runId), { recursive: true, mode: 0o700 });
  return lockRun(runId, { ...header, runId, startTime: now.getTime() });
}

export function openRun(runId: string): OpenRun {
  assertStoredRun(runId);
  return lockRun(runId);
}

export function readRun(runId: string): RunSnapshot {
  assertStoredRun(runId);
  const file = getRunPath(runId, JOURNAL_FILE);
  const isRunning = isLocked(getRunPath(runId, LOCK_FILE));
  if (lastRead?.file !== file || lastRead.byteCount !== statSync(file).size) {
    const { state, byteCount } = readJournal(file);
    lastRead = { file, state, byteCount };
  }
  return { state: lastRead.state, isRunning };
}

/** Newest first. Omits corrupt runs; opening one reports the cause. */
export function listRuns(): RunSummary[] {
  return listRunEntries().flatMap(({ summary }) => summary ?? []);
}

/** Newest first, including corrupt runs. */
export function listRunEntries(): RunEntry[] {
  const runIds = existsSync(getRunPath()) ? readdirSync(getRunPath()).filter(isStoredRun) : [];
  return runIds.map(readEntry).toSorted((a, b) => b.startTime - a.startTime);
}

function readEntry(runId: string): RunEntry {
  try {
    const summary = readSummary(runId);
    return { runId, startTime: summary.startTime, kind: summary.kind, promptPath: summary.promptPath, summary };
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    const header = tryReadHeader(getRunPath(runId, JOURNAL_FILE));
    // The id has the start time in whole seconds.
    const latestStartTime = Date.parse(runId.replace(/^(....)(..)(..)-(..)(..)(..).*/, "$1-$2-$3T$4:$5:$6.999Z"));
    return {
      runId,
      startTime: header?.startTime ?? latestStartTime,
      kind: header?.kind,
      promptPath: header?.task.prompt.path,
      error,
    };
  }
}

function lockRun(runId: string, header?: RunHeader): OpenRun {
  const lock = tryLock(getRunPath(runId, LOCK_FILE));
  if (!lock)
    throw new InputError(
      "runLocked",
      `The run ${runId} is in use by another command or window. Stop it or wait for it.`,
    );
  let journal: JournalFile;
  try {
    journal = new JournalFile(getRunPath(runId, JOURNAL_FILE), header);
  } catch (error) {
    lock[Symbol.dispose]();
    throw error;
  }
  let effects: DiskCache | undefined;
  const openEffects = (): DiskCache =>
    (effects ??= new DiskCache(getRunPath(runId), "effects", { maxBytes: Infinity, maxAgeDays: Infinity }));
  return {
    journal,
    temporaryStore: { get: (key) => openEffects().get(key), set: (key, value) => openEffects().set(key, value) },
    [Symbol.dispose]() {
      using _lock = lock;
      journal[Symbol.dispose]();
      effects?.[Symbol.dispose]();
      if (journal.state.selectedId !== undefined) effects?.deleteFiles();
    },
  };
}

function readSummary(runId: string): RunSummary {
  const file = getRunPath(runId, "summary.json");
  const journalByteCount = statSync(getRunPath(runId, JOURNAL_FILE)).size;
  const stored = ignoreErrors(() => SummaryFile.parse(JSON.parse(readFileSync(file, "utf8"))));
  if (stored?.journalByteCount === journalByteCount) return stored.summary;
  const { state, isRunning } = readRun(runId);
  const summary = buildSummary(state, isRunning);
  if (!isRunning)
    ignoreErrors(() => writeFileAtomic.sync(file, JSON.stringify({ journalByteCount, summary }), { fsync: false }));
  return summary;
}

function assertStoredRun(runId: string): void {
  if (!isStoredRun(runId))
    throw new InputError("runNotFound", `There is no run "${runId}". "instinct runs" lists the run ids.`);
}

function isStoredRun(runId: string): boolean {
  return RUN_ID_PATTERN.test(runId) && existsSync(getRunPath(runId, JOURNAL_FILE));
}

function getRunPath(...segments: string[]): string {
  return path.join(getDataDirectory(), "runs", ...segments);
}
