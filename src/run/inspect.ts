// Reports how a task's files were read, and estimates a run. It loads no model and sends no request.

import { InputError } from "../core/base/errors.ts";
import type { Price } from "../core/model/model-config.ts";
import { getBaselineContent, type Task } from "../core/model/task.ts";
import { getLineNumber } from "../core/parsing/values.ts";
import { FilePromptSource } from "../core/prompt/file-source.ts";
import { readPrompt } from "../core/prompt/read.ts";
import { type Estimate, estimateRun } from "../core/report/estimate.ts";
import type { Inspection } from "../core/report/inspection.ts";
import { planSearch } from "../core/task/plan.ts";
import { EMPTY_HISTORY, splitTask } from "../core/task/task-splits.ts";
import type { PreparedTask } from "../core/task/prepare.ts";
import { resolveSettings } from "../formats/options.ts";
import type { TaskSpec } from "./sources.ts";

export function inspectTask({ task, rows, problems, notices }: PreparedTask): Inspection {
  return {
    instruction: task.components[0]!.text,
    metric: task.metric.name,
    request: new FilePromptSource(task).compile(getBaselineContent(task)).renderRequest(rows[0]!),
    rows,
    problems: problems.map(({ source, ...problem }) => ({ ...problem, file: source.path })),
    notices,
  };
}

/** Returns the line on which the instruction's message starts. */
export function getInstructionLine({ prompt, components }: Task): number {
  return getLineNumber(prompt.text, readPrompt(prompt).messages[components[0]!.span.messageIndex]!.start);
}

/** For each value of maxCalls, returns an estimate, or the reason why a search cannot run with it. */
export function estimateSearches(
  prepared: PreparedTask,
  { options, test }: TaskSpec,
  maxCallValues: number[],
  price: Price | undefined,
): (Estimate | string)[] {
  const { task } = prepared;
  const splits = splitTask(prepared, resolveSettings(options), test !== false, EMPTY_HISTORY);
  return maxCallValues.map((maxCalls) => {
    const settings = resolveSettings({ ...options, maxCalls });
    try {
      return estimateRun({ task, settings, plan: planSearch(task, splits, settings, 2) }, price);
    } catch (error) {
      if (error instanceof InputError) return error.message;
      throw error;
    }
  });
}
