// Annotates marked files with a CodeLens on each prompt, and diagnostics for invalid prompts and rows.

import { debounce, uniqBy } from "es-toolkit";
import * as vscode from "vscode";
import { formatPercent } from "../core/report/format.ts";
import type { RunSummary } from "../core/report/summary.ts";
import { getMarkKey } from "../formats/mark-key.ts";
import type { MarkDiagnostics, WorkspaceMark } from "../protocol/server.ts";
import { createSnapshot, getReferencedPaths, isSamePath } from "./mark-files.ts";
import type { MarkStore } from "./mark-store.ts";
import type { ServerClient } from "./server-client.ts";

const CHECK_DEBOUNCE_MS = 500;
/** The editor clamps a range to the length of its line. */
const MAX_UNDERLINE_LENGTH = 1000;

export class MarkAnnotations implements vscode.CodeLensProvider, vscode.Disposable {
  readonly #changeEmitter = new vscode.EventEmitter<void>();
  readonly onDidChangeCodeLenses = this.#changeEmitter.event;
  readonly #diagnostics = vscode.languages.createDiagnosticCollection("instinct");
  readonly #resultsByMarkId = new Map<string, MarkDiagnostics>();
  readonly #staleMarks = new Set<WorkspaceMark>();
  readonly #debouncedCheck = debounce(() => void this.#checkStaleMarks(), CHECK_DEBOUNCE_MS);
  readonly #server: ServerClient;
  readonly #markStore: MarkStore;
  readonly #subscriptions: vscode.Disposable;

  constructor(server: ServerClient, markStore: MarkStore) {
    this.#server = server;
    this.#markStore = markStore;
    this.#subscriptions = vscode.Disposable.from(
      vscode.languages.registerCodeLensProvider({ scheme: "file" }, this),
      markStore.onDidChange(() => this.#checkAllMarks()),
      vscode.workspace.onDidChangeTextDocument(({ document }) => this.#scheduleCheck(document)),
      vscode.workspace.onDidOpenTextDocument((document) => this.#scheduleCheck(document)),
    );
  }

  provideCodeLenses({ fileName }: vscode.TextDocument): vscode.CodeLens[] {
    return this.#markStore.getMarks(fileName).flatMap((workspaceMark) => {
      const line = this.#resultsByMarkId.get(getMarkId(workspaceMark))?.line ?? workspaceMark.mark.literal?.line ?? 1;
      const createCodeLens = (title: string, command: string, argument: unknown): vscode.CodeLens =>
        new vscode.CodeLens(new vscode.Range(line - 1, 0, line - 1, 0), { title, command, arguments: [argument] });
      const lastRun = this.#markStore.getRuns(workspaceMark).find(({ baselineScore }) => baselineScore !== null);
      return [
        createCodeLens("$(sparkle) Optimize", "instinct.optimize", workspaceMark),
        createCodeLens("Evaluate", "instinct.evaluate", workspaceMark),
        ...(lastRun ? [createCodeLens(formatLastScore(lastRun), "instinct.showRun", lastRun.runId)] : []),
      ];
    });
  }

  dispose(): void {
    this.#debouncedCheck.cancel();
    vscode.Disposable.from(this.#subscriptions, this.#diagnostics, this.#changeEmitter).dispose();
  }

  #checkAllMarks(): void {
    for (const workspaceMark of this.#markStore.marks) this.#staleMarks.add(workspaceMark);
    this.#debouncedCheck.cancel();
    void this.#checkStaleMarks();
  }

  #scheduleCheck({ fileName }: vscode.TextDocument): void {
    const affectedMarks = this.#markStore.marks.filter((workspaceMark) =>
      getReferencedPaths(workspaceMark).some((file) => isSamePath(file, fileName)),
    );
    for (const workspaceMark of affectedMarks) this.#staleMarks.add(workspaceMark);
    if (affectedMarks.length > 0) this.#debouncedCheck();
  }

  async #checkStaleMarks(): Promise<void> {
    for (const workspaceMark of this.#staleMarks) {
      this.#staleMarks.delete(workspaceMark);
      const result = await this.#server.sendRequest("checkMark", createSnapshot(workspaceMark)).catch(() => undefined);
      if (result) this.#resultsByMarkId.set(getMarkId(workspaceMark), result);
    }
    this.#publishResults();
  }

  #publishResults(): void {
    const problems = this.#markStore.marks.flatMap(
      (workspaceMark) => this.#resultsByMarkId.get(getMarkId(workspaceMark))?.problems ?? [],
    );
    // Marks that share a dataset report the same problems.
    const uniqueProblems = uniqBy(problems, (problem) => JSON.stringify(problem));
    this.#diagnostics.clear();
    for (const [file, fileProblems] of Map.groupBy(uniqueProblems, (problem) => problem.file))
      this.#diagnostics.set(vscode.Uri.file(file), fileProblems.map(createDiagnostic));
    this.#changeEmitter.fire();
  }
}

function getMarkId({ root, mark }: WorkspaceMark): string {
  return `${root} ${getMarkKey(mark)}`;
}

function formatLastScore({ baselineScore, bestScore }: RunSummary): string {
  const suffix = bestScore === baselineScore ? "" : ` → ${formatPercent(bestScore)}`;
  return `Last score ${formatPercent(baselineScore)}${suffix}`;
}

function createDiagnostic({ line, message, isError }: MarkDiagnostics["problems"][number]): vscode.Diagnostic {
  const range = new vscode.Range(line - 1, 0, line - 1, MAX_UNDERLINE_LENGTH);
  const severity = isError ? vscode.DiagnosticSeverity.Error : vscode.DiagnosticSeverity.Warning;
  return Object.assign(new vscode.Diagnostic(range, message, severity), { source: "Instinct" });
}
