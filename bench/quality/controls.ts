// The control methods: static prompts that make no search calls.

import type { DatasetRow } from "../../src/core/model/dataset-row.ts";
import {
  type BenchmarkMethod,
  createChatRenderer,
  type MessageRenderer,
  sampleControlDemonstrations,
  scoreTestRows,
} from "./method.ts";
import { type BenchmarkTask, renderUserMessage } from "./tasks.ts";

export const CONTROL_METHODS: Record<string, BenchmarkMethod> = {
  turns: createControlMethod((task, demonstrations) =>
    createChatRenderer(task, task.initialInstruction, demonstrations),
  ),
  "reference-turns": createControlMethod((task, demonstrations) =>
    createChatRenderer(task, task.referenceInstruction, demonstrations),
  ),
  reference: createControlMethod((task) => createChatRenderer(task, task.referenceInstruction)),
  start: createControlMethod((task) => createChatRenderer(task, task.initialInstruction)),
  inline: createControlMethod((task, demonstrations) => {
    const blocks = demonstrations.map((row) => `Input: ${renderUserMessage(task, row)}\nOutput: ${row.expected[0]}`);
    return createChatRenderer(task, [task.initialInstruction, ...blocks].join("\n\n"));
  }),
};

function createControlMethod(
  createRenderer: (task: BenchmarkTask, demonstrations: DatasetRow[]) => MessageRenderer,
): BenchmarkMethod {
  return async (trial) => {
    const renderMessages = createRenderer(trial.task, sampleControlDemonstrations(trial));
    return [{ calls: 0, scores: await scoreTestRows(trial, renderMessages) }];
  };
}
