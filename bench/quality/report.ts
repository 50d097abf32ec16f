// `npm run bench:report [DIRECTORY]`: prints the stored results as tables, and plots score against calls.
// The plot is written to DIRECTORY if it is given, and otherwise to docs.

import { writeFileSync } from "node:fs";
import path from "node:path";
import { mean, sortByDescending } from "../../src/core/base/collections.ts";
import { computePairedDelta } from "../../src/core/numerics/statistics.ts";
import { formatMarkdownTable } from "../markdown-table.ts";
import { BASELINE_METHODS } from "./baselines.ts";
import { CHECKPOINTS, MAX_CALLS } from "./method.ts";
import { type PlotPoint, renderScorePlot } from "./plot.ts";
import { DEFAULT_RESULTS_DIRECTORY, readAllResults, type TrialResult } from "./results.ts";
import { TASK_GROUPS } from "./tasks.ts";

const DEFAULT_METHOD = "instinct";
/** The columns of the checkpoint table. */
const COMPARED_METHODS = new Set(["turns", "reference", "paper", ...Object.keys(BASELINE_METHODS)]);
const TASK_NAMES = Object.values(TASK_GROUPS).flat();

const customDirectory = process.argv[2];
const resultsByMethod = readAllResults(customDirectory ?? DEFAULT_RESULTS_DIRECTORY);
/** The methods that have a result for every task, in descending order of score. */
const completeMethods = sortByDescending(
  resultsByMethod.keys().filter((method) => TASK_NAMES.every((taskName) => hasScores(method, taskName))),
  (method) => computeMeanScore(method, TASK_NAMES),
);

console.log([buildSummaryTable(), buildTaskTable(), buildCheckpointTable()].map(formatMarkdownTable).join("\n\n"));
writeFileSync(
  path.join(customDirectory ?? path.join(import.meta.dirname, "../../docs"), "score-against-calls.svg"),
  renderScorePlot(completeMethods.flatMap(getPlotPoints)),
);

function buildSummaryTable(): string[][] {
  return [
    ["Contender", "Each seed", "Calls", "Tokens", ...Object.keys(TASK_GROUPS), "All", "The default's lead (95%)"],
    ...completeMethods.map((method) => [
      method,
      formatScoresBySeed(method),
      mean(getResults(method).map(({ calls }) => calls)).toFixed(0),
      mean(getResults(method).map(({ tokens }) => tokens)).toFixed(0),
      ...[...Object.values(TASK_GROUPS), TASK_NAMES].map((taskNames) =>
        formatPercentage(computeMeanScore(method, taskNames)),
      ),
      formatScoreDelta(DEFAULT_METHOD, method),
    ]),
  ];
}

function buildTaskTable(): string[][] {
  const methods = [...new Set([...completeMethods, ...resultsByMethod.keys()])];
  const formatCell = (method: string, taskName: string): string =>
    hasScores(method, taskName) ? formatPercentage(computeMeanScore(method, [taskName])) : "–";
  return [
    ["Task", ...methods],
    ...TASK_NAMES.map((taskName) => [taskName, ...methods.map((method) => formatCell(method, taskName))]),
  ];
}

function buildCheckpointTable(): string[][] {
  const referenceMethods = completeMethods.filter((method) => COMPARED_METHODS.has(method));
  const buildRows = (method: string, checkpoints: number[]): string[][] =>
    (completeMethods.includes(method) ? checkpoints : []).map((checkpoint) => [
      `${method}, ${checkpoint} calls`,
      formatPercentage(computeMeanScore(method, TASK_NAMES, checkpoint)),
      ...referenceMethods.map((referenceMethod) => formatScoreDelta(method, referenceMethod, checkpoint)),
    ]);
  return [
    ["", "Score", ...referenceMethods.map((method) => `Lead over ${method}`)],
    ...buildRows(DEFAULT_METHOD, CHECKPOINTS),
    ...buildRows("no-demonstrations", [MAX_CALLS]),
  ];
}

function getPlotPoints(method: string): PlotPoint[] {
  // A baseline's teacher is the target model, which is small in the default results.
  const hasSmallTeacher = method in BASELINE_METHODS && customDirectory === undefined;
  const label = hasSmallTeacher ? `${method} (crippled by a small teacher)` : method;
  return [0, ...CHECKPOINTS]
    .filter((callCount) => hasScores(method, TASK_NAMES[0]!, callCount))
    .map((callCount) => ({ label, callCount, score: 100 * computeMeanScore(method, TASK_NAMES, callCount) }));
}

/** Formats the paired difference of `method` at `checkpoint` minus `referenceMethod` at `MAX_CALLS`, with its 95% interval. */
function formatScoreDelta(method: string, referenceMethod: string, checkpoint = MAX_CALLS): string {
  if (method === referenceMethod || !completeMethods.includes(method)) return "";
  const delta = computePairedDelta(
    TASK_NAMES.flatMap((taskName) => {
      const referenceScores = getRowScores(referenceMethod, taskName);
      return getRowScores(method, taskName, checkpoint).map((score, index) => score - referenceScores[index]!);
    }),
  );
  return `${formatPercentage(delta.mean, 1)} (${formatPercentage(delta.low, 1)} to ${formatPercentage(delta.high, 1)})`;
}

function formatScoresBySeed(method: string): string {
  return Object.values(Object.groupBy(getResults(method), ({ seed }) => seed))
    .map((results) => formatPercentage(mean(results!.map(({ curve }) => mean(curve.at(-1)!.scores)))))
    .join(", ");
}

function formatPercentage(fraction: number, decimalCount = 0): string {
  return (100 * fraction).toFixed(decimalCount);
}

function computeMeanScore(method: string, taskNames: string[], checkpoint = MAX_CALLS): number {
  return mean(taskNames.map((taskName) => mean(getRowScores(method, taskName, checkpoint))));
}

function hasScores(method: string, taskName: string, checkpoint = MAX_CALLS): boolean {
  return getRowScores(method, taskName, checkpoint).length > 0;
}

/** Returns each test row's score, averaged over seeds. It is empty if `method` has no result by `checkpoint`. */
function getRowScores(method: string, taskName: string, checkpoint = MAX_CALLS): number[] {
  const points = getResults(method)
    .filter(({ task }) => task === taskName)
    .flatMap(({ curve }) => curve.findLast(({ calls }) => calls <= checkpoint) ?? []);
  return points[0]?.scores.map((_, index) => mean(points.map(({ scores }) => scores[index]!))) ?? [];
}

function getResults(method: string): TrialResult[] {
  return resultsByMethod.get(method) ?? [];
}
