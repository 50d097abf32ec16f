// Reads and edits the marks file of a workspace directory.

import { existsSync } from "node:fs";
import { applyEdits, modify } from "jsonc-parser";
import { readTextFile, type TextFile, writeTextFile } from "../adapters/files/text-file.ts";
import { resolveWorkspacePath } from "../adapters/files/workspace-path.ts";
import { withFileContext } from "../core/base/errors.ts";
import { LIMITS } from "../core/base/limits.ts";
import { splitSheetName } from "../core/dataset/extensions.ts";
import { getMarkKey, MARKS_FILE } from "../formats/mark-key.ts";
import { createEmptyMarksText, Mark, parseMarks } from "../formats/marks.ts";
import type { TaskSpec } from "./sources.ts";

/** A mark comes from a repository, so its files must be inside `root`. */
export async function resolveMark(root: string, { prompt, exemplars, test, ...options }: Mark): Promise<TaskSpec> {
  const resolveDatasetPath = async (reference: string): Promise<string> => {
    const { file } = splitSheetName(reference);
    return (await resolveWorkspacePath(root, file)) + reference.slice(file.length);
  };
  return {
    promptPath: await resolveWorkspacePath(root, prompt),
    datasetPath: exemplars && (await resolveDatasetPath(exemplars)),
    test: test && (await resolveDatasetPath(test)),
    options,
  };
}

export async function readMarks(root: string): Promise<Mark[]> {
  return (await readMarksFile(root)).marks;
}

/** Replaces, adds or (if `mark` is undefined) removes the mark with `key`. The rest of the file is preserved. */
export async function saveMark(root: string, key: string, mark: Mark | undefined): Promise<void> {
  const { file, content, marks } = await readMarksFile(root);
  const index = marks.findIndex((each) => getMarkKey(each) === key);
  if (index < 0 && !mark) return;
  if (mark) await resolveMark(root, Mark.parse(mark));
  const text = content.text.trim() === "" ? createEmptyMarksText() : content.text;
  const edits = modify(text, ["marks", index], mark, { formattingOptions: { insertSpaces: true, tabSize: 2 } });
  await writeTextFile(file, { ...content, text: applyEdits(text, edits) });
}

async function readMarksFile(root: string): Promise<{ file: string; content: TextFile; marks: Mark[] }> {
  const file = await resolveWorkspacePath(root, MARKS_FILE);
  const content = existsSync(file)
    ? await readTextFile(file, MARKS_FILE, LIMITS.promptBytes)
    : { text: "", bomEncoding: null };
  return { file, content, marks: withFileContext({ path: file, name: MARKS_FILE }, () => parseMarks(content.text)) };
}
