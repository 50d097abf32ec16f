// The command-line options. Task options are generated from the schema that marks also use.

import path from "node:path";
import { InvalidArgumentError, Option } from "commander";
import { kebabCase } from "es-toolkit";
import { z } from "zod";
import { DEFAULT_RUNTIME_OPTIONS, DEVICES, type RuntimeOptions } from "../../core/model/runtime-options.ts";
import type { ModelOptions } from "../../formats/model-options.ts";
import { DEFAULT_OPTIONS, FileOptions, type Options, SearchOptions } from "../../formats/options.ts";
import { createRangeParser, parseNumber, parsePair, parsePrice } from "./parsers.ts";

export interface OutputFlags {
  json?: boolean;
}

export interface RuntimeFlags extends OutputFlags {
  concurrency: number;
  timeout: number;
  device: RuntimeOptions["device"];
  gpuPackages?: string;
}

export interface TaskFlags extends RuntimeFlags, ModelOptions, Pick<Options, SchemaOptionName> {
  exemplars?: string;
  test?: string | false;
  mark?: boolean;
  span?: string;
  map?: Record<string, string>;
  set?: Record<string, string>;
  parameter?: Record<string, string>;
  cache: boolean;
}

const OPTION_SCHEMAS = {
  ...SearchOptions.shape,
  ...FileOptions.pick({ role: true, expected: true, inputs: true }).shape,
};
export const SCHEMA_OPTION_NAMES = z.object(OPTION_SCHEMAS).keyof().options;
type SchemaOptionName = keyof typeof OPTION_SCHEMAS;

export function createTaskOptions(): Option[] {
  return [
    new Option("--exemplars <file>", "The rows. Not needed if the prompt file contains its own."),
    new Option("--test <file>", "Your own test rows, instead of a split."),
    new Option("--no-test", "Skip the test."),
    new Option("--mark", "Read the prompt's exemplars and options from instinct.json in the current directory."),
    new Option("--span <text>", "The text in the prompt that is the instruction."),
    new Option("--map <variable=column>", "Fill a variable from a column of another name. Repeatable.").argParser(
      parsePair,
    ),
    new Option("--set <variable=value>", "Give a variable a fixed value. Repeatable.").argParser(parsePair),
    new Option("--parameter <name=value>", "A request parameter, such as max_tokens=200. Repeatable.").argParser(
      parsePair,
    ),
    new Option("--no-cache", "Reuse no response from an earlier run."),
    ...SCHEMA_OPTION_NAMES.map(createSchemaOption),
  ];
}

export function createModelOptions(): Option[] {
  return [
    new Option("--black-box <model>", "A model name at --base-url. Without a URL, a GGUF path or hf: URI."),
    new Option("--base-url <url>", "An OpenAI-compatible endpoint. Its key is read from OPENAI_API_KEY."),
    new Option(
      "--white-box <model>",
      "A GGUF path or hf: URI. Default: a local black box, else a model in the model directory, else a download.",
    ),
    new Option("--price <input,output>", "The price of a million tokens.").argParser(parsePrice),
  ];
}

export function createRuntimeOptions(): Option[] {
  const { concurrency, timeoutSeconds, device } = DEFAULT_RUNTIME_OPTIONS;
  return [
    new Option("--concurrency <count>", "Maximum requests in flight.")
      .argParser(createRangeParser(1, 1024))
      .default(concurrency),
    new Option("--timeout <seconds>", "Timeout of one request.")
      .argParser(createRangeParser(0.1, 86_400))
      .default(timeoutSeconds),
    new Option("--device <name>", "Where local models run.").choices(DEVICES).default(device),
    new Option("--gpu-packages <directory>", "Where CUDA or TensorFlow packages are installed.").env(
      "INSTINCT_GPU_PACKAGES",
    ),
  ];
}

/** The option has no default value, which would override a mark's value. */
export function createSchemaOption(name: SchemaOptionName): Option {
  const schema: z.ZodType = OPTION_SCHEMAS[name];
  const { type, items, description, enum: choices } = z.toJSONSchema(schema);
  const defaultValue: unknown = Reflect.get(DEFAULT_OPTIONS, name);
  const flag = kebabCase(name);
  if (type === "boolean")
    return defaultValue ? new Option(`--no-${flag}`, `Disables: ${description}`) : new Option(`--${flag}`, description);
  const isList = type === "array";
  const item = typeof items === "object" && !Array.isArray(items) ? items : { type, enum: choices };
  const parseItem = (text: string): unknown => (item.type === "string" ? text : parseNumber(text));
  const help = [
    description,
    item.enum && `One of: ${item.enum.join(", ")}.`,
    !isList && defaultValue !== undefined && `Default: ${JSON.stringify(defaultValue)}.`,
  ];
  const placeholder = isList ? "a,b" : item.type === "string" ? "text" : "number";
  return new Option(`--${flag} <${placeholder}>`, help.filter(Boolean).join(" ")).argParser((text) => {
    const parsed = schema.safeParse(isList ? text.split(",").map((part) => parseItem(part.trim())) : parseItem(text));
    if (!parsed.success) throw new InvalidArgumentError(`${parsed.error.issues[0]!.message}.`);
    return parsed.data;
  });
}

export function parseRuntimeOptions({ concurrency, timeout, device, gpuPackages }: RuntimeFlags): RuntimeOptions {
  return {
    apiKeys: { target: process.env.OPENAI_API_KEY?.trim() || undefined },
    concurrency: Math.floor(concurrency),
    timeoutSeconds: timeout,
    device,
    gpuPackageDirectory: gpuPackages && path.resolve(gpuPackages),
  };
}
