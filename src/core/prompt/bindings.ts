// Binds a prompt's variables to dataset columns, and resolves their values for a row.

import { InputError } from "../base/errors.ts";
import { createMentionCheck, findColumn, formatNameList } from "../dataset/columns.ts";
import { getField } from "../dataset/fields.ts";
import type { Example } from "../model/dataset-row.ts";
import type { Binding } from "../model/task.ts";
import { formatValue } from "../parsing/values.ts";
import type { PromptDocument } from "./document/document.ts";

/** A condition, a loop, a section or a default, in Jinja or Handlebars. */
const CONDITIONAL_TAG_PATTERN =
  /^\{\{~?\s*(?:[#^]|else\s)|\s(?:if|elif|for|or)\s|^\{%-?(?:if|elif|for)\b|\|\s*(?:default|d)\b/;

/**
 * Precedence: `overrides`, then `columns`, then the prompt file's `defaults`. Omits variables that match none.
 * `hasPath` tests whether a dotted path into a column has values.
 */
export function bindVariables(
  variables: readonly string[],
  columns: readonly string[],
  overrides: Record<string, Binding> = {},
  defaults: Record<string, string> = {},
  hasPath: (path: string) => boolean = () => false,
): Record<string, Binding> {
  const bindVariable = (variable: string): Binding | undefined => {
    const override = Object.hasOwn(overrides, variable) ? overrides[variable] : undefined;
    if (override && "value" in override) return override;
    const name = override?.input ?? variable;
    const [root = "", ...path] = /^[\w$.?]+$/.test(name) ? name.split(/\??\./) : [];
    const input = findColumn(columns, name);
    if (input !== undefined) return { input };
    const [rootColumn, leafColumn] =
      path.length > 0 ? [findColumn(columns, root), findColumn(columns, path.at(-1)!)] : [];
    if (rootColumn !== undefined && (leafColumn === undefined || hasPath([rootColumn, ...path].join("."))))
      return { input: rootColumn, path };
    if (leafColumn !== undefined) return { input: leafColumn };
    return Object.hasOwn(defaults, variable) ? { value: defaults[variable]! } : undefined;
  };
  return Object.fromEntries(
    variables.flatMap((variable) => {
      const binding = bindVariable(variable);
      return binding ? [[variable, binding]] : [];
    }),
  );
}

export function assertAllBound(
  variables: readonly string[],
  bindings: Record<string, Binding>,
  columns: readonly string[],
): void {
  const unbound = variables.filter((variable) => !Object.hasOwn(bindings, variable));
  if (unbound.length === 0) return;
  throw new InputError(
    "unboundVariable",
    `no column matches the variable${unbound.length > 1 ? "s" : ""} ${formatNameList(unbound)}. The columns are ${formatNameList(columns)}. ` +
      'Use --map VARIABLE=COLUMN or --set VARIABLE=VALUE, or "variables" in the mark.',
  );
}

export function getBoundInputs(bindings: Binding[]): string[] {
  return [...new Set(bindings.flatMap((binding) => ("input" in binding ? [binding.input] : [])))];
}

/** Returns a value for each column that a row may omit: its variable has a default, or the template tests for it. */
export function getInputDefaults(
  { messages, engine, defaults }: PromptDocument,
  bindings: Record<string, Binding>,
): Map<string, string> {
  const tags = messages.flatMap(({ text }) => text.match(engine.tagPattern) ?? []);
  const isTested = createMentionCheck(tags.filter((tag) => CONDITIONAL_TAG_PATTERN.test(tag)).join(" "));
  return new Map(
    Object.entries(bindings).flatMap(([variable, binding]): [string, string][] => {
      if (!("input" in binding) || binding.path) return [];
      if (Object.hasOwn(defaults, variable)) return [[binding.input, defaults[variable]!]];
      return isTested(variable) ? [[binding.input, ""]] : [];
    }),
  );
}

export function resolveVariables(bindings: Record<string, Binding>, row: Example): Record<string, string> {
  const resolveVariable = (variable: string, binding: Binding): string => {
    if ("value" in binding) return binding.value;
    const value = getField(row.inputs, [binding.input, ...(binding.path ?? [])].join("."));
    if (value !== undefined && value !== null) return formatValue(value);
    throw new InputError(
      "unboundVariable",
      `the row has no value for the variable "${variable}". Add it to the column "${binding.input}".`,
      { line: row.line },
    );
  };
  return Object.fromEntries(
    Object.entries(bindings).map(([variable, binding]) => [variable, resolveVariable(variable, binding)]),
  );
}
