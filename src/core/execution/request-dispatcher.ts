// The entry point of every chat request of a run: selects the role's model, and records each result once.

import { mapValues } from "es-toolkit";
import { RunPausedError } from "../base/errors.ts";
import { type ChatRequest, type ChatResponse, type ModelRole, RequestError } from "../model/chat.ts";
import { resolveRole } from "../model/model-config.ts";
import type { Clock } from "../model/services.ts";
import { createChatEffect } from "./chat-effect.ts";
import { getMaxAnswerLength } from "./early-stop.ts";
import { type ModelBinding, RequestSender } from "./request-sender.ts";
import type { RunRecorder } from "./run-recorder.ts";
import type { Journal } from "./run-state.ts";

export interface DispatcherOptions {
  /** One entry per role that the run's `ModelConfig` configures. */
  bindings: Partial<Record<ModelRole, ModelBinding>>;
  journal: Journal;
  recorder: RunRecorder;
  /** Per model. */
  concurrency: number;
  clock: Clock;
  signal: AbortSignal;
}

export class RequestDispatcher {
  readonly #options: DispatcherOptions;
  readonly #senders: Partial<Record<ModelRole, RequestSender>>;
  readonly #maxAnswerLength: number | undefined;
  readonly #pending = new Set<Promise<unknown>>();
  /** Prevents new requests. Only `options.signal` also aborts those in flight. */
  readonly #shutdown = new AbortController();

  constructor(options: DispatcherOptions) {
    const { bindings, recorder, ...shared } = options;
    this.#options = options;
    this.#maxAnswerLength = getMaxAnswerLength(options.journal.state.header);
    this.#senders = mapValues(
      bindings,
      (binding, modelRole) =>
        new RequestSender({ ...shared, ...binding!, modelRole, budget: recorder.budget, shutdown: this.#shutdown }),
    );
  }

  async sendRequest(role: ModelRole, request: ChatRequest): Promise<ChatResponse> {
    const { bindings, recorder, journal } = this.#options;
    const modelRole = resolveRole(bindings, role);
    const sender = this.#senders[modelRole]!;
    const { maxTokens, outputHint } = request;
    // A version 1 journal stored a short request under the limit that is now its hint.
    const isVersion1Task = journal.state.header.task.parameters.isLimitRaisable;
    const effect = createChatEffect(
      modelRole,
      isVersion1Task ? { ...request, maxTokens: maxTokens ?? outputHint } : request,
    );
    const maxAnswerLength = role === "target" && maxTokens === undefined ? this.#maxAnswerLength : undefined;
    const recording = recorder.recordOnce(effect, () => sender.sendRequest(role, { ...request, maxAnswerLength }));
    this.#pending.add(recording);
    const result = await recording.finally(() => this.#pending.delete(recording));
    if ("rejection" in result) throw new RequestError("rejected", result.rejection);
    sender.setControlRequest(role, request);
    return result.response;
  }

  /** Later requests reuse no response from another run. Their responses are still cached. */
  disableCacheReads(): void {
    for (const sender of Object.values(this.#senders)) sender.disableCacheReads();
  }

  /** Sends no more requests, and waits until those in flight are recorded. */
  async close(): Promise<void> {
    this.#shutdown.abort(new RunPausedError("runClosed", "The run has ended."));
    await Promise.allSettled(this.#pending);
  }
}
