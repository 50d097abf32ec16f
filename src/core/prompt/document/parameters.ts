// Converts a prompt file's model parameters and response format to their names in the chat completions API.

import { InputError } from "../../base/errors.ts";
import { normalizeColumnName } from "../../dataset/columns.ts";
import { tryParseJson } from "../../parsing/json-text.ts";
import { isRecord } from "../../parsing/values.ts";

/** By normalized name. The model, the endpoint and the API key are omitted, so a prompt file cannot set them. */
const API_PARAMETER_NAMES = new Map(
  Object.entries({
    temperature: "temperature",
    maxtokens: "max_tokens",
    maxoutputtokens: "max_tokens",
    maxcompletiontokens: "max_tokens",
    topp: "top_p",
    stop: "stop",
    stopsequences: "stop",
    seed: "seed",
    frequencypenalty: "frequency_penalty",
    presencepenalty: "presence_penalty",
    reasoningeffort: "reasoning_effort",
    responseformat: "response_format",
  }),
);

/** Merges the supported parameters of each object in `configs`. Later objects take precedence. */
export function extractRequestParameters(...configs: unknown[]): Record<string, unknown> {
  const entries = configs.filter(isRecord).flatMap((config) => Object.entries(config));
  if (entries.some(([name, value]) => name === "tools" && Array.isArray(value) && value.length > 0))
    throw new InputError("unsupportedFeature", 'the parameter "tools" is not supported. Remove it.');
  return Object.fromEntries(
    entries.flatMap(([name, value]) => {
      const apiName = API_PARAMETER_NAMES.get(normalizeColumnName(name));
      return apiName === undefined || value === null || (apiName === "response_format" && !isRecord(value))
        ? []
        : [[apiName, value]];
    }),
  );
}

/** `schema` is a JSON Schema or a `{name, schema}` wrapper, either as an object or as JSON text. */
export function buildResponseFormat(type: unknown, schema: unknown): { response_format?: unknown } {
  const value = typeof schema === "string" ? tryParseJson(schema) : schema;
  if (isRecord(value)) {
    return {
      response_format: {
        type: "json_schema",
        json_schema: isRecord(value.schema) ? value : { name: "answer", schema: value },
      },
    };
  }
  if (schema !== undefined || type === "json_schema") {
    throw new InputError(
      "invalidPrompt",
      `the response schema is ${schema === undefined ? "missing" : "not a JSON object"}. Provide a JSON Schema, or remove the response format.`,
    );
  }
  return type === "json" || type === "json_object" ? { response_format: { type: "json_object" } } : {};
}
