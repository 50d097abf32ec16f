// The events of a run. One stream of them feeds the journal, the panel and the terminal.

import type { ErrorCode } from "../base/errors.ts";
import type { Candidate, CandidateContent } from "../model/candidate.ts";
import type { ModelRole, Output, Usage } from "../model/chat.ts";
import type { MetricResult } from "../model/metric.ts";
import type { ModelConfig } from "../model/model-config.ts";
import type { Plan } from "../model/plan.ts";
import type { RunKind } from "../model/run-command.ts";
import type { Settings } from "../model/settings.ts";
import type { Task } from "../model/task.ts";

/** Increment it whenever the default search would make different choices given the same responses. */
export const SEARCH_REVISION = 3;

/** What a rerun takes from the run that it starts from. */
export interface PreviousRun {
  runId: string;
  best: CandidateContent;
  topCandidates: CandidateContent[];
  /** The rows that trained or selected `best`. */
  usedRowIds: string[];
}

/** The immutable inputs of a run: the first record of its journal. */
export interface RunHeader {
  runId: string;
  kind: RunKind;
  /** Milliseconds since the epoch. */
  startTime: number;
  searchRevision: number;
  task: Task;
  settings: Settings;
  models: ModelConfig;
  plan: Plan;
  previousRun?: PreviousRun;
  /** Whether responses from other runs may be reused. */
  useCache: boolean;
  /** Set if the run is a gate: an evaluation in which a row without an output scores 0. */
  minScore?: number;
  /** Whether `settings.maxCalls` is an allowance that Instinct chose for an evaluation, rather than the user's cap. */
  isMaxCallsDefault?: boolean;
}

export interface RowResult extends MetricResult {
  output: Output;
  /** The request's length, if the provider reports it. */
  inputTokenCount?: number;
  /** Set if the request was rejected and counts as a failure. The output is then empty, and `feedback` has the reason. */
  isRejected?: boolean;
}

/** Statistics of pairs of soft prompts, grouped by whether both generated the same text: the paper's Figure 4. */
export type Distances = Record<"softPrompts" | "hiddenStates" | "pairs", { same: number; different: number }>;

export type EndStatus = "finished" | "paused" | "cancelled";

export type RunEvent =
  /** `hasUserMaxCalls` is whether this resume set `maxCalls`. */
  | { type: "resumed"; maxCalls: number; maxCost?: number; hasUserMaxCalls?: boolean }
  /** A cap was raised without a change of status. An omitted `maxCost` keeps its value. */
  | { type: "extended"; maxCalls: number; maxCost?: number }
  | { type: "device"; text: string }
  | { type: "phase"; text: string }
  | { type: "notice"; text: string }
  /** A notice that the projected cost is too high. A run has at most one. */
  | { type: "costWarning"; text: string }
  /** Written before the request is sent. `reservedCost` is the most that it is expected to cost. */
  | { type: "callStarted"; role: ModelRole; reservedCost: number }
  /** `costCorrection` is the billed cost minus the reserved cost. */
  | { type: "callEnded"; role: ModelRole; costCorrection: number; usage?: Usage }
  | { type: "cacheHit"; role: ModelRole }
  /** The result of a `RunRecorder.recordOnce` call. */
  | { type: "effect"; kind: string; key: string; result: unknown }
  | { type: "limitRaised"; role: ModelRole; maxTokens: number }
  | { type: "candidateAdded"; candidate: Candidate }
  | { type: "candidateDropped"; candidateId: string; reason: string }
  /** 2-D projections of hidden states, by candidate id. */
  | { type: "projected"; points: Record<string, [x: number, y: number]> }
  | { type: "scored"; candidateId: string; rowId: string; result: RowResult }
  | { type: "rowExcluded"; rowId: string; reason: string }
  /** `step` is `Budget.usedCallCount` when the candidate became the incumbent. */
  | { type: "incumbent"; candidateId: string; step: number }
  /** The search ended with this candidate. */
  | { type: "selected"; candidateId: string }
  /** This candidate represents the previous run's best in the test. */
  | { type: "compared"; candidateId: string }
  | { type: "distances"; distances: Distances }
  | { type: "ended"; status: EndStatus; error?: { code: ErrorCode; message: string } }
  | { type: "accepted"; candidateId: string; undoPatch: string };

export type EventOfType<Type extends RunEvent["type"]> = Extract<RunEvent, { type: Type }>;
