// The handlers of the editor commands, keyed by command id without the "instinct." prefix.

import { existsSync } from "node:fs";
import { cp } from "node:fs/promises";
import path from "node:path";
import * as vscode from "vscode";
import { catchInputError } from "../core/base/errors.ts";
import { parseBaseUrl } from "../core/model/model-config.ts";
import type { RunKind } from "../core/model/run-command.ts";
import { getMarkKey, MARKS_FILE } from "../formats/mark-key.ts";
import type { WorkspaceMark } from "../protocol/server.ts";
import { createMarkItems, markDataset, markPrompt } from "./mark-editing.ts";
import { getPromptPath } from "./mark-files.ts";
import { pickLocalModel, pickTargetModel } from "./model-pickers.ts";
import { escapeMarkup } from "./notifications.ts";
import type { RunPanel } from "./panel.ts";
import { showPreflight } from "./preflight.ts";
import type { Services } from "./services.ts";
import { promptForApiKey, readApiKey, readModelOptions, readRuntimeOptions } from "./settings.ts";

/** A context menu passes a URI, a CodeLens or the tree passes a mark, and the Command Palette passes nothing. */
type MarkArgument = vscode.Uri | WorkspaceMark | undefined;

const STATUS_MESSAGE_TIMEOUT_MS = 5000;

export function createCommands(services: Services, panel: RunPanel): Record<string, (argument: never) => unknown> {
  const { markStore, executor, previews, context } = services;
  const startRun = async (kind: RunKind, argument: MarkArgument): Promise<void> => {
    const workspaceMark = await resolveMarkArgument(services, argument);
    if (workspaceMark) await showPreflight(services, kind, workspaceMark);
  };
  return {
    optimize: (argument: MarkArgument) => startRun("optimize", argument),
    evaluate: (argument: MarkArgument) => startRun("evaluate", argument),
    markPrompt: async (uri: vscode.Uri | undefined) =>
      showMarkedStatus(await markPrompt(services, uri, { overwrite: true })),
    markExemplars: async (uri: vscode.Uri | undefined) => showMarkedStatus(await markDataset(services, uri)),
    unmark: (workspaceMark: WorkspaceMark) => markStore.removeMark(workspaceMark),
    showRun: (runId: string) => panel.showRun(runId),
    apply: () => previews.resolveConfirmation(true),
    stop: () => executor.stopAllRuns(),
    refresh: () => markStore.refresh(),
    chooseBlackBox: () => pickTargetModel(services),
    chooseWhiteBox: () => pickLocalModel(services),
    setKey: () => {
      const { baseUrl } = readModelOptions();
      return baseUrl === undefined ? pickTargetModel(services) : promptForApiKey(context.secrets, baseUrl);
    },
    doctor: () => showDiagnostics(services),
    optimizeExample: async () => showPreflight(services, "optimize", await openExample(services)),
  };
}

async function resolveMarkArgument(services: Services, argument: MarkArgument): Promise<WorkspaceMark | undefined> {
  const { markStore } = services;
  if (argument && "mark" in argument) return argument;
  await markStore.refresh();
  const hasActiveFile = vscode.window.activeTextEditor?.document.uri.scheme === "file";
  if (argument || hasActiveFile || markStore.marks.length === 0) return markPrompt(services, argument);
  const item = await vscode.window.showQuickPick(createMarkItems(markStore.marks), { title: "Which prompt?" });
  return item?.workspaceMark;
}

function showMarkedStatus(workspaceMark: WorkspaceMark | undefined): void {
  if (!workspaceMark) return;
  const message = escapeMarkup(`Marked ${getMarkKey(workspaceMark.mark)} in ${MARKS_FILE}.`);
  vscode.window.setStatusBarMessage(message, STATUS_MESSAGE_TIMEOUT_MS);
}

async function openExample({ markStore, context }: Services): Promise<WorkspaceMark> {
  const { exampleRoot } = markStore;
  const marksPath = path.join(exampleRoot, MARKS_FILE);
  if (!existsSync(marksPath)) await cp(context.asAbsolutePath("examples"), exampleRoot, { recursive: true });
  await markStore.refresh();
  const workspaceMark = markStore.marks.find(({ root }) => root === exampleRoot);
  if (!workspaceMark)
    throw new Error(`${marksPath} contains no valid mark. Delete ${exampleRoot} to restore the example.`);
  await vscode.window.showTextDocument(vscode.Uri.file(getPromptPath(workspaceMark)), { preview: false });
  return workspaceMark;
}

async function showDiagnostics({ server, context, previews }: Services): Promise<void> {
  const options = readModelOptions();
  // An invalid baseUrl has no stored API key. The server reports it as a failed check.
  const validUrl = catchInputError(() => parseBaseUrl(options.baseUrl ?? ""));
  const runtime = readRuntimeOptions(await readApiKey(context.secrets, validUrl?.href));
  const diagnostics = await vscode.window.withProgress(
    { location: vscode.ProgressLocation.Notification, title: "Checking Instinct's setup" },
    () => server.sendRequest("runDiagnostics", { options, runtime }),
  );
  const report = diagnostics.map(({ part, ok, text }) => `${ok ? "ok" : "FAILED"}  ${part}\n    ${text}\n`).join("\n");
  await vscode.window.showTextDocument(previews.createDocument("Instinct doctor.txt", report));
}
