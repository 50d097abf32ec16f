// Reads the files of a task.

import path from "node:path";
import { assertFileSize, readTextFile } from "../adapters/files/text-file.ts";
import { resolveWorkspacePath } from "../adapters/files/workspace-path.ts";
import { InputError, withFileContext } from "../core/base/errors.ts";
import { LIMITS } from "../core/base/limits.ts";
import { formatNameList } from "../core/dataset/columns.ts";
import { splitSheetName } from "../core/dataset/extensions.ts";
import { listReferencedFiles } from "../core/dataset/promptfoo.ts";
import { readDataset } from "../core/dataset/records.ts";
import { createExpandedSizeError } from "../core/parsing/limit-errors.ts";
import { type PreparedTask, prepareTask, type SourceFile } from "../core/task/prepare.ts";
import { convertToInputOptions, type Options } from "../formats/options.ts";

/** A task as the user specifies it, before any file is read. */
export interface TaskSpec {
  promptPath: string;
  datasetPath?: string;
  /** The path of a file of test rows, or false for no test. */
  test?: string | false;
  options: Options;
  /** Editor buffers that replace the content on disk, by absolute path. */
  unsavedFiles?: Record<string, string>;
  /**
   * The directory that must contain the files that rows refer to. Default: the current directory, or the dataset's
   * directory if it is outside that.
   */
  workspaceRoot?: string;
}

const MAX_LISTED_LINE_COUNT = 10;

/** Returns broken rows as problems. `assertNoBrokenRows` turns them into an error. */
export async function loadTask({
  promptPath,
  datasetPath,
  test,
  options,
  unsavedFiles = {},
  workspaceRoot,
}: TaskSpec): Promise<PreparedTask> {
  const readSource = async (file: string, maxBytes: number): Promise<SourceFile> => {
    const [absolutePath, name] = [path.resolve(file), path.basename(file)];
    const text = unsavedFiles[absolutePath] ?? (await readTextFile(absolutePath, file, maxBytes)).text;
    assertFileSize(absolutePath, name, text.length, maxBytes);
    return { path: absolutePath, name, text };
  };
  const readDatasetSource = async (reference: string): Promise<SourceFile> => {
    const { file, sheetName } = splitSheetName(reference);
    const source = /\.xlsx$/i.test(file)
      ? await readWorkbookSource(file, sheetName)
      : await readSource(file, LIMITS.datasetBytes);
    return { ...source, referencedFiles: await readReferencedFiles(source, workspaceRoot) };
  };
  const prompt = await readSource(promptPath, LIMITS.promptBytes);
  if (datasetPath === undefined && !hasEmbeddedRows(prompt)) {
    const message = `${prompt.name} contains no rows. Specify an exemplar file with --exemplars, or "exemplars" in the mark.`;
    throw new InputError("invalidOption", message, { file: prompt.path });
  }
  const sources = {
    prompt,
    dataset: datasetPath === undefined ? prompt : await readDatasetSource(datasetPath),
    test: test ? await readDatasetSource(test) : undefined,
  };
  return prepareTask(sources, convertToInputOptions(options));
}

async function readWorkbookSource(file: string, sheetName: string | undefined): Promise<SourceFile> {
  const { readSheets } = await import("../adapters/files/workbook.ts");
  const [absolutePath, name] = [path.resolve(file), path.basename(file)];
  const allSheets = await readSheets(absolutePath, file);
  if (sheetName === undefined) return { path: absolutePath, name, text: "", sheets: allSheets };
  const sheets = allSheets.filter((sheet) => sheet.name === sheetName);
  if (sheets.length > 0) return { path: absolutePath, name: `${name}#${sheetName}`, text: "", sheets };
  const message = `${name}: there is no sheet "${sheetName}". Use one of: ${formatNameList(allSheets.map((sheet) => sheet.name))}.`;
  throw new InputError("invalidOption", message, { file: absolutePath });
}

/** Reads the files that promptfoo variables refer to. Their text is sent to a model, so they must be in the workspace. */
async function readReferencedFiles(
  source: SourceFile,
  workspaceRoot: string | undefined,
): Promise<Map<string, string>> {
  const texts = new Map<string, string>();
  const hasReference = (text: string): boolean => text.includes("file://");
  if (
    !hasReference(source.text) &&
    !source.sheets?.some(({ rows }) => rows.some(({ cells }) => cells.some(hasReference)))
  )
    return texts;
  const directory = path.dirname(source.path);
  const root =
    workspaceRoot ??
    (await resolveWorkspacePath(process.cwd(), directory).then(
      () => process.cwd(),
      () => directory,
    ));
  let textLength = 0;
  for (const reference of withFileContext(source, () => listReferencedFiles(readDataset(source, [])))) {
    const file = await resolveWorkspacePath(root, path.resolve(directory, reference));
    const { text } = await readTextFile(file, `${source.name}: file://${reference}`, LIMITS.valueLength);
    if ((textLength += text.length) > LIMITS.datasetBytes) throw createExpandedSizeError();
    texts.set(reference, text);
  }
  return texts;
}

export function hasEmbeddedRows({ name, text }: SourceFile): boolean {
  return /\.(ya?ml|json)$/i.test(name) && /^\s*"?testData"?\s*:/m.test(text);
}

export function assertNoBrokenRows({ problems }: PreparedTask): void {
  const [first, ...others] = problems.filter(({ kind }) => kind === "broken");
  if (!first) return;
  const { source, line, message } = first;
  const otherLines = formatProblemLines(others);
  const suffix = others.length > 0 ? ` More broken rows: ${otherLines}.` : "";
  throw new InputError("invalidDataset", `${source.name}, line ${line}: ${message}${suffix}`, {
    file: source.path,
    line,
  });
}

/** Lists the first few `problems` by file, such as "rows.csv, line 3, 7; test.csv, line 5". */
export function formatProblemLines(problems: PreparedTask["problems"]): string {
  const problemsByFile = Map.groupBy(problems.slice(0, MAX_LISTED_LINE_COUNT), ({ source }) => source);
  return Array.from(
    problemsByFile,
    ([{ name }, group]) => `${name}, line ${group.map(({ line }) => line).join(", ")}`,
  ).join("; ");
}
