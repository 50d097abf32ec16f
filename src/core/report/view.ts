// The panel's view model: one page of a run, with a size that is independent of the run's.

import { diffWordsWithSpace } from "diff";
import { computeLabelRecalls } from "../execution/label-recall.ts";
import type { CandidateRecord, RunState } from "../execution/run-state.ts";
import { BASELINE_ID } from "../model/candidate.ts";
import { type DatasetRow, formatInputs } from "../model/dataset-row.ts";
import { getHeldOutRows } from "../model/plan.ts";
import { findLeakedRow } from "../prompt/leakage.ts";
import { type CallEstimates, estimateAdditionalCalls } from "./additional-calls.ts";
import { buildReport, type CandidateReport, getIncludedValidationRows, type Report } from "./report.ts";

export interface ViewSelection {
  candidateId?: string;
  candidatePage?: number;
  rowPage?: number;
}

export interface CandidateView extends CandidateReport {
  /** The line of a training row that the instruction quotes. */
  leakedLine: number | undefined;
}

export interface OutputCell {
  output: string;
  score: number;
  truncated: boolean;
  /** Relative to the baseline. */
  change: "fixed" | "broke" | undefined;
}

export interface Page<Item> {
  items: Item[];
  index: number;
  pageCount: number;
  itemCount: number;
}

/** `labelRecalls` compare the baseline with `selected`. */
export interface RunView extends Omit<Report, "candidates"> {
  phase: string;
  device: string | undefined;
  targetName: string;
  acceptedId: string | undefined;
  candidates: Page<CandidateView>;
  selected: CandidateView;
  diff: { value: string; added: boolean; removed: boolean }[];
  /** The candidate id of each entry of a row's `cells`. */
  columnIds: string[];
  rows: Page<{ line: number; isTest: boolean; input: string; expected: string; cells: (OutputCell | null)[] }>;
  /** The incumbent's validation score over the run. */
  curve: { callCount: number; score: number }[];
  projection: { id: string; x: number; y: number; score: number | null }[];
  callEstimates: CallEstimates;
}

const PAGE_SIZES = { candidates: 25, rows: 20 };
const MAX_COLUMN_COUNT = 4;
const MAX_CELL_LENGTH = 600;
const DIFF_TIMEOUT_MS = 100;

export function buildView(state: RunState, isRunning: boolean, selection: ViewSelection): RunView {
  const { plan, models } = state.header;
  const { model, baseUrl } = models.target;
  const report = buildReport(state, isRunning);
  const originalText = report.baseline.instruction;
  const reportsById = new Map([report.baseline, ...report.candidates].map((candidate) => [candidate.id, candidate]));
  const buildCandidateView = (candidate: CandidateReport): CandidateView => ({
    ...candidate,
    leakedLine: findLeakedRow(candidate.instruction, originalText, plan.training)?.line,
  });
  const selected =
    reportsById.get(selection.candidateId ?? "") ?? reportsById.get(report.challengerId ?? "") ?? report.best;
  const validationRows = getIncludedValidationRows(state);
  const rows = [...validationRows, ...getHeldOutRows(plan).filter(({ id }) => state.baseline.resultsByRowId.has(id))];
  const columnIds = [...new Set([BASELINE_ID, selected.id, ...reportsById.keys()])].slice(0, MAX_COLUMN_COUNT);
  return {
    ...report,
    phase: state.phase,
    device: state.device,
    targetName: baseUrl ? `${model} at ${new URL(baseUrl).host}` : model.split(/[\\/]/).at(-1)!,
    acceptedId: state.accepted?.candidateId,
    candidates: buildPage(report.candidates, selection.candidatePage, PAGE_SIZES.candidates, buildCandidateView),
    selected: buildCandidateView(selected),
    diff: diffWordsWithSpace(originalText, selected.instruction, { timeout: DIFF_TIMEOUT_MS }) ?? [
      { value: selected.instruction, added: true, removed: false },
    ],
    labelRecalls: computeLabelRecalls(state.candidates.get(selected.id)!, state.baseline, rows),
    columnIds,
    rows: buildPage(rows, selection.rowPage, PAGE_SIZES.rows, (row, index) => ({
      line: row.line,
      isTest: index >= validationRows.length,
      input: formatInputs(row).slice(0, MAX_CELL_LENGTH),
      expected: row.expected.join(" or ").slice(0, MAX_CELL_LENGTH),
      cells: columnIds.map((id) => buildCell(state.candidates.get(id)!, state.baseline, row)),
    })),
    curve: state.incumbents.map(({ candidateId, callCount }) => ({
      callCount,
      score: reportsById.get(candidateId)?.validationScore ?? 0,
    })),
    projection: Object.entries(state.projection).map(([id, [x, y]]) => ({
      id,
      x,
      y,
      score: reportsById.get(id)?.validationScore ?? null,
    })),
    callEstimates: estimateAdditionalCalls(state),
  };
}

function buildPage<Item, ItemView>(
  items: Item[],
  requestedIndex: number | undefined,
  pageSize: number,
  buildItem: (item: Item, index: number) => ItemView,
): Page<ItemView> {
  const pageCount = Math.max(1, Math.ceil(items.length / pageSize));
  const index = Math.min(requestedIndex ?? 0, pageCount - 1);
  const start = index * pageSize;
  return {
    items: items.slice(start, start + pageSize).map((item, offset) => buildItem(item, start + offset)),
    index,
    pageCount,
    itemCount: items.length,
  };
}

function buildCell(candidate: CandidateRecord, baseline: CandidateRecord, { id }: DatasetRow): OutputCell | null {
  const result = candidate.resultsByRowId.get(id);
  if (!result) return null;
  const { output, score } = result;
  const baselineScore = baseline.resultsByRowId.get(id)?.score ?? score;
  return {
    output: output.text.slice(0, MAX_CELL_LENGTH),
    score,
    truncated: output.truncated,
    change: score > baselineScore ? "fixed" : score < baselineScore ? "broke" : undefined,
  };
}
