// The steps of a run: evaluate, search, test, and score a user's candidate. A resumed run repeats them on recorded results.

import { chunk, partition, sumBy } from "es-toolkit";
import { getErrorCode, InstinctError } from "../base/errors.ts";
import { awaitAllThenThrow } from "../base/promises.ts";
import { CandidateEvaluator, type EvaluatorOptions, type ScoredCandidate } from "../execution/candidate-evaluator.ts";
import type { CandidateContent } from "../model/candidate.ts";
import { type ChatRequest, type Output, RequestError } from "../model/chat.ts";
import type { DatasetRow } from "../model/dataset-row.ts";
import { getValidationRows } from "../model/plan.ts";
import type { SoftPromptModel } from "../model/soft-prompt-model.ts";
import type { Optimizer, SearchContext } from "./context.ts";

/** Test rows are scored in chunks of this size, so that an exhausted budget leaves complete pairs. */
const TEST_CHUNK_SIZE = 16;
/** A step that reaches maxCalls still finishes if it lacks at most this fraction of its calls. */
const MAX_MISSING_CALL_FRACTION = 0.2;
/** Or this many calls, if a row was rejected: verifying a rejection takes retries and a control request. */
const REJECTION_CALL_ALLOWANCE = 12;
const MAX_TESTED_PROMPT_COUNT = 3;

export interface ControllerOptions extends EvaluatorOptions {
  disableCacheReads: () => void;
}

export class RunController {
  readonly #options: ControllerOptions;
  readonly #evaluator: CandidateEvaluator;
  readonly #validationRows: DatasetRow[];

  constructor(options: ControllerOptions) {
    this.#options = options;
    this.#evaluator = new CandidateEvaluator(options);
    this.#validationRows = getValidationRows(options.journal.state.header.plan);
  }

  async evaluateBaseline(): Promise<void> {
    this.#options.journal.emit({ type: "phase", text: "Scoring your prompt" });
    await this.#evaluator.evaluateRows(this.#evaluator.baseline, this.#validationRows);
    this.#assertAnyRowIncluded();
  }

  async runSearch(optimize: Optimizer, localModel: SoftPromptModel, signal: AbortSignal): Promise<void> {
    const { journal, budget, promptSource } = this.#options;
    const { task, settings, plan, previousRun } = journal.state.header;
    const searchEnd = new AbortController();
    let incumbent = this.#evaluator.baseline;
    const context: SearchContext = {
      task,
      settings,
      promptSource,
      previousRun,
      localModel,
      journal,
      budget,
      evaluator: this.#evaluator,
      trainingRows: plan.training,
      validationRows: this.#validationRows,
      maxCallCount: plan.searchCallCount,
      signal: AbortSignal.any([signal, searchEnd.signal]),
      askTeacher: (request) => this.#askTeacher(request),
      addNotice: (text) => journal.emit({ type: "notice", text }),
      setIncumbent: (candidate) => {
        incumbent = candidate;
        journal.emit({ type: "incumbent", candidateId: candidate.id, step: budget.usedCallCount });
      },
    };
    // Without a test, the validation scores are the evidence.
    if (plan.testRowCount === 0) this.#options.disableCacheReads();
    using _testCalls = budget.withholdTestCalls();
    const countScoredCalls = (): number =>
      sumBy([...journal.state.candidates.values()], ({ resultsByRowId }) => resultsByRowId.size) *
      this.#evaluator.callsPerRow;
    await this.#endAtBudget("The search", optimize(context), plan.searchCallCount, countScoredCalls).finally(() =>
      searchEnd.abort(),
    );
    this.#assertAnyRowIncluded();
    journal.emit({ type: "selected", candidateId: incumbent.id });
  }

  /** Scores the baseline, the selected candidate and the previous run's best on held-out `rows`. */
  async runTest(rows: DatasetRow[]): Promise<void> {
    const { journal } = this.#options;
    const evaluator = this.#evaluator;
    const { selectedId, candidates, header } = journal.state;
    if (rows.length === 0) return;
    journal.emit({ type: "phase", text: "Testing on held-out rows" });
    // The model behind a name can change, so both sides of a verdict are requested together.
    this.#options.disableCacheReads();
    const compared = header.previousRun && this.#restorePreviousBest(header.previousRun.best);
    if (compared) journal.emit({ type: "compared", candidateId: compared.id });
    const selected = evaluator.getOrCreateCandidate(candidates.get(selectedId!)!, []);
    const tested = [...new Set([evaluator.baseline, selected, compared ?? evaluator.baseline])];
    const scoreChunks = async (): Promise<void> => {
      for (const rowChunk of chunk(rows, TEST_CHUNK_SIZE))
        await awaitAllThenThrow(tested.map((candidate) => evaluator.evaluateRows(candidate, rowChunk)));
    };
    const isComplete = (row: DatasetRow): boolean =>
      !evaluator.isIncluded(row) || tested.every(({ resultsByRowId }) => resultsByRowId.has(row.id));
    const callsPerRow = tested.length * evaluator.callsPerRow;
    const countScoredCalls = (): number => rows.filter(isComplete).length * callsPerRow;
    await this.#endAtBudget("The test", scoreChunks(), rows.length * callsPerRow, countScoredCalls);
  }

  /** Scores the user's own candidate on the validation rows, and returns its id. */
  async evaluateUserCandidate(content: CandidateContent, parentId: string): Promise<string> {
    const evaluator = this.#evaluator;
    const { excludedRows } = this.#options.journal.state;
    const candidate = evaluator.getOrCreateCandidate({ ...content, origin: "your edit" }, [parentId]);
    const rows = this.#validationRows.filter(({ id }) => !excludedRows.has(id));
    await awaitAllThenThrow([evaluator.baseline, candidate].map((each) => evaluator.evaluateRows(each, rows)));
    return candidate.id;
  }

  /** If `best` was accepted, the result is the baseline, unless the user has edited the prompt since. */
  #restorePreviousBest({ components, demonstrations }: CandidateContent): ScoredCandidate | undefined {
    const { promptSource } = this.#options;
    const [usable, unusable] = partition(demonstrations, (row) => promptSource.canUseAsDemonstration(row));
    // The prompt quotes these rows as part of its instruction, so replacing that would remove them.
    if (unusable.some((row) => promptSource.containsRow(row))) return this.#evaluator.baseline;
    return this.#evaluator.tryCreateCandidate({ components, demonstrations: usable, origin: "earlier run" }, []);
  }

  async #askTeacher(request: ChatRequest): Promise<Output | undefined> {
    this.#options.budget.countCalls(1);
    try {
      return (await this.#options.sendRequest("teacher", request)).output;
    } catch (error) {
      if (error instanceof RequestError) return undefined;
      throw error;
    }
  }

  #assertAnyRowIncluded(): void {
    const [firstReason] = this.#options.journal.state.excludedRows.values();
    if (this.#evaluator.filterIncludedRows(this.#validationRows).length === 0)
      throw new InstinctError("requestFailed", `No row could be scored. ${firstReason}`);
  }

  /** Tolerates reaching maxCalls near the end of `step`, as a few retries can. Any other cap error pauses the run. */
  async #endAtBudget(
    stepName: string,
    step: Promise<void>,
    plannedCallCount: number,
    countScoredCalls: () => number,
  ): Promise<void> {
    await step.catch((error: unknown) => {
      const { excludedRows, candidates } = this.#options.journal.state;
      const hasRejection =
        excludedRows.size > 0 ||
        candidates.values().some(({ resultsByRowId }) => resultsByRowId.values().some(({ isRejected }) => isRejected));
      const allowance = Math.max(
        MAX_MISSING_CALL_FRACTION * plannedCallCount,
        // The retries of one row can reach maxCalls before that row counts as rejected.
        hasRejection ? REJECTION_CALL_ALLOWANCE : MAX_TESTED_PROMPT_COUNT * this.#evaluator.callsPerRow,
      );
      if (getErrorCode(error) !== "maxCallsReached" || plannedCallCount - countScoredCalls() > allowance) throw error;
      this.#options.journal.emit({
        type: "notice",
        text: `${stepName} ended early, because retries used some of its calls.`,
      });
    });
  }
}
