// A request as users see it, under the names of the chat completions API.

import type { ChatRequest, Message } from "../core/model/chat.ts";

export function convertRequestToJson(request: ChatRequest): { messages: Message[] } & Record<string, unknown> {
  const { messages, temperature, maxTokens, extra } = request;
  return { messages, temperature, ...(maxTokens !== undefined && { max_tokens: maxTokens }), ...extra };
}
