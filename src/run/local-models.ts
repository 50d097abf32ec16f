// The one rule that selects the local model (white box), for the editor and the command line.

import { existsSync, readdirSync } from "node:fs";
import path from "node:path";
import { getModelDirectory } from "../adapters/store/directories.ts";
import type { ModelConfig } from "../core/model/model-config.ts";
import type { RuntimeOptions } from "../core/model/runtime-options.ts";

const DEFAULT_MODELS = {
  gpu: { uri: "hf:unsloth/Qwen3-4B-Instruct-2507-GGUF:Q4_K_M", gigabytes: 2.5 },
  cpu: { uri: "hf:HuggingFaceTB/SmolLM2-1.7B-Instruct-GGUF:Q4_K_M", gigabytes: 1.1 },
};

/**
 * Returns the configured local model; else a GGUF target; else the default model if it is downloaded; else the first
 * file in the model directory. Returns undefined if the default model must be downloaded.
 */
export async function findLocalModel(
  { local, target }: Partial<ModelConfig>,
  runtime: RuntimeOptions,
): Promise<string | undefined> {
  if (local) return local;
  if (target?.provider === "gguf") return target.model;
  const files = listLocalModels();
  if (files.length < 2) return files[0];
  const { findDownloadedModel } = await import("../adapters/llama/index.ts");
  return (await findDownloadedModel((await getDefaultModel(runtime)).uri, getModelDirectory())) ?? files[0];
}

export async function getDefaultModel(runtime: RuntimeOptions): Promise<{ uri: string; gigabytes: number }> {
  const { llama } = await (await import("../adapters/llama/index.ts")).loadBackend(runtime);
  const freeBytes = llama.gpu === false ? 0 : (await llama.getVramState()).free;
  // The KV cache and compute buffers take about as much memory as the weights.
  return freeBytes > 2 * DEFAULT_MODELS.gpu.gigabytes * 1e9 ? DEFAULT_MODELS.gpu : DEFAULT_MODELS.cpu;
}

/** Returns the GGUF files in the model directory, sorted by name. */
export function listLocalModels(): string[] {
  const directory = getModelDirectory();
  const names = existsSync(directory) ? readdirSync(directory) : [];
  return names
    .filter((name) => name.endsWith(".gguf"))
    .toSorted()
    .map((name) => path.join(directory, name));
}
