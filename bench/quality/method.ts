// The `BenchmarkMethod` interface, and the test scoring that its implementations share.

import { Random } from "../../src/core/base/random.ts";
import type { Message } from "../../src/core/model/chat.ts";
import type { DatasetRow } from "../../src/core/model/dataset-row.ts";
import { scoreText } from "../score-text.ts";
import type { BenchmarkServer } from "./server.ts";
import { type BenchmarkTask, renderUserMessage } from "./tasks.ts";

export const MAX_CALLS = 300;
/** The call counts at which a method's incumbent is scored. */
export const CHECKPOINTS = [75, 150, MAX_CALLS];

export interface Trial {
  task: BenchmarkTask;
  seed: number;
  server: BenchmarkServer;
}

/** Each point has the per-row test scores of the incumbent after at most `calls` calls. Result files store this type. */
export type ScoreCurve = { calls: number; scores: number[] }[];

export type BenchmarkMethod = (trial: Trial) => Promise<ScoreCurve>;

export type MessageRenderer = (row: DatasetRow) => Message[];

export function scoreTestRows({ task, server }: Trial, renderMessages: MessageRenderer): Promise<number[]> {
  const { metricName, maxTokens, testRows } = task;
  return Promise.all(
    testRows.map(async (row) => {
      const { output } = await server.generate({ messages: renderMessages(row), temperature: 0, maxTokens, extra: {} });
      return scoreText(metricName, output.text, row.expected);
    }),
  );
}

/** `getIncumbent` returns the prompt that the search would have selected after `callCount` calls. */
export async function scoreCheckpoints(
  trial: Trial,
  getIncumbent: (callCount: number) => MessageRenderer,
): Promise<ScoreCurve> {
  const curve: ScoreCurve = [];
  for (const callCount of CHECKPOINTS)
    curve.push({ calls: callCount, scores: await scoreTestRows(trial, getIncumbent(callCount)) });
  return curve;
}

/** Renders `instruction` as the system message, then `demonstrations` as turns, then the row as a user message. */
export function createChatRenderer(
  task: BenchmarkTask,
  instruction: string,
  demonstrations: DatasetRow[] = [],
): MessageRenderer {
  const createUserMessage = (row: DatasetRow): Message => ({ role: "user", content: renderUserMessage(task, row) });
  const turns = demonstrations.flatMap((row): Message[] => [
    createUserMessage(row),
    { role: "assistant", content: row.expected[0]! },
  ]);
  return (row) => [{ role: "system", content: instruction }, ...turns, createUserMessage(row)];
}

/** Returns five training rows, for a method that does not select its own demonstrations. */
export function sampleControlDemonstrations({ task, seed }: Trial): DatasetRow[] {
  return new Random(seed, "control").sample(task.splits.training, 5);
}
