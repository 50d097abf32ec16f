// The result files: one JSON Lines file per method, and one line per trial. They contain no text from the tasks.

import { appendFileSync, existsSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import path from "node:path";
import { z } from "zod";

export const DEFAULT_RESULTS_DIRECTORY = path.join(import.meta.dirname, "../results");

const EXTENSION = ".jsonl";

const TrialResult = z.object({
  /** The method's name. */
  contender: z.string(),
  task: z.string(),
  seed: z.int(),
  calls: z.int(),
  tokens: z.int(),
  curve: z.array(z.object({ calls: z.int(), scores: z.array(z.number()) })),
});
export type TrialResult = z.infer<typeof TrialResult>;

/** Returns the results by method name. Ignores other files in `directory`, such as the plot. */
export function readAllResults(directory: string): Map<string, TrialResult[]> {
  return new Map(
    readdirSync(directory)
      .filter((file) => file.endsWith(EXTENSION))
      .map((file) => path.basename(file, EXTENSION))
      .map((methodName) => [methodName, readResults(directory, methodName)]),
  );
}

export function readResults(directory: string, methodName: string): TrialResult[] {
  const file = path.join(directory, methodName + EXTENSION);
  const lines = existsSync(file) ? readFileSync(file, "utf8").split("\n").filter(Boolean) : [];
  return lines.map((line) => TrialResult.parse(JSON.parse(line)));
}

export function appendResult(directory: string, result: TrialResult): void {
  mkdirSync(directory, { recursive: true });
  const roundNumber = (_key: string, value: unknown): unknown =>
    typeof value === "number" ? Number(value.toFixed(3)) : value;
  appendFileSync(path.join(directory, result.contender + EXTENSION), `${JSON.stringify(result, roundNumber)}\n`);
}
