// Loads and watches the workspace's marks, with the run summaries of each.

import { existsSync } from "node:fs";
import path from "node:path";
import * as vscode from "vscode";
import { getErrorMessage } from "../core/base/errors.ts";
import type { RunSummary } from "../core/report/summary.ts";
import { getMarkKey, MARKS_FILE } from "../formats/mark-key.ts";
import type { Mark } from "../formats/marks.ts";
import type { WorkspaceMark } from "../protocol/server.ts";
import { getPromptPath, isSamePath } from "./mark-files.ts";
import { getErrorData, type ServerClient } from "./server-client.ts";

export class MarkStore implements vscode.Disposable {
  readonly #changeEmitter = new vscode.EventEmitter<void>();
  readonly onDidChange = this.#changeEmitter.event;
  /** The walkthrough's example is copied here, so it neither requires nor modifies a workspace. */
  readonly exampleRoot: string;
  marks: WorkspaceMark[] = [];
  #runs: RunSummary[] = [];
  readonly #server: ServerClient;
  readonly #diagnostics = vscode.languages.createDiagnosticCollection("instinct marks");
  readonly #subscriptions: vscode.Disposable;

  constructor(server: ServerClient, exampleRoot: string) {
    this.#server = server;
    this.exampleRoot = exampleRoot;
    const watcher = vscode.workspace.createFileSystemWatcher(`**/${MARKS_FILE}`);
    const events = [
      watcher.onDidChange,
      watcher.onDidCreate,
      watcher.onDidDelete,
      vscode.workspace.onDidChangeWorkspaceFolders,
    ];
    this.#subscriptions = vscode.Disposable.from(watcher, ...events.map((event) => event(() => void this.refresh())));
  }

  /** The directories that may contain a marks file. */
  get roots(): string[] {
    return [...(vscode.workspace.workspaceFolders ?? []).map(({ uri }) => uri.fsPath), this.exampleRoot];
  }

  /** Does not start the server unless a marks file exists. */
  async refresh(): Promise<void> {
    const roots = this.roots.filter((root) => existsSync(path.join(root, MARKS_FILE)));
    this.#diagnostics.clear();
    this.marks = (await Promise.all(roots.map((root) => this.#readMarks(root)))).flat();
    this.#runs = this.marks.length > 0 ? await this.#server.sendRequest("listRuns", {}).catch(() => this.#runs) : [];
    this.#changeEmitter.fire();
  }

  getMarks(promptPath: string): WorkspaceMark[] {
    return this.marks.filter((workspaceMark) => isSamePath(getPromptPath(workspaceMark), promptPath));
  }

  /** Returns the newest run first. */
  getRuns(workspaceMark: WorkspaceMark): RunSummary[] {
    const { literal } = workspaceMark.mark;
    const hasSameLiteral = (run: RunSummary): boolean =>
      literal?.name ? literal.name === run.literal?.name : literal?.line === run.literal?.line;
    return this.#runs.filter((run) => isSamePath(run.promptPath, getPromptPath(workspaceMark)) && hasSameLiteral(run));
  }

  /** Adds or replaces `mark`, with `changes` applied, and returns the result. */
  async saveMark({ root, mark }: WorkspaceMark, changes: Partial<Mark> = {}): Promise<WorkspaceMark> {
    const updatedMark = { root, mark: { ...mark, ...changes } };
    await this.#server.sendRequest("saveMark", { ...updatedMark, key: getMarkKey(mark) });
    await this.refresh();
    return updatedMark;
  }

  async removeMark({ root, mark }: WorkspaceMark): Promise<void> {
    await this.#server.sendRequest("saveMark", { root, key: getMarkKey(mark) });
    await this.refresh();
  }

  dispose(): void {
    vscode.Disposable.from(this.#subscriptions, this.#diagnostics, this.#changeEmitter).dispose();
  }

  /** If the marks file is invalid, publishes a diagnostic and returns no marks. */
  async #readMarks(root: string): Promise<WorkspaceMark[]> {
    try {
      return (await this.#server.sendRequest("readMarks", { root })).map((mark) => ({ root, mark }));
    } catch (error) {
      const line = getErrorData(error)?.line ?? 1;
      this.#diagnostics.set(vscode.Uri.file(path.join(root, MARKS_FILE)), [
        new vscode.Diagnostic(new vscode.Range(line - 1, 0, line, 0), getErrorMessage(error)),
      ]);
      return [];
    }
  }
}
