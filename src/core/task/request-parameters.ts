// Merges the request parameters of a prompt file with the user's overrides.

import { z } from "zod";
import { InputError } from "../base/errors.ts";
import type { Task } from "../model/task.ts";
import { extractRequestParameters } from "../prompt/document/parameters.ts";

const Parameters = z.looseObject({ temperature: z.number().min(0).default(0), max_tokens: z.int().min(1).optional() });

export function resolveRequestParameters(
  fileParameters: Record<string, unknown>,
  overrides: Record<string, unknown>,
  outputHint: number,
): Task["parameters"] {
  const unknownName = Object.keys(overrides).find(
    (name) => Object.keys(extractRequestParameters({ [name]: overrides[name] })).length === 0,
  );
  if (unknownName !== undefined)
    throw new InputError("invalidOption", `the request parameter "${unknownName}" is not supported. Remove it.`);
  const merged = { ...fileParameters, ...extractRequestParameters(overrides) };
  const parsed = Parameters.safeParse(merged);
  if (!parsed.success) {
    const { path, message } = parsed.error.issues[0]!;
    const name = String(path[0]);
    throw new InputError(
      "invalidOption",
      `the request parameter ${name} is ${JSON.stringify(merged[name])}. ${message}.`,
    );
  }
  const { temperature, max_tokens: maxTokens, ...extra } = parsed.data;
  return { temperature, ...(maxTokens === undefined ? { outputHint } : { maxTokens }), extra };
}
