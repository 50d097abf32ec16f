// Builds a task and its rows from the text of a prompt file and dataset files.

import { InputError, withFileContext } from "../base/errors.ts";
import { selectColumns } from "../dataset/column-selection.ts";
import { formatNameList } from "../dataset/columns.ts";
import { assertListsAreAlternatives } from "../dataset/expected-values.ts";
import { getField } from "../dataset/fields.ts";
import { assertSameScoring, buildRecordTable, type RecordTable, type RowProblem } from "../dataset/record-table.ts";
import { type DatasetFile, readDataset, readEvaluators } from "../dataset/records.ts";
import { buildRows, hasVaryingSystemMessages, type RowOptions } from "../dataset/rows.ts";
import { createMetricSpec, suggestMetric, validateExpectedValues } from "../metrics/dataset-fit.ts";
import { getMetric } from "../metrics/registry.ts";
import { INSTRUCTION } from "../model/candidate.ts";
import type { DatasetRow } from "../model/dataset-row.ts";
import type { Component } from "../model/prompt-source.ts";
import type { Binding, InputOptions, PromptFile, Task } from "../model/task.ts";
import {
  assertAllBound,
  bindVariables,
  getBoundInputs,
  getInputDefaults,
  resolveVariables,
} from "../prompt/bindings.ts";
import { separateDemonstrations } from "../prompt/demonstrations.ts";
import type { PromptDocument } from "../prompt/document/document.ts";
import { findSpan, getDefaultSpan, getReasoningSpan, getSpanText } from "../prompt/document/span.ts";
import { readPrompt } from "../prompt/read.ts";
import { getOutputHint } from "./output-hint.ts";
import { resolveRequestParameters } from "./request-parameters.ts";

export interface SourceFile extends DatasetFile {
  /** The name used in messages. */
  name: string;
  /** The text of each path that `listReferencedFiles` returns for this file. */
  referencedFiles?: ReadonlyMap<string, string>;
}

export interface SourceFiles {
  prompt: SourceFile;
  dataset: SourceFile;
  test?: SourceFile;
}

export interface PreparedTask {
  task: Task;
  rows: DatasetRow[];
  /** The rows of `--test FILE`. */
  testRows: DatasetRow[] | undefined;
  problems: (RowProblem & { source: SourceFile })[];
  notices: string[];
}

export function prepareTask({ prompt, dataset, test }: SourceFiles, options: InputOptions): PreparedTask {
  const parsePrompt = (file: PromptFile): { document: PromptDocument; variables: string[] } =>
    withFileContext(prompt, () => {
      const document = readPrompt(file);
      return {
        document,
        variables: [...new Set(document.messages.flatMap(({ text }) => document.engine.findVariables(text)))],
      };
    });
  let file: PromptFile = { path: prompt.path, text: prompt.text, literal: options.literal };
  let { document, variables } = parsePrompt(file);
  const hasMetric = options.metricName !== undefined;
  const evaluators = withFileContext(prompt, () => readEvaluators(prompt));
  const readTable = (source: SourceFile): RecordTable =>
    withFileContext(source, () =>
      buildRecordTable(readDataset(source, variables), {
        variables,
        evaluators,
        referencedFiles: source.referencedFiles ?? new Map(),
        hasMetric,
        hasExpectedColumn: options.expectedColumn !== undefined,
      }),
    );
  const table = readTable(dataset);
  const columnNames = [...table.valueCounts.keys()];
  // The placeholders of a plain string literal are recognized by column name, so it is parsed again.
  if (document.literal) {
    const placeholders = [...columnNames, ...Object.keys(options.variables ?? {})];
    file = { ...file, literal: document.literal, placeholders };
    ({ document, variables } = parsePrompt(file));
  }

  const hasPath = (path: string): boolean => table.records.some(({ fields }) => getField(fields, path) !== undefined);
  const bindings = bindVariables(variables, columnNames, options.variables, document.defaults, hasPath);
  withFileContext(prompt, () => assertAllBound(variables, bindings, columnNames));
  const boundInputs = getBoundInputs(Object.values(bindings));
  const requestedMetric =
    options.metricName ?? table.metricName ?? (options.rubric === undefined ? undefined : "judge");
  const { expectedKind, outputKind } = requestedMetric === undefined ? {} : getMetric(requestedMetric);
  const columns = withFileContext(dataset, () =>
    selectColumns(table, {
      overrides: { expected: options.expectedColumn, inputs: options.inputColumns },
      boundInputs,
      promptText: document.messages.map(({ text }) => text).join("\n"),
      acceptsUnboundInputs: !hasQueryMessage(document, bindings, options.defaultRole ?? "system"),
      requiresJson: outputKind === "json" || "response_format" in { ...document.parameters, ...options.parameters },
    }),
  );
  const { defaultRole, unboundInputs, unsentInputs } = assignInputs(
    document,
    bindings,
    columns.inputs,
    options.defaultRole,
  );
  if (requestedMetric === undefined)
    withFileContext(dataset, () => assertListsAreAlternatives(table, columns.expected));

  const tables = [{ source: dataset, table }, ...(test ? [{ source: test, table: readTable(test) }] : [])];
  for (const each of tables) withFileContext(each.source, () => assertSameScoring(each.table, table));
  const rowOptions: RowOptions = {
    columns: { expected: columns.expected, inputs: [...boundInputs, ...unboundInputs] },
    expectedKind,
    hasMetric,
    boundInputs,
    inputDefaults: getInputDefaults(document, bindings),
    listedInputs: options.inputColumns ? columns.inputs : [],
    sendsSystemMessages: hasVaryingSystemMessages(tables.map((each) => each.table)),
  };
  const datasets = tables.map((each) => ({
    source: each.source,
    ...withFileContext(each.source, () => buildRows(each.table, rowOptions)),
  }));
  const { rows } = datasets[0]!;
  const metricName = requestedMetric ?? suggestMetric(rows);
  for (const each of datasets) withFileContext(each.source, () => validateRows(each, metricName, bindings));

  const outputHint = getOutputHint(
    metricName,
    datasets.flatMap((each) => each.rows),
  );
  const task: Task = withFileContext(prompt, () => ({
    prompt: file,
    components: [selectInstruction(document, options)],
    defaultRole,
    bindings,
    unboundInputs,
    parameters: resolveRequestParameters(document.parameters, options.parameters ?? {}, outputHint),
    datasetPath: dataset.path,
    metric: createMetricSpec(
      metricName,
      options.rubric,
      datasets.flatMap((each) => each.rows),
    ),
    hasReferenceOutputs:
      expectedKind !== "pattern" && !table.records.some(({ assertion }) => assertion?.metricName === "judge"),
  }));
  return {
    task: separateDemonstrations(task, rows),
    rows,
    testRows: datasets[1]?.rows,
    problems: datasets.flatMap(({ source, problems }) => problems.map((problem) => ({ ...problem, source }))),
    notices: createInputNotices(unsentInputs, boundInputs.length > 0 ? unboundInputs : [], columns.omitted),
  };
}

function selectInstruction(document: PromptDocument, { span: anchor, chainOfThought }: InputOptions): Component {
  const span = anchor ? findSpan(document, anchor) : (chainOfThought ? getReasoningSpan : getDefaultSpan)(document);
  if (document.messages.every(({ text }) => text.trim() === ""))
    throw new InputError("invalidPrompt", "the prompt is empty. Write a starting instruction in it.");
  return { name: INSTRUCTION, span, text: getSpanText(document, span) };
}

/** Inputs that no variable reads follow as a user message, unless a user message of the prompt already contains an input. */
function assignInputs(
  document: PromptDocument,
  bindings: Record<string, Binding>,
  inputs: string[],
  requestedRole: InputOptions["defaultRole"],
): Pick<Task, "defaultRole" | "unboundInputs"> & { unsentInputs: string[] } {
  const boundInputs = getBoundInputs(Object.values(bindings));
  const otherInputs = [...new Set(inputs)].filter((name) => !boundInputs.includes(name));
  const defaultRole = requestedRole ?? (otherInputs.length === 0 ? "user" : "system");
  return hasQueryMessage(document, bindings, defaultRole)
    ? { defaultRole, unboundInputs: [], unsentInputs: otherInputs }
    : { defaultRole, unboundInputs: otherInputs, unsentInputs: [] };
}

function hasQueryMessage(
  { messages, engine }: PromptDocument,
  bindings: Record<string, Binding>,
  defaultRole: Task["defaultRole"],
): boolean {
  return messages.some(
    ({ role, text }) =>
      (role ?? defaultRole) === "user" && engine.findVariables(text).some((name) => "input" in bindings[name]!),
  );
}

function validateRows(
  { rows, problems }: ReturnType<typeof buildRows>,
  metricName: string,
  bindings: Record<string, Binding>,
): void {
  if (rows.length === 0) throw new InputError("invalidDataset", problems[0]!.message, { line: problems[0]!.line });
  validateExpectedValues(metricName, rows);
  if (Object.values(bindings).some((binding) => "path" in binding))
    for (const row of rows) resolveVariables(bindings, row);
}

function createInputNotices(unsentInputs: string[], appendedInputs: string[], omittedColumns: string[]): string[] {
  const notices: string[] = [];
  if (unsentInputs.length > 0)
    notices.push(`The prompt has no variable for ${formatNameList(unsentInputs)}, so the model does not see it.`);
  if (appendedInputs.length > 0) {
    notices.push(
      `The prompt has no variable for ${formatNameList(appendedInputs)}, which is sent as the user message. ` +
        "To omit it, list the other columns in --inputs.",
    );
  }
  if (omittedColumns.length > 0)
    notices.push(
      `The model does not see ${formatNameList(omittedColumns)}. To send a column, list every input in --inputs.`,
    );
  return notices;
}
