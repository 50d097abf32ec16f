// Wraps one llama.cpp context and its KV cache. Evaluates tokens and embeddings, and exposes logits and hidden states.

import { chunk, Mutex } from "es-toolkit";
import { readRecentLog } from "./backend.ts";
import type { InputToken } from "./chat-template.ts";
import { copyFloats, type LlamaApi, type Pointer } from "./library.ts";
import type { LlamaModel } from "./model.ts";

export interface BatchEntry {
  sequenceId: number;
  position: number;
  token: InputToken;
  /** Receives the model's output at `position`. `output` is valid only during the call. */
  onOutput?: (output: PositionOutput) => void;
}

export interface PositionOutput {
  getLogits(): Float32Array;
  getHiddenState(): Float32Array<ArrayBuffer>;
  sampleToken(sampler: Pointer): number;
}

const PROCESS_TYPE_DECODE = 1;
const POOLING_TYPE_NONE = 0;
/** A forward pass cannot be aborted. The CPU limit keeps the latency of an abort below about one second. */
const MAX_TOKENS_PER_PASS = { cpu: 64, gpu: 1024 };
/** The number of sequences, in addition to maxBatchSize, that store prefixes for later requests. */
const IDLE_SEQUENCE_COUNT = 48;

/** Serializes the forward passes of all contexts, because each pass uses every core. */
const decodeMutex = new Mutex();

export class LlamaContext {
  readonly model: LlamaModel;
  /** The capacity of the KV cache in positions, shared by all sequences. */
  readonly size: number;
  /** The maximum number of prompts that are processed together. */
  readonly maxBatchSize: number;
  readonly maxSequenceCount: number;
  readonly #api: LlamaApi;
  readonly #pointer: Pointer;
  readonly #batch: Pointer;
  #isDisposed = false;

  /** Returns undefined if the allocation fails. */
  static async create(model: LlamaModel, size: number, maxBatchSize: number): Promise<LlamaContext | undefined> {
    const { api, llama } = model.backend;
    const pointer = await api.createContext(model.pointer, {
      ...api.getDefaultContextParams(),
      n_ctx: size,
      n_batch: Math.max(getMaxTokensPerPass(model), maxBatchSize + IDLE_SEQUENCE_COUNT),
      n_ubatch: getMaxTokensPerPass(model),
      n_seq_max: maxBatchSize + IDLE_SEQUENCE_COUNT,
      n_threads: llama.cpuMathCores,
      n_threads_batch: llama.cpuMathCores,
      pooling_type: POOLING_TYPE_NONE,
      kv_unified: true,
      op_offload: model.gpuLayerCount > 0,
    });
    return pointer ? new LlamaContext(model, pointer, size, maxBatchSize) : undefined;
  }

  private constructor(model: LlamaModel, pointer: Pointer, size: number, maxBatchSize: number) {
    this.model = model;
    this.size = size;
    this.maxBatchSize = maxBatchSize;
    this.maxSequenceCount = maxBatchSize + IDLE_SEQUENCE_COUNT;
    this.#api = model.backend.api;
    this.#pointer = pointer;
    this.#batch = this.#api.createBatch(pointer);
  }

  /** `needsHiddenStates` makes llama.cpp compute an output at every position, which is slower. */
  async evaluateEntries(entries: BatchEntry[], signal: AbortSignal, needsHiddenStates = false): Promise<void> {
    for (const passEntries of chunk(entries, Math.min(this.size, getMaxTokensPerPass(this.model)))) {
      await withDecodeMutex(() => this.#runForwardPass(passEntries, signal, needsHiddenStates));
    }
  }

  /** Adds the first `length` positions of sequence `sourceId` to sequence `targetId`. Both use the same KV cells. */
  sharePrefix(sourceId: number, targetId: number, length: number): void {
    this.#api.copySequence(this.#getMemory(), sourceId, targetId, 0, length);
  }

  truncateSequence(sequenceId: number, length: number): void {
    this.#api.removeSequence(this.#getMemory(), sequenceId, length, -1);
  }

  clearSequences(): void {
    this.#api.clearMemory(this.#getMemory(), false);
  }

  dispose(): Promise<void> {
    return withDecodeMutex(() => {
      this.#isDisposed = true;
      this.#api.freeBatch(this.#batch);
      this.#api.freeContext(this.#pointer);
    });
  }

  #getMemory(): Pointer {
    this.#throwIfDisposed();
    return this.#api.getMemory(this.#pointer);
  }

  #throwIfDisposed(): void {
    if (this.#isDisposed) throw new Error(`The context of ${this.model.file.path} was used after it was disposed.`);
  }

  async #runForwardPass(entries: BatchEntry[], signal: AbortSignal, needsHiddenStates: boolean): Promise<void> {
    signal.throwIfAborted();
    this.#throwIfDisposed();
    const api = this.#api;
    const { model } = this;
    api.clearBatch(this.#batch);
    for (const { sequenceId, position, token, onOutput } of entries) {
      const index =
        typeof token === "number"
          ? api.addToken(this.#batch, sequenceId, token)
          : api.addEmbedding(this.#batch, sequenceId, { data: token, n_rows: 1, n_embd: token.length });
      if (index < 0)
        throw new Error(
          `llama.cpp returned ${index} for the batch entry at position ${position} of sequence ${sequenceId}.`,
        );
      api.setPosition(this.#batch, index, Int32Array.of(position));
      api.setOutputEnabled(this.#batch, index, needsHiddenStates || onOutput !== undefined);
    }
    api.setHiddenStatesEnabled(this.#pointer, needsHiddenStates);
    const status = await api.processBatch(this.#pointer, PROCESS_TYPE_DECODE, this.#batch);
    if (status !== 0) {
      throw new Error(
        `llama_process returned status ${status} for ${model.file.path}. ${await readRecentLog(model.backend)}`,
      );
    }
    entries.forEach(({ onOutput }, index) =>
      onOutput?.({
        getLogits: () => copyFloats(api.getLogits(this.#pointer, index), model.tokenizer.vocabularySize),
        getHiddenState: () =>
          validateHiddenState(copyFloats(api.getHiddenState(this.#pointer, index), model.embeddingSize), model),
        sampleToken: (sampler) => api.sampleToken(sampler, this.#pointer, index),
      }),
    );
  }
}

async function withDecodeMutex(action: () => void | Promise<void>): Promise<void> {
  await decodeMutex.acquire();
  try {
    await action();
  } finally {
    decodeMutex.release();
  }
}

function getMaxTokensPerPass(model: LlamaModel): number {
  return model.gpuLayerCount > 0 ? MAX_TOKENS_PER_PASS.gpu : MAX_TOKENS_PER_PASS.cpu;
}

/** A faulty GPU driver can return NaN without an error, and a search would spend its budget on invalid features. */
function validateHiddenState(
  hiddenState: Float32Array<ArrayBuffer>,
  { file, gpuLayerCount }: LlamaModel,
): Float32Array<ArrayBuffer> {
  if (hiddenState.every(Number.isFinite)) return hiddenState;
  const advice =
    gpuLayerCount > 0
      ? 'The GPU driver may be faulty. Set --device or instinct.device to "cpu".'
      : "The GGUF file may be corrupt. Download it again.";
  throw new Error(
    `${file.path} returned a non-finite hidden state (NaN or Infinity) with ${gpuLayerCount} GPU layers. ${advice}`,
  );
}
