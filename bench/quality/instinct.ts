// The benchmark methods that run an Instinct search: the default, its variants and its ablations.

import { buildDevelopmentModel } from "../../scripts/models/build.ts";
import { Random } from "../../src/core/base/random.ts";
import type { RunState } from "../../src/core/execution/run-state.ts";
import { BASELINE_ID } from "../../src/core/model/candidate.ts";
import { ABLATIONS } from "../../src/core/model/settings.ts";
import { FilePromptSource } from "../../src/core/prompt/file-source.ts";
import type { Options } from "../../src/formats/options.ts";
import { runSearch, type SearchSpec } from "../run-search.ts";
import {
  type BenchmarkMethod,
  MAX_CALLS,
  type MessageRenderer,
  scoreCheckpoints,
  scoreTestRows,
  type Trial,
} from "./method.ts";

type ModelSize = "small" | "large";

/** The paper uses 10,000. Each soft prompt costs a full forward pass, which makes that too slow on two cores. */
const PAPER_POOL_SIZE = 48;

export const INSTINCT_METHODS: Record<string, BenchmarkMethod> = {
  instinct: createSearchMethod({}),
  "no-demonstrations": createSearchMethod({ demonstrations: 0 }),
  "small-white-box": createSearchMethod({}, "small"),
  "good-start": ({ task, ...trial }) =>
    createSearchMethod({})({ ...trial, task: { ...task, initialInstruction: task.referenceInstruction } }),
  paper: createSearchMethod({ method: "paper", pool: PAPER_POOL_SIZE }),
  /** Selects uniformly among the candidates of the default search, excluding the baseline. */
  random: async (trial) => {
    const state = await runTrialSearch(trial, {}, "large");
    const [candidateId] = new Random(trial.seed, trial.task.name).sample([...state.candidates.keys()].slice(1), 1);
    return [{ calls: MAX_CALLS, scores: await scoreTestRows(trial, createCandidateRenderer(state, candidateId!)) }];
  },
  ...Object.fromEntries(
    ABLATIONS.map((ablation) => [`without-${ablation}`, createSearchMethod({ without: [ablation] })]),
  ),
};

export async function runTrialSearch(
  { task, seed, server }: Trial,
  options: Options,
  localModelSize: ModelSize,
  onOpen?: SearchSpec["onOpen"],
): Promise<RunState> {
  return runSearch({
    prompt: [
      { role: "system", content: task.initialInstruction },
      { role: "user", content: task.userTemplate },
    ],
    rows: task.searchRows,
    // Every method has the same token limit.
    options: {
      ...options,
      seed,
      maxCalls: MAX_CALLS,
      metric: task.metricName,
      parameters: { max_tokens: task.maxTokens },
    },
    baseUrl: server.url,
    localModelPath: await buildDevelopmentModel(localModelSize),
    onOpen,
  });
}

function createSearchMethod(options: Options, localModelSize: ModelSize = "large"): BenchmarkMethod {
  return async (trial) => {
    const state = await runTrialSearch(trial, options, localModelSize);
    return scoreCheckpoints(trial, (checkpoint) => {
      const incumbent = state.incumbents.findLast(({ callCount }) => callCount <= checkpoint);
      return createCandidateRenderer(state, incumbent?.candidateId ?? BASELINE_ID);
    });
  };
}

function createCandidateRenderer({ header, candidates }: RunState, candidateId: string): MessageRenderer {
  const { renderRequest } = new FilePromptSource(header.task).compile(candidates.get(candidateId)!);
  return (row) => renderRequest(row).messages;
}
