// The task options under their user-facing names. Each is both a command-line option and a mark field.

import { isEqual, isUndefined, omitBy } from "es-toolkit";
import { z } from "zod";
import { InputError } from "../core/base/errors.ts";
import { METRIC_NAMES } from "../core/metrics/registry.ts";
import { ABLATIONS, type Method, METHODS, type Settings } from "../core/model/settings.ts";
import type { InputOptions } from "../core/model/task.ts";

const intInRange = (min: number, max: number): z.ZodInt => z.int().min(min).max(max);

export const SearchOptions = z.object({
  maxCalls: intInRange(1, 1_000_000).describe(
    "A hard cap on requests to the black box, retries and test rows included.",
  ),
  maxCost: z.number().positive().optional().describe("A hard cap on cost, in the currency of the price."),
  method: z.enum(METHODS).describe("The search method."),
  metric: z
    .enum(METRIC_NAMES)
    .optional()
    .describe("How an output is scored. If omitted, it is inferred from the rows."),
  rubric: z.string().optional().describe("The criteria of the judge metric."),
  demonstrations: intInRange(0, 32).describe(
    "The maximum number of training rows that a candidate may quote. 0 copies no row into the prompt.",
  ),
  pin: z.array(z.int()).describe("Lines of rows that go to the training split and come first among demonstrations."),
  exclude: z.array(z.int()).describe("Lines of rows to exclude."),
  seed: z.int().describe("The same seed gives the same run."),
  pool: intInRange(1, 100_000).describe("The number of soft prompts to sample from."),
  dimension: intInRange(1, 1000).optional().describe("The intrinsic dimension: 10, or 1000 for chain of thought."),
  softTokens: intInRange(1, 64).describe("Token embeddings per soft prompt."),
  shown: intInRange(1, 32).describe("Exemplars per white-box prompt."),
  validationRows: intInRange(1, 100_000)
    .optional()
    .describe("Rows that select the winner: an eighth of the calls, or 20 for the paper's methods."),
  nu: z.number().min(0).describe("The weight of exploration in the upper confidence bound."),
  lambda: z.number().positive().describe("The surrogate's regularization."),
  startingArms: intInRange(1, 10_000).describe(
    "Paper's methods: random soft prompts scored first. A small budget scales it down.",
  ),
  rounds: intInRange(0, 10_000).describe("Paper's methods: the maximum number of rounds after those."),
  sampledArms: intInRange(1, 100_000)
    .optional()
    .describe("Paper method: soft prompts compared per round. 1000, scaled down for a small budget."),
  oneShot: z
    .enum(["off", "search", "test"])
    .describe("Paper's methods: add one exemplar throughout the search, or only after it."),
  rephrase: z.boolean().describe("Paper's methods: have the black box rephrase each instruction."),
  grid: z.boolean().describe("Paper's methods: divide the budget among nine soft-prompt shapes."),
  hiddenState: z.boolean().describe("Paper method: use hidden states as features, instead of soft prompts."),
  chainOfThought: z.boolean().describe("Search for the phrase that ends the prompt, and score it with two calls."),
  without: z.array(z.enum(ABLATIONS)).describe("Default method: parts to disable."),
});
export type SearchOptions = z.infer<typeof SearchOptions>;

export const FileOptions = z.object({
  literal: z
    .object({
      line: z.int().min(1).optional().describe("A line of the string literal."),
      name: z
        .string()
        .optional()
        .describe("The variable or property that the literal is assigned to. It takes precedence over the line."),
    })
    .describe("Which string of a source file is the prompt."),
  span: z
    .object({
      text: z.string().describe("The instruction, as it was selected."),
      before: z.string().optional().describe("The text just before it. Empty at the start of a message."),
      after: z.string().optional().describe("The text just after it. Empty at the end of a message."),
    })
    .describe("Which part of the prompt is the instruction."),
  role: z.enum(["system", "user"]).describe("The role of a prompt whose format has none."),
  expected: z.string().describe("The column that contains the expected output."),
  inputs: z.array(z.string()).describe("The columns that contain the inputs."),
  variables: z
    .record(z.string(), z.union([z.strictObject({ value: z.string() }), z.strictObject({ input: z.string() })]))
    .describe("A fixed value or a column, for variables that match no column by name."),
  parameters: z.record(z.string(), z.unknown()).describe("Request parameters, such as temperature and max_tokens."),
});

export const Options = z.strictObject({ ...FileOptions.shape, ...SearchOptions.shape }).partial();
export type Options = z.infer<typeof Options>;

export const DEFAULT_OPTIONS: SearchOptions = {
  maxCalls: 300,
  method: "instinct",
  demonstrations: 16,
  pin: [],
  exclude: [],
  seed: 1,
  pool: 10_000,
  softTokens: 5,
  shown: 5,
  nu: 1,
  lambda: 0.1,
  startingArms: 40,
  rounds: 125,
  oneShot: "off",
  rephrase: false,
  grid: false,
  hiddenState: true,
  chainOfThought: false,
  without: [],
};

/** Options that any other method would ignore. */
const METHOD_SPECIFIC_OPTIONS: [keyof SearchOptions, Method[]][] = [
  ["oneShot", ["paper", "ape", "instructzero"]],
  ["rephrase", ["paper", "ape", "instructzero"]],
  ["grid", ["paper", "instructzero"]],
  ["hiddenState", ["paper"]],
  ["without", ["instinct"]],
];

/** Applies the defaults, and rejects options that the selected method would ignore. */
export function resolveSettings(options: Options): Settings {
  const resolved = SearchOptions.parse({ ...DEFAULT_OPTIONS, ...omitBy(options, isUndefined) });
  for (const [name, methods] of METHOD_SPECIFIC_OPTIONS) {
    if (isEqual(resolved[name], DEFAULT_OPTIONS[name]) || methods.includes(resolved.method)) continue;
    throw new InputError(
      "invalidOption",
      `${name} is ${JSON.stringify(resolved[name])}, but method is "${resolved.method}". Remove ${name}, or set method to ${methods.join(" or ")}.`,
    );
  }
  if (resolved.oneShot !== "off" && resolved.demonstrations === 0)
    throw new InputError(
      "invalidOption",
      `oneShot is "${resolved.oneShot}", which copies a row, but demonstrations is 0. Remove one of them.`,
    );
  return convertToSettings(resolved);
}

export function convertToSettings(options: SearchOptions): Settings {
  const { maxCalls, maxCost, method, seed, dimension, nu, lambda, oneShot, rephrase, grid, chainOfThought } = options;
  return {
    maxCalls,
    maxCost,
    method,
    seed,
    dimension,
    nu,
    lambda,
    oneShot,
    rephrase,
    grid,
    chainOfThought,
    maxDemonstrations: options.demonstrations,
    pinnedLines: options.pin,
    excludedLines: options.exclude,
    poolSize: options.pool,
    softTokenCount: options.softTokens,
    proposerExampleCount: options.shown,
    validationRowCount: options.validationRows,
    initialArmCount: options.startingArms,
    maxRounds: options.rounds,
    sampledArmCount: options.sampledArms,
    useHiddenState: options.hiddenState,
    ablations: options.without,
  };
}

export function convertToInputOptions(options: Options): InputOptions {
  const { literal, span, variables, parameters, rubric, chainOfThought } = options;
  return {
    literal,
    span,
    variables,
    parameters,
    rubric,
    chainOfThought,
    defaultRole: options.role,
    expectedColumn: options.expected,
    inputColumns: options.inputs,
    metricName: options.metric,
  };
}
