// Autoregressive decoding for a batch of prompts. Each step generates one token for every unfinished sequence.

import type { GenerationResult } from "../../core/model/soft-prompt-model.ts";
import type { BatchEntry, LlamaContext, PositionOutput } from "./context.ts";
import type { Pointer } from "./library.ts";
import type { LlamaModel } from "./model.ts";
import type { PrefilledRequest, SequenceRequest } from "./prefix-cache.ts";

export interface DecodeState extends Disposable {
  /** The output so far. */
  tokens: number[];
  sampler: Pointer;
}

export interface DecodeRequest extends SequenceRequest {
  /** If positive, forces the first token to be the one with this 0-based rank by probability. */
  firstTokenRank?: number;
  /** Decoding is greedy if omitted. */
  sampling?: { temperature: number; seed: number; topP?: number };
  /** A GBNF grammar that constrains the output. */
  grammar?: string;
  /** The output ends before the first match. */
  stopPattern?: RegExp;
  /** Called with each output token. The output ends with the first one for which it returns true. */
  shouldStop?(token: number): boolean;
  /** For an output that spans several requests. `prompt` ends with `tokens`, and decoding appends to them. */
  state?: DecodeState;
  onComplete(result: GenerationResult, outputTokenCount: number): void;
}

/** Calls each request's `onComplete` as soon as its sequence ends. Resolves when all have ended. */
export async function decodeBatch(
  context: LlamaContext,
  batch: PrefilledRequest<DecodeRequest>[],
  signal: AbortSignal,
): Promise<void> {
  const { tokenizer } = context.model;
  const states = batch.map(({ request }) => request.state ?? createDecodeState(context.model, request));
  const nextEntries: BatchEntry[] = [];
  batch.forEach(({ request, lastEntry }, index) => {
    const { tokens, sampler } = states[index]!;
    const initialTokenCount = tokens.length;
    const onOutput = (output: PositionOutput): void => {
      const token =
        tokens.length === 0 && request.firstTokenRank
          ? findTokenByRank(output.getLogits(), request.firstTokenRank)
          : output.sampleToken(sampler);
      const isEndToken = tokenizer.isEndToken(token);
      if (!isEndToken) tokens.push(token);
      const stopOffset = request.stopPattern ? tokenizer.decode(tokens).search(request.stopPattern) : -1;
      const newTokenCount = tokens.length - initialTokenCount;
      const hasEnded = isEndToken || request.shouldStop?.(token);
      if (stopOffset >= 0)
        request.onComplete({ text: tokenizer.decode(tokens).slice(0, stopOffset), truncated: false }, tokens.length);
      else if (hasEnded || newTokenCount >= request.maxNewTokens)
        request.onComplete({ text: tokenizer.decode(tokens), truncated: !hasEnded }, tokens.length);
      else nextEntries.push({ ...lastEntry, position: lastEntry.position + newTokenCount, token, onOutput });
    };
    nextEntries.push({ ...lastEntry, onOutput });
  });
  try {
    while (nextEntries.length > 0) await context.evaluateEntries(nextEntries.splice(0), signal);
  } finally {
    for (const [index, { request }] of batch.entries()) if (!request.state) states[index]![Symbol.dispose]();
  }
}

export function createDecodeState(
  { backend: { api }, tokenizer }: LlamaModel,
  { grammar, sampling }: Pick<DecodeRequest, "grammar" | "sampling">,
): DecodeState {
  const chain = api.createSamplerChain({ no_perf: true });
  const samplers = [
    ...(grammar ? [api.createGrammarSampler(tokenizer.vocabulary, grammar, "root")] : []),
    ...(sampling
      ? [
          api.createTopPSampler(sampling.topP ?? 1, 1),
          api.createTemperatureSampler(sampling.temperature),
          api.createDistributionSampler(sampling.seed),
        ]
      : [api.createGreedySampler()]),
  ];
  for (const sampler of samplers) api.addSampler(chain, sampler);
  return { tokens: [], sampler: chain, [Symbol.dispose]: () => api.freeSampler(chain) };
}

/** Returns the token whose logit has the 0-based `rank`, in descending order. Overwrites the higher `logits`. */
function findTokenByRank(logits: Float32Array, rank: number): number {
  let topToken = 0;
  for (let token = 1; token < logits.length; token++) if (logits[token]! > logits[topToken]!) topToken = token;
  if (rank === 0) return topToken;
  logits[topToken] = -Infinity;
  return findTokenByRank(logits, rank - 1);
}
