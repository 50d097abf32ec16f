// Limits the requests in flight to one model, and applies one shared backoff after failures.

import pLimit from "p-limit";
import { RunPausedError } from "../base/errors.ts";
import type { RequestError } from "../model/chat.ts";
import type { Clock } from "../model/services.ts";

const INITIAL_BACKOFF_MS = 250;
/** A quota or a loading model without a stated delay usually takes many seconds, and each retry is a call. */
const INITIAL_THROTTLED_BACKOFF_MS = 1000;
const MAX_BACKOFF_MS = 60_000;
const MAX_RETRY_AFTER_MS = 120_000;
const MAX_CONSECUTIVE_FAILURES = { transient: 5, throttled: 9 };

export class AdaptiveRateLimiter {
  /** Starts at 1, so that an invalid key or parameter costs one call. */
  readonly #limit = pLimit(1);
  readonly #clock: Clock;
  readonly #maxConcurrency: number;
  /** Fractional, for additive increase. */
  #concurrency = 1;
  #wasThrottled = false;
  #backoffEndTime = 0;
  #consecutiveFailureCount = 0;
  /** Increments on each counted failure. Requests sent in an earlier epoch fail for the same cause, and are not counted. */
  #epoch = 0;

  constructor(maxConcurrency: number, clock: Clock) {
    this.#maxConcurrency = maxConcurrency;
    this.#clock = clock;
  }

  /** Read it when a request is sent, and pass it to `recordFailure`. */
  get epoch(): number {
    return this.#epoch;
  }

  /** Calls `send` when a slot is free. */
  schedule<T>(send: () => Promise<T>): Promise<T> {
    return this.#limit(send);
  }

  /** Returns undefined if no backoff is active. */
  waitForBackoff(signal: AbortSignal): Promise<void> | undefined {
    const remainingMs = this.#backoffEndTime - this.#clock.now();
    return remainingMs > 0 ? this.#clock.sleep(remainingMs, signal) : undefined;
  }

  recordSuccess(): void {
    this.#consecutiveFailureCount = 0;
    this.#setConcurrency(this.#wasThrottled ? this.#concurrency + 1 / this.#concurrency : this.#maxConcurrency);
  }

  /** Returns false after too many consecutive failures. Throws `RunPausedError` if the delay exceeds MAX_RETRY_AFTER_MS. */
  recordFailure({ kind, code, message, retryAfterMs }: RequestError, epoch: number): boolean {
    if (epoch === this.#epoch) {
      this.#epoch++;
      this.#consecutiveFailureCount++;
      this.#wasThrottled ||= kind === "throttled";
      this.#setConcurrency(this.#consecutiveFailureCount > 1 ? 1 : this.#concurrency / 2);
    }
    if (retryAfterMs !== undefined && retryAfterMs > MAX_RETRY_AFTER_MS)
      throw new RunPausedError(
        code,
        `${message} Retry-After is ${Math.ceil(retryAfterMs / 60_000)} minutes. Resume then.`,
      );
    if (this.#consecutiveFailureCount >= MAX_CONSECUTIVE_FAILURES[kind === "throttled" ? kind : "transient"])
      return false;
    const initialMs =
      kind === "throttled" && retryAfterMs === undefined ? INITIAL_THROTTLED_BACKOFF_MS : INITIAL_BACKOFF_MS;
    const backoffMs = Math.min(MAX_BACKOFF_MS, initialMs * 2 ** Math.max(0, this.#consecutiveFailureCount - 1));
    this.#backoffEndTime = Math.max(this.#backoffEndTime, this.#clock.now() + Math.max(backoffMs, retryAfterMs ?? 0));
    return true;
  }

  #setConcurrency(concurrency: number): void {
    this.#concurrency = Math.min(this.#maxConcurrency, Math.max(1, concurrency));
    this.#limit.concurrency = Math.floor(this.#concurrency);
  }
}
