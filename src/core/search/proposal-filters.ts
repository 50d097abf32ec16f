// Filters generated text before any call is spent on it.

import { windowed } from "es-toolkit";
import type { DatasetRow } from "../model/dataset-row.ts";
import type { GenerationResult } from "../model/soft-prompt-model.ts";
import { isSameText, splitWords } from "../parsing/text.ts";

const NON_INSTRUCTION_PATTERN =
  /```|<\/?think|<\||\uFFFD|\b(python|function|program|algorithm)\b|\b(input|output):|:$/i;
const CONSTANT_OUTPUT_PATTERN = /^reply with ([^"']*: )?["'][^"]*["']\W*$/i;
const MIN_INSTRUCTION_LENGTH = 8;
const MIN_DISTINCT_TRIGRAM_FRACTION = 0.7;

/** Returns undefined if the text is empty, or was truncated before its first sentence ended. */
export function extractFirstSentence({ text, truncated }: GenerationResult): string | undefined {
  const line = text.trim();
  const sentence = /^.*?(?<!\b(?:e\.g|i\.e|etc|vs|\d))[.!?]["')]?(?=\s|$)/.exec(line)?.[0];
  return sentence ?? (truncated || line === "" ? undefined : line);
}

/** Rejects repetitive text, code, markup, expected values, and instructions that ask for a constant output. */
export function isValidInstruction(text: string, trainingRows: readonly DatasetRow[]): boolean {
  const trigrams = windowed(splitWords(text), 3).map((words) => words.join(" "));
  return (
    text.length >= MIN_INSTRUCTION_LENGTH &&
    new Set(trigrams).size >= MIN_DISTINCT_TRIGRAM_FRACTION * trigrams.length &&
    !trainingRows.some(({ expected }) => expected.some((value) => isSameText(value, text))) &&
    !NON_INSTRUCTION_PATTERN.test(text) &&
    !CONSTANT_OUTPUT_PATTERN.test(text)
  );
}

/** Whether `text` describes the examples that its author was shown, instead of stating a rule. */
export function refersToExamples(text: string): boolean {
  return /\b((first|second|third|last) (output|example)|(these|above) examples)\b/i.test(text);
}
