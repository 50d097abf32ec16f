// Executes run commands on the server. It tracks their progress, cancels them, and offers to resume after a crash.

import * as vscode from "vscode";
import type { RuntimeOptions } from "../core/model/runtime-options.ts";
import { formatDuration } from "../core/report/format.ts";
import type { EditorCommand, RunProgress } from "../protocol/server.ts";
import { DownloadNotification } from "./download-notification.ts";
import { escapeMarkup } from "./notifications.ts";
import { type ServerClient, ServerCrashedError } from "./server-client.ts";
import { readApiKey, readRuntimeOptions } from "./settings.ts";

export interface RunChangeEvent {
  type: "start" | "progress" | "end";
  runId: string;
  /** For "end": the candidate that a `try` command scored. */
  candidateId?: string;
}

interface ActiveRun {
  progress: RunProgress;
  cancellation: vscode.CancellationTokenSource;
}

const RESUME_LABEL = "Resume";
const RESUME_ON_CPU_LABEL = "Resume on the CPU";

export class RunExecutor implements vscode.Disposable {
  readonly #changeEmitter = new vscode.EventEmitter<RunChangeEvent>();
  readonly onDidChange = this.#changeEmitter.event;
  /** The runs that this window is executing, by run id. */
  readonly activeRuns = new Map<string, ActiveRun>();
  readonly #statusBarItem = vscode.window.createStatusBarItem("instinct.progress", vscode.StatusBarAlignment.Left);
  readonly #server: ServerClient;
  readonly #secrets: vscode.SecretStorage;
  readonly #log: vscode.LogOutputChannel;
  #lastProgressToken = 0;

  constructor(server: ServerClient, secrets: vscode.SecretStorage, log: vscode.LogOutputChannel) {
    this.#server = server;
    this.#secrets = secrets;
    this.#log = log;
    this.#statusBarItem.name = "Instinct";
  }

  /** Resolves when `command` ends or is cancelled. `forceCpu` overrides `instinct.device`. */
  async executeCommand(command: EditorCommand, forceCpu = false): Promise<void> {
    const runtime = await this.#loadRuntimeOptions(command);
    if (forceCpu) runtime.device = "cpu";
    const progressToken = ++this.#lastProgressToken;
    const cancellation = new vscode.CancellationTokenSource();
    const downloadNotification = new DownloadNotification(cancellation);
    let runId: string | undefined;
    const progressSubscription = this.#server.onProgress((progress) => {
      if (progress.progressToken !== progressToken) return;
      if ("download" in progress) return downloadNotification.reportProgress(progress.download);
      downloadNotification.close();
      const type = runId === undefined ? "start" : "progress";
      runId = progress.runId;
      if (progress.phase !== this.activeRuns.get(runId)?.progress.phase) this.#log.info(`${runId}: ${progress.phase}`);
      this.activeRuns.set(runId, { progress, cancellation });
      this.#emitChange({ type, runId });
    });
    const [result] = await Promise.allSettled([
      this.#server.sendRequest("executeCommand", { command, runtime, progressToken }, cancellation.token),
    ]);
    progressSubscription.dispose();
    downloadNotification.close();
    if (runId !== undefined) {
      this.activeRuns.delete(runId);
      this.#log.info(`${runId}: ended`);
      const candidateId = result.status === "fulfilled" ? result.value.candidateId : undefined;
      this.#emitChange({ type: "end", runId, candidateId });
    }
    if (result.status === "fulfilled" || cancellation.token.isCancellationRequested) return;
    if (!(result.reason instanceof ServerCrashedError) || runId === undefined) throw result.reason;

    const choice = await vscode.window.showErrorMessage(
      escapeMarkup(`${result.reason.message} Every response so far is stored.`),
      ...(runtime.device === "cpu" ? [RESUME_LABEL] : [RESUME_LABEL, RESUME_ON_CPU_LABEL]),
    );
    if (choice === undefined) return;
    // A server process cannot change its device after it has loaded the backend.
    if (choice === RESUME_ON_CPU_LABEL && this.activeRuns.size === 0) this.#server.restart();
    const retryCommand: EditorCommand = "runId" in command ? command : { kind: "resume", runId };
    await this.executeCommand(retryCommand, forceCpu || choice === RESUME_ON_CPU_LABEL);
  }

  stopRun(runId: string): void {
    this.activeRuns.get(runId)?.cancellation.cancel();
  }

  stopAllRuns(): void {
    for (const { cancellation } of this.activeRuns.values()) cancellation.cancel();
  }

  dispose(): void {
    vscode.Disposable.from(this.#statusBarItem, this.#changeEmitter).dispose();
  }

  /** A stored run uses the API key for its own baseUrl, which may differ from `instinct.baseUrl`. */
  async #loadRuntimeOptions(command: EditorCommand): Promise<RuntimeOptions> {
    const { target } =
      "runId" in command ? await this.#server.sendRequest("getModelConfig", { runId: command.runId }) : command.models;
    return readRuntimeOptions(await readApiKey(this.#secrets, target.baseUrl));
  }

  #emitChange(event: RunChangeEvent): void {
    if (event.type !== "progress")
      void vscode.commands.executeCommand("setContext", "instinct.running", this.activeRuns.size > 0);
    this.#updateStatusBar();
    this.#changeEmitter.fire(event);
  }

  /** Shows the active run that started last. */
  #updateStatusBar(): void {
    const item = this.#statusBarItem;
    const activeRun = [...this.activeRuns.values()].at(-1);
    if (!activeRun) return item.hide();
    const { runId, phase, callCount, maxCalls, remainingSeconds } = activeRun.progress;
    item.text = `$(sync~spin) Instinct ${callCount}/${maxCalls}`;
    item.tooltip = remainingSeconds === undefined ? phase : `${phase}, about ${formatDuration(remainingSeconds)} left`;
    item.command = { command: "instinct.showRun", title: "Show the run", arguments: [runId] };
    item.show();
  }
}
