// Converts the assertions of promptfoo and the evaluators of a .prompt.yml file to expected values and a metric.

import { InputError } from "../base/errors.ts";
import { LIMITS } from "../base/limits.ts";
import type { Example } from "../model/dataset-row.ts";
import { createExpandedSizeError } from "../parsing/limit-errors.ts";
import { formatValue, isBlank, isRecord } from "../parsing/values.ts";
import { formatNameList } from "./columns.ts";
import { type Fields, getField } from "./fields.ts";

/** An assertion as a file states it, with promptfoo's keys and type names. */
export interface SourceAssertion extends Fields {
  type: string;
  value?: unknown;
}

export interface Assertion {
  metricName: string;
  comparison: Example["assertion"];
  /** The alternatives. Undefined if the value is a variable that the row lacks. */
  values: string[] | undefined;
  /** The fields that the value's template reads. */
  fieldNames: string[];
}

const SCORING_BY_TYPE = new Map<string, Pick<Assertion, "metricName" | "comparison">>([
  ["equals", { metricName: "exact", comparison: "equals" }],
  ["contains", { metricName: "contains", comparison: "contains" }],
  ["icontains", { metricName: "contains", comparison: "icontains" }],
  ["contains-any", { metricName: "contains", comparison: "contains" }],
  ["icontains-any", { metricName: "contains", comparison: "icontains" }],
  ["regex", { metricName: "regex", comparison: undefined }],
  ["llm-rubric", { metricName: "judge", comparison: undefined }],
]);
/** Keys that change what an assertion compares, or how. */
const UNSUPPORTED_KEYS = ["transform", "contextTransform", "rubricPrompt", "normalizeUnicode"];
/** Every type of promptfoo. Any other text before a colon is part of the expected value. */
const TYPE_SOURCE = [
  "equals|i?contains(?:-(?:all|any|html|json|sql|xml))?|regex|starts-with|levenshtein|word-count|finish-reason",
  "is-(?:html|json|refusal|sql|xml|valid-[a-z-]+)|javascript|python|ruby|webhook|cost|latency|perplexity(?:-score)?",
  "(?:llm|agent|search)-rubric|factuality|model-graded-[a-z]+|g-eval|pi|classifier|moderation|guardrails",
  "(?:answer|conversation)-relevance|context-(?:faithfulness|recall|relevance)|similar(?::(?:cosine|dot|euclidean))?",
  "bleu|gleu|meteor|rouge-[lns]|tool-call-f1|skill-used|trajectory:[a-z-]+|trace-[a-z-]+",
].join("|");
const CELL_PREFIX_PATTERN = new RegExp(
  String.raw`^(?:((?:not-)?(?:${TYPE_SOURCE}))(?:\([\d.]+\))?(?::\s*|$)|(fn|eval|grade):\s*)`,
);
const LIST_ITEM_PATTERN = /"((?:[^"\\]|""|\\[^])*)"\s*(?=,|$)|[^,\s][^,]*/g;
const VARIABLE_PATTERN = /\{\{\s*([\p{L}\p{N}_.-]+)\s*\}\}/gu;
const SINGLE_VARIABLE_PATTERN = new RegExp(`^${VARIABLE_PATTERN.source}$`, "u");

export function parseAssertionList(list: unknown): SourceAssertion[] {
  return [list ?? []].flat().map((item: unknown) => {
    if (isRecord(item) && typeof item.type === "string") return { ...item, type: item.type };
    const name = isRecord(item) && "$ref" in item ? '"$ref"' : 'an assertion without a "type"';
    throw new InputError("unsupportedFeature", `${name} is not supported in "assert". Write the type and the value.`);
  });
}

/** Parses a cell of an `__expected` column, such as "contains: Lima". */
export function parseAssertionCell(cell: string): SourceAssertion {
  const [prefix = "", type, alias] = CELL_PREFIX_PATTERN.exec(cell) ?? [];
  const aliasedType = alias && (alias === "grade" ? "llm-rubric" : "javascript");
  return { type: type ?? aliasedType ?? "equals", value: cell.slice(prefix.length) };
}

/** In GitHub Models, `equals` is case-sensitive and `contains` is not. */
export function parseEvaluators(evaluators: unknown): SourceAssertion[] {
  return [evaluators ?? []].flat().map((evaluator: unknown) => {
    const { string: criteria, llm, uses } = isRecord(evaluator) ? evaluator : {};
    if (!isRecord(criteria)) return { type: llm ? "llm" : formatValue(uses ?? evaluator) };
    const type = ["equals", "contains", ...Object.keys(criteria)].find((key) => !isBlank(criteria[key])) ?? "string";
    return { type: type === "contains" ? "icontains" : type, value: criteria[type] };
  });
}

/** Returns why `assertions` cannot be scored, or undefined if they can. */
export function findUnsupportedAssertion(assertions: readonly SourceAssertion[]): string | undefined {
  for (const assertion of assertions) {
    if (!SCORING_BY_TYPE.has(assertion.type))
      return `the assertion or evaluator "${assertion.type}" is not supported. The supported types are ${[...SCORING_BY_TYPE.keys()].join(", ")}.`;
    const key = assertion.weight === 0 ? "weight: 0" : UNSUPPORTED_KEYS.find((name) => assertion[name]);
    if (key !== undefined) return `"${key}" is not supported in an assertion.`;
  }
  if (assertions.length <= 1) return undefined;
  return `${assertions.length} assertions or evaluators apply (${formatNameList(assertions.map(({ type }) => type))}), but only 1 is supported.`;
}

/** `assertion` must be supported. `fields` are the values of its template's variables. */
export function resolveAssertion({ type, value }: SourceAssertion, fields: Fields): Assertion {
  const scoring = SCORING_BY_TYPE.get(type)!;
  const isList = type.endsWith("-any");
  if (!isList && (isRecord(value) || Array.isArray(value))) {
    if (type === "equals")
      return { metricName: "json", comparison: undefined, values: [formatValue(value)], fieldNames: [] };
    throw new InputError("unsupportedFeature", `the value of "${type}" must be one string, not an array or an object.`);
  }
  const templates = (Array.isArray(value) ? value : [value]).map(formatValue);
  const fieldNames = templates.flatMap((text) => Array.from(text.matchAll(VARIABLE_PATTERN), (match) => match[1]!));
  if (SINGLE_VARIABLE_PATTERN.test(templates.join()) && getField(fields, fieldNames[0]!) === undefined)
    return { ...scoring, values: undefined, fieldNames };
  const values = templates.map((template) => renderAssertionValue(template, fields));
  if (!isList || Array.isArray(value)) return { ...scoring, values, fieldNames };
  const variable = SINGLE_VARIABLE_PATTERN.test(templates[0]!) ? getField(fields, fieldNames[0]!) : undefined;
  return {
    ...scoring,
    values: Array.isArray(variable) ? variable.map(formatValue) : splitList(values[0]!),
    fieldNames,
  };
}

/** Replaces each `{{name}}` that `fields` has, and keeps any other. */
export function substituteFields(template: string, fields: Fields): string {
  let length = template.length;
  return template.replaceAll(VARIABLE_PATTERN, (tag, name: string) => {
    const value = getField(fields, name);
    const text = value === undefined ? tag : formatValue(value);
    if ((length += text.length) > LIMITS.datasetBytes) throw createExpandedSizeError();
    return text;
  });
}

function renderAssertionValue(template: string, fields: Fields): string {
  const unresolvedText = template.replaceAll(VARIABLE_PATTERN, (tag, name: string) =>
    getField(fields, name) === undefined ? tag : "",
  );
  const feature = /^(?:file:\/\/|package:).*|\{[{%][^}\n]*\}*/.exec(unresolvedText)?.[0];
  if (feature === undefined) return substituteFields(template, fields);
  throw new InputError(
    "unsupportedFeature",
    `the assertion's value contains "${feature}", but only text and the row's own {{variables}} are supported. Write the value in full.`,
  );
}

/** Splits at commas outside double quotes. */
function splitList(text: string): string[] {
  return Array.from(
    text.matchAll(LIST_ITEM_PATTERN),
    ([item, quotedText]) => quotedText?.replaceAll(/\\(["\\])|"(")/g, "$1$2") ?? item.trim(),
  );
}
