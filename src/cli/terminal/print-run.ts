// Prints a run.

import path from "node:path";
import { uniqBy } from "es-toolkit";
import { InputError } from "../../core/base/errors.ts";
import type { RunState } from "../../core/execution/run-state.ts";
import { BASELINE_ID } from "../../core/model/candidate.ts";
import { formatExample, formatInputs } from "../../core/model/dataset-row.ts";
import { estimateAdditionalCalls } from "../../core/report/additional-calls.ts";
import { formatCost, formatCount, formatDistances, formatPercent, formatScoreDelta } from "../../core/report/format.ts";
import { buildReport, type CandidateReport, type Report } from "../../core/report/report.ts";
import { listRowOutputs, type RowOutput } from "../../core/report/row-outputs.ts";
import { convertReportToJson, convertRowOutputToJson } from "../../formats/json-output.ts";
import { formatSingleLine, formatTable } from "./layout.ts";
import { printJson, writeStderr, writeStdout } from "./streams.ts";

export interface PrintOptions {
  json?: boolean;
  /** The candidate to print in full. Default: the challenger, or else the baseline. */
  candidateId?: string;
}

const MAX_TABLE_ROW_COUNT = 10;

export function printRun(state: RunState, isRunning: boolean, { json, candidateId }: PrintOptions): Report {
  const report = buildReport(state, isRunning);
  const isEvaluation = report.kind === "evaluate";
  const outputs = isEvaluation ? listRowOutputs(state, [state.baseline]) : [];
  if (json) {
    const evaluationFields = { score: report.baseline.validationScore, rows: outputs.map(convertRowOutputToJson) };
    printJson({ ...convertReportToJson(report), ...(isEvaluation && evaluationFields) });
  } else {
    printFailures(outputs);
    if (!isEvaluation || report.candidates.length > 0) printCandidates(report, candidateId);
    printLabelRecalls(report);
    printConclusion(report, state);
  }
  for (const text of report.notices) writeStderr(`Note: ${text}`);
  if (report.pauseReason) writeStderr(`Paused: ${report.pauseReason}`);
  if (report.status === "paused" || report.status === "cancelled")
    writeStderr(`To continue: instinct resume ${report.runId}`);
  return report;
}

function printFailures(outputs: RowOutput[]): void {
  const rows = outputs
    .filter(({ result }) => result.score < 1)
    .slice(0, MAX_TABLE_ROW_COUNT)
    .map(({ row, result }) => [
      String(row.line),
      ...[formatInputs(row), row.expected[0]!, result.output.text].map((text) => formatSingleLine(text, 36)),
    ]);
  if (rows.length > 0) writeStdout(`${formatTable([["Line", "Input", "Expected", "Answer"], ...rows])}\n`);
}

function printCandidates(report: Report, candidateId = report.challengerId ?? report.best.id): void {
  const { baseline, candidates, best, bestWithoutDemonstrations } = report;
  const featured = [best, baseline, ...candidates].find(({ id }) => id === candidateId);
  if (!featured)
    throw new InputError(
      "candidateNotFound",
      `The run has no scored candidate "${candidateId}". Omit --candidate to list them.`,
    );
  const formatRow = (candidate: CandidateReport): string[] => [
    candidate.id,
    `${formatPercent(candidate.validationScore)} of ${candidate.validationRowCount}`,
    formatPercent(candidate.testScore),
    String(candidate.tokenCount),
    String(candidate.demonstrations.length),
    // Elides the user's instruction, so that the added text fits.
    formatSingleLine(
      candidate === baseline ? baseline.instruction : candidate.instruction.replace(baseline.instruction, "…"),
      60,
    ),
  ];
  const listed = uniqBy(
    [...candidates.slice(0, MAX_TABLE_ROW_COUNT), featured, bestWithoutDemonstrations, baseline],
    ({ id }) => id,
  );
  writeStdout(formatTable([["Id", "Validation", "Test", "Tokens", "Demos", "Instruction"], ...listed.map(formatRow)]));
  writeStdout(`\n${featured.id} (${featured.origin})`, "bold");
  writeStdout([featured.instruction, ...featured.demonstrations.map(formatExample)].join("\n\n"));
  const { id, validationScore, validationRowCount } = bestWithoutDemonstrations;
  if (id !== best.id)
    writeStdout(
      `\nBest without demonstrations: ${id}, ${formatPercent(validationScore)} on ${formatCount(validationRowCount, "row")}.`,
    );
  writeStdout("");
}

function printLabelRecalls({ labelRecalls, challengerId }: Report): void {
  if (labelRecalls.length === 0) return;
  const rows = labelRecalls.map(({ label, rowCount, baselineRecall, candidateRecall }) => [
    formatSingleLine(label, 40),
    String(rowCount),
    formatPercent(baselineRecall),
    challengerId ? formatPercent(candidateRecall) : "",
  ]);
  writeStdout(`${formatTable([["Recall by label", "Rows", "Your prompt", challengerId ?? ""], ...rows])}\n`);
}

function printConclusion(report: Report, state: RunState): void {
  const { runId, comparison, distances, callCount, cacheHitCount, cost, best, challengerId, status } = report;
  writeStdout(report.conclusion, "bold");
  if (comparison) writeStdout(`Against the best of ${comparison.runId}: ${formatScoreDelta(comparison)}.`);
  if (distances) writeStdout(formatDistances(distances));
  const usage = [
    formatCount(callCount, "call"),
    cacheHitCount > 0 && `${cacheHitCount} more responses from the cache`,
    cost !== undefined && `cost ${formatCost(cost)}`,
  ];
  writeStdout(`Run ${runId}, ${status}. Metric: ${report.metric}. ${usage.filter(Boolean).join(", ")}.`);
  const { confirmCallCount } = estimateAdditionalCalls(state);
  if (report.verdict === "unclear" && confirmCallCount > 0)
    writeStdout(`To check on more rows, in at most ${confirmCallCount} calls: instinct confirm ${runId}`);
  const fileName = path.basename(report.promptPath);
  if (best.id !== BASELINE_ID) writeStdout(`To write ${best.id} into ${fileName}: instinct accept ${runId}`);
  else if (challengerId)
    writeStdout(
      `To write ${challengerId} into ${fileName} anyway: instinct accept ${runId} --candidate ${challengerId}`,
    );
}
