// What a provider module exports.

import type { ChatModel } from "../../core/model/chat.ts";
import type { ChatModelSpec } from "../../core/model/model-config.ts";
import type { KeyValueStore } from "../../core/model/services.ts";
import type { LlamaModelPool } from "../llama/model-pool.ts";

export interface ProviderContext {
  apiKey: string | undefined;
  timeoutSeconds: number;
  /** Persists what a provider learns about a model, such as unsupported parameters. */
  capabilityCache: KeyValueStore;
  llamaModels: LlamaModelPool;
}

export interface Provider {
  /** Validates `spec` without loading the model or sending a request. Returns it in the form that a run stores. */
  resolveSpec(spec: ChatModelSpec, context: ProviderContext): Promise<ChatModelSpec>;
  createChatModel(spec: ChatModelSpec, context: ProviderContext): Promise<ChatModel>;
}
