// Mark identity. This module has no runtime imports, so the extension host can load it without the schema.

import type { Mark } from "./marks.ts";

export const MARKS_FILE = "instinct.json";

/** Marks with equal keys refer to the same prompt. A source file can contain several prompts. */
export function getMarkKey({ prompt, literal }: Pick<Mark, "prompt" | "literal">): string {
  return [prompt, literal?.name ?? literal?.line].filter((part) => part !== undefined).join(":");
}
