// The baseline optimizers, GEPA and Ax. Each runs its published package, unmodified, in a child process.

import { spawn } from "node:child_process";
import { once } from "node:events";
import path from "node:path";
import { text } from "node:stream/consumers";
import { z } from "zod";
import type { DatasetRow } from "../../src/core/model/dataset-row.ts";
import { scoreText } from "../score-text.ts";
import {
  type BenchmarkMethod,
  createChatRenderer,
  MAX_CALLS,
  sampleControlDemonstrations,
  scoreCheckpoints,
  type Trial,
} from "./method.ts";
import { renderUserMessage } from "./tasks.ts";

/** Both score each accepted candidate on every validation row, so more rows would leave few calls for the search. */
const VALIDATION_ROW_COUNT = 20;
const MAX_TEACHER_TOKENS = 192;

const IncumbentHistory = z.array(z.object({ callCount: z.int(), instruction: z.string() }));

export const BASELINE_METHODS: Record<string, BenchmarkMethod> = {
  gepa: async (trial) => {
    const incumbents = IncumbentHistory.parse(await runBaseline("gepa", [".venv/bin/python", "search.py"], trial));
    return scoreCheckpoints(trial, (checkpoint) =>
      createChatRenderer(trial.task, incumbents.findLast(({ callCount }) => callCount <= checkpoint)!.instruction),
    );
  },
  ax: async (trial) => {
    const outputs = z.array(z.string()).parse(await runBaseline("ax", ["node", "search.mjs"], trial));
    const { metricName, testRows } = trial.task;
    const scores = await Promise.all(
      testRows.map((row, index) => scoreText(metricName, outputs[index]!, row.expected)),
    );
    return [{ calls: MAX_CALLS, scores }];
  },
};

/** Writes the trial to the child's stdin as JSON. Returns the JSON array on the last line of its stdout. */
async function runBaseline(name: string, [command, ...args]: string[], trial: Trial): Promise<unknown> {
  const { task, seed, server } = trial;
  const serializeRows = (rows: DatasetRow[]): unknown[] =>
    rows.map((row) => ({ input: renderUserMessage(task, row), expected: row.expected }));
  const child = spawn(command!, args, { cwd: path.join(import.meta.dirname, "../baselines", name) });
  child.stdin.end(
    JSON.stringify({
      url: server.url,
      unmeteredUrl: server.unmeteredUrl,
      seed,
      maxCalls: MAX_CALLS,
      initialInstruction: task.initialInstruction,
      metricName: task.metricName,
      maxTokens: task.maxTokens,
      maxTeacherTokens: MAX_TEACHER_TOKENS,
      trainingRows: serializeRows(task.splits.training),
      demonstrations: serializeRows(sampleControlDemonstrations(trial)),
      validationRows: serializeRows(task.splits.validation.slice(0, VALIDATION_ROW_COUNT)),
      testRows: serializeRows(task.testRows),
    }),
  );
  const [stdout, stderr] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
  const lastLine = stdout.trim().split("\n").at(-1);
  if (!lastLine?.startsWith("[")) {
    throw new Error(
      `The baseline "${name}" exited with status ${child.exitCode} and printed no JSON array. stderr: ${stderr.slice(-2000)}`,
    );
  }
  return JSON.parse(lastLine);
}
