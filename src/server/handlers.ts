// One handler per protocol request.

import path from "node:path";
import { InputError, withFileContext } from "../core/base/errors.ts";
import { getMetric, METRIC_NAMES } from "../core/metrics/registry.ts";
import { locateSelection } from "../core/prompt/read.ts";
import { buildView } from "../core/report/view.ts";
import { exportRun } from "../formats/export.ts";
import type { MarkDiagnostics, MarkSnapshot, Params, Requests, Result, TaskPreview } from "../protocol/server.ts";
import { planEditorAcceptance } from "../run/accept.ts";
import { listEndpointModels, runDiagnostics } from "../run/diagnostics.ts";
import { listRuns } from "../run/history.ts";
import { estimateSearches, getInstructionLine, inspectTask } from "../run/inspect.ts";
import { findLocalModel, getDefaultModel, listLocalModels } from "../run/local-models.ts";
import { readMarks, resolveMark, saveMark } from "../run/marks.ts";
import { assertNoBrokenRows, hasEmbeddedRows, loadTask } from "../run/sources.ts";
import { resolveSnapshot, type RunManager } from "./run-manager.ts";

type Handlers = {
  [Name in keyof Requests]: (params: Params<Name>, signal: AbortSignal) => Result<Name> | Promise<Result<Name>>;
};

/** For rows and for problems. */
const MAX_LIST_LENGTH = 2000;

export function createHandlers(runs: RunManager): Handlers {
  return {
    readMarks: ({ root }) => readMarks(root),
    saveMark: ({ root, key, mark }) => saveMark(root, key, mark),
    locatePrompt: ({ path: file, text, start, end }) => {
      const source = { path: file, name: path.basename(file), text };
      return {
        ...withFileContext(source, () => locateSelection(source, start, end)),
        hasEmbeddedRows: hasEmbeddedRows(source),
      };
    },
    checkMark,
    previewTask,
    listMetrics: () => METRIC_NAMES.map((name) => ({ name, description: getMetric(name).description })),
    executeCommand: (params, signal) => runs.executeCommand(params, signal),
    listRuns,
    getModelConfig: ({ runId }) => runs.readRun(runId).state.header.models,
    getView: ({ runId, selection }) => {
      const { state, isRunning } = runs.readRun(runId);
      return buildView(state, isRunning, selection);
    },
    exportRun: ({ runId, format }) => {
      const { state, isRunning } = runs.readRun(runId);
      return exportRun(state, isRunning, format);
    },
    getPromptPath: ({ runId, roots }) => confinePrompt(runs.readRun(runId).state.header.task.prompt.path, roots),
    planAcceptance: ({ runId, currentText, ...request }) =>
      planEditorAcceptance(runs.readRun(runId).state, currentText, request),
    recordAcceptance: ({ runId, candidateId, undoPatch }) =>
      runs.appendEvent(runId, { type: "accepted", candidateId, undoPatch }),
    listLocalModels,
    findLocalModel: async ({ models, runtime }) => (await findLocalModel(models, runtime)) ?? null,
    getDefaultModel: ({ runtime }) => getDefaultModel(runtime),
    listEndpointModels: ({ baseUrl, apiKey }, signal) => listEndpointModels(baseUrl, apiKey, signal),
    runDiagnostics: ({ options, runtime }, signal) => runDiagnostics(options, runtime, signal),
  };
}

async function previewTask({ snapshot, maxCallValues, price }: Params<"previewTask">): Promise<TaskPreview> {
  const taskSpec = await resolveSnapshot(snapshot);
  const prepared = await loadTask(taskSpec);
  assertNoBrokenRows(prepared);
  return {
    ...inspectTask({ ...prepared, rows: prepared.rows.slice(0, MAX_LIST_LENGTH), problems: [] }),
    rowCount: prepared.rows.length,
    estimates: estimateSearches(prepared, taskSpec, maxCallValues, price),
  };
}

async function checkMark(snapshot: MarkSnapshot): Promise<MarkDiagnostics> {
  const { root, mark } = snapshot;
  try {
    const { task, problems } = await loadTask(await resolveSnapshot(snapshot));
    return {
      line: getInstructionLine(task),
      problems: problems
        .slice(0, MAX_LIST_LENGTH)
        .map(({ source, line, message, kind }) => ({ file: source.path, line, message, isError: kind === "broken" })),
    };
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    // The editor cannot open a missing file, so that error is shown on the prompt.
    const file = (error.code === "fileNotFound" ? undefined : error.file) ?? path.resolve(root, mark.prompt);
    return {
      line: mark.literal?.line ?? 1,
      problems: [{ file, line: error.line ?? 1, message: error.message, isError: true }],
    };
  }
}

async function confinePrompt(prompt: string, roots: string[]): Promise<string> {
  const { promptPath } = await Promise.any(roots.map((root) => resolveMark(root, { prompt }))).catch(() => {
    throw new InputError(
      "outsideWorkspace",
      `${prompt} is outside the workspace, so it was not changed. Open its directory first.`,
    );
  });
  return promptPath;
}
