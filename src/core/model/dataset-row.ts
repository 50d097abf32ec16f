// Dataset rows and their text form.

import { digest } from "../base/digest.ts";
import type { Message } from "./chat.ts";

export interface Example {
  inputs: Record<string, string>;
  /** Every accepted output. A demonstration shows the first. */
  expected: string[];
  /** Earlier messages of the conversation. */
  history?: Message[];
  /** The split that the dataset assigns to this row. */
  split?: "training" | "validation" | "test";
  /** The comparison that the dataset prescribes for this row: string equality, or a substring with or without case. */
  assertion?: "equals" | "contains" | "icontains";
  /** 1-based line in the dataset file. */
  line: number;
}

export interface DatasetRow extends Example {
  id: string;
}

/** Independent of the order of the inputs, the case of their names, outer whitespace and line endings. */
export function computeRowId({ inputs, history }: Pick<Example, "inputs" | "history">): string {
  const values = Object.entries(inputs)
    .map(([name, value]) => ({ name: name.toLowerCase(), value: value.trim().replaceAll("\r\n", "\n") }))
    .toSorted((a, b) => (a.name < b.name ? -1 : 1))
    .map(({ value }) => value);
  return digest([values, history ?? []]).slice(0, 16);
}

/** Formats the inputs listed in `names` as message text. Values are labeled only if there are several. */
export function formatInputs(row: Pick<Example, "inputs">, names: readonly string[] = Object.keys(row.inputs)): string {
  return names.map((name) => (names.length > 1 ? `${name}: ` : "") + (row.inputs[name] ?? "")).join("\n");
}

export function formatExample(row: Pick<Example, "inputs" | "expected">): string {
  return `Input: ${formatInputs(row)}\nOutput: ${row.expected[0]}`;
}
