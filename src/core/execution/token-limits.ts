// Chooses the token limit of each attempt of a request, and the output tokens to reserve for it.

import { type ChatRequest, type ChatResponse, type ModelRole, RequestError } from "../model/chat.ts";
import type { TokenDemand } from "./budget.ts";
import type { Journal } from "./run-state.ts";

type OutputDemand = Omit<TokenDemand, "input">;
type Outcome = ChatResponse | RequestError;

/** The state of one request's limit. */
export interface TokenLimit {
  getOutputDemand(): OutputDemand;
  /** Returns the `maxTokens` to send, given the reserved output tokens. */
  selectLimit(reservedCount: number): number | undefined;
  /** Takes the outcome of the attempt. Returns whether the request must be repeated with another limit. */
  adjustLimit(outcome: Outcome): boolean;
}

/** What the requests to one model share. */
export interface LimitContext {
  journal: Journal;
  modelRole: ModelRole;
  /** Whether the endpoint rejects a request without a limit. */
  requiresLimit?: boolean;
  /** The highest automatic limit that a request needed. */
  neededLimit?: number;
  /** The lowest automatic limit that exceeds the model's own maximum. */
  excessiveLimit?: number;
}

const RAISED_LIMITS = [1024, 4096, 16_384];
/** `min` applies only when maxCost cannot cover `initial`. */
const AUTOMATIC_LIMITS = { min: 16, initial: 256, firstRaised: 1024, max: 65_536 };
const GROWTH_FACTOR = 4;
/** Some providers' limits do not bound reasoning, so at least this multiple of the longest billed output is reserved. */
const RESERVE_FACTOR = 2;
/** A lower token count of a truncated output suggests that the usage omits reasoning. */
const MIN_PROVIDER_LIMIT = 64;

export function createTokenLimit(request: ChatRequest, context: LimitContext): TokenLimit {
  const { maxTokens, isLimitRaisable, outputHint = 0 } = request;
  if (maxTokens === undefined) return new AutomaticLimit(outputHint, context);
  if (isLimitRaisable) return new RaisableLimit(maxTokens, context);
  return {
    getOutputDemand: () => getFixedDemand(maxTokens, context),
    selectLimit: () => maxTokens,
    adjustLimit: () => false,
  };
}

export function isEmptyAndTruncated({ output }: ChatResponse): boolean {
  return output.truncated && output.text === "";
}

/** A fixed limit, which is raised for the rest of the run when it leaves an output empty. */
class RaisableLimit implements TokenLimit {
  readonly #context: LimitContext;
  #limit: number;

  constructor(maxTokens: number, context: LimitContext) {
    this.#limit = maxTokens;
    this.#context = context;
  }

  getOutputDemand(): OutputDemand {
    return getFixedDemand(this.selectLimit(), this.#context);
  }

  selectLimit(): number {
    return (this.#limit = Math.max(this.#limit, getRaisedLimit(this.#context)));
  }

  adjustLimit(outcome: Outcome): boolean {
    const { journal, modelRole } = this.#context;
    const isTooSmall =
      outcome instanceof RequestError ? outcome.kind === "limitTooSmall" : isEmptyAndTruncated(outcome);
    const maxTokens = RAISED_LIMITS.find((limit) => limit > this.#limit);
    if (!isTooSmall || maxTokens === undefined) return false;
    if (maxTokens > getRaisedLimit(this.#context)) {
      journal.emit({ type: "limitRaised", role: modelRole, maxTokens });
      journal.emit({
        type: "notice",
        text: `An output was empty and truncated at max_tokens=${this.#limit}, so the limit was raised to ${maxTokens}.`,
      });
    }
    return true;
  }
}

/** Sends a limit only if one is needed, and then changes it until the output equals that of an unlimited request. */
class AutomaticLimit implements TokenLimit {
  readonly #context: LimitContext;
  #demand: OutputDemand;
  #sentLimit: number | undefined;
  /** A limit that exceeds the model's own maximum. It bounds the output although it is not sent. */
  #excessiveLimit: number | undefined;
  /** The outcome of the last attempt whose limit was too small. */
  #truncation: Outcome | undefined;

  constructor(outputHint: number, context: LimitContext) {
    this.#demand = { minOutput: AUTOMATIC_LIMITS.min, output: outputHint };
    this.#context = context;
  }

  getOutputDemand(): OutputDemand {
    const context = this.#context;
    const maxOutputCount = getMaxOutputCount(context);
    const minOutput = Math.max(this.#demand.minOutput, RESERVE_FACTOR * maxOutputCount);
    const preferredLimits = this.#isLimitNeeded()
      ? [AUTOMATIC_LIMITS.initial, GROWTH_FACTOR * maxOutputCount, context.neededLimit ?? 0, getRaisedLimit(context)]
      : [];
    return { minOutput, output: Math.max(minOutput, this.#demand.output, ...preferredLimits) };
  }

  selectLimit(reservedCount: number): number | undefined {
    const isExcessive =
      this.#excessiveLimit !== undefined || reservedCount >= (this.#context.excessiveLimit ?? Infinity);
    return (this.#sentLimit = this.#isLimitNeeded() && !isExcessive ? reservedCount : undefined);
  }

  adjustLimit(outcome: Outcome): boolean {
    const context = this.#context;
    const limit = this.#sentLimit;
    if (!(outcome instanceof RequestError)) {
      if (outcome.output.truncated) return limit !== undefined && this.#raiseLimit(limit, outcome);
      if (this.#truncation) context.neededLimit = Math.max(context.neededLimit ?? 0, limit ?? 0);
      // A low limit is excessive only for an input that nearly fills the context.
      if (this.#excessiveLimit) context.excessiveLimit = Math.max(this.#excessiveLimit, AUTOMATIC_LIMITS.firstRaised);
      return false;
    }
    if (outcome.kind === "limitTooLarge" && limit !== undefined) {
      this.#excessiveLimit = limit;
      this.#demand = { minOutput: limit, output: limit };
      return true;
    }
    if (outcome.kind !== "limitTooSmall") return false;
    if (limit !== undefined) return this.#raiseLimit(limit, outcome);
    context.requiresLimit = true;
    return (this.#excessiveLimit ?? context.excessiveLimit) === undefined;
  }

  /** A version 1 task sends a limit with every request. */
  #isLimitNeeded(): boolean {
    const { maxCost, header } = this.#context.journal.state;
    return maxCost !== undefined || Boolean(this.#context.requiresLimit || header.task.parameters.isLimitRaisable);
  }

  /** Returns false if the provider's own limit truncated the output: a higher `limit` did not make it longer. */
  #raiseLimit(limit: number, truncation: Outcome): boolean {
    const outputCount = truncation.usage?.output ?? 0;
    const isProviderLimit = outputCount >= MIN_PROVIDER_LIMIT && outputCount === this.#truncation?.usage?.output;
    if (isProviderLimit || limit >= AUTOMATIC_LIMITS.max) return false;
    this.#truncation = truncation;
    this.#demand = { minOutput: 2 * limit, output: Math.max(GROWTH_FACTOR * limit, AUTOMATIC_LIMITS.firstRaised) };
    return true;
  }
}

function getFixedDemand(maxTokens: number, context: LimitContext): OutputDemand {
  const output = Math.max(maxTokens, RESERVE_FACTOR * getMaxOutputCount(context));
  return { minOutput: output, output };
}

function getMaxOutputCount({ journal, modelRole }: LimitContext): number {
  return journal.state.maxOutputTokenCounts[modelRole] ?? 0;
}

function getRaisedLimit({ journal, modelRole }: LimitContext): number {
  return journal.state.raisedTokenLimits[modelRole] ?? 0;
}
