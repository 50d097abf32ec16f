// A chat request as a recorded effect.

import { z } from "zod";
import { digest } from "../base/digest.ts";
import type { ChatRequest, ChatResponse, ModelRole } from "../model/chat.ts";
import type { Effect } from "./run-recorder.ts";

/** A response, or the reason why the request was permanently rejected. */
export type ChatResult = { response: ChatResponse } | { rejection: string };

/** `formats/journal.ts` has already validated each stored result of this kind. */
const resultSchema = z.custom<ChatResult>();

/** `modelRole` is the role that the model was configured for, so roles that share a model share its responses. */
export function createChatEffect(modelRole: ModelRole, request: ChatRequest): Effect<ChatResult> {
  return { kind: "chat", key: `${modelRole} ${getRequestKey(request)}`, resultSchema };
}

/** Journals and response caches store this key, so its definition must not change. */
export function getRequestKey({ messages, temperature, maxTokens, extra }: ChatRequest): string {
  return digest([messages.map(({ role, content }) => [role, content]), temperature, maxTokens, extra]);
}
