// Commands that spend calls on a stored run.

export type RunKind = "optimize" | "evaluate";

export type StoredRunCommand =
  /** Omitted caps keep their stored values. */
  | { kind: "resume"; runId: string; maxCalls?: number; maxCost?: number }
  /** Scores `instruction` with the demonstrations of the candidate `parentId`, which defaults to the baseline. */
  | { kind: "try"; runId: string; instruction: string; parentId?: string }
  | { kind: "confirm"; runId: string };
