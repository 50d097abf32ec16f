// Detects dataset rows that a prompt quotes. Scoring a prompt on such a row overestimates it.

import type { DatasetRow } from "../model/dataset-row.ts";
import type { Task } from "../model/task.ts";
import { splitWords } from "../parsing/text.ts";
import { readPrompt } from "./read.ts";

/** A shorter input occurs in any text by chance, so it counts only inside quotes. */
const MIN_LEAK_LENGTH = 12;
/** A row with inputs of at least this total length counts as quoted even without its expected value. */
const MIN_DISTINCTIVE_INPUT_LENGTH = 30;
/** Otherwise its expected value must be within this many characters of an input. */
const MAX_OUTPUT_DISTANCE = 60;

/** Returns a predicate for whether the prompt of `task` quotes a row, ignoring case and punctuation. */
export function createLeakageCheck({ prompt, promptDemonstrations = [] }: Task): (row: DatasetRow) => boolean {
  const { messages, engine } = readPrompt(prompt);
  const promptText = messages.map(({ text }) => text.replaceAll(engine.tagPattern, " ")).join("\n");
  const promptWords = joinWords(promptText);
  const demonstrationIds = new Set(promptDemonstrations.map(({ id }) => id));
  const findContexts = (text: string): string[] => {
    // Most rows fail this check, which is much faster than splitting their words.
    if (!promptWords.includes(/^\W*([a-z]{0,12})/i.exec(text)![1]!.toLowerCase())) return [];
    const words = joinWords(text);
    const [haystack, needle] = words.trim() === "" ? [promptText, text.trim()] : [promptWords, words];
    const contexts: string[] = [];
    if (needle === "") return contexts;
    for (let offset = haystack.indexOf(needle); offset >= 0; offset = haystack.indexOf(needle, offset + 1))
      contexts.push(
        haystack.slice(Math.max(0, offset - MAX_OUTPUT_DISTANCE), offset + needle.length + MAX_OUTPUT_DISTANCE),
      );
    return contexts;
  };
  return ({ id, inputs, expected }) => {
    if (demonstrationIds.has(id)) return true;
    const values = Object.values(inputs).filter((value) => value.trim() !== "");
    if (values.length === 0 || !values.every((value) => findContexts(value).length > 0)) return false;
    if (values.join("").length >= MIN_DISTINCTIVE_INPUT_LENGTH) return true;
    const contexts = values.flatMap(findContexts).map(joinWords);
    // The start of a long expected value is enough.
    const outputs = expected.map((value) => ` ${splitWords(value).slice(0, 3).join(" ")} `);
    return outputs.some((output) => output.trim() === "" || contexts.some((context) => context.includes(output)));
  };
}

/** Returns the first of `rows` with an input that occurs in `text` but not in `originalText`. */
export function findLeakedRow(text: string, originalText: string, rows: readonly DatasetRow[]): DatasetRow | undefined {
  const [lowercaseText, lowercaseOriginal] = [text.toLowerCase(), originalText.toLowerCase()];
  const isLeaked = (value: string): boolean => {
    const input = value.trim().toLowerCase().slice(0, 60);
    const forms = input.length >= MIN_LEAK_LENGTH ? [input] : [`"${input}"`, `'${input}'`];
    return input !== "" && forms.some((form) => lowercaseText.includes(form) && !lowercaseOriginal.includes(input));
  };
  return rows.find(({ inputs }) => Object.values(inputs).some(isLeaked));
}

function joinWords(text: string): string {
  return ` ${splitWords(text).join(" ")} `;
}
