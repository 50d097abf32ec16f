// Exports a run as Markdown, CSV or JSON. Each format escapes text from users and models.

import { stringify } from "csv-stringify/browser/esm/sync";
import type { RunState } from "../core/execution/run-state.ts";
import { getInstruction } from "../core/model/candidate.ts";
import { formatExample, formatInputs } from "../core/model/dataset-row.ts";
import { formatCount, formatPercent } from "../core/report/format.ts";
import { buildReport, type CandidateReport, type Report } from "../core/report/report.ts";
import { listRowOutputs, type RowOutput } from "../core/report/row-outputs.ts";
import { convertReportToJson, convertRowOutputToJson } from "./json-output.ts";

export type ExportFormat = "md" | "csv" | "json";

export function exportRun(state: RunState, isRunning: boolean, format: ExportFormat): string {
  const report = buildReport(state, isRunning);
  if (format === "md") return formatMarkdown(report);
  const outputs = listRowOutputs(state, state.candidates.values());
  if (format === "csv") return formatCsv(outputs);
  return `${JSON.stringify({ ...convertReportToJson(report), answers: outputs.map(convertRowOutputToJson) }, null, 2)}\n`;
}

function formatCsv(outputs: RowOutput[]): string {
  const records = outputs.map(({ candidate, split, row, result }) => ({
    candidate: candidate.id,
    instruction: getInstruction(candidate),
    split,
    line: row.line,
    input: formatInputs(row),
    expected: row.expected.join("\n"),
    answer: result.output.text,
    score: result.score,
  }));
  return stringify(records, { header: true, bom: true, escape_formulas: true, quoted_string: true });
}

function formatMarkdown(report: Report): string {
  const candidates = [report.baseline, ...report.candidates];
  const formatRow = ({
    id,
    validationScore,
    validationRowCount,
    testScore,
    tokenCount,
    origin,
  }: CandidateReport): string =>
    `| ${[id, formatPercent(validationScore), validationRowCount, formatPercent(testScore), tokenCount, origin].join(" | ")} |`;
  const formatSection = ({ id, instruction, demonstrations }: CandidateReport): string[] => [
    `## ${id}${id === report.best.id ? " (best)" : ""}`,
    formatCodeBlock(instruction),
    ...(demonstrations.length > 0
      ? ["Demonstrations:", formatCodeBlock(demonstrations.map(formatExample).join("\n\n"))]
      : []),
  ];
  const table = [
    "| Candidate | Validation | Rows | Test | Tokens | Origin |",
    "|---|--:|--:|--:|--:|---|",
    ...candidates.map(formatRow),
  ];
  const blocks = [
    `# Run ${report.runId}`,
    report.conclusion,
    `Status: ${report.status}. Metric: ${report.metric}. ${formatCount(report.callCount, "call")}.`,
    ...(report.notices.length > 0 ? [formatCodeBlock(report.notices.join("\n"))] : []),
    table.join("\n"),
    ...formatLabelRecalls(report),
    ...candidates.flatMap(formatSection),
  ];
  return `${blocks.join("\n\n")}\n`;
}

function formatLabelRecalls({ labelRecalls, challengerId }: Report): string[] {
  const lines = labelRecalls.map(({ label, rowCount, baselineRecall, candidateRecall }) => {
    const challengerRecall = challengerId ? `, ${challengerId} ${formatPercent(candidateRecall)}` : "";
    return `${label} (${formatCount(rowCount, "row")}): baseline ${formatPercent(baselineRecall)}${challengerRecall}`;
  });
  return lines.length > 0 ? ["Recall by label:", formatCodeBlock(lines.join("\n"))] : [];
}

/** The fence is longer than any run of backticks in `text`. */
function formatCodeBlock(text: string): string {
  const fence = "`".repeat((text.match(/`+/g) ?? []).reduce((max, { length }) => Math.max(max, length + 1), 3));
  return `${fence}text\n${text}\n${fence}`;
}
