// Runs the default search on a recorded pool. Only its proposers and its chat models are replaced by recordings.

import { withFeatureCache } from "../../src/adapters/store/feature-cache.ts";
import { type RunHeader, SEARCH_REVISION } from "../../src/core/execution/events.ts";
import { type Journal, RunState } from "../../src/core/execution/run-state.ts";
import { BASELINE_ID, type Candidate } from "../../src/core/model/candidate.ts";
import type { ChatModel, ChatRequest, ChatResponse } from "../../src/core/model/chat.ts";
import { DEFAULT_RUNTIME_OPTIONS } from "../../src/core/model/runtime-options.ts";
import type { Ablation } from "../../src/core/model/settings.ts";
import type { SoftPromptModel } from "../../src/core/model/soft-prompt-model.ts";
import { getBaselineContent } from "../../src/core/model/task.ts";
import { FilePromptSource } from "../../src/core/prompt/file-source.ts";
import type { Optimizer } from "../../src/core/search/context.ts";
import { DEFAULT_STRATEGY, runInstinct } from "../../src/core/search/optimizers/instinct.ts";
import type { ProposalStage, Proposer } from "../../src/core/search/proposer.ts";
import { teacherRewrite } from "../../src/core/search/proposers/teacher-rewrite.ts";
import type { ModelSource } from "../../src/run/model-loader.ts";
import { RunSession } from "../../src/run/run-session.ts";
import { assertRunFinished } from "../run-search.ts";
import type { Pool, PoolSplit } from "./pool.ts";

/**
 * Recorded candidates are proposed regardless of the failures found, so `failures` removes only the calls that find them.
 * To ablate a proposer, use `excludedOrigin`.
 */
export type ReplayAblation = Extract<Ablation, "surrogate" | "likelihood" | "racing" | "failures">;

export interface ReplayOptions {
  ablations?: ReplayAblation[];
  /** Candidates with this origin are not proposed. */
  excludedOrigin?: string;
  /** The baseline sends this candidate's requests, and so has its outputs and features. The candidate is not proposed. */
  baselineSourceId?: string;
}

const STAGES: ProposalStage[] = ["initial", "exploration", "refinement"];
/** The origin of the drafts of `teacherRewrite`. */
const TEACHER_ORIGIN = "black-box rewrite";

/** Its output is empty, so `teacherRewrite` spends its call and proposes nothing. */
const EMPTY_TEACHER_MODEL: ChatModel = { identity: "replay teacher", generate: async () => createResponse("") };

export class PoolReplayer {
  readonly pool: Pool;
  readonly #generations: Candidate[][];
  readonly #models: ModelSource;

  /** `localModel` only computes likelihoods, once per distinct request. */
  constructor(pool: Pool, localModel: SoftPromptModel) {
    this.pool = pool;
    // The search compares demonstrations with training rows by identity, which a pool loses when it is cached.
    const trainingRowsById = new Map(pool.header.plan.training.map((row) => [row.id, row]));
    this.#generations = pool.generations.map((candidates) =>
      candidates.map((candidate) => ({
        ...candidate,
        demonstrations: candidate.demonstrations.map(({ id }) => trainingRowsById.get(id)!),
      })),
    );
    const targetModel = createRecordedModel(pool);
    const memoizedModel = withFeatureCache(localModel, new Map());
    this.#models = {
      responseStore: new Map(),
      loadChatModel: async (role) => (role === "target" ? targetModel : EMPTY_TEACHER_MODEL),
      loadLocalModel: async () => ({ model: memoizedModel, description: "replay" }),
    };
  }

  /** Returns the state of the finished run. Its candidates have the ids that they have in the pool. */
  async replaySearch(split: Omit<PoolSplit, "testRows">, options: ReplayOptions = {}): Promise<RunState> {
    const journal = createMemoryJournal(createReplayHeader(this.pool.header, split, options));
    // Ids are sequential, so an excluded candidate would otherwise shift those of later ones.
    for (const candidate of this.#generations.flat()) journal.emit({ type: "candidateAdded", candidate });
    await new RunSession({
      journal,
      temporaryStore: new Map(),
      models: this.#models,
      runtime: DEFAULT_RUNTIME_OPTIONS,
      signal: new AbortController().signal,
      optimizer: this.#createOptimizer(options),
    }).execute();
    assertRunFinished(journal.state);
    return journal.state;
  }

  #createOptimizer({ excludedOrigin, baselineSourceId = BASELINE_ID }: ReplayOptions): Optimizer {
    const recordedProposers = STAGES.map((stage): Proposer => ({
      stage,
      proposeCandidates: async (_parent, { generation }) =>
        (this.#generations[generation] ?? []).filter(
          ({ id, origin }) => origin !== excludedOrigin && id !== baselineSourceId,
        ),
    }));
    const proposers = [...recordedProposers, ...(excludedOrigin === TEACHER_ORIGIN ? [] : [teacherRewrite])];
    return (context) => {
      const { baseline } = context.evaluator;
      const { renderRequest } = context.promptSource.compile(context.journal.state.candidates.get(baselineSourceId)!);
      baseline.compiled = { ...baseline.compiled, renderRequest };
      return runInstinct(context, { ...DEFAULT_STRATEGY, proposers });
    };
  }
}

function createReplayHeader(
  header: RunHeader,
  { seed, validationRows }: Omit<PoolSplit, "testRows">,
  { ablations = [] }: ReplayOptions,
): RunHeader {
  const { settings, plan, models } = header;
  return {
    ...header,
    // With any other revision, the search would restore the journal's candidates instead of proposing them.
    searchRevision: SEARCH_REVISION,
    settings: { ...settings, seed, ablations },
    plan: { ...plan, validation: validationRows, validationRowCount: validationRows.length, test: [], testRowCount: 0 },
    models: { target: models.target, teacher: models.target },
    useCache: false,
  };
}

function createMemoryJournal(header: RunHeader): Journal {
  const state = new RunState(header);
  return {
    state,
    emit: (event) => {
      if (!state.isDuplicateEvent(event)) state.apply(event);
    },
  };
}

/**
 * A replay may look for another parent's failures than the recorded search did, so a training row without a recorded
 * output gets an empty one. Failures do not affect recorded proposers. Any other unrecorded request is an error.
 */
function createRecordedModel({ header: { task, plan }, generations, outputs }: Pool): ChatModel {
  const getKey = ({ messages }: ChatRequest): string => JSON.stringify(messages);
  const promptSource = new FilePromptSource(task);
  const outputsByKey = new Map<string, string>();
  for (const candidate of [{ id: BASELINE_ID, ...getBaselineContent(task) }, ...generations.flat()]) {
    const { renderRequest } = promptSource.compile(candidate);
    const outputsByRowId = outputs[candidate.id]!;
    for (const row of plan.training) outputsByKey.set(getKey(renderRequest(row)), outputsByRowId[row.id] ?? "");
    for (const row of plan.validation.filter(({ id }) => id in outputsByRowId))
      outputsByKey.set(getKey(renderRequest(row)), outputsByRowId[row.id]!);
  }
  return {
    identity: "replay target",
    generate: async (request) => {
      const text = outputsByKey.get(getKey(request));
      if (text === undefined) throw new Error(`The pool has no output for the messages ${getKey(request)}.`);
      return createResponse(text);
    },
  };
}

function createResponse(text: string): ChatResponse {
  return { output: { text, toolCalls: [], truncated: false } };
}
