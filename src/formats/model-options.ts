// The model options under their user-facing names. Each is both a command-line option and a machine setting.

import type { ModelConfig, Price } from "../core/model/model-config.ts";

export interface ModelOptions {
  /** A model name at `baseUrl`. Without `baseUrl`, a GGUF path or an `hf:` URI. */
  blackBox?: string;
  baseUrl?: string;
  whiteBox?: string;
  price?: Price;
}

export function convertToModelConfig({
  blackBox,
  baseUrl,
  whiteBox,
  price,
}: ModelOptions & { blackBox: string }): ModelConfig {
  const provider = baseUrl === undefined ? "gguf" : "openai-chat";
  return { target: { provider, model: blackBox, baseUrl, price }, local: whiteBox };
}
