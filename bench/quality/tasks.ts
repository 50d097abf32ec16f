// Loads benchmark tasks: public ones from a directory that the user provides, and two synthetic ones.

import { readFileSync } from "node:fs";
import path from "node:path";
import { z } from "zod";
import { splitRows } from "../../src/core/dataset/splits.ts";
import { getOutputHint } from "../../src/core/task/output-hint.ts";
import { computeRowId, type DatasetRow } from "../../src/core/model/dataset-row.ts";
import type { Splits } from "../../src/core/model/plan.ts";
import { LocalMetricName } from "../score-text.ts";
import { SYNTHETIC_TASKS, type TaskDefinition, type TaskExample } from "../tasks/synthetic-tasks.ts";

export interface BenchmarkTask extends Omit<TaskDefinition, "searchExamples" | "testExamples"> {
  name: string;
  maxTokens: number;
  /** The rows that an optimizer may read. */
  searchRows: DatasetRow[];
  /** The training and validation splits of `searchRows`, which are the same for every method. */
  splits: Splits;
  testRows: DatasetRow[];
}

/** These groups must not change. Only `tuning` tasks may be used to tune the search. */
export const TASK_GROUPS = {
  tuning: ["antonyms", "sum", "translation_en-es", "larger_animal"],
  "held out": ["second_word_letter", "translation_en-de", "letters_list", "sentiment"],
  realistic: Object.keys(SYNTHETIC_TASKS),
};

const REFERENCE_INSTRUCTIONS: Record<string, string> = {
  antonyms: "Give the antonym of the word. Reply with that one word only.",
  sum: "Add the two numbers. Reply with the sum only.",
  "translation_en-es": "Translate the English word into Spanish. Reply with the translation only.",
  larger_animal: "Say which of the two animals is larger. Reply with its name only.",
  second_word_letter: "Give the second letter of the word. Reply with that letter only.",
  "translation_en-de": "Translate the English word into German. Reply with the translation only.",
  letters_list: "Spell the word with a space between its letters. Reply with the letters only.",
  sentiment: 'Say whether the film review is positive or negative. Reply with "positive" or "negative" only.',
};

/** The task files are random samples, so their leading rows are unbiased. */
const DEFAULT_TEST_ROW_COUNT = 50;

const ExamplesFile = z.array(z.object({ input: z.string(), output: z.union([z.string(), z.array(z.string())]) }));
const MetricsFile = z.record(z.string(), LocalMetricName);

export function loadBenchmarkTask(
  directory: string,
  name: string,
  testRowCount = DEFAULT_TEST_ROW_COUNT,
): BenchmarkTask {
  const { searchExamples, testExamples, ...definition } =
    SYNTHETIC_TASKS[name]?.() ?? readTaskDefinition(directory, name);
  const searchRows = searchExamples.map(convertToRow);
  return {
    ...definition,
    name,
    maxTokens: getOutputHint(definition.metricName, searchRows),
    searchRows,
    splits: splitRows(searchRows, () => false, false),
    testRows: testExamples.slice(0, testRowCount).map(convertToRow),
  };
}

export function renderUserMessage(task: BenchmarkTask, row: DatasetRow): string {
  return task.userTemplate.replaceAll(/\{\{(\w+)\}\}/g, (_, name: string) => row.inputs[name]!);
}

function readTaskDefinition(directory: string, name: string): TaskDefinition {
  const readJson = (...segments: string[]): unknown =>
    JSON.parse(readFileSync(path.join(directory, ...segments), "utf8"));
  const readExamples = (file: string): TaskExample[] =>
    ExamplesFile.parse(readJson(name, file)).map(({ input, output }) => ({
      inputs: { input },
      expected: [output].flat(),
    }));
  const metricName = MetricsFile.parse(readJson("metrics.json"))[name];
  if (metricName === undefined)
    throw new Error(`${path.join(directory, "metrics.json")} has no entry for the task "${name}".`);
  return {
    metricName,
    initialInstruction: "Answer.",
    userTemplate: "{{input}}",
    referenceInstruction: REFERENCE_INSTRUCTIONS[name] ?? "",
    searchExamples: readExamples("train.json"),
    testExamples: readExamples("test.json"),
  };
}

function convertToRow(example: TaskExample, index: number): DatasetRow {
  return { ...example, line: index + 1, id: computeRowId(example) };
}
