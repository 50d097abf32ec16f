// The schema of instinct.json: the prompts of a workspace and their exemplars. It never names a model or a key.

import { z } from "zod";
import { InputError } from "../core/base/errors.ts";
import { readJson } from "../core/parsing/json.ts";
import { isRecord } from "../core/parsing/values.ts";
import { Options } from "./options.ts";

const MARKS_VERSION = 1;

export const Mark = z.strictObject({
  prompt: z.string().describe("The prompt file, relative to this file."),
  exemplars: z.string().optional().describe("The exemplar file. Not needed if the prompt file contains its own rows."),
  test: z
    .union([z.string(), z.literal(false)])
    .optional()
    .describe("A file of test rows, or false for no test."),
  ...Options.shape,
});
export type Mark = z.infer<typeof Mark>;

export const MarksFile = z.strictObject({
  $schema: z.string().optional(),
  version: z.literal(MARKS_VERSION),
  marks: z.array(Mark),
});

export function parseMarks(text: string): Mark[] {
  if (text.trim() === "") return [];
  const { value, lines } = readJson(text);
  if (isRecord(value) && Number(value.version) > MARKS_VERSION) {
    throw new InputError(
      "unsupportedVersion",
      `version is ${Number(value.version)}, but this release reads version ${MARKS_VERSION}. Update Instinct.`,
    );
  }
  // The round trip converts `RawNumber` values to numbers.
  const parsed = MarksFile.safeParse(JSON.parse(JSON.stringify(value ?? null)));
  if (parsed.success) return parsed.data.marks;
  const { path, message } = parsed.error.issues[0]!;
  const mark: unknown = isRecord(value) && Array.isArray(value.marks) ? value.marks[Number(path[1])] : undefined;
  throw new InputError("invalidMarks", `${path.join(".") || "the root value"}: ${message}.`, { line: lines.get(mark) });
}

export function createEmptyMarksText(): string {
  return `${JSON.stringify({ version: MARKS_VERSION, marks: [] }, null, 2)}\n`;
}
