// Loads a model's weights, offloading as many layers as fit in GPU memory, and owns the model's contexts.

import path from "node:path";
import { GgufInsights } from "node-llama-cpp";
import { InputError } from "../../core/base/errors.ts";
import { type Backend, readRecentLog } from "./backend.ts";
import { ChatTemplate } from "./chat-template.ts";
import { LlamaContext } from "./context.ts";
import type { Pointer } from "./library.ts";
import type { ModelFile } from "./model-file.ts";
import { Tokenizer } from "./tokenizer.ts";

/** The bit of `llama_rope_type` that every M-RoPE variant sets. */
const ROPE_TYPE_MROPE = 8;
const MIN_CONTEXT_SIZE = 512;
/** In prompts. */
const BATCH_SIZES = { cpu: 16, gpu: 64, min: 4 };

export class LlamaModel {
  readonly backend: Backend;
  readonly file: ModelFile;
  readonly pointer: Pointer;
  readonly tokenizer: Tokenizer;
  readonly template: ChatTemplate;
  readonly embeddingSize: number;
  readonly gpuLayerCount: number;
  readonly #contexts: LlamaContext[] = [];

  /**
   * Leaves GPU memory free for contexts of `totalContextSize` tokens in total. If loading fails, retries with half as
   * many GPU layers, down to 0.
   */
  static async load(backend: Backend, file: ModelFile, totalContextSize: number): Promise<LlamaModel> {
    const { api } = backend;
    let gpuLayerCount = await estimateGpuLayerCount(backend, file, totalContextSize);
    for (;;) {
      const pointer = await api.loadModel(file.path, { ...api.getDefaultModelParams(), n_gpu_layers: gpuLayerCount });
      if (pointer) {
        try {
          return new LlamaModel(backend, file, pointer, gpuLayerCount);
        } catch (error) {
          api.freeModel(pointer);
          throw error;
        }
      }
      if (gpuLayerCount === 0) {
        throw new InputError(
          "invalidModel",
          `Could not load ${file.path}: it is truncated, corrupt or too large for the available memory. ` +
            `Download it again, or select another model. ${await readRecentLog(backend)}`,
        );
      }
      gpuLayerCount = Math.floor(gpuLayerCount / 2);
    }
  }

  private constructor(backend: Backend, file: ModelFile, pointer: Pointer, gpuLayerCount: number) {
    validateArchitecture(backend, file, pointer);
    this.backend = backend;
    this.file = file;
    this.pointer = pointer;
    this.gpuLayerCount = gpuLayerCount;
    this.embeddingSize = backend.api.getInputEmbeddingSize(pointer);
    this.tokenizer = new Tokenizer(backend.api, backend.api.getVocabulary(pointer));
    this.template = new ChatTemplate(this.tokenizer, file.info.metadata.tokenizer.chat_template);
  }

  /** Caps `requestedSize` at the model's context length. Halves it and the batch size until allocation succeeds. */
  async createContext(requestedSize: number): Promise<LlamaContext> {
    let size = Math.min(requestedSize, this.file.info.architectureMetadata.context_length ?? requestedSize);
    let maxBatchSize = this.gpuLayerCount > 0 ? BATCH_SIZES.gpu : BATCH_SIZES.cpu;
    for (;;) {
      const context = await LlamaContext.create(this, size, maxBatchSize);
      if (context) {
        this.#contexts.push(context);
        return context;
      }
      if (size <= MIN_CONTEXT_SIZE) {
        throw new Error(
          `Could not allocate a context of ${size} tokens for ${this.file.path}. ` +
            `Free some memory, or select a smaller model. ${await readRecentLog(this.backend)}`,
        );
      }
      size = Math.floor(size / 2);
      maxBatchSize = Math.max(BATCH_SIZES.min, maxBatchSize / 2);
    }
  }

  async describeDevice(): Promise<string> {
    const { llama } = this.backend;
    if (this.gpuLayerCount === 0) return `CPU, ${llama.cpuMathCores} threads`;
    return `${(await llama.getGpuDeviceNames()).join(", ")} (${llama.gpu}, ${this.gpuLayerCount} layers)`;
  }

  async dispose(): Promise<void> {
    for (const context of this.#contexts) await context.dispose();
    this.backend.api.freeModel(this.pointer);
  }
}

async function estimateGpuLayerCount({ llama }: Backend, file: ModelFile, contextSize: number): Promise<number> {
  if (llama.gpu === false) return 0;
  const { configurationResolver, trainContextSize } = await GgufInsights.from(file.info, llama);
  const fitContext = { contextSize: Math.min(contextSize, trainContextSize ?? contextSize) };
  return configurationResolver.resolveModelGpuLayersV2({ fitContext }).then(
    ({ gpuLayers }) => gpuLayers,
    () => 0,
  );
}

function validateArchitecture({ api }: Backend, file: ModelFile, model: Pointer): void {
  const { architecture } = file.info.metadata.general;
  const ropeType = api.getRopeType(model);
  const unsupportedKind = Object.entries({
    "recurrent and hybrid models": api.isRecurrent(model) || api.isHybrid(model),
    "diffusion models": api.isDiffusion(model),
    "encoder models": api.hasEncoder(model) || /bert/.test(architecture),
    "multimodal (M-RoPE) models": ropeType > 0 && (ropeType & ROPE_TYPE_MROPE) !== 0,
    "models whose input and output embedding sizes differ":
      api.getInputEmbeddingSize(model) !== api.getOutputEmbeddingSize(model),
  }).find(([, isMatch]) => isMatch)?.[0];
  if (unsupportedKind === undefined) return;
  throw new InputError(
    "invalidModel",
    `${path.basename(file.path)} has the architecture "${architecture}", but ${unsupportedKind} are not supported. ` +
      "Select a decoder-only transformer, such as Llama, Qwen3 or Gemma 3.",
  );
}
