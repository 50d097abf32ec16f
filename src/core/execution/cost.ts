// Token counts and costs.

import { sumBy } from "es-toolkit";
import type { ChatRequest, Usage } from "../model/chat.ts";
import type { Price } from "../model/model-config.ts";

const CHAT_TEMPLATE_TOKENS = 64;

const encoder = new TextEncoder();

export function computeCost({ input, output }: Usage, price: Price | undefined): number {
  return price ? (input * price.input + output * price.output) / 1e6 : 0;
}

/** Assumes 4 bytes per token and 4 tokens of overhead per message. */
export function estimateTokenCount({ messages }: Pick<ChatRequest, "messages">): number {
  return sumBy(messages, ({ content }) => 4 + Math.ceil(encoder.encode(content).length / 4));
}

/** An upper bound, because a token is at least one byte. */
export function getMaxInputTokenCount({ messages, extra }: ChatRequest): number {
  return encoder.encode(JSON.stringify([messages, extra])).length + CHAT_TEMPLATE_TOKENS;
}
