// Validates a task's files, options and models, then stores a new run. It sends no request.

import { createRun, listRuns, type OpenRun, readRun } from "../adapters/store/runs.ts";
import { InputError } from "../core/base/errors.ts";
import { type PreviousRun, SEARCH_REVISION } from "../core/execution/events.ts";
import type { RunState } from "../core/execution/run-state.ts";
import type { CandidateContent } from "../core/model/candidate.ts";
import type { ModelConfig } from "../core/model/model-config.ts";
import { getValidationRows, type Plan } from "../core/model/plan.ts";
import type { RunKind } from "../core/model/run-command.ts";
import type { Settings } from "../core/model/settings.ts";
import { formatCount } from "../core/report/format.ts";
import { buildReport } from "../core/report/report.ts";
import type { RunSummary } from "../core/report/summary.ts";
import { addRetryAllowance, getCallsPerRow, planEvaluation, planSearch } from "../core/task/plan.ts";
import type { PreparedTask } from "../core/task/prepare.ts";
import { getGroupId, splitTask } from "../core/task/task-splits.ts";
import { resolveSettings } from "../formats/options.ts";
import type { ModelLoader } from "./model-loader.ts";
import { assertNoBrokenRows, formatProblemLines, loadTask, type TaskSpec } from "./sources.ts";

export interface StartRunCommand {
  kind: RunKind;
  taskSpec: TaskSpec;
  models: ModelConfig;
  /** The run whose top candidates this one starts from. */
  previousRunId?: string;
  useCache: boolean;
  /** Makes an evaluation a gate. */
  minScore?: number;
}

const TOP_CANDIDATE_COUNT = 3;

export async function startRun(
  command: StartRunCommand,
  modelLoader: Pick<ModelLoader, "resolveConfig">,
): Promise<OpenRun> {
  const { kind, taskSpec, previousRunId, minScore } = command;
  const prepared = await loadTask(taskSpec);
  assertNoBrokenRows(prepared);
  const { task, rows, testRows = [] } = prepared;
  const settings = resolveSettings(taskSpec.options);
  const { target, teacher, judge } = command.models;
  if (settings.maxCost !== undefined && [target, teacher, judge].some((spec) => spec && !spec.price))
    throw new InputError(
      "invalidOption",
      `maxCost is ${settings.maxCost}, but no price is set. Set --price or instinct.price.`,
    );
  const isMaxCallsDefault = kind === "evaluate" && taskSpec.options.maxCalls === undefined;
  if (isMaxCallsDefault)
    settings.maxCalls = addRetryAllowance((rows.length + testRows.length) * getCallsPerRow(task, settings));
  const previous = previousRunId === undefined ? undefined : readRun(previousRunId).state;
  const { plan, notices } =
    kind === "evaluate"
      ? planEvaluationRun(prepared, settings)
      : planSearchRun(prepared, settings, taskSpec.test !== false, previous);
  const models = await modelLoader.resolveConfig(command.models, kind === "optimize");
  const run = createRun({
    kind,
    searchRevision: SEARCH_REVISION,
    task,
    settings,
    models,
    plan,
    previousRun: previous && buildPreviousRun(previous),
    // A gate must see what the model answers now.
    useCache: command.useCache && minScore === undefined,
    minScore,
    isMaxCallsDefault,
  });
  for (const text of [...prepared.notices, ...notices]) run.journal.emit({ type: "notice", text });
  return run;
}

function planEvaluationRun(prepared: PreparedTask, settings: Settings): { plan: Plan; notices: string[] } {
  const { quotedRowCount, ...plan } = planEvaluation(prepared, settings);
  return {
    plan,
    notices: quotedRowCount > 0 ? [`Skipped ${formatCount(quotedRowCount, "row")} that the prompt quotes.`] : [],
  };
}

function planSearchRun(
  prepared: PreparedTask,
  settings: Settings,
  includeTest: boolean,
  previous: RunState | undefined,
): { plan: Plan; notices: string[] } {
  const { path, literal } = prepared.task.prompt;
  const summaries = listRuns();
  const relatedRuns = summaries.filter(
    (run) => run.runId === previous?.header.runId || (run.promptPath === path && run.literal?.name === literal?.name),
  );
  const history = {
    trained: new Set(relatedRuns.flatMap(({ trainedGroupIds }) => trainedGroupIds)),
    validated: new Set(previous && getValidationRows(previous.header.plan).map(getGroupId)),
  };
  const plan = planSearch(
    prepared.task,
    splitTask(prepared, settings, includeTest, history),
    settings,
    previous ? 3 : 2,
  );
  // A confirmation holds out the validation rows that this run does not use.
  plan.validation = plan.validation.filter(
    (row, index) => index < plan.validationRowCount || !history.validated.has(getGroupId(row)),
  );
  return { plan, notices: [...createRowNotices(prepared), ...createTestNotices(plan, includeTest, summaries)] };
}

function buildPreviousRun(state: RunState): PreviousRun {
  const { runId, best, candidates } = buildReport(state, false);
  const { plan } = state.header;
  const getContent = ({ id }: { id: string }): CandidateContent => {
    const { components, demonstrations } = state.candidates.get(id)!;
    return { components, demonstrations };
  };
  return {
    runId,
    best: getContent({ id: state.accepted?.candidateId ?? best.id }),
    topCandidates: candidates
      .filter(({ dropReason }) => !dropReason)
      .slice(0, TOP_CANDIDATE_COUNT)
      .map(getContent),
    usedRowIds: [...plan.training, ...getValidationRows(plan)].map(({ id }) => id),
  };
}

function createRowNotices({ problems }: PreparedTask): string[] {
  const { repeated, contradictory } = Object.groupBy(problems, ({ kind }) => kind);
  return [
    ...(repeated ? [`Skipped ${formatCount(repeated.length, "repeated row")}.`] : []),
    ...(contradictory
      ? [
          `Rows with equal inputs and different expected outputs are excluded: see ${formatProblemLines(contradictory)}.`,
        ]
      : []),
  ];
}

function createTestNotices({ test, testRowCount }: Plan, includeTest: boolean, summaries: RunSummary[]): string[] {
  if (testRowCount === 0)
    return includeTest ? ["There are too few rows for a test split, so the result is unconfirmed."] : [];
  const rowIds = new Set(test.slice(0, testRowCount).map(({ id }) => id));
  const runCount = summaries.filter(({ testedRowIds }) => testedRowIds.some((id) => rowIds.has(id))).length;
  if (runCount === 0) return [];
  return [
    `${formatCount(runCount, "earlier run")} used the same test rows. Choosing among runs by test score overestimates the winner.`,
  ];
}
