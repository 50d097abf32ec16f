// The JSON-RPC requests from the extension to the server, and the server's notifications. Both ends use these types.

import type { ErrorCode, ErrorLocation } from "../core/base/errors.ts";
import type { Question } from "../core/dataset/question.ts";
import type { ModelConfig, Price } from "../core/model/model-config.ts";
import type { RunKind, StoredRunCommand } from "../core/model/run-command.ts";
import type { RuntimeOptions } from "../core/model/runtime-options.ts";
import type { Acceptance } from "../core/prompt/accept.ts";
import type { Estimate } from "../core/report/estimate.ts";
import type { Diagnostic, Inspection } from "../core/report/inspection.ts";
import type { RunSummary } from "../core/report/summary.ts";
import type { RunView, ViewSelection } from "../core/report/view.ts";
import type { ExportFormat } from "../formats/export.ts";
import type { Mark } from "../formats/marks.ts";
import type { ModelOptions } from "../formats/model-options.ts";

export interface WorkspaceMark {
  /** The directory that the mark's paths are relative to. */
  root: string;
  mark: Mark;
}

export interface MarkSnapshot extends WorkspaceMark {
  /** The text of files with unsaved edits, by absolute path. */
  unsavedFiles: Record<string, string>;
}

export type EditorCommand =
  | { kind: RunKind; snapshot: MarkSnapshot; models: ModelConfig; previousRunId?: string }
  | StoredRunCommand;

export interface TaskPreview extends Inspection {
  /** `rows` contains only the first rows. */
  rowCount: number;
  /** For each requested value of maxCalls: an estimate, or the reason why a search cannot run with it. */
  estimates: (Estimate | string)[];
}

export interface MarkDiagnostics {
  /** The line of the prompt file on which the instruction starts. */
  line: number;
  problems: { file: string; line: number; message: string; isError: boolean }[];
}

export interface Requests {
  readMarks(params: { root: string }): Mark[];
  /** Removes the mark with `key` if `mark` is omitted. */
  saveMark(params: { root: string; key: string; mark?: Mark }): void;
  /** Converts a cursor or selection, as offsets into `text`, to mark fields. */
  locatePrompt(params: { path: string; text: string; start: number; end: number }): Pick<Mark, "literal" | "span"> & {
    hasEmbeddedRows: boolean;
  };
  checkMark(params: MarkSnapshot): MarkDiagnostics;
  previewTask(params: { snapshot: MarkSnapshot; maxCallValues: number[]; price?: Price }): TaskPreview;
  listMetrics(params: object): { name: string; description: string }[];
  /** Responds when the command ends. Cancelling the request stops the command. */
  executeCommand(params: { command: EditorCommand; runtime: RuntimeOptions; progressToken: number }): {
    runId: string;
    candidateId?: string;
  };
  listRuns(params: object): RunSummary[];
  getModelConfig(params: { runId: string }): ModelConfig;
  getView(params: { runId: string; selection: ViewSelection }): RunView;
  exportRun(params: { runId: string; format: ExportFormat }): string;
  /** Fails unless the run's prompt is inside one of `roots`. */
  getPromptPath(params: { runId: string; roots: string[] }): string;
  planAcceptance(params: { runId: string; candidateId: string; currentText: string; force: boolean }): Acceptance;
  recordAcceptance(params: { runId: string; candidateId: string; undoPatch: string }): void;
  listLocalModels(params: object): string[];
  /** The local model that a run with `models` would use, or null if it would download the default. */
  findLocalModel(params: { models: ModelConfig; runtime: RuntimeOptions }): string | null;
  getDefaultModel(params: { runtime: RuntimeOptions }): { uri: string; gigabytes: number };
  listEndpointModels(params: { baseUrl: string; apiKey?: string }): string[];
  runDiagnostics(params: { options: ModelOptions; runtime: RuntimeOptions }): Diagnostic[];
}

export type Params<Name extends keyof Requests> = Parameters<Requests[Name]>[0];
export type Result<Name extends keyof Requests> = ReturnType<Requests[Name]>;

export const PROGRESS_NOTIFICATION = "progress";

export interface RunProgress {
  runId: string;
  phase: string;
  callCount: number;
  maxCalls: number;
  remainingSeconds: number | undefined;
}

export interface DownloadProgress {
  downloadedBytes: number;
  totalBytes: number;
}

export type Progress = { progressToken: number } & ({ download: DownloadProgress } | RunProgress);

/** The `data` of every error response. It has the choices of a `Question` if a picker can resolve the error. */
export interface RpcErrorData extends ErrorLocation, Question {
  code: ErrorCode;
}
