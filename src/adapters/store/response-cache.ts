// Responses from other runs, keyed by model identity, by the model id that the provider reported, and by request.

import { digest } from "../../core/base/digest.ts";
import { getRequestKey } from "../../core/execution/chat-effect.ts";
import type { ChatRequest, ChatResponse } from "../../core/model/chat.ts";
import type { Clock, KeyValueStore, ResponseCache } from "../../core/model/services.ts";
import { CachedResponse, encodeResponse, ReportedModel } from "../../formats/caches.ts";

/** A model name may be an alias that changes. After this time, one new response must confirm what it refers to. */
const MODEL_ALIAS_TTL_MS = 3_600_000;

export class StoredResponseCache implements ResponseCache {
  readonly #store: KeyValueStore;
  readonly #identity: string;
  readonly #clock: Clock;
  /** Undefined while it is unknown which model the name refers to. */
  #confirmedModel: { id: string | undefined } | undefined;

  constructor(store: KeyValueStore, identity: string, clock: Clock) {
    this.#store = store;
    this.#identity = identity;
    this.#clock = clock;
    const reported = ReportedModel.safeParse(store.get(`served ${identity}`)).data;
    if (reported && (reported.by === undefined || clock.now() - reported.time < MODEL_ALIAS_TTL_MS))
      this.#confirmedModel = { id: reported.by };
  }

  /** A response with temperature above 0 is one sample of many, so it is never reused. */
  get(request: ChatRequest): ChatResponse | undefined {
    if (!this.#confirmedModel || request.temperature !== 0) return undefined;
    const { maxTokens, outputHint, isLimitRaisable } = request;
    const response = this.#read(this.#getKey(request));
    if (maxTokens !== undefined) {
      // The user's limit and a raisable one share a key, but only the second is raised after an empty output.
      const isEmpty = response?.output.truncated && response.output.text === "";
      const wasRaised = (response?.usage?.output ?? 0) > maxTokens;
      return (isLimitRaisable ? isEmpty : wasRaised) ? undefined : response;
    }
    if (response) return response;
    // Version 1 sent the hint as a limit, which had no effect on an output that ended before it.
    const limitedResponse = this.#read(this.#getKey({ ...request, maxTokens: outputHint }));
    if (limitedResponse && !limitedResponse.output.truncated) return limitedResponse;
    return this.#read(this.#getEarlyStopKey(request));
  }

  /** A response is not stored if the model omitted a parameter, because it does not answer `request` as it was made. */
  set(request: ChatRequest, response: ChatResponse): void {
    this.#confirmedModel = { id: response.responseModelId };
    this.#store.set(`served ${this.#identity}`, { by: response.responseModelId, time: this.#clock.now() });
    if (request.temperature !== 0 || response.omittedParameters) return;
    const key = response.isStoppedEarly ? this.#getEarlyStopKey(request) : this.#getKey(request);
    this.#store.set(key, encodeResponse(response));
  }

  #read(key: string): ChatResponse | undefined {
    return CachedResponse.safeParse(this.#store.get(key)).data;
  }

  #getKey(request: ChatRequest): string {
    return digest([this.#identity, this.#confirmedModel?.id, getRequestKey(request)]);
  }

  /** An output that was stopped early is valid only for a request with the same stop conditions. */
  #getEarlyStopKey(request: ChatRequest): string {
    return digest([this.#getKey(request), request.outputHint, request.maxAnswerLength]);
  }
}
