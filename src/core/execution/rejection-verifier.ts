// Decides whether an error is about one request or about all of them. It is about one request if another request with
// the same parameters, sent after the error, succeeds. If none is pending, a control request is sent.

import { RunPausedError } from "../base/errors.ts";
import type { ChatRequest, Message, RequestError } from "../model/chat.ts";

export interface VerifierOptions {
  /** Has the parameters that all requests of this verifier share. */
  request: ChatRequest;
  /** Whether only a request with real content can verify an error, so that the rows are never all rejected. */
  requiresRealControl: boolean;
  /** Sends `request` at once, without the cache. Rejects if it fails. */
  sendControl: (request: ChatRequest) => Promise<void>;
}

interface Verification extends PromiseWithResolvers<void> {
  error: RequestError;
}

/** After this many errors without a success, the control does not wait for the pending requests. */
const MAX_CONSECUTIVE_ERROR_COUNT = 4;
/** Tests the key, the model and the parameters before any request has succeeded. JSON mode requires the word "JSON". */
const PROBE_MESSAGES: Message[] = [{ role: "user", content: "Reply with an empty JSON object." }];

export class RejectionVerifier {
  /** A request that has a response from this run or from the cache. */
  controlRequest: ChatRequest | undefined;
  readonly #options: VerifierOptions;
  readonly #verifications = new Set<Verification>();
  #activeRequestCount = 0;
  #consecutiveErrorCount = 0;
  #pendingControl: Promise<void> | undefined;

  constructor(options: VerifierOptions) {
    this.#options = options;
  }

  /** Defined while a control is in flight, and other requests must wait. It never rejects. */
  get pendingControl(): Promise<void> | undefined {
    return this.#pendingControl;
  }

  /** Counts a request as pending until the result is disposed. */
  trackRequest(): Disposable {
    this.#activeRequestCount++;
    return {
      [Symbol.dispose]: () => {
        this.#activeRequestCount--;
        this.#startControlIfNeeded();
      },
    };
  }

  /** Call it before a request is sent. Call the result if that request gets a response. */
  startAttempt(): () => void {
    const earlierVerifications = [...this.#verifications];
    return () => {
      this.#consecutiveErrorCount = 0;
      for (const verification of earlierVerifications) {
        this.#verifications.delete(verification);
        verification.resolve();
      }
    };
  }

  /** Resolves once a later request succeeds. Rejects with a `RunPausedError` if the control fails. */
  async verifyError(error: RequestError, { isUrgent = false } = {}): Promise<void> {
    const verification = { ...Promise.withResolvers<void>(), error };
    this.#verifications.add(verification);
    this.#consecutiveErrorCount += isUrgent ? MAX_CONSECUTIVE_ERROR_COUNT : 1;
    this.#startControlIfNeeded();
    await verification.promise;
    // The run must not end with a control in flight.
    await this.#pendingControl;
  }

  #startControlIfNeeded(): void {
    const [verification] = this.#verifications;
    const isIdle = this.#verifications.size >= this.#activeRequestCount;
    const isDue = isIdle || this.#consecutiveErrorCount >= MAX_CONSECUTIVE_ERROR_COUNT;
    if (!verification || !isDue || this.#pendingControl) return;
    this.#pendingControl = this.#runControl(verification.error, isIdle)
      .catch((reason: unknown) => {
        for (const { reject } of this.#verifications) reject(reason);
        this.#verifications.clear();
      })
      .finally(() => {
        this.#pendingControl = undefined;
        this.#consecutiveErrorCount = 0;
        this.#startControlIfNeeded();
      });
  }

  async #runControl({ code, message }: RequestError, isIdle: boolean): Promise<void> {
    const { request, requiresRealControl, sendControl } = this.#options;
    const isConclusive = this.controlRequest !== undefined || !requiresRealControl;
    if (!isConclusive && isIdle) throw new RunPausedError(code, message);
    const recordSuccess = this.startAttempt();
    await sendControl(this.controlRequest ?? { ...request, messages: PROBE_MESSAGES });
    if (isConclusive) recordSuccess();
  }
}
