// `npm run bench:paper`: runs each experiment that has no stored result, then prints the paper's Tables 1 to 4.

import { appendFileSync, existsSync, readFileSync } from "node:fs";
import path from "node:path";
import { Option, program } from "commander";
import { z } from "zod";
import { createPatternTester } from "../../src/adapters/files/pattern-tester.ts";
import { buildDevelopmentModel } from "../../scripts/models/build.ts";
import { mean } from "../../src/core/base/collections.ts";
import { evaluateRow } from "../../src/core/execution/evaluate-row.ts";
import { BASELINE_ID, getInstruction } from "../../src/core/model/candidate.ts";
import type { SendRequest } from "../../src/core/model/chat.ts";
import { computeStandardError } from "../../src/core/numerics/statistics.ts";
import { FilePromptSource } from "../../src/core/prompt/file-source.ts";
import { getOutputHint } from "../../src/core/task/output-hint.ts";
import { formatMarkdownTable } from "../markdown-table.ts";
import { startBenchmarkServer } from "../quality/server.ts";
import { loadTargetModel, openBenchmarkStore } from "../quality/target-model.ts";
import { loadBenchmarkTask } from "../quality/tasks.ts";
import { runSearch } from "../run-search.ts";
import { scoreText } from "../score-text.ts";
import { createExperiments, type Experiment, METHOD_COLUMNS, ONE_SHOT_COLUMNS, SIZE_PRESETS } from "./experiments.ts";

const ExperimentResult = z.object({
  task: z.string(),
  column: z.string(),
  seed: z.int(),
  calls: z.int(),
  instruction: z.string(),
  /** The mean test score under each test metric. */
  scores: z.array(z.number()),
});
type ExperimentResult = z.infer<typeof ExperimentResult>;

const options = program
  .argument("<directory>", "the directory that contains the tasks")
  .addOption(new Option("--size <size>").choices(Object.keys(SIZE_PRESETS)).default("small"))
  .option("--induction <names...>", "the tasks of Tables 1 and 4", ["antonyms", "letters_list", "sum"])
  .option("--reasoning <names...>", "the tasks of Table 3", ["svamp"])
  .option("--seeds <numbers...>", "the seeds to run", ["1"])
  .option("--results <file>", "the file that stores the results", path.join(import.meta.dirname, "results.jsonl"))
  .option("--white-box <model>", "the local model: a GGUF (default: large)")
  .option("--black-box <model>", "the target model: a GGUF, or a model at --base-url (default: large)")
  .option("--base-url <url>", "an OpenAI-compatible endpoint")
  .parse()
  .opts<
    Record<"size" | "results", string> &
      Record<"induction" | "reasoning" | "seeds", string[]> &
      Partial<Record<"whiteBox" | "blackBox" | "baseUrl", string>>
  >();

if ((options.blackBox ?? options.whiteBox) && program.getOptionValueSource("results") === "default") {
  program.error(
    '--black-box and --white-box require --results, because the default file stores the results of the model "large".',
  );
}

const lines = existsSync(options.results) ? readFileSync(options.results, "utf8").split("\n").filter(Boolean) : [];
const results = lines.map((line) => ExperimentResult.parse(JSON.parse(line)));

const targetModel = await loadTargetModel(options.blackBox ?? (await buildDevelopmentModel("large")), options.baseUrl);
await using server = await startBenchmarkServer(targetModel, openBenchmarkStore());
for (const seed of options.seeds.map(Number)) {
  for (const experiment of createExperiments(SIZE_PRESETS[options.size]!, options.induction, options.reasoning)) {
    if (findResults(experiment.taskName, experiment.column).some((result) => result.seed === seed)) continue;
    const result = await runExperiment(experiment, seed);
    results.push(result);
    appendFileSync(options.results, `${JSON.stringify(result)}\n`);
    const scores = result.scores.map((score) => score.toFixed(2)).join(" ");
    console.error(result.task, result.column, scores, JSON.stringify(result.instruction));
  }
}

const tables = [
  buildInductionTable(Object.keys(METHOD_COLUMNS)),
  buildSummaryTable(),
  buildReasoningTable(),
  buildInductionTable(["INSTINCT", ...Object.keys(ONE_SHOT_COLUMNS)]),
];
for (const [index, table] of tables.entries()) console.log(`Table ${index + 1}\n\n${formatMarkdownTable(table)}\n`);

async function runExperiment(experiment: Experiment, seed: number): Promise<ExperimentResult> {
  const { taskName, column, prompt, testRowCount, testMetricNames, isBaseline } = experiment;
  const { searchRows, testRows, metricName } = loadBenchmarkTask(program.args[0]!, taskName, testRowCount);
  const metric = metricName === "exact" ? "paper" : metricName;
  const { header, candidates, selectedId, callCount } = await runSearch({
    prompt,
    rows: searchRows,
    // A baseline experiment uses only the run's header, so it runs the shortest possible search.
    options: {
      parameters: { max_tokens: getOutputHint(metric, searchRows) },
      ...experiment.options,
      ...(isBaseline && { rounds: 0, startingArms: 1 }),
      seed,
      metric,
    },
    baseUrl: server.url,
    localModelPath: options.whiteBox ?? (await buildDevelopmentModel("large")),
  });
  const candidate = candidates.get(isBaseline ? BASELINE_ID : selectedId!)!;
  const { renderRequest } = new FilePromptSource(header.task).compile(candidate);
  const sendRequest: SendRequest = (_role, request) => server.generate(request);
  const rowResults = await Promise.all(
    testRows.map((row) => evaluateRow(sendRequest, renderRequest(row), row, header, createPatternTester())),
  );
  const computeMeanScore = async (name: string): Promise<number> =>
    mean(
      await Promise.all(testRows.map((row, index) => scoreText(name, rowResults[index]!.output.text, row.expected))),
    );
  const scores = await Promise.all((testMetricNames ?? [metric]).map(computeMeanScore));
  return { task: taskName, column, seed, calls: callCount, instruction: getInstruction(candidate), scores };
}

function buildInductionTable(columns: string[]): string[][] {
  return [
    ["Task", ...columns],
    ...options.induction.map((taskName) => [taskName, ...columns.map((column) => formatScore(taskName, column))]),
  ];
}

function buildSummaryTable(): string[][] {
  return [
    ["Method", "ROUGE-1", "ROUGE-2", "ROUGE-L"],
    ...Object.keys(METHOD_COLUMNS).map((column) => [
      column,
      ...[0, 1, 2].map((metricIndex) => formatScore("samsum", column, metricIndex)),
    ]),
  ];
}

function buildReasoningTable(): string[][] {
  return [
    ["Task", "Method", "Phrase", "Score"],
    ...results
      .filter(({ task }) => options.reasoning.includes(task))
      .map(({ task, column, instruction, scores }) => [task, column, instruction, scores[0]!.toFixed(2)]),
  ];
}

/** Formats the mean over seeds, followed by its standard error if there are several seeds. */
function formatScore(taskName: string, column: string, metricIndex = 0): string {
  const scores = findResults(taskName, column).map((result) => result.scores[metricIndex]!);
  return mean(scores).toFixed(2) + (scores.length > 1 ? ` (${computeStandardError(scores).toFixed(2)})` : "");
}

function findResults(taskName: string, column: string): ExperimentResult[] {
  return results.filter((result) => result.task === taskName && result.column === column);
}
