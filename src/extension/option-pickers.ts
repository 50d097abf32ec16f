// Pickers for a mark's options. Each returns the fields to change, or undefined if the user cancels.

import path from "node:path";
import * as vscode from "vscode";
import type { Mark } from "../formats/marks.ts";
import type { RpcErrorData, WorkspaceMark } from "../protocol/server.ts";
import { isSamePath } from "./mark-files.ts";
import { escapeMarkup } from "./notifications.ts";
import type { ServerClient } from "./server-client.ts";

const METHOD_PRESETS: [label: string, description: string, options: Partial<Mark>][] = [
  ["Default", "instructions, a format sentence and demonstrations", {}],
  ["Without demonstrations", "copies no row into your prompt", { demonstrations: 0 }],
  ["Chain of thought", "searches for the phrase that ends the prompt; two calls a row", { chainOfThought: true }],
  ["Paper", "the INSTINCT paper's own loop", { method: "paper" }],
  ["Paper, one-shot", "one exemplar throughout the search", { method: "paper", oneShot: "search" }],
  ["Paper, test-time one-shot", "one exemplar, added after the search", { method: "paper", oneShot: "test" }],
  ["Paper, rephrased", "the black box rephrases each instruction", { method: "paper", rephrase: true }],
  ["Paper, grid", "nine sizes of soft prompt share the budget", { method: "paper", grid: true }],
  ["APE", "samples instructions, then resamples near the best", { method: "ape" }],
  ["InstructZero", "a Gaussian process over soft prompts", { method: "instructzero" }],
];

/** The result clears the fields of every other preset, except a positive `mark.demonstrations`. */
export async function pickMethod(mark: Mark): Promise<Partial<Mark> | undefined> {
  const items = METHOD_PRESETS.map(([label, description, options]) => ({ label, description, options }));
  const item = await vscode.window.showQuickPick(items, { title: "Which search?" });
  const clearedFields = Object.fromEntries(
    items.flatMap(({ options }) => Object.keys(options)).map((name) => [name, undefined]),
  );
  return item && { ...clearedFields, demonstrations: mark.demonstrations || undefined, ...item.options };
}

export function isQuestion(errorData: RpcErrorData | undefined): errorData is RpcErrorData {
  return (errorData?.columnNames ?? errorData?.metricNames ?? errorData?.sheetNames) !== undefined;
}

/** Shows the picker for an error that satisfies `isQuestion`. */
export async function pickAnswer(
  server: ServerClient,
  { root, mark }: WorkspaceMark,
  { file = "", columnNames = [], inputColumnNames, metricNames, sheetNames }: RpcErrorData,
): Promise<Partial<Mark> | undefined> {
  if (metricNames) return pickMetric(server, mark, metricNames);
  const items = (sheetNames ?? columnNames).map((name) => ({
    label: escapeMarkup(name),
    picked: inputColumnNames?.includes(name),
    name,
  }));
  if (inputColumnNames) {
    const title = "Which columns should the model see?";
    const placeHolder = "Omit any column that reveals the answer.";
    const pickedItems = await vscode.window.showQuickPick(items, { title, placeHolder, canPickMany: true });
    return pickedItems && { inputs: pickedItems.map(({ name }) => name) };
  }
  const field = mark.exemplars && isSamePath(path.resolve(root, mark.exemplars), file) ? "exemplars" : "test";
  const sheetTitle = `Which sheet holds the ${field === "test" ? "test rows" : "exemplars"}?`;
  const item = await vscode.window.showQuickPick(items, {
    title: sheetNames ? sheetTitle : "Which column holds the answer?",
  });
  return item && (sheetNames ? { [field]: `${mark[field]}#${item.name}` } : { expected: item.name });
}

/** Offers only `metricNames`, unless that is empty. */
export async function pickMetric(
  server: ServerClient,
  mark: Mark,
  metricNames: string[] = [],
): Promise<Partial<Mark> | undefined> {
  const metrics = await server.sendRequest("listMetrics", {});
  const item = await vscode.window.showQuickPick(
    metrics
      .filter(({ name }) => metricNames.length === 0 || metricNames.includes(name))
      .map(({ name, description }) => ({ label: name, description })),
    { title: "When is an answer right?" },
  );
  if (item?.label !== "judge") return item && { metric: item.label };
  const rubric = await vscode.window.showInputBox({
    title: "What should the judge look for?",
    prompt: "Judging doubles the calls per row.",
    value: mark.rubric,
  });
  return rubric === undefined ? undefined : { metric: "judge", rubric: rubric || undefined };
}
