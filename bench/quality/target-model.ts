// Loads the target model of a benchmark, and opens the cache of its responses.

import path from "node:path";
import { loadBackend } from "../../src/adapters/llama/backend.ts";
import { LlamaChatModel } from "../../src/adapters/llama/chat-model.ts";
import { resolveModel } from "../../src/adapters/llama/model-file.ts";
import { CONTEXT_SIZES } from "../../src/adapters/llama/model-pool.ts";
import { LlamaModel } from "../../src/adapters/llama/model.ts";
import { OpenAiChatModel } from "../../src/adapters/providers/openai-chat.ts";
import { getDataDirectory, getModelDirectory } from "../../src/adapters/store/directories.ts";
import { DiskCache } from "../../src/adapters/store/disk-cache.ts";
import type { ChatModel } from "../../src/core/model/chat.ts";

/** `modelName` is a model at `baseUrl`. Without `baseUrl`, it is a GGUF path or an `hf:` URI. */
export async function loadTargetModel(modelName: string, baseUrl?: string): Promise<ChatModel> {
  if (baseUrl)
    return new OpenAiChatModel(baseUrl, modelName, { apiKey: process.env.OPENAI_API_KEY, timeoutSeconds: 300 });
  const file = await resolveModel(modelName, {
    directory: getModelDirectory(),
    signal: new AbortController().signal,
    onProgress: () => {},
  });
  const model = await LlamaModel.load(await loadBackend({ device: "auto" }), file, CONTEXT_SIZES.chat);
  return new LlamaChatModel(await model.createContext(CONTEXT_SIZES.chat));
}

/**
 * Sets INSTINCT_HOME to its `bench` subdirectory, so that benchmark runs stay out of the user's history. Returns the
 * cache of responses and pools in that directory. Call it once per process.
 */
export function openBenchmarkStore(): DiskCache {
  process.env.INSTINCT_HOME = path.join(getDataDirectory(), "bench");
  return new DiskCache(getDataDirectory(), "answers", { maxBytes: 2 ** 30, maxAgeDays: 365 });
}
