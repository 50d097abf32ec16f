// Ports for storage and time.

import type { ChatRequest, ChatResponse } from "./chat.ts";

/** Any entry may be missing or corrupt, so a caller validates what `get` returns. */
export interface KeyValueStore {
  get(key: string): unknown;
  set(key: string, value: unknown): void;
}

/** One model's responses from other runs. */
export interface ResponseCache {
  get(request: ChatRequest): ChatResponse | undefined;
  set(request: ChatRequest, response: ChatResponse): void;
}

export interface Clock {
  now(): number;
  sleep(durationMs: number, signal: AbortSignal): Promise<void>;
}
