// Converts internal types to `--json` output. Parsing with each schema removes the fields that are not public.

import type { z } from "zod";
import type { ScoreDelta } from "../core/numerics/statistics.ts";
import type { Inspection } from "../core/report/inspection.ts";
import type { CandidateReport, Report } from "../core/report/report.ts";
import type { RowOutput } from "../core/report/row-outputs.ts";
import type { RunSummary } from "../core/report/summary.ts";
import {
  type CandidateJson,
  type GainJson,
  InspectionJson,
  ReportJson,
  RowOutputJson,
  SummaryJson,
} from "./json-schema.ts";
import { convertRequestToJson } from "./request.ts";

export function convertReportToJson(report: Report): z.output<typeof ReportJson> {
  const { scoreDelta, comparison } = report;
  return filterFields(ReportJson, {
    ...report,
    run: report.runId,
    reason: report.pauseReason,
    prompt: report.promptPath,
    gain: scoreDelta && convertDelta(scoreDelta),
    comparison: comparison && { ...convertDelta(comparison), run: comparison.runId },
    calls: report.callCount,
    cached: report.cacheHitCount,
    tokens: report.usage,
    baseline: convertCandidate(report.baseline),
    best: convertCandidate(report.best),
    challenger: report.challengerId,
    labels: report.labelRecalls.map(({ label, rowCount, baselineRecall, candidateRecall }) => ({
      label,
      rows: rowCount,
      baseline: baselineRecall,
      challenger: report.challengerId === undefined ? undefined : candidateRecall,
    })),
    bestWithoutDemonstrations: convertCandidate(report.bestWithoutDemonstrations),
    candidates: report.candidates.map(convertCandidate),
  });
}

export function convertRowOutputToJson({ candidate, split, row, result }: RowOutput): z.output<typeof RowOutputJson> {
  const { score, feedback, output } = result;
  return filterFields(RowOutputJson, {
    ...row,
    candidate: candidate.id,
    split,
    answer: output.text,
    score,
    feedback,
    cutOff: output.truncated,
  });
}

export function convertInspectionToJson(inspection: Inspection): z.output<typeof InspectionJson> {
  return filterFields(InspectionJson, { ...inspection, request: convertRequestToJson(inspection.request) });
}

export function convertSummaryToJson(summary: RunSummary): z.output<typeof SummaryJson> {
  return filterFields(SummaryJson, {
    ...summary,
    run: summary.runId,
    time: summary.startTime,
    prompt: summary.promptPath,
    calls: summary.callCount,
    baseline: summary.baselineScore,
    best: summary.bestScore,
    accepted: summary.acceptedId,
  });
}

function convertCandidate(candidate: CandidateReport): z.input<typeof CandidateJson> {
  return {
    ...candidate,
    validation: candidate.validationScore,
    validationRows: candidate.validationRowCount,
    test: candidate.testScore,
    testRows: candidate.testRowCount,
    tokens: candidate.tokenCount,
    dropped: candidate.dropReason,
  };
}

function convertDelta(delta: ScoreDelta): z.input<typeof GainJson> {
  return { ...delta, rows: delta.rowCount };
}

/** Unlike `schema.parse`, it checks `value` at compile time too. */
function filterFields<Schema extends z.ZodType>(schema: Schema, value: z.input<Schema>): z.output<Schema> {
  return schema.parse(value);
}
