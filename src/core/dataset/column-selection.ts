// Assigns a table's columns to the inputs and the expected output, from the user's options or by inference.

import { InputError } from "../base/errors.ts";
import { type Columns, createMentionCheck, formatNameList } from "./columns.ts";
import { inferExpectedColumn, resolveColumn } from "./expected-column.ts";
import { inferInputColumns, isPathInside } from "./input-columns.ts";
import type { RecordTable } from "./record-table.ts";

export interface ColumnOptions {
  /** The columns that the user selected. */
  overrides: Partial<Columns>;
  /** The columns that the prompt's variables read. */
  boundInputs: readonly string[];
  promptText: string;
  /** False if the prompt has its own user message, so that only `boundInputs` can be sent. */
  acceptsUnboundInputs: boolean;
  /** Whether the metric or the response format requires JSON. */
  requiresJson: boolean;
}

/** `omitted` lists the columns that inference excluded from the inputs. */
export function selectColumns(table: RecordTable, options: ColumnOptions): Columns & { omitted: string[] } {
  const { overrides, boundInputs } = options;
  const isMentioned = createMentionCheck(options.promptText);
  const requestedInputs = overrides.inputs?.map((name) => resolveColumn(table, name, "inputs"));
  const knownInputs = [...boundInputs, ...(requestedInputs ?? [])];
  const expected =
    overrides.expected === undefined
      ? inferExpectedColumn(table, { ...options, knownInputs, isMentioned })
      : resolveColumn(table, overrides.expected, "expected");
  if (knownInputs.some((name) => isPathInside(expected, name) || isPathInside(name, expected))) {
    throw new InputError(
      "invalidOption",
      `expected is "${expected}", but that column is also an input. Select another column with --expected, or remove it from --inputs and the prompt's variables.`,
    );
  }
  const { inputs, omitted } =
    requestedInputs && knownInputs.length > 0
      ? { inputs: requestedInputs, omitted: [] }
      : inferInputColumns(table, { ...options, expected, isMentioned });
  if (inputs.length + boundInputs.length > 0) return { inputs, expected, omitted };
  throw new InputError(
    "invalidDataset",
    `no input column was found. The columns are ${formatNameList([...table.valueCounts.keys()])}. Select one with --inputs.`,
  );
}
