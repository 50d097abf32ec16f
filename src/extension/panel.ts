// Hosts the webview that shows a run. It stores only the run id and the selection. The server builds each view.

import path from "node:path";
import * as vscode from "vscode";
import { PanelMessage, type PanelUpdate, type PersistedState, type ViewSelection } from "../protocol/panel.ts";
import { withErrorNotification } from "./notifications.ts";
import { handlePanelAction } from "./panel-actions.ts";
import { ServerCrashedError } from "./server-client.ts";
import type { Services } from "./services.ts";

const VIEW_TYPE = "instinct.run";
/** For a run that another process is executing, which sends no progress notifications to this window. */
const POLL_INTERVAL_MS = 2000;

export class RunPanel implements vscode.Disposable {
  readonly #services: Services;
  readonly #subscriptions: vscode.Disposable;
  #panel: vscode.WebviewPanel | undefined;
  #runId = "";
  #selection: ViewSelection = {};
  #updateQueue = Promise.resolve();
  #isUpdateQueued = false;
  #pollTimer: NodeJS.Timeout | undefined;

  constructor(services: Services) {
    this.#services = services;
    this.#subscriptions = vscode.Disposable.from(
      vscode.window.registerWebviewPanelSerializer(VIEW_TYPE, {
        // Another release may have stored `state` in a different shape.
        deserializeWebviewPanel: async (panel, state: Partial<PersistedState> | undefined) => {
          if (typeof state?.runId !== "string" || this.#panel) return void panel.dispose();
          this.#runId = state.runId;
          this.#attachPanel(panel);
        },
      }),
      services.executor.onDidChange(({ type, runId, candidateId }) => {
        if (type === "start") this.showRun(runId);
        else if (runId === this.#runId) this.#scheduleUpdate(candidateId);
      }),
    );
  }

  showRun(runId: string): void {
    if (runId !== this.#runId) this.#selection = {};
    this.#runId = runId;
    const showOptions = { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true };
    if (this.#panel) this.#panel.reveal(undefined, true);
    else this.#attachPanel(vscode.window.createWebviewPanel(VIEW_TYPE, "Instinct", showOptions));
    this.#scheduleUpdate();
  }

  dispose(): void {
    clearTimeout(this.#pollTimer);
    this.#subscriptions.dispose();
  }

  #attachPanel(panel: vscode.WebviewPanel): void {
    const { webview } = panel;
    const assetDirectory = vscode.Uri.joinPath(this.#services.context.extensionUri, "dist/webview");
    this.#panel = panel;
    webview.options = { enableScripts: true, localResourceRoots: [assetDirectory] };
    webview.html = createHtml(webview, assetDirectory);
    webview.onDidReceiveMessage((data: unknown) =>
      withErrorNotification(this.#services.log, async () => {
        const message = PanelMessage.parse(data);
        if (message.type === "select") this.#selection = message.selection;
        else await handlePanelAction(this.#services, this.#runId, message);
        this.#scheduleUpdate();
      }),
    );
    panel.onDidDispose(() => (this.#panel = undefined));
  }

  /** Sends one update at a time. A call without `candidateIdToSelect` is merged into any queued update. */
  #scheduleUpdate(candidateIdToSelect?: string): void {
    if (candidateIdToSelect !== undefined) this.#selection = { ...this.#selection, candidateId: candidateIdToSelect };
    else if (this.#isUpdateQueued) return;
    this.#isUpdateQueued = true;
    this.#updateQueue = this.#updateQueue.then(() =>
      withErrorNotification(this.#services.log, () => this.#sendUpdate(candidateIdToSelect)),
    );
  }

  async #sendUpdate(candidateIdToSelect: string | undefined): Promise<void> {
    const { server, executor } = this.#services;
    this.#isUpdateQueued = false;
    clearTimeout(this.#pollTimer);
    if (!this.#panel?.visible) return;
    const wasActive = executor.activeRuns.has(this.#runId);
    const view = await server
      .sendRequest("getView", { runId: this.#runId, selection: this.#selection })
      .catch((error: unknown) => {
        // `RunExecutor` reports a crash during an active run, and its "end" event schedules another update.
        if (wasActive && error instanceof ServerCrashedError) return undefined;
        throw error;
      });
    if (!view) return;
    const activeRun = executor.activeRuns.get(view.runId);
    if (view.status === "running" && !activeRun)
      this.#pollTimer = setTimeout(() => this.#scheduleUpdate(), POLL_INTERVAL_MS);
    if (!this.#panel) return;
    this.#panel.title = `Instinct: ${path.basename(view.promptPath)}`;
    await this.#panel.webview.postMessage({
      view,
      canStop: activeRun !== undefined,
      remainingSeconds: activeRun?.progress.remainingSeconds,
      candidateIdToSelect,
    } satisfies PanelUpdate);
  }
}

function createHtml(webview: vscode.Webview, assetDirectory: vscode.Uri): string {
  const getAssetUrl = (fileName: string): string =>
    webview.asWebviewUri(vscode.Uri.joinPath(assetDirectory, fileName)).toString();
  // Observable Plot inserts a <style> element into each chart, which requires 'unsafe-inline'.
  const policy = `default-src 'none'; script-src ${webview.cspSource}; style-src ${webview.cspSource} 'unsafe-inline'`;
  return `<!doctype html>
    <html lang="en">
      <head>
        <meta charset="utf-8">
        <meta http-equiv="Content-Security-Policy" content="${policy}">
        <title>Instinct</title>
        <link rel="stylesheet" href="${getAssetUrl("main.css")}">
      </head>
      <body><script src="${getAssetUrl("main.js")}"></script></body>
    </html>`;
}
