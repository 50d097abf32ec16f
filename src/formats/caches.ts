// The keys and values of the version 1 response and feature caches. Keys hash these property names in this order.

import { z } from "zod";
import { digestFloats } from "../core/base/digest.ts";
import type { ChatResponse } from "../core/model/chat.ts";
import type {
  GenerationRequest,
  GenerationResult,
  LikelihoodRequest,
  LikelihoodResult,
  SoftPromptInput,
} from "../core/model/soft-prompt-model.ts";

export interface FeatureFormat<Request, Result> {
  /** Part of the key. */
  kind: string;
  encodeRequest(request: Request): unknown;
  /** Parses a stored value into a result. */
  schema: z.ZodType<Result>;
  encodeResult(result: Result): unknown;
}

export const CachedResponse = z
  .object({
    text: z.string(),
    cutOff: z.boolean(),
    toolCalls: z.array(z.object({ name: z.string(), arguments: z.string() })).default([]),
    usage: z.object({ input: z.number(), output: z.number() }).optional(),
    servedBy: z.string().optional(),
  })
  .transform(({ text, cutOff, toolCalls, usage, servedBy }): ChatResponse => ({
    output: { text, toolCalls, truncated: cutOff },
    usage,
    responseModelId: servedBy,
  }));

export function encodeResponse({ output, usage, responseModelId }: ChatResponse): z.input<typeof CachedResponse> {
  return { text: output.text, cutOff: output.truncated, toolCalls: output.toolCalls, usage, servedBy: responseModelId };
}

/** The model id that an endpoint last reported, and when. */
export const ReportedModel = z.object({ by: z.string().optional(), time: z.number() });

const Vector = z.custom<Float32Array>((value) => value instanceof Float32Array);

export const GENERATION_FORMAT: FeatureFormat<GenerationRequest, GenerationResult> = {
  kind: "write",
  encodeRequest: encodeSoftPromptInput,
  schema: z
    .object({ text: z.string(), cutOff: z.boolean() })
    .transform(({ text, cutOff }) => ({ text, truncated: cutOff })),
  encodeResult: ({ text, truncated }) => ({ text, cutOff: truncated }),
};

export const HIDDEN_STATE_FORMAT: FeatureFormat<SoftPromptInput, Float32Array> = {
  kind: "embed",
  encodeRequest: encodeSoftPromptInput,
  schema: Vector,
  encodeResult: (hiddenState) => hiddenState,
};

export const LIKELIHOOD_FORMAT: FeatureFormat<LikelihoodRequest, LikelihoodResult> = {
  kind: "read",
  encodeRequest: ({ messages, expected }) => ({ messages, answer: expected }),
  schema: z
    .object({ hidden: Vector, likelihood: z.number() })
    .transform(({ hidden, likelihood }) => ({ hiddenState: hidden, likelihood })),
  encodeResult: ({ hiddenState, likelihood }) => ({ hidden: hiddenState, likelihood }),
};

function encodeSoftPromptInput(input: SoftPromptInput & Partial<GenerationRequest>): unknown {
  const { metaPrompt, softPrompt, firstTokenRank: rank, maxTokens, sampling } = input;
  const frame = { before: metaPrompt.prefix, after: metaPrompt.suffix, opening: metaPrompt.assistantPrefill };
  return [{ frame, rank, maxTokens, sampling }, softPrompt && digestFloats(softPrompt)];
}
