// Shared by the paper's three methods: one meta-prompt, and every instruction scored on one fixed set of rows.

import { mean } from "../../base/collections.ts";
import { awaitAllThenThrow } from "../../base/promises.ts";
import { Random } from "../../base/random.ts";
import type { ScoredCandidate } from "../../execution/candidate-evaluator.ts";
import { getScores } from "../../execution/scores.ts";
import { getInstruction, replaceInstruction } from "../../model/candidate.ts";
import type { DatasetRow } from "../../model/dataset-row.ts";
import type { GenerationResult, MetaPrompt } from "../../model/soft-prompt-model.ts";
import type { SearchContext } from "../context.ts";
import { InstructionEditor } from "../instruction-editor.ts";
import { formatExamples, MAX_INSTRUCTION_TOKENS, PAPER_PREFILL, REASONING_META_PROMPT } from "../meta-prompts.ts";
import { extractFirstSentence } from "../proposal-filters.ts";

export interface InstructionResult {
  /** The generated instruction. */
  text: string;
  /** Undefined if the prompt source cannot represent `text`. The score is then 0. */
  candidate: ScoredCandidate | undefined;
  rowScores: number[];
  score: number;
}

export class FixedSetEvaluator {
  /** The soft prompt precedes the examples, as in the paper. */
  readonly metaPrompt: MetaPrompt;
  best: ScoredCandidate;
  readonly #context: SearchContext;
  readonly #editor: InstructionEditor;
  readonly #examplesText: string;
  /** The prompt's own demonstrations, and one more. */
  readonly #oneShotRows: DatasetRow[];
  readonly #callsPerCandidate: number;
  readonly #maxCallCount: number;
  readonly #candidatesByText = new Map<string, ScoredCandidate | undefined>();

  constructor(context: SearchContext) {
    const { settings, evaluator, promptSource, trainingRows, validationRows } = context;
    const exampleRows = new Random(settings.seed, "exemplars").sample(trainingRows, settings.proposerExampleCount);
    this.#context = context;
    this.#editor = new InstructionEditor(getInstruction(evaluator.baseline), promptSource.tagPattern);
    this.#examplesText = formatExamples(context, exampleRows);
    const ownRows = evaluator.baseline.demonstrations;
    const newRows = exampleRows.filter(
      (row) => promptSource.canUseAsDemonstration(row) && !ownRows.some(({ id }) => id === row.id),
    );
    this.#oneShotRows = [...ownRows, ...newRows.slice(0, 1)];
    this.#callsPerCandidate = validationRows.length * evaluator.callsPerRow + Number(settings.rephrase);
    this.#maxCallCount = context.maxCallCount - (settings.oneShot === "test" ? this.#callsPerCandidate : 0);
    this.metaPrompt = settings.chainOfThought
      ? REASONING_META_PROMPT
      : { prefix: "", suffix: this.#examplesText, assistantPrefill: PAPER_PREFILL };
    this.best = evaluator.baseline;
  }

  get remainingCandidateCount(): number {
    return Math.floor((this.#maxCallCount - this.#context.budget.usedCallCount) / this.#callsPerCandidate);
  }

  /** Scores the baseline, calls `loop`, then adds the demonstration of test-time-only one-shot (§5). */
  async runLoop(loop: () => Promise<void>): Promise<void> {
    const { evaluator, validationRows, settings, journal } = this.#context;
    journal.emit({ type: "phase", text: "Scoring your prompt" });
    await evaluator.evaluateRows(evaluator.baseline, validationRows);
    await loop();
    if (settings.oneShot !== "test") return;
    const draft = { components: this.best.components, demonstrations: this.#oneShotRows, origin: "one-shot" };
    const oneShot = evaluator.tryCreateCandidate(draft, [this.best.id]);
    if (!oneShot) return;
    await evaluator.evaluateRows(oneShot, validationRows);
    if (!oneShot.isDropped) this.#context.setIncumbent(oneShot);
  }

  /** Returns how many of `armCount` arms are initial arms, keeping the paper's ratio of 40 to 125 rounds. */
  getInitialArmCount(armCount: number): number {
    const { initialArmCount, maxRounds } = this.#context.settings;
    const proportionalCount = Math.round((armCount * initialArmCount) / (initialArmCount + maxRounds));
    return Math.min(initialArmCount, armCount, Math.max(2, proportionalCount));
  }

  async evaluateSoftPrompts(softPrompts: Float32Array[]): Promise<InstructionResult[]> {
    const { localModel, signal } = this.#context;
    const generations = await localModel.generate(
      softPrompts.map((softPrompt) => ({ metaPrompt: this.metaPrompt, softPrompt, maxTokens: MAX_INSTRUCTION_TOKENS })),
      signal,
    );
    return this.evaluateGenerations(generations, "soft prompt");
  }

  /** Each generation continues the assistant prefill. A repeated text reuses its scores. */
  async evaluateGenerations(generations: GenerationResult[], origin: string): Promise<InstructionResult[]> {
    const { evaluator, validationRows, settings } = this.#context;
    const texts = generations.map(({ text }) => {
      const sentence = extractFirstSentence({ text, truncated: false }) ?? "";
      return settings.chainOfThought || sentence === "" ? sentence : `${PAPER_PREFILL} ${sentence}`;
    });
    for (const text of texts)
      if (!this.#candidatesByText.has(text))
        this.#candidatesByText.set(text, await this.#createCandidate(text, origin));
    const candidates = texts.flatMap((text) => this.#candidatesByText.get(text) ?? []);
    await awaitAllThenThrow(candidates.map((candidate) => evaluator.evaluateRows(candidate, validationRows))).finally(
      () => this.#updateBest(candidates),
    );
    return texts.map((text) => {
      const candidate = this.#candidatesByText.get(text);
      const rowScores = evaluator
        .filterIncludedRows(validationRows)
        .map(({ id }) => candidate?.resultsByRowId.get(id)?.score ?? 0);
      return { text, candidate, rowScores, score: mean(rowScores) };
    });
  }

  #updateBest(candidates: ScoredCandidate[]): void {
    const { evaluator, validationRows, setIncumbent } = this.#context;
    const rows = evaluator.filterIncludedRows(validationRows);
    for (const candidate of candidates) {
      const scores = getScores(candidate, rows);
      if (scores.length === rows.length && mean(scores) > mean(getScores(this.best, rows))) this.best = candidate;
    }
    setIncumbent(this.best);
  }

  async #createCandidate(generatedText: string, origin: string): Promise<ScoredCandidate | undefined> {
    const { evaluator, settings } = this.#context;
    if (generatedText === "") return undefined;
    const text = settings.rephrase ? await this.#rephrase(generatedText) : generatedText;
    const draft = {
      components: replaceInstruction(evaluator.baseline, this.#editor.replaceText(text)),
      demonstrations: settings.oneShot === "search" ? this.#oneShotRows : evaluator.baseline.demonstrations,
      origin: text === generatedText ? origin : `${origin}, rephrased`,
    };
    return evaluator.tryCreateCandidate(draft, [evaluator.baseline.id]);
  }

  /** The paper's Figure 12. */
  async #rephrase(text: string): Promise<string> {
    const content =
      `We have an instruction to write an output for each input: ${text.replace(/\.$/, "")}. Here are some input-output pairs:\n\n` +
      `${this.#examplesText}\n\nWe need a better rephrasing of the instruction to guide a person in writing a correct output for an input. ` +
      "The rephrased instruction is to";
    const output = await this.#context.askTeacher({
      messages: [{ role: "user", content }],
      temperature: 0,
      maxTokens: 2 * MAX_INSTRUCTION_TOKENS,
      isLimitRaisable: true,
      extra: {},
    });
    if (!output) return text;
    return (
      extractFirstSentence({ ...output, text: output.text.replace(/^the rephrased instruction is( to)?:?\s*/i, "") }) ??
      text
    );
  }
}
