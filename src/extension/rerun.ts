// Starts a new search from a run's top candidates, with another dataset or with pinned or excluded rows.

import * as vscode from "vscode";
import { MARKS_FILE } from "../formats/mark-key.ts";
import type { WorkspaceMark } from "../protocol/server.ts";
import { changeDataset } from "./mark-editing.ts";
import { createSnapshot } from "./mark-files.ts";
import { escapeMarkup } from "./notifications.ts";
import { showPreflight } from "./preflight.ts";
import type { Services } from "./services.ts";

const MAX_INPUT_PREVIEW_LENGTH = 120;
const MAX_EXPECTED_PREVIEW_LENGTH = 60;

export async function startRerun(services: Services, previousRunId: string): Promise<void> {
  const { markStore } = services;
  await markStore.refresh();
  const workspaceMark = markStore.marks.find((each) =>
    markStore.getRuns(each).some(({ runId }) => runId === previousRunId),
  );
  if (!workspaceMark) {
    throw new Error(
      `The prompt of run ${previousRunId} has no mark in ${MARKS_FILE}. Open it and run "Instinct: Mark as Prompt".`,
    );
  }
  const item = await vscode.window.showQuickPick(
    [
      { label: "$(files) Another file of exemplars…", updateMark: () => changeDataset(services, workspaceMark) },
      {
        label: "$(pin) Pin rows…",
        description: "they come first among demonstrations",
        updateMark: () => pickRows(services, workspaceMark, "pin"),
      },
      {
        label: "$(exclude) Exclude rows…",
        description: "they are left out",
        updateMark: () => pickRows(services, workspaceMark, "exclude"),
      },
      { label: "$(refresh) The same file, as it is now", updateMark: async () => workspaceMark },
    ],
    {
      title: "Rerun with which exemplars?",
      placeHolder: "It starts from this run's top candidates, and reuses cached responses.",
    },
  );
  const updatedMark = await item?.updateMark();
  if (updatedMark) await showPreflight(services, "optimize", updatedMark, previousRunId);
}

/** Saves the line numbers of the picked rows in the mark's `field`. Returns undefined if the user cancels. */
async function pickRows(
  { server, markStore }: Services,
  workspaceMark: WorkspaceMark,
  field: "pin" | "exclude",
): Promise<WorkspaceMark | undefined> {
  const { root, mark } = workspaceMark;
  const snapshot = createSnapshot({ root, mark: { ...mark, pin: [], exclude: [] } });
  const { rows } = await server.sendRequest("previewTask", { snapshot, maxCallValues: [] });
  const items = rows.map(({ inputs, expected, line }) => ({
    label: escapeMarkup(Object.values(inputs).join(" · ").slice(0, MAX_INPUT_PREVIEW_LENGTH)),
    description: escapeMarkup(`→ ${expected[0]!.slice(0, MAX_EXPECTED_PREVIEW_LENGTH)} (line ${line})`),
    picked: mark[field]?.includes(line),
    line,
  }));
  const pickedItems = await vscode.window.showQuickPick(items, {
    title: `Rows to ${field}`,
    canPickMany: true,
    matchOnDescription: true,
  });
  if (!pickedItems) return undefined;
  const lines = pickedItems.map(({ line }) => line);
  return markStore.saveMark(workspaceMark, { [field]: lines.length > 0 ? lines : undefined });
}
