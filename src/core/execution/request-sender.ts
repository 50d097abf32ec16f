// Sends the requests to one model, with the cache, the budget and retries.

import { BudgetExceededError, RunPausedError } from "../base/errors.ts";
import { suppressUnhandledRejection } from "../base/promises.ts";
import {
  type ChatModel,
  type ChatRequest,
  type ChatResponse,
  formatOmissionNotice,
  type ModelRole,
  RequestError,
} from "../model/chat.ts";
import type { Clock, ResponseCache } from "../model/services.ts";
import type { Budget, Reservation, TokenDemand } from "./budget.ts";
import type { ChatResult } from "./chat-effect.ts";
import { estimateTokenCount, getMaxInputTokenCount } from "./cost.ts";
import { AdaptiveRateLimiter } from "./rate-limiter.ts";
import { RejectionVerifier } from "./rejection-verifier.ts";
import type { Journal } from "./run-state.ts";
import { createTokenLimit, isEmptyAndTruncated, type LimitContext, type TokenLimit } from "./token-limits.ts";

export interface ModelBinding {
  model: ChatModel;
  cache?: ResponseCache;
}

export interface SenderOptions extends ModelBinding {
  /** The role that `model` was configured for. */
  modelRole: ModelRole;
  journal: Journal;
  budget: Budget;
  concurrency: number;
  clock: Clock;
  /** Aborts the requests in flight. */
  signal: AbortSignal;
  /** Prevents new requests to every model. A sender aborts it when the run must pause. */
  shutdown: AbortController;
}

/** The state of one request across its attempts. */
interface Call {
  role: ModelRole;
  request: ChatRequest;
  isControl: boolean;
  tokenLimit: TokenLimit;
  verifier: RejectionVerifier;
  errorCount: number;
  /** The errors with `mayBeRejection`. */
  possibleRejectionCount: number;
}

interface AttemptResult {
  /** Undefined if the request must be retried. */
  result?: ChatResult;
  /** Whether the retry has another limit or other parameters. */
  isAdjusted?: boolean;
  /** Must resolve before `result` applies. It is awaited outside the limiter's slot, which other requests need. */
  verification?: Promise<void>;
}

const MAX_ERROR_COUNT = 12;
/** A request is rejected if it gets this many errors with `mayBeRejection`, and one more after a successful control. */
const MAX_POSSIBLE_REJECTION_COUNT = 5;

export class RequestSender {
  readonly #options: SenderOptions;
  readonly #limiter: AdaptiveRateLimiter;
  readonly #limitContext: LimitContext;
  /** By role and parameters, because a success with other parameters says nothing about an invalid one. */
  readonly #verifiers = new Map<string, RejectionVerifier>();
  readonly #stopSignal: AbortSignal;
  #readsCache = true;

  constructor(options: SenderOptions) {
    const { journal, modelRole, concurrency, clock, signal, shutdown } = options;
    this.#options = options;
    this.#limiter = new AdaptiveRateLimiter(concurrency, clock);
    this.#limitContext = { journal, modelRole };
    this.#stopSignal = AbortSignal.any([signal, shutdown.signal]);
  }

  async sendRequest(role: ModelRole, request: ChatRequest): Promise<ChatResult> {
    const call = this.#createCall(role, request, false);
    using _pendingRequest = call.verifier.trackRequest();
    for (;;) {
      const { result, verification } = await this.#limiter.schedule(() => this.#stopOnError(this.#sendInSlot(call)));
      if (verification) await this.#stopOnError(verification);
      if (!result) continue;
      if ("response" in result) call.verifier.controlRequest = request;
      return result;
    }
  }

  /** `request` has a response, which may be a replayed one, so resending it shows whether the endpoint still works. */
  setControlRequest(role: ModelRole, request: ChatRequest): void {
    this.#getVerifier(role, request).controlRequest = request;
  }

  disableCacheReads(): void {
    this.#readsCache = false;
  }

  #createCall(role: ModelRole, request: ChatRequest, isControl: boolean): Call {
    const [tokenLimit, verifier] = [createTokenLimit(request, this.#limitContext), this.#getVerifier(role, request)];
    return { role, request, isControl, tokenLimit, verifier, errorCount: 0, possibleRejectionCount: 0 };
  }

  #getVerifier(role: ModelRole, request: ChatRequest): RejectionVerifier {
    const key = JSON.stringify([role, request.temperature, request.maxTokens === undefined, request.extra]);
    const verifier =
      this.#verifiers.get(key) ??
      new RejectionVerifier({
        request,
        requiresRealControl: role !== "teacher",
        sendControl: (control) => this.#stopOnError(this.#sendControl(this.#createCall(role, control, true))),
      });
    this.#verifiers.set(key, verifier);
    return verifier;
  }

  /** An adjusted request keeps its slot, so that the queued requests start with the adjustment that works. */
  async #sendInSlot(call: Call): Promise<AttemptResult> {
    const attempt = await this.#attemptCall(call);
    return attempt.isAdjusted ? this.#sendInSlot(call) : attempt;
  }

  /** Bypasses the limiter's queue, which may hold every remaining row. */
  async #sendControl(call: Call): Promise<void> {
    while (!(await this.#attemptCall(call)).result);
  }

  /** Aborts before the limiter starts the next queued request. */
  #stopOnError<Result>(promise: Promise<Result>): Promise<Result> {
    return promise.catch((error: unknown) => {
      if (!(error instanceof BudgetExceededError)) this.#options.shutdown.abort(error);
      throw this.#stopSignal.aborted ? this.#stopSignal.reason : error;
    });
  }

  async #attemptCall(call: Call): Promise<AttemptResult> {
    const { journal, budget, cache } = this.#options;
    const { role, request, isControl, tokenLimit, verifier } = call;
    this.#stopSignal.throwIfAborted();
    const cachedResponse = this.#readsCache && !isControl ? cache?.get(request) : undefined;
    if (cachedResponse) {
      journal.emit({ type: "cacheHit", role });
      return { result: { response: cachedResponse } };
    }
    const input = getMaxInputTokenCount(request);
    const getDemand = (): TokenDemand => ({ input, ...tokenLimit.getOutputDemand() });
    const getDelay = (): Promise<void> | undefined =>
      (isControl ? undefined : verifier.pendingControl) ??
      this.#limiter.waitForBackoff(this.#stopSignal) ??
      budget.waitForCapacity(role, getDemand());
    for (let delay = getDelay(); delay; delay = getDelay()) {
      await delay;
      this.#stopSignal.throwIfAborted();
    }
    using reservation = budget.reserveCall(role, getDemand());
    const { epoch } = this.#limiter;
    const recordSuccess = isControl ? undefined : verifier.startAttempt();
    const outcome = await this.#generateOutcome(call, reservation);
    if (outcome instanceof RequestError)
      return tokenLimit.adjustLimit(outcome) ? { isAdjusted: true } : this.#handleError(call, outcome, epoch);
    recordSuccess?.();
    if (!isControl && tokenLimit.adjustLimit(outcome)) return { isAdjusted: true };
    return { result: this.#handleResponse(call, outcome) };
  }

  /** Sends one request, and settles `reservation`. */
  async #generateOutcome(
    { request, tokenLimit }: Call,
    reservation: Reservation,
  ): Promise<ChatResponse | RequestError> {
    const { model, signal } = this.#options;
    const { tokens } = reservation;
    try {
      const response = await model.generate({ ...request, maxTokens: tokenLimit.selectLimit(tokens.output) }, signal);
      const textTokenCount = estimateTokenCount({ messages: [{ role: "assistant", content: response.output.text }] });
      reservation.settle(response.usage, { ...tokens, output: Math.max(tokens.output, textTokenCount) });
      return response;
    } catch (error) {
      if (!(error instanceof RequestError)) throw error;
      reservation.settle(error.usage, error.billable ? tokens : { input: 0, output: 0 });
      return error;
    }
  }

  #handleResponse({ request, isControl }: Call, response: ChatResponse): ChatResult {
    const { journal, cache } = this.#options;
    this.#limiter.recordSuccess();
    for (const name of response.omittedParameters ?? [])
      journal.emit({ type: "notice", text: formatOmissionNotice(name) });
    const hasUserLimit = request.maxTokens !== undefined && !request.isLimitRaisable;
    if (isEmptyAndTruncated(response) && !hasUserLimit)
      return { rejection: "the model reached its maximum output length before it started the answer" };
    if (!isControl) cache?.set(request, response);
    return { response };
  }

  #handleError(call: Call, error: RequestError, epoch: number): AttemptResult {
    const { kind, code, message } = error;
    const result = { rejection: message.replace(/\.$/, "") };
    const isRetryable = kind === "transient" || kind === "throttled" || kind === "unsupportedParameter";
    const verifyError = (isUrgent: boolean): Promise<void> =>
      suppressUnhandledRejection(call.verifier.verifyError(error, { isUrgent }));
    if (kind === "fatal" || (call.isControl && !isRetryable)) throw new RunPausedError(code, message);
    if (kind === "rejected") return { result };
    if (!isRetryable) return { result, verification: verifyError(false) };

    const mayBeRejection = error.mayBeRejection && !call.isControl;
    if (mayBeRejection && ++call.possibleRejectionCount > MAX_POSSIBLE_REJECTION_COUNT) return { result };
    if (++call.errorCount >= MAX_ERROR_COUNT) throw new RunPausedError(code, message);
    if (kind === "unsupportedParameter") {
      this.#options.journal.emit({ type: "notice", text: message });
      return { isAdjusted: true };
    }
    const canRetry = this.#limiter.recordFailure(error, epoch);
    if (mayBeRejection && (!canRetry || call.possibleRejectionCount === MAX_POSSIBLE_REJECTION_COUNT))
      return { verification: verifyError(true) };
    if (!canRetry) throw new RunPausedError(code, message);
    return {};
  }
}
