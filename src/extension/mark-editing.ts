// Creates and updates marks: a prompt, its dataset, and the answers to any questions about that dataset.

import path from "node:path";
import * as vscode from "vscode";
import { getMarkKey, MARKS_FILE } from "../formats/mark-key.ts";
import type { WorkspaceMark } from "../protocol/server.ts";
import { findOnlySiblingDataset, pickDataset } from "./dataset-picker.ts";
import { createSnapshot, getRelativePath, isInsideDirectory } from "./mark-files.ts";
import { escapeMarkup } from "./notifications.ts";
import { isQuestion, pickAnswer } from "./option-pickers.ts";
import { getErrorData } from "./server-client.ts";
import type { Services } from "./services.ts";

interface MarkPromptOptions {
  /** Save the mark even if the prompt already has one. */
  overwrite?: boolean;
  /** Default: the existing mark's dataset, the prompt file's own rows, or a file that the user picks. */
  datasetPath?: string;
}

/** Returns the mark for `uri` (default: the active file) and its selection, and creates it if there is none. */
export async function markPrompt(
  services: Services,
  uri: vscode.Uri | undefined,
  { overwrite = false, datasetPath }: MarkPromptOptions = {},
): Promise<WorkspaceMark | undefined> {
  const { server, markStore } = services;
  const editor = vscode.window.activeTextEditor;
  const promptUri = uri ?? editor?.document.uri;
  if (promptUri?.scheme !== "file")
    throw new Error("The active editor is not a file on disk. Open or save a prompt file first.");
  const promptPath = promptUri.fsPath;
  const root = markStore.roots.find((directory) => isInsideDirectory(directory, promptPath));
  if (root === undefined)
    throw new Error(`${promptPath} is outside the workspace. Open its directory, where ${MARKS_FILE} will be stored.`);
  const document = await vscode.workspace.openTextDocument(promptUri);
  const selection = editor?.document === document ? editor.selection : new vscode.Range(0, 0, 0, 0);
  const fileMarks = markStore.getMarks(promptPath);
  if (!overwrite && selection.isEmpty && fileMarks.length === 1 && !fileMarks[0]!.mark.literal) return fileMarks[0];

  const { literal, span, hasEmbeddedRows } = await server.sendRequest("locatePrompt", {
    path: promptPath,
    text: document.getText(),
    start: document.offsetAt(selection.start),
    end: document.offsetAt(selection.end),
  });
  const prompt = getRelativePath(root, promptPath);
  const existingMark = fileMarks.find(({ mark }) => getMarkKey(mark) === getMarkKey({ prompt, literal }));
  if (existingMark && !overwrite && !span) return existingMark;
  const workspaceMark = { root, mark: { ...existingMark?.mark, prompt, literal, span } };
  if (datasetPath !== undefined) return setDataset(services, workspaceMark, datasetPath);
  if (hasEmbeddedRows || existingMark) return resolveQuestionsAndSave(services, workspaceMark);
  const siblingPath = await findOnlySiblingDataset(server, workspaceMark);
  return siblingPath ? setDataset(services, workspaceMark, siblingPath) : changeDataset(services, workspaceMark);
}

/** Sets `uri` (default: the active file) as the dataset of a prompt that the user picks. */
export async function markDataset(services: Services, uri: vscode.Uri | undefined): Promise<WorkspaceMark | undefined> {
  const datasetPath = (uri ?? vscode.window.activeTextEditor?.document.uri)?.fsPath;
  if (datasetPath === undefined) throw new Error("No editor is active. Open an exemplar file first.");
  const markItems = createMarkItems(services.markStore.marks);
  const browseItem = { label: "$(folder-opened) Another prompt file…", workspaceMark: undefined };
  const title = `Which prompt is ${path.basename(datasetPath)} for?`;
  const item =
    markItems.length === 0 ? browseItem : await vscode.window.showQuickPick([...markItems, browseItem], { title });
  if (!item) return undefined;
  if (item.workspaceMark) return setDataset(services, item.workspaceMark, datasetPath);
  const defaultUri = vscode.Uri.file(path.dirname(datasetPath));
  const promptUri = (await vscode.window.showOpenDialog({ title: "Prompt file", defaultUri }))?.[0];
  return promptUri && markPrompt(services, promptUri, { overwrite: true, datasetPath });
}

/** Saves the mark with a dataset that the user picks. Returns undefined if the user cancels. */
export async function changeDataset(
  services: Services,
  workspaceMark: WorkspaceMark,
): Promise<WorkspaceMark | undefined> {
  const datasetPath = await pickDataset(workspaceMark);
  return datasetPath === undefined ? undefined : setDataset(services, workspaceMark, datasetPath);
}

export function createMarkItems(marks: WorkspaceMark[]): { label: string; workspaceMark: WorkspaceMark }[] {
  return marks.map((workspaceMark) => ({ label: escapeMarkup(getMarkKey(workspaceMark.mark)), workspaceMark }));
}

/** If the dataset changes, clears the fields that refer to the previous file's lines and columns. */
function setDataset(
  services: Services,
  { root, mark }: WorkspaceMark,
  datasetPath: string,
): Promise<WorkspaceMark | undefined> {
  const exemplars = getRelativePath(root, datasetPath);
  const clearedFields =
    exemplars === mark.exemplars ? {} : { pin: undefined, exclude: undefined, expected: undefined, inputs: undefined };
  return resolveQuestionsAndSave(services, { root, mark: { ...mark, ...clearedFields, exemplars } });
}

/**
 * Shows a picker for each question about the dataset, and saves the mark. Returns undefined if the user cancels. Other
 * errors appear in Problems and when a run starts.
 */
export async function resolveQuestionsAndSave(
  services: Services,
  workspaceMark: WorkspaceMark,
): Promise<WorkspaceMark | undefined> {
  const { server, markStore } = services;
  const errorData = await server
    .sendRequest("previewTask", { snapshot: createSnapshot(workspaceMark), maxCallValues: [] })
    .then(() => undefined, getErrorData);
  if (!isQuestion(errorData)) return markStore.saveMark(workspaceMark);
  const changes = await pickAnswer(server, workspaceMark, errorData);
  return (
    changes && resolveQuestionsAndSave(services, { ...workspaceMark, mark: { ...workspaceMark.mark, ...changes } })
  );
}
