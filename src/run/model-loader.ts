// Opens a run's models with their caches, and releases them afterwards.

import path from "node:path";
import { CONTEXT_SIZES, LlamaModelPool } from "../adapters/llama/model-pool.ts";
import type { ProviderContext } from "../adapters/providers/provider.ts";
import { loadProvider } from "../adapters/providers/registry.ts";
import { getDataDirectory, getModelDirectory } from "../adapters/store/directories.ts";
import { type CacheLimits, DiskCache } from "../adapters/store/disk-cache.ts";
import { withFeatureCache } from "../adapters/store/feature-cache.ts";
import { type ChatModel, MODEL_ROLES, type ModelRole } from "../core/model/chat.ts";
import type { ChatModelSpec, ModelConfig } from "../core/model/model-config.ts";
import type { RuntimeOptions } from "../core/model/runtime-options.ts";
import type { KeyValueStore } from "../core/model/services.ts";
import type { SoftPromptModel } from "../core/model/soft-prompt-model.ts";
import { findLocalModel, getDefaultModel } from "./local-models.ts";

export interface ModelLoaderOptions {
  runtime: RuntimeOptions;
  signal: AbortSignal;
  onDownload?: (downloadedBytes: number, totalBytes: number) => void;
}

export interface LoadedLocalModel {
  model: SoftPromptModel;
  /** The model's name and device, for display. */
  description: string;
}

/** Where a run gets its models. */
export interface ModelSource {
  readonly responseStore: KeyValueStore;
  loadChatModel(role: ModelRole, spec: ChatModelSpec): Promise<ChatModel>;
  loadLocalModel(config: Partial<ModelConfig>): Promise<LoadedLocalModel>;
}

const CACHE_LIMITS = {
  answers: { maxBytes: 256 * 2 ** 20, maxAgeDays: 30 },
  features: { maxBytes: 2 ** 30, maxAgeDays: 90 },
} satisfies Record<string, CacheLimits>;

export class ModelLoader implements ModelSource, AsyncDisposable {
  readonly responseStore = openCache("answers");
  readonly llamaModels: LlamaModelPool;
  readonly #featureStore = openCache("features");
  readonly #runtime: RuntimeOptions;

  constructor({ runtime, signal, onDownload = () => {} }: ModelLoaderOptions) {
    this.#runtime = runtime;
    this.llamaModels = new LlamaModelPool(runtime, { directory: getModelDirectory(), signal, onProgress: onDownload });
  }

  /** Validates and downloads the models without loading them. Returns `config` in the form that a run stores. */
  async resolveConfig(config: ModelConfig, needsLocalModel: boolean): Promise<ModelConfig> {
    const resolved = { ...config };
    for (const role of MODEL_ROLES) {
      const spec = config[role];
      if (spec)
        resolved[role] = await (await loadProvider(spec.provider)).resolveSpec(spec, this.#getProviderContext(role));
    }
    return { ...resolved, local: needsLocalModel ? await this.resolveLocalModel(resolved) : undefined };
  }

  /** Returns an absolute path or an `hf:` URI, so that the run resumes from any directory. */
  async resolveLocalModel(config: Partial<ModelConfig>): Promise<string> {
    const selected = (await findLocalModel(config, this.#runtime)) ?? (await getDefaultModel(this.#runtime)).uri;
    const source = selected.startsWith("hf:") ? selected : path.resolve(selected);
    await this.llamaModels.resolveFile(source);
    return source;
  }

  async loadChatModel(role: ModelRole, spec: ChatModelSpec): Promise<ChatModel> {
    return (await loadProvider(spec.provider)).createChatModel(spec, this.#getProviderContext(role));
  }

  async loadLocalModel(config: Partial<ModelConfig>): Promise<LoadedLocalModel> {
    const model = await this.llamaModels.loadModel(await this.resolveLocalModel(config));
    const { LlamaSoftPromptModel } = await import("../adapters/llama/index.ts");
    const softPromptModel = new LlamaSoftPromptModel(await model.createContext(CONTEXT_SIZES.softPrompt));
    return {
      model: withFeatureCache(softPromptModel, this.#featureStore),
      description: `${path.basename(model.file.path, ".gguf")} on ${await model.describeDevice()}`,
    };
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.llamaModels[Symbol.asyncDispose]();
    this.responseStore[Symbol.dispose]();
    this.#featureStore[Symbol.dispose]();
  }

  #getProviderContext(role: ModelRole): ProviderContext {
    const { apiKeys, timeoutSeconds } = this.#runtime;
    return {
      apiKey: apiKeys[role],
      timeoutSeconds,
      capabilityCache: this.responseStore,
      llamaModels: this.llamaModels,
    };
  }
}

function openCache(name: keyof typeof CACHE_LIMITS): DiskCache {
  return new DiskCache(path.join(getDataDirectory(), "caches"), name, CACHE_LIMITS[name]);
}
