// Registers candidates and scores them on rows. It exposes only the results requested since it was constructed, so a
// resumed search makes the same choices as the original one.

import { sortBy } from "es-toolkit";
import { catchInputError, InputError } from "../base/errors.ts";
import { awaitAllThenThrow } from "../base/promises.ts";
import { BASELINE_ID, type Candidate, type CandidateDraft, getInstruction } from "../model/candidate.ts";
import { RequestError, type SendRequest } from "../model/chat.ts";
import type { DatasetRow } from "../model/dataset-row.ts";
import type { TestPattern } from "../model/metric.ts";
import type { CompiledPrompt, PromptSource } from "../model/prompt-source.ts";
import { createPrivacyCheck } from "../prompt/privacy.ts";
import { getCallsPerRow } from "../task/plan.ts";
import type { Budget } from "./budget.ts";
import { evaluateRow } from "./evaluate-row.ts";
import type { RowResult } from "./events.ts";
import type { Journal } from "./run-state.ts";

export interface ScoredCandidate extends Candidate {
  compiled: CompiledPrompt;
  resultsByRowId: Map<string, RowResult>;
  /** Set when, during the search, a request was rejected for this candidate only. */
  isDropped: boolean;
}

export interface EvaluatorOptions {
  journal: Journal;
  budget: Budget;
  promptSource: PromptSource;
  sendRequest: SendRequest;
  testPattern: TestPattern;
}

export class CandidateEvaluator {
  readonly baseline: ScoredCandidate;
  readonly callsPerRow: number;
  /** Whether `text` copies row data although maxDemonstrations is 0. */
  readonly violatesPrivacy: (text: string) => boolean;
  readonly #options: EvaluatorOptions;
  readonly #candidates = new Map<string, ScoredCandidate>();
  /** By candidate id and row id. */
  readonly #evaluations = new Map<string, Promise<void>>();
  /** By row id. */
  readonly #firstEvaluations = new Map<string, Promise<void>>();
  readonly #excludedRowIds = new Set<string>();

  constructor(options: EvaluatorOptions) {
    const { header, baseline } = options.journal.state;
    this.#options = options;
    this.callsPerRow = getCallsPerRow(header.task, header.settings);
    const originalText = Object.values(baseline.components).join("\n");
    this.violatesPrivacy =
      header.settings.maxDemonstrations === 0 ? createPrivacyCheck(originalText, header.plan.training) : () => false;
    this.baseline = this.getOrCreateCandidate(baseline, []);
  }

  /** In order of registration. */
  get candidates(): ScoredCandidate[] {
    return [...this.#candidates.values()];
  }

  /** Returns undefined for a draft that the prompt source cannot represent, or that violates privacy. */
  tryCreateCandidate(draft: CandidateDraft, parentIds: string[]): ScoredCandidate | undefined {
    if (Object.values(draft.components).some(this.violatesPrivacy)) return undefined;
    return catchInputError(() => this.getOrCreateCandidate(draft, parentIds));
  }

  /** Drafts with equal content map to one candidate, which keeps the origin and parents of the first. */
  getOrCreateCandidate({ components, demonstrations, origin }: CandidateDraft, parentIds: string[]): ScoredCandidate {
    const { journal, promptSource } = this.#options;
    // The prompt's own demonstrations stay where they are, before any new ones.
    const promptIds = journal.state.baseline.demonstrations.map(({ id }) => id);
    const getPosition = ({ id }: DatasetRow): number =>
      promptIds.includes(id) ? promptIds.indexOf(id) : promptIds.length;
    const content = { components, demonstrations: sortBy(demonstrations, [getPosition]) };
    const record = journal.state.findCandidate(content);
    const id = record?.id ?? `c${journal.state.candidates.size}`;
    const existing = this.#candidates.get(id);
    if (existing) return existing;
    if (!record && getInstruction(content).trim() === "")
      throw new InputError("invalidCandidate", "The instruction is empty. Provide the text to score.");
    const compiled = promptSource.compile(content);
    const candidate = { ...content, id, origin: record?.origin ?? origin, parentIds: record?.parentIds ?? parentIds };
    if (!record) journal.emit({ type: "candidateAdded", candidate });
    const scored = { ...candidate, compiled, resultsByRowId: new Map(), isDropped: false };
    this.#candidates.set(id, scored);
    return scored;
  }

  /** Waits for every row even if one fails, so that each paid response is scored. */
  async evaluateRows(candidate: ScoredCandidate, rows: readonly DatasetRow[]): Promise<void> {
    await awaitAllThenThrow(rows.map((row) => this.#evaluateOnce(candidate, row)));
  }

  isIncluded({ id }: DatasetRow): boolean {
    return !this.#excludedRowIds.has(id);
  }

  filterIncludedRows(rows: readonly DatasetRow[]): DatasetRow[] {
    return rows.filter((row) => this.isIncluded(row));
  }

  #evaluateOnce(candidate: ScoredCandidate, row: DatasetRow): Promise<void> {
    const key = `${candidate.id} ${row.id}`;
    if (!this.#evaluations.has(key)) {
      this.#options.budget.countCalls(this.callsPerRow);
      const firstEvaluation = this.#firstEvaluations.get(row.id);
      const evaluation = this.#evaluate(candidate, row, firstEvaluation);
      this.#evaluations.set(key, evaluation);
      if (!firstEvaluation) this.#firstEvaluations.set(row.id, evaluation);
    }
    return this.#evaluations.get(key)!;
  }

  /** Other candidates wait for the first evaluation of `row`, which is the baseline's except on training rows. */
  async #evaluate(candidate: ScoredCandidate, row: DatasetRow, firstEvaluation?: Promise<void>): Promise<void> {
    const { journal, sendRequest, testPattern } = this.#options;
    if (firstEvaluation) await firstEvaluation;
    if (!this.isIncluded(row)) return;
    const result =
      journal.state.candidates.get(candidate.id)!.resultsByRowId.get(row.id) ??
      (await evaluateRow(
        sendRequest,
        candidate.compiled.renderRequest(row),
        row,
        journal.state.header,
        testPattern,
      ).catch((error: unknown) => {
        if (!(error instanceof RequestError)) throw error;
        return this.#handleRejection(candidate, row, error.message, !firstEvaluation);
      }));
    if (!result) return;
    candidate.resultsByRowId.set(row.id, result);
    journal.emit({ type: "scored", candidateId: candidate.id, rowId: row.id, result });
    // After the search, a rejection only lowers the score.
    if (result.isRejected && candidate.id !== BASELINE_ID && journal.state.selectedId === undefined) {
      candidate.isDropped = true;
      const reason = `The request for the row on line ${row.line} was rejected: ${result.feedback}`;
      journal.emit({ type: "candidateDropped", candidateId: candidate.id, reason });
    }
  }

  /** A rejection scores 0 in a gate, or if another prompt got an output for `row`. Otherwise `row` is excluded for all. */
  #handleRejection(
    candidate: ScoredCandidate,
    row: DatasetRow,
    reason: string,
    isFirst: boolean,
  ): RowResult | undefined {
    const { journal } = this.#options;
    const isGate = journal.state.header.minScore !== undefined;
    if (isGate || (!isFirst && candidate.id !== BASELINE_ID))
      return {
        score: 0,
        feedback: `${reason}.`,
        isRejected: true,
        output: { text: "", toolCalls: [], truncated: false },
      };
    this.#excludedRowIds.add(row.id);
    const text = `The row on line ${row.line} is excluded for every candidate: ${reason}.`;
    journal.emit({ type: "rowExcluded", rowId: row.id, reason: text });
    return undefined;
  }
}
