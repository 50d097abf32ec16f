// Runs the proposers of one generation, and registers their drafts.

import { uniq } from "es-toolkit";
import { mean } from "../../base/collections.ts";
import { Random } from "../../base/random.ts";
import type { ScoredCandidate } from "../../execution/candidate-evaluator.ts";
import { getScores } from "../../execution/scores.ts";
import type { DatasetRow } from "../../model/dataset-row.ts";
import type { SearchContext, TrainingContext } from "../context.ts";
import { FormatInstructions } from "../format-instructions.ts";
import type { ProposalContext, ProposalStage, Proposer } from "../proposer.ts";

/** Training rows on which a refinement scores its parent, to find failures. */
const FAILURE_SAMPLE_SIZE = 8;
const MAX_FAILURE_COUNT = 3;

export class CandidateGenerator {
  readonly #context: SearchContext;
  readonly #trainingContext: TrainingContext;
  readonly #proposers: Proposer[];
  readonly #formats: FormatInstructions;
  readonly #maxDemonstrationCount: number;

  constructor(context: SearchContext, proposers: Proposer[]) {
    const {
      validationRows: _rows,
      budget: _budget,
      evaluator: _evaluator,
      journal: _journal,
      setIncumbent: _set,
      ...trainingContext
    } = context;
    this.#context = context;
    this.#trainingContext = trainingContext;
    this.#proposers = proposers.filter(({ ablation }) => !ablation || !context.settings.ablations.includes(ablation));
    this.#formats = new FormatInstructions(context);
    const { promptSource, trainingRows, settings } = context;
    const quotedRows = trainingRows.filter(
      (row) => promptSource.containsRow(row) && !promptSource.canUseAsDemonstration(row),
    );
    this.#maxDemonstrationCount = Math.max(0, settings.maxDemonstrations - quotedRows.length);
  }

  async prefetch(): Promise<void> {
    for (const proposer of this.#proposers) await proposer.prefetch?.(this.#trainingContext);
  }

  proposeInitial(): Promise<ScoredCandidate[]> {
    const { baseline } = this.#context.evaluator;
    return this.#propose("initial", baseline, this.#createContext(baseline, 0, "opening"));
  }

  /** Reads the parent's score now and proposes after `prefetching`, so the result does not depend on timing. */
  async proposeExploration(parent: ScoredCandidate, prefetching: Promise<void>): Promise<ScoredCandidate[]> {
    const context = this.#createContext(parent, 1, "exploration");
    await prefetching;
    return this.#propose("exploration", parent, context);
  }

  async proposeRefinement(parent: ScoredCandidate, refinementIndex: number): Promise<ScoredCandidate[]> {
    const context = this.#createContext(parent, 2 + refinementIndex, `refinement ${refinementIndex}`);
    const { settings, trainingRows, random } = context;
    const failures = settings.ablations.includes("failures") ? [] : await this.#findFailures(parent, random);
    const examples = uniq([...failures, ...random.sample(trainingRows, settings.proposerExampleCount)])
      .slice(0, settings.proposerExampleCount)
      .map((row) => ({ row, result: parent.resultsByRowId.get(row.id) }));
    return this.#propose("refinement", parent, { ...context, failures, examples });
  }

  #createContext(parent: ScoredCandidate, generation: number, streamName: string): ProposalContext {
    const { evaluator, settings, validationRows, promptSource } = this.#context;
    return {
      ...this.#trainingContext,
      generation,
      random: new Random(settings.seed, streamName),
      formats: this.#formats,
      parentScore: mean(getScores(parent, evaluator.filterIncludedRows(validationRows))),
      maxDemonstrationCount: this.#maxDemonstrationCount,
      failures: [],
      examples: [],
      canDemonstrate: (row) => evaluator.isIncluded(row) && promptSource.canUseAsDemonstration(row),
    };
  }

  async #propose(stage: ProposalStage, parent: ScoredCandidate, context: ProposalContext): Promise<ScoredCandidate[]> {
    const { evaluator } = this.#context;
    const { id, origin, parentIds, components, demonstrations } = parent;
    const candidates: ScoredCandidate[] = [];
    for (const proposer of this.#proposers.filter((each) => each.stage === stage)) {
      const drafts = await proposer.proposeCandidates({ id, origin, parentIds, components, demonstrations }, context);
      candidates.push(...drafts.flatMap((draft) => evaluator.tryCreateCandidate(draft, [id]) ?? []));
    }
    return uniq(candidates).filter((candidate) => candidate !== evaluator.baseline);
  }

  async #findFailures(parent: ScoredCandidate, random: Random): Promise<DatasetRow[]> {
    const { evaluator, trainingRows } = this.#context;
    const { demonstrations, resultsByRowId } = parent;
    const unscoredRows = trainingRows.filter(
      ({ id }) => !demonstrations.some((row) => row.id === id) && !resultsByRowId.has(id),
    );
    await evaluator.evaluateRows(
      parent,
      random.sample(evaluator.filterIncludedRows(unscoredRows), FAILURE_SAMPLE_SIZE),
    );
    const getScore = (row: DatasetRow): number => resultsByRowId.get(row.id)?.score ?? 1;
    return random
      .sample(trainingRows.filter((row) => getScore(row) < 1))
      .toSorted((a, b) => getScore(a) - getScore(b))
      .slice(0, MAX_FAILURE_COUNT);
  }
}
