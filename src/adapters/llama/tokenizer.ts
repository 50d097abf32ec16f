// Converts between text and token ids with a model's vocabulary.

import type { LlamaApi, Pointer } from "./library.ts";

const MAX_TOKEN_BYTES = 1024;

export class Tokenizer {
  readonly vocabulary: Pointer;
  readonly vocabularySize: number;
  readonly #api: LlamaApi;
  readonly #tokenBuffer = Buffer.alloc(MAX_TOKEN_BYTES);

  constructor(api: LlamaApi, vocabulary: Pointer) {
    this.#api = api;
    this.vocabulary = vocabulary;
    this.vocabularySize = api.getVocabularySize(vocabulary);
  }

  get bosToken(): number {
    return this.#api.getBosToken(this.vocabulary);
  }

  get eosToken(): number {
    return this.#api.getEosToken(this.vocabulary);
  }

  get requiresBosToken(): boolean {
    return this.#api.requiresBosToken(this.vocabulary);
  }

  /** Unless `parseControlTokens` is true, the text of a control token is encoded as ordinary text. */
  encode(text: string, parseControlTokens = false): number[] {
    const bytes = Buffer.from(text);
    const tokens = new Int32Array(bytes.length + 4);
    const tokenCount = this.#api.tokenizeText(
      this.vocabulary,
      bytes,
      bytes.length,
      tokens,
      tokens.length,
      false,
      parseControlTokens,
    );
    return Array.from(tokens.subarray(0, tokenCount));
  }

  /** Skips negative ids, which llama.cpp returns for a BOS or EOS token that the vocabulary does not define. */
  decode(tokens: readonly number[], includeControlTokens = false): string {
    const buffer = this.#tokenBuffer;
    const pieces = tokens
      .filter((token) => token >= 0)
      .map((token) => {
        const byteCount = this.#api.decodeToken(this.vocabulary, token, buffer, buffer.length, 0, includeControlTokens);
        return Buffer.from(buffer.subarray(0, byteCount));
      });
    return Buffer.concat(pieces).toString();
  }

  /** Whether `token` ends generation, as the EOS and end-of-turn tokens do. */
  isEndToken(token: number): boolean {
    return this.#api.isEndToken(this.vocabulary, token);
  }

  isControlToken(token: number): boolean {
    return this.#api.isControlToken(this.vocabulary, token);
  }
}
