// Implements `ChatModel` with a local GGUF. Concurrent requests are decoded in one batch and share cached prefixes.

import { setImmediate } from "node:timers/promises";
import { escapeRegExp } from "es-toolkit";
import type { GbnfJsonObjectSchema } from "node-llama-cpp";
import { z } from "zod";
import { InputError } from "../../core/base/errors.ts";
import { EarlyStopDetector } from "../../core/execution/early-stop.ts";
import { type ChatModel, type ChatRequest, type ChatResponse, RequestError } from "../../core/model/chat.ts";
import type { GenerationResult } from "../../core/model/soft-prompt-model.ts";
import { opensReasoning, stripReasoning } from "../../core/parsing/reasoning.ts";
import type { InputToken } from "./chat-template.ts";
import type { LlamaContext } from "./context.ts";
import { createDecodeState, decodeBatch, type DecodeRequest } from "./decoding.ts";
import { PrefixCache } from "./prefix-cache.ts";

/** The supported keys of `ChatRequest.extra`. */
const ExtraParameters = z.strictObject({
  top_p: z.number().optional(),
  seed: z.int().optional(),
  stop: z.union([z.string().transform((text) => [text]), z.array(z.string())]).optional(),
  response_format: z
    .object({
      type: z.enum(["text", "json_object", "json_schema"]),
      json_schema: z.object({ schema: z.custom<GbnfJsonObjectSchema>() }).optional(),
    })
    .optional(),
});
type ExtraParameters = z.infer<typeof ExtraParameters>;

interface QueuedRequest extends DecodeRequest {
  signal: AbortSignal;
  onError(error: unknown): void;
}

/** An output reserves KV cells in steps, so that many requests fit in one batch. Each step is this much larger. */
const STEP_GROWTH_FACTOR = 4;
const MIN_STEP_TOKEN_COUNT = 64;
/** A template that opens a reasoning block does so within this many final tokens of the prompt. */
const PROMPT_TAIL_TOKEN_COUNT = 6;

export class LlamaChatModel implements ChatModel {
  readonly identity: string;
  readonly #context: LlamaContext;
  readonly #cache: PrefixCache;
  readonly #queue: QueuedRequest[] = [];
  #isProcessingQueue = false;
  #nextDefaultSeed = 0;

  constructor(context: LlamaContext) {
    this.#context = context;
    this.#cache = new PrefixCache(context);
    this.identity = context.model.file.identity;
  }

  async generate(request: ChatRequest, signal: AbortSignal): Promise<ChatResponse> {
    const { messages, temperature, maxTokens = Infinity, outputHint, extra } = request;
    const { model } = this.#context;
    const parameters = parseExtraParameters(extra);
    const { top_p: topP, seed = this.#nextDefaultSeed++, stop = [] } = parameters;
    const prompt = model.template.encodeMessages(messages.map(({ role, content }) => ({ role, parts: [content] })));
    const maxNewTokens = Math.min(maxTokens, this.#context.size - prompt.length);
    if (maxNewTokens < 1) {
      throw new RequestError(
        "rejected",
        `the prompt has ${prompt.length} tokens, but the context size is ${this.#context.size}, including the output. Shorten the prompt or the row`,
      );
    }
    const grammar = await this.#createGrammar(parameters.response_format);
    const sampling = temperature > 0 ? { temperature, topP, seed } : undefined;
    const stopPattern = stop.length > 0 ? new RegExp(stop.map(escapeRegExp).join("|")) : undefined;
    // A grammar constrains the output from its first token, so that output has no reasoning.
    const prefill = !grammar && this.#opensReasoning(prompt) ? "<think>" : "";
    const detector = request.maxTokens === undefined ? new EarlyStopDetector(request, prefill) : undefined;
    const shouldStop = detector && ((token: number): boolean => detector.addToken(model.tokenizer.decode([token])));
    using state = createDecodeState(model, { grammar, sampling });
    const { tokens } = state;
    let stepSize = Math.max(MIN_STEP_TOKEN_COUNT, outputHint ?? request.maxTokens ?? 0);
    for (; ; stepSize *= STEP_GROWTH_FACTOR) {
      const step = { prompt: [...prompt, ...tokens], maxNewTokens: Math.min(stepSize, maxNewTokens - tokens.length) };
      const { text, truncated } = await this.#decode({ ...step, state, stopPattern, shouldStop, signal });
      if (truncated && tokens.length < maxNewTokens) continue;
      return {
        output: { text: stripReasoning(prefill + text), toolCalls: [], truncated },
        usage: { input: prompt.length, output: tokens.length },
        ...(detector?.hasStopped && { isStoppedEarly: true }),
      };
    }
  }

  #opensReasoning(prompt: InputToken[]): boolean {
    const tail = prompt.slice(-PROMPT_TAIL_TOKEN_COUNT).filter((token) => typeof token === "number");
    return opensReasoning(this.#context.model.tokenizer.decode(tail));
  }

  #decode(request: Omit<QueuedRequest, "onComplete" | "onError">): Promise<GenerationResult> {
    return new Promise((onComplete, onError) => {
      this.#queue.push({ ...request, onComplete, onError });
      void this.#processQueue();
    });
  }

  async #createGrammar(format: ExtraParameters["response_format"]): Promise<string | undefined> {
    const { llama } = this.#context.model.backend;
    if (format?.json_schema) return (await llama.createGrammarForJsonSchema(format.json_schema.schema)).grammar;
    return format?.type === "json_object" ? (await llama.getGrammarFor("json")).grammar : undefined;
  }

  async #processQueue(): Promise<void> {
    if (this.#isProcessingQueue) return;
    this.#isProcessingQueue = true;
    while (this.#queue.length > 0) {
      // Lets the other requests of this event loop iteration join the batch.
      await setImmediate();
      const requests = this.#queue.splice(0);
      // All requests of a run have the same signal.
      const { signal } = requests[0]!;
      await this.#cache
        .processRequests(requests, signal, (batch) => decodeBatch(this.#context, batch, signal))
        .catch((error: unknown) => requests.forEach((request) => request.onError(error)));
    }
    this.#isProcessingQueue = false;
  }
}

function parseExtraParameters(extra: ChatRequest["extra"]): ExtraParameters {
  const result = ExtraParameters.safeParse(extra);
  if (result.success) return result.data;
  throw new InputError(
    "unsupportedFeature",
    `A GGUF model does not support the request parameters ${JSON.stringify(extra)}. ` +
      `Correct or remove these, or use an endpoint:\n${z.prettifyError(result.error)}`,
  );
}
