// Prepares tasks from in-memory files.

import { InstinctError } from "../../src/core/base/errors.ts";
import { type CandidateContent, INSTRUCTION } from "../../src/core/model/candidate.ts";
import type { DatasetRow } from "../../src/core/model/dataset-row.ts";
import { getBaselineContent } from "../../src/core/model/task.ts";
import { FilePromptSource } from "../../src/core/prompt/file-source.ts";
import { prepareTask, type SourceFile } from "../../src/core/task/prepare.ts";
import { convertToInputOptions, type Options } from "../../src/formats/options.ts";

/** Content that is not a string is serialized as JSON. */
type TestFile = [name: string, content: unknown];

const DEFAULT_ROWS = [
  { text: "hot", output: "cold" },
  { text: "up", output: "down" },
];

/** Returns the prepared task, its prompt source, and the baseline's request for the first row. */
export function prepareTestTask(
  prompt: TestFile,
  dataset: TestFile = ["rows.json", DEFAULT_ROWS],
  options: Options = {},
) {
  const files = { prompt: createSourceFile(prompt), dataset: createSourceFile(dataset) };
  const prepared = prepareTask(files, convertToInputOptions(options));
  const promptSource = new FilePromptSource(prepared.task);
  const request = promptSource.compile(getBaselineContent(prepared.task)).renderRequest(prepared.rows[0]!);
  return { ...prepared, promptSource, request };
}

/** Prepares a dataset for a text prompt. */
export function prepareTestDataset(fileName: string, content: unknown, options?: Options, promptText = "Answer.") {
  return prepareTestTask(["p.txt", promptText], [fileName, content], options);
}

/** Creates the content of a candidate for a task whose only component is the instruction. */
export function createCandidateContent(instruction: string, demonstrations: DatasetRow[] = []): CandidateContent {
  return { components: { [INSTRUCTION]: instruction }, demonstrations };
}

/** Returns the `InstinctError` that `action` throws. Fails the test if it throws none. */
export function captureError(action: () => unknown): InstinctError {
  try {
    action();
  } catch (error) {
    if (error instanceof InstinctError) return error;
    throw error;
  }
  throw new Error("Expected action to throw an InstinctError, but it returned.");
}

function createSourceFile([name, content]: TestFile): SourceFile {
  return { path: name, name, text: typeof content === "string" ? content : JSON.stringify(content, null, 1) };
}
