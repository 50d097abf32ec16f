// Loads each GGUF once for all roles. It imports native code only when a model is first resolved.

import { memoize } from "es-toolkit";
import type { RuntimeOptions } from "../../core/model/runtime-options.ts";
import type { DownloadOptions, ModelFile } from "./model-file.ts";
import type { LlamaModel } from "./model.ts";

/** In tokens. */
export const CONTEXT_SIZES = { softPrompt: 4096, chat: 8192 };

export class LlamaModelPool implements AsyncDisposable {
  /** Downloads and validates the file of `source`, a path or an `hf:` URI. */
  readonly resolveFile: (source: string) => Promise<ModelFile>;
  readonly loadModel: (source: string) => Promise<LlamaModel>;
  readonly #models = new Map<string, Promise<LlamaModel>>();

  constructor(runtime: RuntimeOptions, download: DownloadOptions) {
    this.resolveFile = memoize(async (source: string) => {
      if (source.startsWith("hf:")) (await import("../network/configure.ts")).configureNetwork();
      return (await import("./index.ts")).resolveModel(source, download);
    });
    const loadModel = async (source: string): Promise<LlamaModel> => {
      const llama = await import("./index.ts");
      const [backend, file] = [await llama.loadBackend(runtime), await this.resolveFile(source)];
      return llama.LlamaModel.load(backend, file, CONTEXT_SIZES.softPrompt + CONTEXT_SIZES.chat);
    };
    this.loadModel = memoize(loadModel, { cache: this.#models });
  }

  async [Symbol.asyncDispose](): Promise<void> {
    for (const result of await Promise.allSettled(this.#models.values()))
      if (result.status === "fulfilled") await result.value.dispose();
  }
}
