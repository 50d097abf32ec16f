// An evaluation in which the model knows every answer, so that any score below 1 comes from the handling of requests.

import { range } from "es-toolkit";
import type { RecordedRequest } from "./mock-chat-server.ts";
import type { TestRunOptions } from "./runs.ts";

export const ANSWER = "very cold";

export function createEvaluation(rowCount: number, overrides: TestRunOptions = {}): TestRunOptions {
  const rows = range(rowCount).map((index) => ({ ticket: `Row ${index}`, output: ANSWER }));
  return { kind: "evaluate", metric: "exact", rows, ...overrides };
}

/** Returns NaN for a request that has no row. */
export function getRowIndex({ body }: RecordedRequest) {
  return Number(/^Row (\d+)/.exec(body.messages.at(-1)!.content)?.[1]);
}
