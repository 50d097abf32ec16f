// The models of a run. They come from command-line options or machine settings, never from a workspace.

import { InputError } from "../base/errors.ts";
import type { ModelRole } from "./chat.ts";

/** Per million tokens, in the user's currency. */
export interface Price {
  input: number;
  output: number;
}

export interface ChatModelSpec {
  /** A key of the provider registry. */
  provider: string;
  /** A model name at `baseUrl`, a GGUF path or an `hf:` URI. */
  model: string;
  baseUrl?: string;
  price?: Price;
}

export interface ModelConfig {
  target: ChatModelSpec;
  /** Default: the target. */
  teacher?: ChatModelSpec;
  /** Default: the teacher. */
  judge?: ChatModelSpec;
  /** The GGUF path or `hf:` URI of the `SoftPromptModel`. */
  local?: string;
}

/** Returns the role whose model serves `role`. */
export function resolveRole(models: Partial<Record<ModelRole, unknown>>, role: ModelRole): ModelRole {
  if (role === "judge" && models.judge) return "judge";
  return role !== "target" && models.teacher ? "teacher" : "target";
}

/** The only validation of a base URL. The URL is stored with each run, so it must contain no secret. */
export function parseBaseUrl(text: string): URL {
  const url = URL.parse(text.trim());
  // The messages omit `text`, which may contain a key.
  if (!url || !/^https?:$/.test(url.protocol)) {
    throw new InputError(
      "invalidUrl",
      "baseUrl must be a URL that starts with http:// or https://, such as http://localhost:11434/v1.",
    );
  }
  if (url.username || url.password || [...url.searchParams.keys()].some((name) => name !== "api-version")) {
    throw new InputError(
      "invalidUrl",
      'baseUrl must not contain credentials or query parameters other than "api-version". ' +
        'Set the API key with OPENAI_API_KEY or "Instinct: Set Key".',
    );
  }
  url.pathname = url.pathname.replace(/(\/chat\/completions)?\/*$/, "");
  url.hash = "";
  return url;
}
