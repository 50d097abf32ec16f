// The picker that starts a run. It first shows the budgets, the request, and the origin that receives the data.

import path from "node:path";
import { capitalize, findKey, uniq } from "es-toolkit";
import * as vscode from "vscode";
import { type ModelConfig, parseBaseUrl } from "../core/model/model-config.ts";
import type { RunKind } from "../core/model/run-command.ts";
import { formatCount, formatEstimate } from "../core/report/format.ts";
import { getMarkKey, MARKS_FILE } from "../formats/mark-key.ts";
import type { Mark } from "../formats/marks.ts";
import { convertToModelConfig } from "../formats/model-options.ts";
import { convertRequestToJson } from "../formats/request.ts";
import type { TaskPreview, WorkspaceMark } from "../protocol/server.ts";
import { changeDataset, resolveQuestionsAndSave } from "./mark-editing.ts";
import { createSnapshot } from "./mark-files.ts";
import { pickLocalModel, pickTargetModel } from "./model-pickers.ts";
import { escapeMarkup } from "./notifications.ts";
import { isQuestion, pickMethod, pickMetric } from "./option-pickers.ts";
import { getErrorData } from "./server-client.ts";
import type { Services } from "./services.ts";
import { readModelOptions, readRuntimeOptions } from "./settings.ts";

interface PreflightState {
  kind: RunKind;
  workspaceMark: WorkspaceMark;
  maxCallValues: number[];
  preview: TaskPreview;
  models: ModelConfig;
  /** The result of `findLocalModel`. Null for an evaluation, which uses no local model. */
  localModel: string | null;
}

interface PreflightItem extends vscode.QuickPickItem {
  /** If set, the item starts the run with these fields, which are not saved to the mark. */
  runOverrides?: Pick<Mark, "maxCalls">;
  /** Returns the mark if it changed. The picker then reopens, unless the result is "close". */
  onSelect?: () => Promise<WorkspaceMark | "close" | void>;
}

const BUDGET_PRESETS = { quick: 100, standard: 300, thorough: 1000 };
const MAX_INSTRUCTION_PREVIEW_LENGTH = 80;

/** Resolves when the run ends or the user cancels. The run starts from the top candidates of `previousRunId`. */
export async function showPreflight(
  services: Services,
  kind: RunKind,
  workspaceMark: WorkspaceMark,
  previousRunId?: string,
): Promise<void> {
  const state = await loadPreflightState(services, kind, workspaceMark);
  if (!state) return;
  const { root, mark } = state.workspaceMark;
  const { models } = state;
  const { baseUrl } = models.target;
  const item = await vscode.window.showQuickPick<PreflightItem>(
    [
      ...createStartItems(state),
      { label: "Details", kind: vscode.QuickPickItemKind.Separator },
      ...createDetailItems(services, state),
    ],
    {
      title: `${capitalize(kind)} ${getMarkKey(mark)}`,
      placeHolder:
        baseUrl === undefined
          ? "Nothing leaves this machine."
          : `The prompt and the rows go to ${parseBaseUrl(baseUrl).origin}.`,
      ignoreFocusOut: true,
    },
  );
  if (!item) return;
  if (item.runOverrides) {
    const snapshot = createSnapshot({ root, mark: { ...mark, ...item.runOverrides } });
    return services.executor.executeCommand({ kind, snapshot, models, previousRunId });
  }
  const result = await item.onSelect?.();
  if (result !== "close") await showPreflight(services, kind, result ?? state.workspaceMark, previousRunId);
}

/** Prompts for a missing target model and for questions about the dataset. Returns undefined if the user cancels. */
async function loadPreflightState(
  services: Services,
  kind: RunKind,
  workspaceMark: WorkspaceMark,
): Promise<PreflightState | undefined> {
  const { server } = services;
  const { maxCalls = BUDGET_PRESETS.standard } = workspaceMark.mark;
  const maxCallValues = kind === "evaluate" ? [] : uniq([maxCalls, ...Object.values(BUDGET_PRESETS)]);
  const preview = await server
    .sendRequest("previewTask", {
      snapshot: createSnapshot(workspaceMark),
      maxCallValues,
      price: readModelOptions().price,
    })
    .catch((error: unknown) => {
      if (!isQuestion(getErrorData(error))) throw error;
    });
  if (!preview) {
    const resolvedMark = await resolveQuestionsAndSave(services, workspaceMark);
    return resolvedMark && loadPreflightState(services, kind, resolvedMark);
  }
  if (readModelOptions().blackBox === undefined && !(await pickTargetModel(services))) return undefined;
  const { blackBox = "", ...options } = readModelOptions();
  const models = convertToModelConfig({ ...options, blackBox });
  const localModel =
    kind === "evaluate" ? null : await server.sendRequest("findLocalModel", { models, runtime: readRuntimeOptions() });
  return { kind, workspaceMark, maxCallValues, preview, models, localModel };
}

function createStartItems({ kind, maxCallValues, preview }: PreflightState): PreflightItem[] {
  if (kind === "evaluate") {
    const description = formatCount(preview.rowCount, "row");
    return [{ label: "$(play) Score every row", description, runOverrides: { maxCalls: undefined } }];
  }
  return maxCallValues.map((maxCalls, index) => {
    const label = capitalize(findKey(BUDGET_PRESETS, (callCount) => callCount === maxCalls) ?? "as marked");
    const estimate = preview.estimates[index]!;
    return typeof estimate === "string"
      ? { label: `$(circle-slash) ${label}`, description: estimate }
      : { label: `$(play) ${label}`, description: formatEstimate(estimate), runOverrides: { maxCalls } };
  });
}

function createDetailItems(services: Services, state: PreflightState): PreflightItem[] {
  const { server, markStore, previews } = services;
  const { kind, workspaceMark, preview, models, localModel } = state;
  const { root, mark } = workspaceMark;
  const saveChanges = async (changes: Partial<Mark> | undefined): Promise<WorkspaceMark | undefined> =>
    changes && markStore.saveMark(workspaceMark, changes);
  const showRequest = async (): Promise<void> => {
    const uri = previews.createDocument("request.json", JSON.stringify(convertRequestToJson(preview.request), null, 2));
    await vscode.window.showTextDocument(uri, { preserveFocus: true, viewColumn: vscode.ViewColumn.Beside });
  };
  const openMarksFile = async (): Promise<"close"> => {
    await vscode.window.showTextDocument(vscode.Uri.file(path.join(root, MARKS_FILE)));
    return "close";
  };
  const descriptions = {
    request: preview.instruction.replaceAll(/\s+/g, " ").slice(0, MAX_INSTRUCTION_PREVIEW_LENGTH),
    dataset: `${mark.exemplars ?? "in the prompt file"}, ${formatCount(preview.rowCount, "row")}`,
    metric: `${preview.metric}${mark.metric ? "" : ", suggested by the rows"}`,
    target: models.target.baseUrl ? models.target.model : formatModelName(models.target.model),
    local: localModel ? formatModelName(localModel) : "the default, downloaded once (1.1 GB, or 2.5 GB for a GPU)",
    method: `${mark.method ?? "instinct"}${mark.demonstrations === 0 ? ", without demonstrations" : ""}`,
  };
  const searchItems = [
    createDetailItem("$(chip) White box", descriptions.local, () => pickLocalModel(services)),
    createDetailItem("$(beaker) Method", descriptions.method, () => pickMethod(mark).then(saveChanges)),
  ];
  return [
    createDetailItem("$(eye) Preview the request", descriptions.request, showRequest),
    createDetailItem("$(table) Exemplars", descriptions.dataset, () => changeDataset(services, workspaceMark)),
    createDetailItem("$(law) Metric", descriptions.metric, () => pickMetric(server, mark).then(saveChanges)),
    createDetailItem("$(comment) Black box", descriptions.target, async () => {
      await pickTargetModel(services);
    }),
    ...(kind === "optimize" ? searchItems : []),
    createDetailItem("$(gear) All options", MARKS_FILE, openMarksFile),
  ];
}

function createDetailItem(label: string, description: string, onSelect: PreflightItem["onSelect"]): PreflightItem {
  return { label, description: escapeMarkup(description), onSelect };
}

/** `source` is a GGUF path or an `hf:` URI. */
function formatModelName(source: string): string {
  return path.basename(source, ".gguf");
}
