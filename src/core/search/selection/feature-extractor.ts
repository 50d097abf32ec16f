// Computes a candidate's features by running the local model on the requests that the target model would receive.

import { chunk, clamp } from "es-toolkit";
import { mean } from "../../base/collections.ts";
import type { ScoredCandidate } from "../../execution/candidate-evaluator.ts";
import { type DatasetRow, formatExample } from "../../model/dataset-row.ts";
import type { LikelihoodRequest } from "../../model/soft-prompt-model.ts";
import { projectToPca2d } from "../../numerics/features.ts";
import { computeCentroid } from "../../numerics/vectors.ts";
import type { SearchContext } from "../context.ts";
import { truncateMiddle } from "../meta-prompts.ts";
import type { CandidateFeatures } from "./policy.ts";

export const MAX_PROBE_ROW_COUNT = 8;
const MAX_PROBE_CHARACTERS = 1600;
const MAX_MESSAGE_LENGTH = 2400;

export class FeatureExtractor {
  readonly #context: SearchContext;
  /** The last validation rows, which the selection policy scores last. */
  readonly #probeRows: DatasetRow[] = [];
  readonly #hiddenStates = new Map<ScoredCandidate, Float32Array>();

  constructor(context: SearchContext) {
    const { validationRows } = context;
    this.#context = context;
    let remainingCharacters = MAX_PROBE_CHARACTERS;
    for (const row of validationRows.slice(-clamp(Math.round(validationRows.length / 4), 2, MAX_PROBE_ROW_COUNT))) {
      if (remainingCharacters > 0) this.#probeRows.push(row);
      remainingCharacters -= formatExample(row).length;
    }
  }

  /** Skips candidates whose features it has already returned. */
  async extractFeatures(candidates: ScoredCandidate[]): Promise<CandidateFeatures[]> {
    const { localModel, journal, signal } = this.#context;
    const newCandidates = [...new Set(candidates)].filter((candidate) => !this.#hiddenStates.has(candidate));
    if (newCandidates.length === 0) return [];
    const results = await localModel.computeLikelihoods(
      newCandidates.flatMap((candidate) => this.#probeRows.map((row) => this.#createRequest(candidate, row))),
      signal,
    );
    signal.throwIfAborted();
    const features = chunk(results, this.#probeRows.length).map((group, index) => ({
      candidate: newCandidates[index]!,
      hiddenState: computeCentroid(group.map(({ hiddenState }) => hiddenState)),
      likelihood: mean(group.map(({ likelihood }) => likelihood)),
    }));
    for (const { candidate, hiddenState } of features) this.#hiddenStates.set(candidate, hiddenState);
    const coordinates = projectToPca2d([...this.#hiddenStates.values()]);
    journal.emit({
      type: "projected",
      points: Object.fromEntries([...this.#hiddenStates.keys()].map(({ id }, index) => [id, coordinates[index]!])),
    });
    return features;
  }

  #createRequest({ compiled }: ScoredCandidate, row: DatasetRow): LikelihoodRequest {
    const messages = compiled.renderRequest(row).messages.map(({ role, content }) => ({
      role,
      content: truncateMiddle(this.#context, content, MAX_MESSAGE_LENGTH),
    }));
    return { messages, expected: row.expected[0]! };
  }
}
