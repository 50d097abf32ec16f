// Builds the parameters of a chat completion request, and adapts them to what a model rejects.

import { omit } from "es-toolkit";
import { z } from "zod";
import { digest } from "../../core/base/digest.ts";
import { type ChatRequest, formatOmissionNotice } from "../../core/model/chat.ts";
import type { KeyValueStore } from "../../core/model/services.ts";
import { isRecord } from "../../core/parsing/values.ts";
import type { ErrorResponse } from "./openai-error-body.ts";

export interface AdaptedParameters {
  values: Record<string, unknown>;
  omittedNames: string[];
}

/** The parameters that some models reject, with the values that the API accepts. */
const OMISSIBLE_SCHEMAS: Record<string, z.ZodType> = {
  temperature: z.number().min(0).max(2),
  top_p: z.number().min(0).max(1),
  stop: z.union([z.string(), z.array(z.string())]),
  seed: z.int(),
  frequency_penalty: z.number().min(-2).max(2),
  presence_penalty: z.number().min(-2).max(2),
};
const OMISSIBLE_PARAMETERS = Object.keys(OMISSIBLE_SCHEMAS);
const UNSUPPORTED_PATTERN =
  /unsupported|not support|unrecogni[sz]ed|unknown|not (permitted|allowed|compatible)|incompatible|deprecated|cannot (both )?be (specified|set|used)|only (the default|be set|[\d.]+ is)/i;
/** The parameter is supported, but its value is invalid. */
const RANGE_PATTERN =
  /range|between|(?<![a-z])(minimum|maximum|(min|max)_value)|(less|greater|higher|lower) than|at (most|least)|too (high|low|large|small|long|many)|[<>]=|positive/i;
const JSON_OBJECT_FORMAT = { type: "json_schema", json_schema: { name: "output", schema: { type: "object" } } };
const ParameterNames = z.array(z.string()).catch([]);

/** Remembers a rejection only for requests with the same parameter values, because it may depend on any of them. */
export class ParameterAdapter {
  /** Whether version 1 omitted a parameter for this model. It cached those responses as if it had not. */
  readonly hasVersion1Omission: boolean;
  readonly #modelKey: string;
  readonly #store: KeyValueStore | undefined;
  readonly #rejectedNamesByKey = new Map<string, Set<string>>();

  constructor(modelKey: string, store: KeyValueStore | undefined) {
    this.#modelKey = modelKey;
    this.#store = store;
    const version1Names = ParameterNames.parse(store?.get(`rejected ${modelKey}`));
    this.hasVersion1Omission = version1Names.some((name) => name !== "max_tokens");
    // The entry must not expire before the responses that it invalidates.
    if (this.hasVersion1Omission) store?.set(`rejected ${modelKey}`, version1Names);
  }

  adaptParameters(request: ChatRequest): AdaptedParameters {
    const { temperature, maxTokens, extra } = request;
    const rejectedNames = this.#getRejectedNames(request);
    const limitName = rejectedNames.has("max_tokens") ? "max_completion_tokens" : "max_tokens";
    const values: Record<string, unknown> = {
      ...extra,
      temperature,
      ...(maxTokens !== undefined && { [limitName]: maxTokens }),
      ...(rejectedNames.has("response_format") && { response_format: JSON_OBJECT_FORMAT }),
    };
    const omittedNames = OMISSIBLE_PARAMETERS.filter((name) => rejectedNames.has(name));
    return { values: omit(values, omittedNames), omittedNames };
  }

  /** If `error` rejects one of `sentValues` that can be omitted or replaced, records that and returns a notice. */
  recordRejection(request: ChatRequest, sentValues: Record<string, unknown>, error: ErrorResponse): string | undefined {
    const name = findRejectedParameter(error, sentValues);
    if (name === undefined) return undefined;
    const rejectedNames = this.#getRejectedNames(request).add(name);
    this.#store?.set(this.#getKey(request), [...rejectedNames]);
    if (name === "max_tokens")
      return 'The model rejects the parameter "max_tokens", so "max_completion_tokens" is sent instead.';
    if (name === "response_format")
      return 'The model rejects the response_format "json_object", so a "json_schema" for any object is sent instead.';
    return formatOmissionNotice(name);
  }

  #getRejectedNames(request: ChatRequest): Set<string> {
    const key = this.#getKey(request);
    const names = this.#rejectedNamesByKey.get(key) ?? new Set(ParameterNames.parse(this.#store?.get(key)));
    this.#rejectedNamesByKey.set(key, names);
    return names;
  }

  #getKey({ temperature, extra }: ChatRequest): string {
    return `rejected ${this.#modelKey} ${digest([temperature, extra])}`;
  }
}

function findRejectedParameter(
  { status, details, parameterName }: ErrorResponse,
  sentValues: Record<string, unknown>,
): string | undefined {
  if (status !== 400 && status !== 422) return undefined;
  const format = sentValues.response_format;
  if (isRecord(format) && format.type === "json_object") {
    const requiresSchema = /json_schema/.test(details) && /response_format/.test(details);
    if (requiresSchema || (/json_object/.test(details) && UNSUPPORTED_PATTERN.test(details))) return "response_format";
  }
  if (RANGE_PATTERN.test(details)) return undefined;
  if (!UNSUPPORTED_PATTERN.test(details) && !/use .?max_completion_tokens/i.test(details)) return undefined;
  const names = ["max_tokens", ...OMISSIBLE_PARAMETERS].filter(
    (name) => name in sentValues && OMISSIBLE_SCHEMAS[name]?.safeParse(sentValues[name]).success !== false,
  );
  return names.find((name) => (parameterName ? name === parameterName : new RegExp(`\\b${name}\\b`).test(details)));
}
