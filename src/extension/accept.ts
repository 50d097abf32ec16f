// Shows a candidate as a diff against the prompt file, then applies it as one undoable edit.

import path from "node:path";
import * as vscode from "vscode";
import { getCommonPrefixLength } from "../core/base/collections.ts";
import { getErrorMessage } from "../core/base/errors.ts";
import type { Acceptance } from "../core/prompt/accept.ts";
import type { Params } from "../protocol/server.ts";
import { escapeMarkup } from "./notifications.ts";
import { getErrorData, type ServerClient } from "./server-client.ts";
import type { Services } from "./services.ts";

export async function acceptCandidate(services: Services, runId: string, candidateId: string): Promise<void> {
  const { server, markStore, previews } = services;
  const promptPath = await server.sendRequest("getPromptPath", { runId, roots: markStore.roots });
  const document = await vscode.workspace.openTextDocument(promptPath);
  const fileName = path.basename(document.fileName);
  const currentText = document.getText();
  const acceptance = await planAcceptance(server, { runId, candidateId, currentText });
  if (!acceptance) return;
  if (acceptance.text === currentText)
    return void vscode.window.showInformationMessage(escapeMarkup(`${fileName} already contains ${candidateId}.`));

  const warning = acceptance.hasOtherChanges
    ? " The rest of the prompt has changed since the run started, so its score may differ."
    : "";
  const message = escapeMarkup(`Write ${candidateId} into ${fileName}?${warning}`);
  if (!(await previews.confirmDiff(document, acceptance.text, candidateId, message))) return;
  if (document.getText() !== currentText) return acceptCandidate(services, runId, candidateId);

  // Saving a dirty document would also write the user's unsaved edits.
  const wasDirty = document.isDirty;
  if (!(await vscode.workspace.applyEdit(createMinimalEdit(document, acceptance.text))))
    throw new Error(`Could not write ${candidateId} into ${fileName}. Check that the file is not read-only.`);
  if (!wasDirty && !(await document.save()))
    throw new Error(`${candidateId} is in the editor, but ${fileName} could not be saved.`);
  await server.sendRequest("recordAcceptance", { runId, candidateId, undoPatch: acceptance.undoPatch });
  await markStore.refresh();
}

/** Returns undefined if the instruction was edited after the run started and the user declines to replace it. */
async function planAcceptance(
  server: ServerClient,
  params: Omit<Params<"planAcceptance">, "force">,
): Promise<Acceptance | undefined> {
  try {
    return await server.sendRequest("planAcceptance", { ...params, force: false });
  } catch (error) {
    if (getErrorData(error)?.code !== "instructionChanged") throw error;
    const choice = await vscode.window.showWarningMessage(
      "Replace your edited instruction?",
      { modal: true, detail: getErrorMessage(error) },
      "Show the Change",
    );
    return choice && server.sendRequest("planAcceptance", { ...params, force: true });
  }
}

/** Replaces only the range of lines that differs, which preserves cursors and decorations outside it. */
function createMinimalEdit(document: vscode.TextDocument, newText: string): vscode.WorkspaceEdit {
  const [oldLines, newLines] = [document.getText().split(/(?<=\n)/), newText.split(/(?<=\n)/)];
  const prefixLength = getCommonPrefixLength(oldLines, newLines);
  const suffixLength = getCommonPrefixLength(
    oldLines.slice(prefixLength).toReversed(),
    newLines.slice(prefixLength).toReversed(),
  );
  const getLineStart = (lineIndex: number): vscode.Position =>
    document.positionAt(oldLines.slice(0, lineIndex).join("").length);
  const edit = new vscode.WorkspaceEdit();
  edit.replace(
    document.uri,
    new vscode.Range(getLineStart(prefixLength), getLineStart(oldLines.length - suffixLength)),
    newLines.slice(prefixLength, newLines.length - suffixLength).join(""),
  );
  return edit;
}
