// Errors that a user can act on. Code branches on `code`, `file` and `line`, never on `message`.

export type ErrorCode =
  // Files
  | "fileNotFound"
  | "unreadableFile"
  | "readOnlyFile"
  | "invalidEncoding"
  | "outsideWorkspace"
  | "limitExceeded"
  | "syntaxError"
  | "unsupportedFeature"
  // Tasks
  | "invalidPrompt"
  | "invalidDataset"
  | "ambiguousColumns"
  | "unboundVariable"
  | "invalidOption"
  | "insufficientRows"
  | "insufficientBudget"
  // Candidates
  | "invalidCandidate"
  | "candidateNotFound"
  | "instructionChanged"
  | "instructionNotFound"
  // Stored data
  | "invalidMarks"
  | "unsupportedVersion"
  | "corruptJournal"
  | "runNotFound"
  | "runLocked"
  | "runClosed"
  | "storageFailed"
  // Models
  | "invalidModel"
  | "invalidUrl"
  | "authenticationFailed"
  | "requestFailed"
  | "maxCallsReached"
  | "maxCostReached"
  // Any error that is not an `InstinctError`
  | "internal";

export interface ErrorLocation {
  /** Absolute path. */
  file?: string;
  /** 1-based. */
  line?: number;
}

export class InstinctError extends Error {
  readonly code: ErrorCode;
  file: string | undefined;
  readonly line: number | undefined;

  constructor(code: ErrorCode, message: string, { file, line }: ErrorLocation = {}) {
    super(message);
    this.code = code;
    this.file = file;
    this.line = line;
  }
}

/** A file, option or argument is invalid. The CLI exits with status 2. */
export class InputError extends InstinctError {}

/** The run cannot continue now. Its journal is intact, and it can be resumed. */
export class RunPausedError extends InstinctError {}

/** The next request would exceed a cap. `code` says which. */
export class BudgetExceededError extends RunPausedError {}

export function getErrorMessage(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function getErrorCode(error: unknown): ErrorCode {
  return error instanceof InstinctError ? error.code : "internal";
}

/** Calls `read`. Sets `file` on any `InputError` that it throws, and prefixes the message with `name` and the line. */
export function withFileContext<T>({ path, name }: { path: string; name: string }, read: () => T): T {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    error.file = path;
    error.message = `${name}${error.line === undefined ? "" : `, line ${error.line}`}: ${error.message}`;
    throw error;
  }
}

/** Returns undefined if `action` throws an `InputError`. */
export function catchInputError<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch (error) {
    if (error instanceof InputError) return undefined;
    throw error;
  }
}

/** Returns undefined if `action` throws. Only for optional work, such as a cache access. */
export function ignoreErrors<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}
