// Identifies rows that differ only in case, whitespace or punctuation. They share a split, and count as one observation.

import type { Example } from "../model/dataset-row.ts";

/** Equal for near-duplicate rows. Separators between digits are kept, so that "1 23" and "12 3" differ. */
export function getGroupKey({ inputs, history = [] }: Pick<Example, "inputs" | "history">): string {
  const texts = [...history.map(({ content }) => content), ...Object.values(inputs).map(simplifyText).toSorted()];
  return texts.map(simplifyText).join("\n");
}

function simplifyText(text: string): string {
  const spaced = text
    .normalize("NFKC")
    .toLowerCase()
    .replaceAll(/[^\p{L}\p{M}\p{N}]+/gu, " ");
  return spaced.replaceAll(/(?<!\p{N}) | (?!\p{N})/gu, "") || text.trim();
}
