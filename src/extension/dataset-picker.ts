// Finds the workspace files that could be a prompt's dataset (exemplars), and lets the user pick one.

import path from "node:path";
import * as vscode from "vscode";
import { DATASET_EXTENSIONS } from "../core/dataset/extensions.ts";
import { getMarkKey, MARKS_FILE } from "../formats/mark-key.ts";
import type { WorkspaceMark } from "../protocol/server.ts";
import { createSnapshot, getPromptPath, getRelativePath, isSamePath } from "./mark-files.ts";
import { escapeMarkup } from "./notifications.ts";
import type { ServerClient } from "./server-client.ts";

const CONFIG_FILE_PATTERN = /^(package(-lock)?|[jt]sconfig.*|pnpm-.*|\..*|~\$.*)\.\w+$/;
const MAX_FILE_COUNT = 500;

/** Lists the files nearest to the prompt first. Returns an absolute path, or undefined if the user cancels. */
export async function pickDataset(workspaceMark: WorkspaceMark): Promise<string | undefined> {
  const { root, mark } = workspaceMark;
  const promptPath = getPromptPath(workspaceMark);
  const countPathSegments = (file: string): number =>
    path.relative(path.dirname(promptPath), file).split(path.sep).length;
  const fileItems = (await findDatasetFiles(promptPath, root, "**/*"))
    .toSorted((a, b) => countPathSegments(a) - countPathSegments(b) || a.localeCompare(b))
    .map((file) => ({
      label: escapeMarkup(path.basename(file)),
      description: escapeMarkup(getRelativePath(root, path.dirname(file))),
      file,
    }));
  const browseItem = { label: "$(folder-opened) Browse…", file: undefined };
  const item = await vscode.window.showQuickPick([...fileItems, browseItem], {
    title: `Exemplars for ${getMarkKey(mark)}`,
    placeHolder: "A file of inputs and their expected outputs",
    matchOnDescription: true,
  });
  if (!item || item.file) return item?.file;
  const uris = await vscode.window.showOpenDialog({
    defaultUri: vscode.Uri.file(root),
    filters: { Exemplars: DATASET_EXTENSIONS },
  });
  return uris?.[0]?.fsPath;
}

/** Returns the dataset file in the prompt's directory, if there is exactly one and it is valid for the prompt. */
export async function findOnlySiblingDataset(
  server: ServerClient,
  workspaceMark: WorkspaceMark,
): Promise<string | undefined> {
  const { root, mark } = workspaceMark;
  const promptPath = getPromptPath(workspaceMark);
  const [file, ...otherFiles] = await findDatasetFiles(promptPath, path.dirname(promptPath), "*");
  if (file === undefined || otherFiles.length > 0) return undefined;
  const snapshot = createSnapshot({ root, mark: { ...mark, exemplars: getRelativePath(root, file) } });
  return server.sendRequest("previewTask", { snapshot, maxCallValues: [] }).then(
    () => file,
    () => undefined,
  );
}

/** `stemGlob` matches a path relative to `directory`, without its extension. */
async function findDatasetFiles(promptPath: string, directory: string, stemGlob: string): Promise<string[]> {
  const pattern = new vscode.RelativePattern(vscode.Uri.file(directory), `${stemGlob}.{${DATASET_EXTENSIONS.join()}}`);
  const uris = await vscode.workspace.findFiles(pattern, "**/{node_modules,.*}/**", MAX_FILE_COUNT);
  return uris
    .map(({ fsPath }) => fsPath)
    .filter((file) => {
      const fileName = path.basename(file);
      return !isSamePath(file, promptPath) && fileName !== MARKS_FILE && !CONFIG_FILE_PATTERN.test(fileName);
    });
}
