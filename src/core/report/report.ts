// The report of a run: its ranked candidates, the recommendation, and the evidence for it.

import { uniq } from "es-toolkit";
import { mean, sortByDescending } from "../base/collections.ts";
import type { ErrorCode } from "../base/errors.ts";
import { estimateTokenCount } from "../execution/cost.ts";
import type { Distances, EndStatus } from "../execution/events.ts";
import { computeLabelRecalls, type LabelRecall } from "../execution/label-recall.ts";
import type { CandidateRecord, RunState } from "../execution/run-state.ts";
import { getScores } from "../execution/scores.ts";
import { BASELINE_ID, getInstruction } from "../model/candidate.ts";
import type { Usage } from "../model/chat.ts";
import { type DatasetRow, type Example, formatExample } from "../model/dataset-row.ts";
import { getHeldOutRows, getValidationRows } from "../model/plan.ts";
import type { RunKind } from "../model/run-command.ts";
import { computeScoreInterval, type Interval, type ScoreDelta, type Verdict } from "../numerics/statistics.ts";
import { formatConclusion } from "./conclusion.ts";
import { assessEvidence, computeDelta } from "./evidence.ts";
import { formatCount } from "./format.ts";

export interface CandidateReport {
  id: string;
  instruction: string;
  demonstrations: Pick<Example, "inputs" | "expected">[];
  /** Null only for the baseline of a run that stopped before its first response. */
  validationScore: number | null;
  validationRowCount: number;
  interval: Interval;
  testScore?: number;
  testRowCount?: number;
  origin: string;
  /** Mean input tokens per request. Estimated if the provider reports no usage. */
  tokenCount: number;
  dropReason?: string;
}

export interface Report {
  runId: string;
  kind: RunKind;
  status: EndStatus | "running";
  pauseReason?: string;
  pauseCode?: ErrorCode;
  promptPath: string;
  metric: string;
  verdict: Verdict;
  conclusion: string;
  /** The selected candidate minus the baseline, on test rows. */
  scoreDelta?: ScoreDelta;
  /** This run's best minus the best of the run `runId`, which it started from. */
  comparison?: ScoreDelta & { runId: string };
  callCount: number;
  maxCalls: number;
  cacheHitCount: number;
  usage: Usage;
  cost?: number;
  baseline: CandidateReport;
  /** The challenger if the evidence supports it, and otherwise the baseline. */
  best: CandidateReport;
  /** The candidate that the search selected, unless that is the baseline. */
  challengerId?: string;
  /** Of the baseline and the challenger, on their validation and test rows. */
  labelRecalls: LabelRecall[];
  bestWithoutDemonstrations: CandidateReport;
  /** The candidates that have a score, best first, without the baseline. */
  candidates: CandidateReport[];
  distances?: Distances;
  notices: string[];
}

export function getIncludedValidationRows({ header, excludedRows }: RunState): DatasetRow[] {
  return getValidationRows(header.plan).filter(({ id }) => !excludedRows.has(id));
}

/** `isRunning` is whether a process holds the run's lock. A run with no end event and no lock was killed. */
export function buildReport(state: RunState, isRunning: boolean): Report {
  const { header, candidates, excludedRows, baseline, ended } = state;
  const validationRows = getIncludedValidationRows(state);
  const selected = candidates.get(state.selectedId ?? state.incumbents.at(-1)?.candidateId ?? BASELINE_ID)!;
  const testRows = getHeldOutRows(header.plan).filter(
    ({ id }) => !excludedRows.has(id) && baseline.resultsByRowId.has(id) && selected.resultsByRowId.has(id),
  );
  const evidence = selected === baseline ? undefined : assessEvidence(state, selected, validationRows, testRows);
  const scoreDelta = evidence?.scoreDelta;
  const best = evidence?.isRecommended ? selected : baseline;

  const reports = new Map(
    candidates.values().map((record) => [record, buildCandidateReport(record, validationRows, testRows)]),
  );
  const [baselineReport, bestReport] = [reports.get(baseline)!, reports.get(best)!];
  const ranking = sortByDescending(
    reports.values().filter((report) => report !== baselineReport && report.validationRowCount > 0),
    ({ id, interval, dropReason }) => (id === selected.id ? 2 : dropReason ? -1 : interval.low),
  );
  const withoutDemonstrations = sortByDescending(
    [baselineReport, ...ranking].filter(({ demonstrations, dropReason }) => demonstrations.length === 0 && !dropReason),
    ({ interval }) => interval.low,
  );
  const status = isRunning ? "running" : (ended?.status ?? "paused");
  return {
    runId: header.runId,
    kind: header.kind,
    status,
    ...(status === "paused" && {
      pauseReason: ended?.error?.message ?? "The process exited before the run finished.",
      pauseCode: ended?.error?.code,
    }),
    promptPath: header.task.prompt.path,
    metric: header.task.metric.name,
    verdict: scoreDelta?.verdict ?? "unclear",
    conclusion: formatConclusion({
      kind: header.kind,
      isFinished: status === "finished",
      baseline: baselineReport,
      excludedRowCount: excludedRows.size,
      challenger: evidence && { ...reports.get(selected)!, evidence },
    }),
    scoreDelta,
    comparison: compareWithPreviousRun(state, best, testRows),
    callCount: state.callCount,
    maxCalls: state.maxCalls,
    cacheHitCount: state.cacheHitCount,
    usage: { ...state.usage },
    cost: header.models.target.price && Math.max(0, state.cost),
    baseline: baselineReport,
    best: bestReport,
    challengerId: evidence && selected.id,
    labelRecalls: computeLabelRecalls(selected, baseline, [...validationRows, ...testRows]),
    bestWithoutDemonstrations:
      best.demonstrations.length === 0 ? bestReport : (withoutDemonstrations[0] ?? baselineReport),
    candidates: ranking,
    distances: state.distances,
    notices: [...state.notices, ...excludedRows.values(), ...uniq([baseline, selected]).flatMap(createOutputNotices)],
  };
}

function buildCandidateReport(
  record: CandidateRecord,
  validationRows: DatasetRow[],
  testRows: DatasetRow[],
): CandidateReport {
  const { id, demonstrations, origin, dropReason, resultsByRowId } = record;
  const instruction = getInstruction(record);
  const [validationScores, testScores] = [getScores(record, validationRows), getScores(record, testRows)];
  const tokenCounts = validationRows.flatMap((row) => resultsByRowId.get(row.id)?.inputTokenCount ?? []);
  const estimateTokens = (): number => {
    const texts = [instruction, ...[...demonstrations, ...validationRows.slice(0, 1)].map(formatExample)];
    return estimateTokenCount({ messages: texts.map((content) => ({ role: "user", content })) });
  };
  return {
    id,
    instruction,
    demonstrations: demonstrations.map(({ inputs, expected }) => ({ inputs, expected })),
    validationScore: validationScores.length > 0 ? mean(validationScores) : null,
    validationRowCount: validationScores.length,
    interval: computeScoreInterval(validationScores),
    ...(testScores.length > 0 && { testScore: mean(testScores), testRowCount: testScores.length }),
    origin,
    tokenCount: Math.round(tokenCounts.length > 0 ? mean(tokenCounts) : estimateTokens()),
    dropReason,
  };
}

function compareWithPreviousRun(
  { header: { previousRun }, comparedId, candidates }: RunState,
  best: CandidateRecord,
  testRows: DatasetRow[],
): Report["comparison"] {
  if (!previousRun || comparedId === undefined) return undefined;
  const usedRowIds = new Set(previousRun.usedRowIds);
  const unusedRows = testRows.filter(({ id }) => !usedRowIds.has(id));
  const delta = computeDelta(best, candidates.get(comparedId)!, unusedRows);
  return delta && { ...delta, runId: previousRun.runId };
}

function createOutputNotices({ id, resultsByRowId }: CandidateRecord): string[] {
  const results = [...resultsByRowId.values()];
  const name = id === BASELINE_ID ? "your prompt" : id;
  const truncatedCount = results.filter(({ output }) => output.truncated).length;
  const rejected = results.filter(({ isRejected }) => isRejected);
  const notices: string[] = [];
  if (truncatedCount > 0)
    notices.push(
      `${truncatedCount} of ${results.length} outputs of ${name} reached a token limit, and were scored as they were.`,
    );
  if (rejected[0])
    notices.push(
      `For ${name}, ${formatCount(rejected.length, "row")} got no output and scored 0. The first cause: ${rejected[0].feedback}`,
    );
  return notices;
}
