// Implements `SoftPromptModel` with llama.cpp: text, hidden states and likelihoods for prompts that contain embeddings.

import { Mutex, range } from "es-toolkit";
import { mean } from "../../core/base/collections.ts";
import type {
  GenerationRequest,
  GenerationResult,
  LikelihoodRequest,
  LikelihoodResult,
  SoftPromptInput,
  SoftPromptModel,
} from "../../core/model/soft-prompt-model.ts";
import type { InputToken } from "./chat-template.ts";
import type { BatchEntry, LlamaContext } from "./context.ts";
import { decodeBatch, type DecodeRequest } from "./decoding.ts";
import { type PrefilledRequest, PrefixCache, type SequenceRequest } from "./prefix-cache.ts";

/** The likelihood of a longer expected output is estimated from this many leading tokens. */
const MAX_EXPECTED_TOKENS = 48;
/** A logit this far below the maximum adds less than e⁻²⁰ to the softmax denominator, so it is skipped. */
const MAX_LOGIT_GAP = 20;
/** Matches the end of the first line that is not blank. */
const FIRST_LINE_END = /(?<=\S.*)\n/;

export class LlamaSoftPromptModel implements SoftPromptModel {
  readonly identity: string;
  readonly embeddingSize: number;
  readonly contextSize: number;
  readonly #context: LlamaContext;
  readonly #cache: PrefixCache;
  readonly #cacheMutex = new Mutex();

  constructor(context: LlamaContext) {
    this.#context = context;
    this.#cache = new PrefixCache(context);
    this.identity = context.model.file.identity;
    this.embeddingSize = context.model.embeddingSize;
    this.contextSize = context.size;
  }

  countTokens(text: string): number {
    return this.#context.model.tokenizer.encode(text).length;
  }

  async generate(requests: GenerationRequest[], signal: AbortSignal): Promise<GenerationResult[]> {
    const results: GenerationResult[] = [];
    const decodeRequests = requests.map((request, index): DecodeRequest => ({
      prompt: this.#encodeInput(request),
      maxNewTokens: request.maxTokens,
      firstTokenRank: request.firstTokenRank,
      sampling: request.sampling,
      stopPattern: FIRST_LINE_END,
      onComplete: (result) => (results[index] = result),
    }));
    await this.#processRequests(decodeRequests, signal, (batch) => decodeBatch(this.#context, batch, signal));
    return results;
  }

  computeHiddenStates(inputs: SoftPromptInput[], signal: AbortSignal): Promise<Float32Array[]> {
    const prompts = inputs.map((input) => this.#encodeInput(input));
    return this.computeLastHiddenStates(prompts, signal);
  }

  /** Returns the hidden state at the last position of each prompt. Applies no chat template. */
  async computeLastHiddenStates(prompts: InputToken[][], signal: AbortSignal): Promise<Float32Array[]> {
    const hiddenStates: Float32Array[] = [];
    const requests = prompts.map((prompt) => ({ prompt, maxNewTokens: 0 }));
    await this.#processRequests(requests, signal, (batch) => {
      const entries = batch.map(({ lastEntry }): BatchEntry => ({
        ...lastEntry,
        onOutput: (output) => hiddenStates.push(output.getHiddenState()),
      }));
      return this.#context.evaluateEntries(entries, signal, true);
    });
    return hiddenStates;
  }

  async computeLikelihoods(requests: LikelihoodRequest[], signal: AbortSignal): Promise<LikelihoodResult[]> {
    const { template, tokenizer } = this.#context.model;
    const sequenceRequests = requests.map(({ messages, expected }) => {
      const expectedTokens = [...tokenizer.encode(expected), tokenizer.eosToken].slice(0, MAX_EXPECTED_TOKENS);
      return {
        prompt: template.encodeMessages(messages.map(({ role, content }) => ({ role, parts: [content] }))),
        maxNewTokens: expectedTokens.length,
        expectedTokens,
        logProbabilities: new Array<number>(),
        hiddenState: new Float32Array(),
      };
    });
    await this.#processRequests(sequenceRequests, signal, (batch) => {
      // Teacher forcing: the input at each position is the previous expected token.
      const entries = batch.flatMap(({ request, lastEntry }) =>
        request.expectedTokens.map((expectedToken, index): BatchEntry => ({
          sequenceId: lastEntry.sequenceId,
          position: lastEntry.position + index,
          token: request.expectedTokens[index - 1] ?? lastEntry.token,
          onOutput: (output) => {
            if (index === 0) request.hiddenState = output.getHiddenState();
            request.logProbabilities.push(computeLogProbability(output.getLogits(), expectedToken));
          },
        })),
      );
      return this.#context.evaluateEntries(entries, signal, true);
    });
    return sequenceRequests.map(({ hiddenState, logProbabilities }) => ({
      hiddenState,
      likelihood: Math.exp(mean(logProbabilities)),
    }));
  }

  #encodeInput({ metaPrompt, softPrompt = new Float32Array() }: SoftPromptInput): InputToken[] {
    const embeddings = range(softPrompt.length / this.embeddingSize).map((index) =>
      softPrompt.subarray(index * this.embeddingSize, (index + 1) * this.embeddingSize),
    );
    return this.#context.model.template.encodeMessages(
      [{ role: "user", parts: [metaPrompt.prefix, ...embeddings, metaPrompt.suffix] }],
      metaPrompt.assistantPrefill,
    );
  }

  /** Removes tokens from the middle of each prompt that does not fit in the context, then processes `requests`. */
  async #processRequests<Request extends SequenceRequest>(
    requests: Request[],
    signal: AbortSignal,
    processBatch: (batch: PrefilledRequest<Request>[]) => Promise<void>,
  ): Promise<void> {
    for (const { prompt, maxNewTokens } of requests) {
      const excessTokenCount = prompt.length + maxNewTokens - this.contextSize;
      if (excessTokenCount > 0) prompt.splice(Math.floor((prompt.length - excessTokenCount) / 2), excessTokenCount);
    }
    await this.#cacheMutex.acquire();
    try {
      // The layout of the KV cache affects floating-point rounding, and a result must not depend on earlier calls.
      this.#cache.clear();
      await this.#cache.processRequests(requests, signal, processBatch);
    } finally {
      this.#cacheMutex.release();
    }
  }
}

/** Returns log(softmax(logits)[token]). */
function computeLogProbability(logits: Float32Array, token: number): number {
  let maxLogit = -Infinity;
  for (let i = 0; i < logits.length; i++) if (logits[i]! > maxLogit) maxLogit = logits[i]!;
  let denominator = 0;
  for (let i = 0; i < logits.length; i++)
    if (logits[i]! > maxLogit - MAX_LOGIT_GAP) denominator += Math.exp(logits[i]! - maxLogit);
  return logits[token]! - maxLogit - Math.log(denominator);
}
