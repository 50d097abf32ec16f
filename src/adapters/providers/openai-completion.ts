// Parses the body of a chat completion.

import { sumBy } from "es-toolkit";
import { z } from "zod";
import { type ChatResponse, type Message, RequestError, type Usage } from "../../core/model/chat.ts";
import { stripReasoning } from "../../core/parsing/reasoning.ts";
import { formatValue, isRecord } from "../../core/parsing/values.ts";
import { createMalformedError, type ErrorContext } from "./openai-errors.ts";

const Count = z.number().min(0).optional().catch(undefined);
const ReportedUsage = z.object({
  prompt_tokens: z.number().min(0),
  completion_tokens: Count,
  total_tokens: Count,
  reasoning_tokens: Count,
  prompt_tokens_details: z.object({ cached_tokens: Count }).nullish().catch(undefined),
  completion_tokens_details: z.object({ reasoning_tokens: Count }).nullish().catch(undefined),
});
const ToolCall = z.object({ function: z.object({ name: z.string(), arguments: z.unknown() }) });
const Choice = z.object({
  finish_reason: z.string().nullish(),
  message: z
    .object({
      content: z.union([z.string(), z.array(z.object({ type: z.string(), text: z.string().optional() }))]).nullish(),
      refusal: z.string().nullish(),
      tool_calls: z.array(ToolCall).nullish(),
    })
    .nullish(),
});
const Completion = z.object({
  model: z.string().nullish(),
  system_fingerprint: z.unknown().optional(),
  usage: ReportedUsage.optional().catch(undefined),
  choices: z.tuple([Choice], z.unknown()),
});

const FINISH_REASON_PATTERNS = {
  filtered: /filter|safety|recitation|prohibited|blocklist|spii|sensitive|moderat|guardrail|refusal/i,
  truncated: /length|max_(output_)?tokens|context_window/i,
  interrupted: /error|insufficient|abort|cancel|interrupt|time_?out|overload|malformed|^other$/i,
  completed: /^(stop|eos|end_turn|complete)|_calls?$/i,
};
/** No context is smaller, so a lower input token count is more likely a placeholder than a truncation. */
const MIN_CONTEXT_SIZE = 256;

/** Returns the error that the body of a 200 response contains, if any. */
export function findEmbeddedError(body: unknown): unknown {
  if (Array.isArray(body)) return findEmbeddedError(body[0]);
  return isRecord(body) ? body.error || findEmbeddedError(body.choices) : undefined;
}

/** Counts every billed token. Providers report reasoning inside completion_tokens, beside it, or only in total_tokens. */
export function parseUsage(body: unknown): Usage | undefined {
  const usage = ReportedUsage.safeParse(isRecord(body) && body.usage).data;
  if (!usage || (usage.completion_tokens ?? usage.total_tokens) === undefined) return undefined;
  const { prompt_tokens: input, completion_tokens: completionCount = 0, total_tokens: totalCount = 0 } = usage;
  const reasoningCount = usage.completion_tokens_details?.reasoning_tokens ?? usage.reasoning_tokens ?? 0;
  const itemizedCount = completionCount + (reasoningCount > completionCount ? reasoningCount : 0);
  return { input, output: Math.max(itemizedCount, totalCount - input) };
}

/** `messages` are those of the request. */
export function parseCompletion(body: unknown, messages: Message[], { origin, redact }: ErrorContext): ChatResponse {
  const usage = parseUsage(body);
  const billing = { billable: true, usage };
  const completion = Completion.safeParse(body).data;
  if (!completion) throw createMalformedError(origin, "a chat completion", { usage, mayBeRejection: isRecord(body) });
  const { finish_reason: finishReason, message } = completion.choices[0];
  const hasReason = (kind: keyof typeof FINISH_REASON_PATTERNS): boolean =>
    FINISH_REASON_PATTERNS[kind].test(finishReason ?? "");
  if (hasReason("filtered")) throw new RequestError("rejected", "the content filter blocked it", billing);
  if (isInputTruncated(completion, messages)) {
    const reason = `it exceeds the model's context size, and the endpoint read only ${completion.usage!.prompt_tokens} of its tokens`;
    throw new RequestError("rejected", reason, billing);
  }
  const toolCalls = (message?.tool_calls ?? []).map(({ function: call }) => ({
    name: redact(call.name),
    arguments: redact(formatValue(call.arguments)),
  }));
  const content = Array.isArray(message?.content)
    ? message.content.map((part) => (part.type === "text" ? part.text : "")).join("")
    : (message?.content ?? message?.refusal);
  const truncated = hasReason("truncated");
  const hasOutput = toolCalls.length > 0 || (finishReason ? Boolean(content) : typeof content === "string");
  if (hasReason("interrupted") || !(hasOutput || truncated || hasReason("completed"))) {
    const reason = `${origin} did not complete the output: finish_reason is ${redact(JSON.stringify(finishReason ?? null)).slice(0, 100)}.`;
    throw new RequestError("transient", reason, { ...billing, mayBeRejection: true });
  }
  return {
    output: { text: redact(stripReasoning(content ?? "")), toolCalls, truncated },
    usage,
    responseModelId: completion.model ? redact(completion.model) : undefined,
  };
}

/** Ollama drops the oldest turns that exceed its context. A word is at least one token, so too low a count reveals it. */
function isInputTruncated(
  { usage, system_fingerprint: fingerprint }: z.infer<typeof Completion>,
  messages: Message[],
): boolean {
  if (!usage) return false;
  const tokenCount = usage.prompt_tokens + (usage.prompt_tokens_details?.cached_tokens ?? 0);
  if (tokenCount < (fingerprint === "fp_ollama" ? 1 : MIN_CONTEXT_SIZE)) return false;
  const getMinTokenCount = ({ content }: Message): number =>
    Math.min(content.length / 5, content.match(/[\p{L}\p{M}\p{N}]{1,16}/gu)?.length ?? 0);
  return tokenCount < 0.9 * sumBy(messages, getMinTokenCount);
}
