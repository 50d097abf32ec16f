// Decides when a local model can stop an output that has no token limit, without changing its score.

import { getMetric } from "../metrics/registry.ts";
import type { ChatRequest } from "../model/chat.ts";
import { isInsideReasoning, stripReasoning } from "../parsing/reasoning.ts";
import type { RunHeader } from "./events.ts";

/** Allows for the quotes and punctuation that a metric ignores. */
const ANSWER_MARGIN_LENGTH = 64;
/** A token is repetitive if the WINDOW_LENGTH characters that end with it have occurred this many times before. */
const MIN_REPEAT_COUNT = 3;
const WINDOW_LENGTH = 64;
/** This many consecutive repetitive tokens are a loop. */
const MIN_LOOP_TOKEN_COUNT = 256;

/** Returns the `maxAnswerLength` of the run's target requests, or undefined if a long output can score. */
export function getMaxAnswerLength({ task, settings, plan }: RunHeader): number | undefined {
  if (settings.chainOfThought || !getMetric(task.metric.name).rejectsLongOutput?.(task.metric)) return undefined;
  const rows = [...plan.training, ...plan.validation, ...plan.test];
  if (rows.some(({ assertion = "equals" }) => assertion !== "equals")) return undefined;
  const encoder = new TextEncoder();
  const maxByteCount = rows
    .flatMap(({ expected }) => expected)
    .reduce((max, value) => Math.max(max, encoder.encode(value).length), 0);
  return 2 * maxByteCount + ANSWER_MARGIN_LENGTH;
}

/** Follows one output, token by token. */
export class EarlyStopDetector {
  readonly #maxAnswerLength: number | undefined;
  readonly #minLoopTokenCount: number;
  readonly #countsByWindow = new Map<string, number>();
  #repetitiveTokenCount = 0;
  #text: string;
  #hasStopped = false;

  /** `prefill` is the start of the output that the chat template supplies. */
  constructor({ maxAnswerLength, outputHint = 0 }: Pick<ChatRequest, "maxAnswerLength" | "outputHint">, prefill = "") {
    this.#maxAnswerLength = maxAnswerLength;
    // An expected value may itself be repetitive, but it has fewer tokens than the hint.
    this.#minLoopTokenCount = Math.max(MIN_LOOP_TOKEN_COUNT, outputHint);
    this.#text = prefill;
  }

  get hasStopped(): boolean {
    return this.#hasStopped;
  }

  /** Takes the text of the next token. Returns whether generation should stop. */
  addToken(token: string): boolean {
    this.#text += token;
    this.#countRepetition();
    this.#hasStopped = this.#repetitiveTokenCount >= this.#minLoopTokenCount || this.#isAnswerTooLong();
    return this.#hasStopped;
  }

  /** Ignores the numbers of list items, which keep increasing in a loop. */
  #countRepetition(): void {
    const tail = this.#text.slice(-2 * WINDOW_LENGTH);
    const window = tail.replaceAll(/\n *\d+[.)](?=\s)/g, "\n").slice(-WINDOW_LENGTH);
    if (/\n *\d+[.)]?$/.test(window)) return;
    const count = this.#countsByWindow.get(window) ?? 0;
    this.#countsByWindow.set(window, count + 1);
    this.#repetitiveTokenCount = count >= MIN_REPEAT_COUNT ? this.#repetitiveTokenCount + 1 : 0;
  }

  #isAnswerTooLong(): boolean {
    if (this.#maxAnswerLength === undefined || isInsideReasoning(this.#text)) return false;
    return stripReasoning(this.#text).replaceAll(/\s/g, "").length > this.#maxAnswerLength;
  }
}
