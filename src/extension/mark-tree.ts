// The tree view of marked prompts and their runs.

import { compact } from "es-toolkit";
import * as vscode from "vscode";
import { formatCount, formatPercent } from "../core/report/format.ts";
import type { RunSummary } from "../core/report/summary.ts";
import { getMarkKey } from "../formats/mark-key.ts";
import type { WorkspaceMark } from "../protocol/server.ts";
import { getPromptPath } from "./mark-files.ts";
import type { MarkStore } from "./mark-store.ts";

const STATUS_ICONS = { running: "sync~spin", paused: "debug-pause", cancelled: "debug-stop" };
const VERDICT_ICONS = { better: "arrow-up", unclear: "dash", worse: "arrow-down" };

export function createMarkTree(markStore: MarkStore): vscode.TreeDataProvider<WorkspaceMark | RunSummary> {
  return {
    onDidChangeTreeData: markStore.onDidChange,
    getChildren: (parent) =>
      parent === undefined ? markStore.marks : "mark" in parent ? markStore.getRuns(parent) : [],
    getTreeItem: (node) =>
      "mark" in node ? createMarkItem(node, markStore.getRuns(node).length > 0) : createRunItem(node),
  };
}

function createMarkItem(workspaceMark: WorkspaceMark, hasRuns: boolean): vscode.TreeItem {
  const promptUri = vscode.Uri.file(getPromptPath(workspaceMark));
  return {
    label: getMarkKey(workspaceMark.mark),
    description: workspaceMark.mark.exemplars,
    iconPath: new vscode.ThemeIcon("comment"),
    contextValue: "task",
    collapsibleState: hasRuns ? vscode.TreeItemCollapsibleState.Expanded : vscode.TreeItemCollapsibleState.None,
    command: { command: "vscode.open", title: "Open the prompt", arguments: [promptUri] },
  };
}

function createRunItem(run: RunSummary): vscode.TreeItem {
  const { runId, kind, status, verdict, baselineScore, bestScore, callCount, startTime, acceptedId } = run;
  const baselineText = formatPercent(baselineScore);
  return {
    label: kind === "evaluate" ? `Scored ${baselineText}` : `${baselineText} → ${formatPercent(bestScore)}`,
    description: compact([
      status !== "finished" && status,
      acceptedId && `accepted ${acceptedId}`,
      formatCount(callCount, "call"),
      new Date(startTime).toLocaleString(vscode.env.language, { dateStyle: "short", timeStyle: "short" }),
    ]).join(" · "),
    tooltip: runId,
    iconPath: new vscode.ThemeIcon(
      status !== "finished" ? STATUS_ICONS[status] : kind === "evaluate" ? "checklist" : VERDICT_ICONS[verdict],
    ),
    command: { command: "instinct.showRun", title: "Show the run", arguments: [runId] },
  };
}
