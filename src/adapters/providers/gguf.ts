// The provider for a local GGUF file.

import path from "node:path";
import { InputError } from "../../core/base/errors.ts";
import type { ChatModel } from "../../core/model/chat.ts";
import type { ChatModelSpec } from "../../core/model/model-config.ts";
import { LlamaChatModel } from "../llama/chat-model.ts";
import { CONTEXT_SIZES } from "../llama/model-pool.ts";
import type { ProviderContext } from "./provider.ts";

/** Makes a path absolute, so that the run resumes from any directory. */
export async function resolveSpec(spec: ChatModelSpec, { llamaModels }: ProviderContext): Promise<ChatModelSpec> {
  if (!/^hf:|\.gguf$|[\\/]/i.test(spec.model)) {
    throw new InputError(
      "invalidModel",
      `The model "${spec.model}" is neither a GGUF path nor an hf: URI. For a model at an endpoint, also set baseUrl (--base-url).`,
    );
  }
  const model = spec.model.startsWith("hf:") ? spec.model : path.resolve(spec.model);
  await llamaModels.resolveFile(model);
  return { ...spec, model };
}

export async function createChatModel(spec: ChatModelSpec, { llamaModels }: ProviderContext): Promise<ChatModel> {
  const model = await llamaModels.loadModel(spec.model);
  return new LlamaChatModel(await model.createContext(CONTEXT_SIZES.chat));
}
