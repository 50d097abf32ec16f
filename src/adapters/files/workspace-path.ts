// Confines paths from a workspace's files to that workspace.

import { realpath } from "node:fs/promises";
import path from "node:path";
import { InputError } from "../../core/base/errors.ts";

/** Resolves `relativePath` against `root`. Throws if the result is outside `root`, before or after following symlinks. */
export async function resolveWorkspacePath(root: string, relativePath: string): Promise<string> {
  const file = path.resolve(root, relativePath);
  // The lexical check comes first, because accessing a network path can leak credentials.
  if (isOutside(root, file) || isOutside(await realpath(root), await realpath(file).catch(() => realpath(root))))
    throw new InputError(
      "outsideWorkspace",
      `${relativePath} is outside the workspace ${root}. Move the file into it.`,
    );
  return file;
}

export function isOutside(directory: string, file: string): boolean {
  const relativePath = path.relative(directory, file);
  return relativePath.split(path.sep)[0] === ".." || path.isAbsolute(relativePath);
}
