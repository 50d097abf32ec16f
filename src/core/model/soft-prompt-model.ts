// The `SoftPromptModel` port: a local model that accepts embeddings and exposes hidden states (the paper's white box).

import type { Message } from "./chat.ts";

/** The user message is `prefix`, the soft prompt, then `suffix`. The assistant message starts with `assistantPrefill`. */
export interface MetaPrompt {
  prefix: string;
  suffix: string;
  assistantPrefill: string;
}

export interface SoftPromptInput {
  metaPrompt: MetaPrompt;
  /** Concatenated token embeddings. */
  softPrompt?: Float32Array;
}

export interface GenerationRequest extends SoftPromptInput {
  maxTokens: number;
  /** Forces the first token to be the one with this 0-based rank by probability. */
  firstTokenRank?: number;
  /** Decoding is greedy if omitted. */
  sampling?: { temperature: number; seed: number };
}

export interface GenerationResult {
  text: string;
  truncated: boolean;
}

export interface LikelihoodRequest {
  messages: Message[];
  expected: string;
}

export interface LikelihoodResult {
  /** The last hidden state before the first token of `expected`. */
  hiddenState: Float32Array;
  /** The geometric mean probability of the tokens of `expected`, including the end token. */
  likelihood: number;
}

export interface SoftPromptModel {
  /** Cache namespace. */
  readonly identity: string;
  readonly embeddingSize: number;
  readonly contextSize: number;
  countTokens(text: string): number;
  /** Generates one line per request. */
  generate(requests: GenerationRequest[], signal: AbortSignal): Promise<GenerationResult[]>;
  /** Returns the last hidden state of each input: g(z) in the paper. */
  computeHiddenStates(inputs: SoftPromptInput[], signal: AbortSignal): Promise<Float32Array[]>;
  computeLikelihoods(requests: LikelihoodRequest[], signal: AbortSignal): Promise<LikelihoodResult[]>;
}
