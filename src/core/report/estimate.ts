// Estimates a run's tokens and cost before it starts, and its cost and remaining time while it runs.

import { sumBy } from "es-toolkit";
import { mean } from "../base/collections.ts";
import { computeCost, estimateTokenCount } from "../execution/cost.ts";
import type { RunHeader } from "../execution/events.ts";
import type { Journal, RunState } from "../execution/run-state.ts";
import { type DatasetRow, formatExample } from "../model/dataset-row.ts";
import type { Usage } from "../model/chat.ts";
import type { Price } from "../model/model-config.ts";
import { MAX_DEMONSTRATION_CHARACTERS } from "../model/plan.ts";
import { getBaselineContent } from "../model/task.ts";
import { FilePromptSource } from "../prompt/file-source.ts";
import { getCallsPerRow } from "../task/plan.ts";
import { formatCost, formatCount } from "./format.ts";

export interface Estimate {
  callCount: number;
  tokenCount: number;
  cost: number | undefined;
  validationRowCount: number;
  testRowCount: number;
}

/** What a search adds to a typical request: one or two sentences, and the default method's demonstrations. */
const ADDED_TOKEN_COUNT = 24;
const TYPICAL_DEMONSTRATION_COUNT = 6;
const SAMPLE_ROW_COUNT = 50;
/** Remaining time is estimated only after this fraction of the planned calls. */
const MIN_PROGRESS_FRACTION = 0.3;
/** The cost is projected only after this many calls with reported usage. */
const MIN_BILLED_CALL_COUNT = 3;
/** A projected cost above this multiple of the estimate causes a warning. */
const MAX_COST_RATIO = 2;

type RunSpec = Pick<RunHeader, "task" | "plan" | "settings"> & Partial<Pick<RunHeader, "kind">>;

/** Assumes that outputs are as long as the expected values. */
export function estimateRun(spec: RunSpec, price: Price | undefined): Estimate {
  const callCount = getPlannedCallCount(spec);
  const usage = estimateCallUsage(spec);
  return {
    callCount,
    tokenCount: Math.round(callCount * (usage.input + usage.output)),
    cost: price && callCount * computeCost(usage, price),
    validationRowCount: spec.plan.validationRowCount,
    testRowCount: spec.plan.testRowCount,
  };
}

/** Returns a function that projects the run's total cost from the tokens billed so far, including reasoning. */
export function createCostProjector(state: RunState): () => number | undefined {
  const { header, billed } = state;
  const { price } = header.models.target;
  if (!price) return () => undefined;
  // A search's first requests lack the demonstrations of its later ones.
  const minInputCost = header.kind === "optimize" ? computeCost({ ...estimateCallUsage(header), output: 0 }, price) : 0;
  return () => {
    const { callCount, inputCost, outputCost } = billed;
    if (callCount < MIN_BILLED_CALL_COUNT) return undefined;
    const remainingCount = Math.max(0, getPlannedCallCount(header) - callCount - state.cacheHitCount);
    const costPerCall = Math.max(minInputCost, inputCost / callCount) + outputCost / callCount;
    return inputCost + outputCost + remainingCount * costPerCall;
  };
}

/** Returns a function that emits a warning if the projected cost exceeds maxCost, or is far above the estimate. */
export function createCostMonitor(journal: Journal): () => void {
  const { state } = journal;
  const { price } = state.header.models.target;
  // `try` and `confirm` are not part of the estimate.
  if (!price || state.ended) return () => {};
  const estimatedCost = estimateRun(state.header, price).cost!;
  const getProjectedCost = createCostProjector(state);
  return () => {
    const { maxCost = Infinity, hasCostWarning, billed, usage } = state;
    const cost = getProjectedCost();
    if (hasCostWarning || cost === undefined || cost <= Math.min(maxCost, MAX_COST_RATIO * estimatedCost)) return;
    const reference = cost > maxCost ? `maxCost was ${maxCost}` : `the estimate was ${formatCost(estimatedCost)}`;
    const outputSize = formatCount(Math.round(usage.output / billed.callCount), "output token");
    journal.emit({
      type: "costWarning",
      text: `After ${billed.callCount} calls with a mean of ${outputSize}, the projected cost was ${formatCost(cost)}, but ${reference}.`,
    });
  };
}

/** Returns a function that estimates the remaining seconds from the call rate since this call. */
export function createRemainingTimeEstimator(state: RunState, getTime: () => number): () => number | undefined {
  const plannedCount = getPlannedCallCount(state.header);
  const [startCallCount, startTime] = [state.callCount, getTime()];
  return () => {
    const completedCount = state.callCount - startCallCount;
    if (completedCount < MIN_PROGRESS_FRACTION * plannedCount) return undefined;
    const secondsPerCall = (getTime() - startTime) / completedCount / 1000;
    return Math.max(0, Math.round(secondsPerCall * (plannedCount - state.callCount)));
  };
}

function getPlannedCallCount({ kind, task, settings, plan }: RunSpec): number {
  return kind === "evaluate" ? plan.validationRowCount * getCallsPerRow(task, settings) : settings.maxCalls;
}

function estimateCallUsage(spec: RunSpec): Usage {
  const { kind, task, plan } = spec;
  const { renderRequest } = new FilePromptSource(task).compile(getBaselineContent(task));
  const rows = plan.validation.slice(0, SAMPLE_ROW_COUNT);
  const addedTokenCount =
    kind === "evaluate"
      ? 0
      : ADDED_TOKEN_COUNT + sumBy(selectTypicalDemonstrations(spec), (row) => countTokens(formatExample(row)));
  return {
    input: addedTokenCount + mean(rows.map((row) => estimateTokenCount(renderRequest(row)))),
    output: mean(rows.map(({ expected }) => countTokens(expected[0]!))),
  };
}

/** Returns the pinned rows, then the first training rows that fit in MAX_DEMONSTRATION_CHARACTERS. */
function selectTypicalDemonstrations({ settings, plan }: RunSpec): DatasetRow[] {
  const { method, chainOfThought, maxDemonstrations, pinnedLines } = settings;
  if (method !== "instinct" || chainOfThought) return [];
  const rows = plan.training.filter(({ line }) => pinnedLines.includes(line));
  let length = sumBy(rows, (row) => formatExample(row).length);
  for (const row of plan.training) {
    if (rows.length >= TYPICAL_DEMONSTRATION_COUNT) break;
    const rowLength = formatExample(row).length;
    if (rows.includes(row) || length + rowLength > MAX_DEMONSTRATION_CHARACTERS) continue;
    rows.push(row);
    length += rowLength;
  }
  return rows.slice(0, maxDemonstrations);
}

function countTokens(content: string): number {
  return estimateTokenCount({ messages: [{ role: "user", content }] });
}
