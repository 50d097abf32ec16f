// The extension's entry point. It creates and registers the services. Models, parsing and scoring run in the server.

import path from "node:path";
import * as vscode from "vscode";
import { MarkAnnotations } from "./annotations.ts";
import { createCommands } from "./commands.ts";
import { MarkStore } from "./mark-store.ts";
import { createMarkTree } from "./mark-tree.ts";
import { withErrorNotification } from "./notifications.ts";
import { RunPanel } from "./panel.ts";
import { PreviewProvider } from "./preview-provider.ts";
import { RunExecutor } from "./run-executor.ts";
import { ServerClient } from "./server-client.ts";
import type { Services } from "./services.ts";

/** A server process applies these settings only once. */
const RESTART_SETTINGS = ["instinct.device", "instinct.gpuPackages", "http.proxy", "http.noProxy"];

export function activate(context: vscode.ExtensionContext): void {
  if (vscode.workspace.isTrusted) registerServices(context);
  else context.subscriptions.push(vscode.workspace.onDidGrantWorkspaceTrust(() => registerServices(context)));
}

function registerServices(context: vscode.ExtensionContext): void {
  const log = vscode.window.createOutputChannel("Instinct", { log: true });
  const server = new ServerClient(context.asAbsolutePath("dist/server.js"), log);
  const markStore = new MarkStore(server, path.join(context.globalStorageUri.fsPath, "example"));
  const executor = new RunExecutor(server, context.secrets, log);
  const previews = new PreviewProvider();
  const services: Services = { context, log, server, markStore, executor, previews };
  const panel = new RunPanel(services);
  const commands = Object.entries(createCommands(services, panel)).map(([name, handleCommand]) =>
    vscode.commands.registerCommand(`instinct.${name}`, (argument: never) =>
      withErrorNotification(log, () => handleCommand(argument)),
    ),
  );
  let isRestartPending = false;
  const restartServerIfIdle = (): void => {
    if (!isRestartPending || executor.activeRuns.size > 0) return;
    isRestartPending = false;
    server.restart();
  };
  context.subscriptions.push(
    ...commands,
    new MarkAnnotations(server, markStore),
    vscode.window.registerTreeDataProvider("instinct.tasks", createMarkTree(markStore)),
    executor.onDidChange(({ type }) => {
      if (type !== "progress") void markStore.refresh().then(restartServerIfIdle);
    }),
    vscode.workspace.onDidChangeConfiguration((event) => {
      isRestartPending ||= RESTART_SETTINGS.some((name) => event.affectsConfiguration(name));
      restartServerIfIdle();
    }),
    panel,
    previews,
    executor,
    markStore,
    server,
    log,
  );
  setImmediate(() => void markStore.refresh());
}
