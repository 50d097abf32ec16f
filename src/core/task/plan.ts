// Selects a run's rows, and divides its calls between the search and the test.

import { InputError } from "../base/errors.ts";
import { getMetric } from "../metrics/registry.ts";
import { MINIBATCH_SIZE, type Plan, type Splits } from "../model/plan.ts";
import type { Settings } from "../model/settings.ts";
import type { Task } from "../model/task.ts";
import { createLeakageCheck } from "../prompt/leakage.ts";
import type { PreparedTask } from "./prepare.ts";

type CallAllocation = Omit<Plan, keyof Splits>;

const MIN_ROW_COUNT = 6;
/** Rows stored per split. The validation and test splits store more if maxCalls could use them. */
const MAX_STORED_ROWS = 500;

export function getCallsPerRow(task: Task, settings: Settings): number {
  return 1 + (getMetric(task.metric.name).callCount ?? 0) + Number(settings.chainOfThought);
}

/** Returns the default cap for work that takes `callCount` calls without retries. */
export function addRetryAllowance(callCount: number): number {
  return callCount + Math.max(8, Math.ceil(callCount / 4));
}

/** `testedPromptCount` is the number of prompts that the test scores. Throws if there are too few rows or calls. */
export function planSearch(task: Task, splits: Splits, settings: Settings, testedPromptCount: number): Plan {
  const { training, validation, test } = splits;
  const rowCount = training.length + validation.length + test.length;
  if (rowCount < MIN_ROW_COUNT) {
    throw new InputError(
      "insufficientRows",
      `The exemplars have ${rowCount} distinct rows, but a search requires at least ${MIN_ROW_COUNT}. Add rows.`,
    );
  }
  if (validation.length < 2) {
    throw new InputError(
      "insufficientRows",
      `The validation split has ${validation.length} rows, but a search requires at least 2. ` +
        "The others are pinned, quoted by the prompt, marked for another split, or were training rows of an earlier run. Add rows.",
    );
  }
  const allocate = (maxCalls: number): CallAllocation =>
    allocateCalls(splits, { ...settings, maxCalls }, getCallsPerRow(task, settings), testedPromptCount);
  const minValidationRowCount = Math.min(validation.length, settings.validationRowCount ?? MINIBATCH_SIZE);
  let minCalls = settings.maxCalls;
  while (allocate(minCalls).validationRowCount < minValidationRowCount) minCalls++;
  if (minCalls > settings.maxCalls) throw createBudgetError(settings.maxCalls, "this search", minCalls);
  const storedRowCount = Math.max(MAX_STORED_ROWS, settings.maxCalls);
  return {
    training: training.slice(0, MAX_STORED_ROWS),
    validation: validation.slice(0, storedRowCount),
    test: test.slice(0, storedRowCount),
    ...allocate(settings.maxCalls),
  };
}

/** An evaluation scores every row that the prompt does not quote, including duplicates. */
export function planEvaluation(
  { task, rows, testRows = [] }: PreparedTask,
  settings: Settings,
): Plan & { quotedRowCount: number } {
  const excludedLines = new Set(settings.excludedLines);
  const includedRows = [...rows.filter(({ line }) => !excludedLines.has(line)), ...testRows];
  if (includedRows.length === 0)
    throw new InputError("insufficientRows", "exclude lists every row. Remove at least one line from it.");
  const isQuoted = createLeakageCheck(task);
  const validation = includedRows
    .filter((row) => !isQuoted(row))
    .map((row, index) => ({ ...row, id: `${row.id}-${index}` }));
  if (validation.length === 0) {
    throw new InputError(
      "insufficientRows",
      `The prompt quotes all ${includedRows.length} rows, so scoring them would show nothing. Add rows that it does not quote.`,
    );
  }
  const minCalls = validation.length * getCallsPerRow(task, settings);
  if (minCalls > settings.maxCalls)
    throw createBudgetError(settings.maxCalls, `evaluating ${validation.length} rows`, minCalls);
  return {
    training: [],
    validation,
    test: [],
    validationRowCount: validation.length,
    testRowCount: 0,
    searchCallCount: settings.maxCalls,
    quotedRowCount: includedRows.length - validation.length,
  };
}

function allocateCalls(
  splits: Splits,
  settings: Settings,
  callsPerRow: number,
  testedPromptCount: number,
): CallAllocation {
  const { maxCalls, grid, rephrase, chainOfThought, validationRowCount: requestedRowCount } = settings;
  const isDefaultMethod = settings.method === "instinct";
  // The baseline, and two candidates per soft-prompt shape.
  const minCandidateCount = 1 + 2 * (grid && !isDefaultMethod ? 9 : 1);
  const testRowCount = Math.min(splits.test.length, Math.floor(maxCalls / 3 / (testedPromptCount * callsPerRow)));
  const searchCallCount = maxCalls - testRowCount * testedPromptCount * callsPerRow;
  const rowBudget = (searchCallCount - (rephrase && !isDefaultMethod ? minCandidateCount : 0)) / callsPerRow;
  const paperRowCount = chainOfThought ? 200 : 20;
  const defaultRowCount = isDefaultMethod
    ? MINIBATCH_SIZE * Math.max(2, Math.round(rowBudget / 8 / MINIBATCH_SIZE))
    : paperRowCount;
  const maxRowCount = Math.floor(rowBudget / (isDefaultMethod || grid || requestedRowCount ? minCandidateCount : 5));
  return {
    testRowCount,
    searchCallCount,
    validationRowCount: Math.min(splits.validation.length, requestedRowCount ?? defaultRowCount, maxRowCount),
  };
}

function createBudgetError(maxCalls: number, operation: string, minCalls: number): InputError {
  return new InputError(
    "insufficientBudget",
    `maxCalls is ${maxCalls}, but ${operation} requires at least ${minCalls}. Increase --max-calls.`,
  );
}
