// Handles the messages that the panel's buttons send.

import path from "node:path";
import * as vscode from "vscode";
import type { StoredRunCommand } from "../core/model/run-command.ts";
import { formatCost } from "../core/report/format.ts";
import type { PanelAction } from "../protocol/panel.ts";
import { acceptCandidate } from "./accept.ts";
import { startRerun } from "./rerun.ts";
import { getErrorData } from "./server-client.ts";
import type { Services } from "./services.ts";
import { promptForApiKey } from "./settings.ts";

type CapName = "maxCalls" | "maxCost";

const STATUS_MESSAGE_TIMEOUT_MS = 3000;

const EXPORT_ITEMS = [
  { label: "Markdown", description: "the verdict and every candidate", format: "md" },
  { label: "CSV", description: "every answer", format: "csv" },
  { label: "JSON", description: "both", format: "json" },
] as const;

export async function handlePanelAction(services: Services, runId: string, action: PanelAction): Promise<void> {
  const { executor } = services;
  switch (action.type) {
    case "stop":
      return executor.stopRun(runId);
    case "resume":
      return resumeRun(services, runId);
    case "confirm":
      return executeWithinMaxCost(services, { kind: "confirm", runId });
    case "try":
      return executeWithinMaxCost(services, {
        kind: "try",
        runId,
        instruction: action.instruction,
        parentId: action.parentId,
      });
    case "accept":
      return acceptCandidate(services, runId, action.candidateId);
    case "rerun":
      return startRerun(services, runId);
    case "export":
      return exportRun(services, runId);
    case "copy":
      return copyInstruction(services, runId, action.candidateId);
  }
}

/** First prompts for a new API key or a higher cap, if pauseCode requires one. */
async function resumeRun({ server, executor, context }: Services, runId: string): Promise<void> {
  const [models, { pauseCode, callCount, cost = 0 }] = await Promise.all([
    server.sendRequest("getModelConfig", { runId }),
    server.sendRequest("getView", { runId, selection: {} }),
  ]);
  const { baseUrl } = models.target;
  const requiresApiKey = baseUrl !== undefined && pauseCode === "authenticationFailed";
  if (requiresApiKey && !(await promptForApiKey(context.secrets, baseUrl))) return;
  let caps: Partial<Record<CapName, number>> | undefined = {};
  if (pauseCode === "maxCallsReached") caps = await promptForCap("maxCalls", callCount);
  if (pauseCode === "maxCostReached") caps = await promptForCap("maxCost", cost);
  if (caps) await executor.executeCommand({ kind: "resume", runId, ...caps });
}

/** If maxCost interrupts `command` on a finished run, prompts for a higher cap and repeats the command. */
async function executeWithinMaxCost(services: Services, command: StoredRunCommand): Promise<void> {
  const { server, executor } = services;
  const { runId } = command;
  try {
    await executor.executeCommand(command);
  } catch (error) {
    if (getErrorData(error)?.code !== "maxCostReached") throw error;
    const { status, cost = 0 } = await server.sendRequest("getView", { runId, selection: {} });
    if (status !== "finished") throw error;
    const caps = await promptForCap("maxCost", cost);
    if (!caps) return;
    await executor.executeCommand({ kind: "resume", runId, ...caps });
    await executeWithinMaxCost(services, command);
  }
}

/** `usedAmount` is the run's call count or cost so far. Returns undefined if the user cancels. */
async function promptForCap(name: CapName, usedAmount: number): Promise<Partial<Record<CapName, number>> | undefined> {
  const isCallCap = name === "maxCalls";
  const usedText = isCallCap ? String(usedAmount) : formatCost(usedAmount);
  const isValid = (value: number): boolean =>
    value > usedAmount && (isCallCap ? Number.isSafeInteger(value) : Number.isFinite(value));
  const input = await vscode.window.showInputBox({
    title: `The run reached ${name}`,
    prompt: `Enter a higher cap on the run's total ${isCallCap ? "calls" : "cost"}. It has used ${usedText}.`,
    ignoreFocusOut: true,
    validateInput: (text) =>
      isValid(Number(text)) ? undefined : `${name} must be ${isCallCap ? "an integer" : "a number"} above ${usedText}.`,
  });
  return input === undefined ? undefined : { [name]: Number(input) };
}

async function exportRun({ server, markStore }: Services, runId: string): Promise<void> {
  const format = (await vscode.window.showQuickPick(EXPORT_ITEMS, { title: "Export the run as" }))?.format;
  if (!format) return;
  const defaultUri = vscode.Uri.file(path.join(markStore.roots[0]!, `instinct-${runId}.${format}`));
  const uri = await vscode.window.showSaveDialog({ defaultUri });
  if (!uri) return;
  await vscode.workspace.fs.writeFile(uri, Buffer.from(await server.sendRequest("exportRun", { runId, format })));
  await vscode.window.showTextDocument(uri, { viewColumn: vscode.ViewColumn.One });
}

async function copyInstruction({ server }: Services, runId: string, candidateId: string): Promise<void> {
  const { selected } = await server.sendRequest("getView", { runId, selection: { candidateId } });
  await vscode.env.clipboard.writeText(selected.instruction);
  vscode.window.setStatusBarMessage("Copied the instruction.", STATUS_MESSAGE_TIMEOUT_MS);
}
