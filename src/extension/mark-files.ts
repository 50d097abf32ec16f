// The paths and unsaved text of the files that a mark refers to.

import path from "node:path";
import * as vscode from "vscode";
import type { MarkSnapshot, WorkspaceMark } from "../protocol/server.ts";

export function getPromptPath({ root, mark }: WorkspaceMark): string {
  return path.resolve(root, mark.prompt);
}

export function getReferencedPaths({ root, mark }: WorkspaceMark): string[] {
  return [mark.prompt, mark.exemplars, mark.test].flatMap((file) => (file ? [path.resolve(root, file)] : []));
}

export function createSnapshot(workspaceMark: WorkspaceMark): MarkSnapshot {
  const dirtyDocuments = vscode.workspace.textDocuments.filter(({ isDirty }) => isDirty);
  const entries = getReferencedPaths(workspaceMark).flatMap((file) =>
    dirtyDocuments.filter(({ fileName }) => isSamePath(fileName, file)).map((document) => [file, document.getText()]),
  );
  return { root: workspaceMark.root, mark: workspaceMark.mark, unsavedFiles: Object.fromEntries(entries) };
}

/** Ignores case on Windows. */
export function isSamePath(a: string, b: string): boolean {
  return path.relative(a, b) === "";
}

export function isInsideDirectory(directory: string, file: string): boolean {
  const relativePath = getRelativePath(directory, file);
  return !relativePath.startsWith("../") && !path.isAbsolute(relativePath);
}

/** Uses forward slashes on every platform, as the marks file does. */
export function getRelativePath(root: string, file: string): string {
  return path.relative(root, file).replaceAll(path.sep, "/");
}
