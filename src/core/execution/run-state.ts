// The state of a run: a fold over its events.

import { digest } from "../base/digest.ts";
import { BASELINE_ID, type Candidate, type CandidateContent } from "../model/candidate.ts";
import type { ModelRole, Usage } from "../model/chat.ts";
import { resolveRole } from "../model/model-config.ts";
import { getBaselineContent } from "../model/task.ts";
import { computeCost } from "./cost.ts";
import type { Distances, EventOfType, RowResult, RunEvent, RunHeader } from "./events.ts";

export interface CandidateRecord extends Candidate {
  resultsByRowId: Map<string, RowResult>;
  dropReason?: string;
}

export interface Journal {
  readonly state: RunState;
  /** Stores `event` and applies it to `state` before it returns. Ignores duplicates. */
  emit(event: RunEvent): void;
}

export class RunState {
  readonly header: RunHeader;
  readonly candidates = new Map<string, CandidateRecord>();
  /** By `getEffectId`. */
  readonly effectResults = new Map<string, unknown>();
  /** The reason for each exclusion, by row id. */
  readonly excludedRows = new Map<string, string>();
  readonly notices = new Set<string>();
  readonly incumbents: { candidateId: string; step: number; callCount: number }[] = [];
  readonly usage: Usage = { input: 0, output: 0 };
  readonly raisedTokenLimits: Partial<Record<ModelRole, number>> = {};
  /** The highest billed output token count of one call, by the role that the model was configured for. */
  readonly maxOutputTokenCounts: Partial<Record<ModelRole, number>> = {};
  /** Totals of the calls whose usage the provider reported. */
  readonly billed = { callCount: 0, inputCost: 0, outputCost: 0 };
  readonly #idsByContent = new Map<string, string>();
  maxCalls: number;
  /** Whether `maxCalls` is an allowance that grows as needed, rather than the user's cap. */
  isMaxCallsDefault: boolean;
  maxCost: number | undefined;
  hasCostWarning = false;
  /** Requests sent, including retries. */
  callCount = 0;
  cacheHitCount = 0;
  /** Includes the reserved cost of requests that have not ended. */
  cost = 0;
  phase = "Starting";
  device: string | undefined;
  projection: EventOfType<"projected">["points"] = {};
  distances: Distances | undefined;
  selectedId: string | undefined;
  comparedId: string | undefined;
  ended: EventOfType<"ended"> | undefined;
  accepted: EventOfType<"accepted"> | undefined;

  constructor(header: RunHeader) {
    this.header = header;
    this.maxCalls = header.settings.maxCalls;
    this.isMaxCallsDefault = header.isMaxCallsDefault ?? false;
    this.maxCost = header.settings.maxCost;
    const candidate = { id: BASELINE_ID, origin: "your prompt", parentIds: [], ...getBaselineContent(header.task) };
    this.apply({ type: "candidateAdded", candidate });
  }

  get baseline(): CandidateRecord {
    return this.candidates.get(BASELINE_ID)!;
  }

  findCandidate(content: CandidateContent): CandidateRecord | undefined {
    return this.candidates.get(this.#idsByContent.get(this.#getContentKey(content)) ?? "");
  }

  /** A resumed search runs again from the start, so it repeats events that the journal already has. */
  isDuplicateEvent(event: RunEvent): boolean {
    if (event.type === "notice") return this.notices.has(event.text);
    if (event.type === "scored") return this.candidates.get(event.candidateId)!.resultsByRowId.has(event.rowId);
    if (event.type === "rowExcluded") return this.excludedRows.has(event.rowId);
    if (event.type === "phase") return this.phase === event.text;
    return event.type === "incumbent" && event.step <= (this.incumbents.at(-1)?.step ?? -1);
  }

  apply(event: RunEvent): void {
    switch (event.type) {
      case "resumed":
        // A version 1 event has no `hasUserMaxCalls`.
        this.isMaxCallsDefault &&= !event.hasUserMaxCalls && event.maxCalls === this.maxCalls;
        [this.maxCalls, this.maxCost, this.ended] = [event.maxCalls, event.maxCost, undefined];
        break;
      case "extended":
        [this.maxCalls, this.maxCost] = [event.maxCalls, event.maxCost ?? this.maxCost];
        break;
      case "device":
      case "phase":
        this[event.type] = event.text;
        break;
      case "notice":
        this.notices.add(event.text);
        break;
      case "costWarning":
        this.notices.add(event.text);
        this.hasCostWarning = true;
        break;
      case "callStarted":
        this.callCount++;
        this.cost += event.reservedCost;
        break;
      case "callEnded":
        this.cost += event.costCorrection;
        if (event.usage) this.#addUsage(resolveRole(this.header.models, event.role), event.usage);
        break;
      case "cacheHit":
        this.cacheHitCount++;
        break;
      case "effect":
        this.effectResults.set(getEffectId(event), event.result);
        break;
      case "limitRaised":
        this.raisedTokenLimits[event.role] = event.maxTokens;
        break;
      case "candidateAdded":
        this.candidates.set(event.candidate.id, { ...event.candidate, resultsByRowId: new Map() });
        this.#idsByContent.set(this.#getContentKey(event.candidate), event.candidate.id);
        break;
      case "candidateDropped":
        this.candidates.get(event.candidateId)!.dropReason = event.reason;
        break;
      case "projected":
        this.projection = event.points;
        break;
      case "scored":
        this.candidates.get(event.candidateId)!.resultsByRowId.set(event.rowId, event.result);
        break;
      case "rowExcluded":
        this.excludedRows.set(event.rowId, event.reason);
        break;
      case "incumbent":
        this.incumbents.push({ candidateId: event.candidateId, step: event.step, callCount: this.callCount });
        break;
      case "selected":
        this.selectedId = event.candidateId;
        break;
      case "compared":
        this.comparedId = event.candidateId;
        break;
      case "distances":
        this.distances = event.distances;
        break;
      case "ended":
        this.ended = event;
        break;
      case "accepted":
        this.accepted = event;
        break;
    }
  }

  #addUsage(modelRole: ModelRole, { input, output }: Usage): void {
    const price = this.header.models[modelRole]?.price;
    this.usage.input += input;
    this.usage.output += output;
    this.maxOutputTokenCounts[modelRole] = Math.max(this.maxOutputTokenCounts[modelRole] ?? 0, output);
    this.billed.callCount++;
    this.billed.inputCost += computeCost({ input, output: 0 }, price);
    this.billed.outputCost += computeCost({ input: 0, output }, price);
  }

  #getContentKey({ components, demonstrations }: CandidateContent): string {
    return digest([
      this.header.task.components.map(({ name }) => components[name]),
      demonstrations.map(({ inputs, expected }) => [inputs, expected[0]]),
    ]);
  }
}

export function getEffectId({ kind, key }: { kind: string; key: string }): string {
  return `${kind} ${key}`;
}
