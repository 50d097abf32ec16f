// Sentences that state the output format. Models follow different wordings, so the search tries several.

import { escapeRegExp } from "es-toolkit";
import { mean, sortByDescending } from "../base/collections.ts";
import { detectLabels } from "../dataset/labels.ts";
import { getMetric } from "../metrics/registry.ts";
import { tryParseJson } from "../parsing/json-text.ts";
import { normalizeText, splitWords } from "../parsing/text.ts";
import { isRecord } from "../parsing/values.ts";
import type { SearchContext } from "./context.ts";
import { InstructionEditor } from "./instruction-editor.ts";

const ANSWER_ONLY = "Reply with only the answer.";
const NO_EXPLANATION = "Do not explain, and do not repeat the input.";
const NO_SENTENCE = "Do not write a sentence. Write only the answer.";
const MAX_LISTED_KEY_COUNT = 12;

const OTHER_FIXED_SENTENCES = {
  number: "Reply with only the number.",
  word: "Reply with one word.",
  json: "Reply with only JSON.",
  choice: "Reply with only the option's letter.",
};
/** The start of a sentence that lists labels or keys. */
const LIST_SENTENCE_PATTERN = /^Reply with only one (of:|JSON object)/;

export class FormatInstructions {
  /** In descending order of expected benefit. Excludes the one that the user's instruction already has. */
  readonly sentences: string[];
  /** Matches consecutive format sentences, including those that an accepted candidate added. */
  readonly #pattern: RegExp;
  readonly #tagPattern: RegExp;

  constructor(context: SearchContext) {
    const { text } = context.task.components[0]!;
    // A list in the user's text may name labels that the rows lack, so another list never replaces or joins it.
    const conflictsWithUserList = (sentence: string): boolean => {
      const prefix = LIST_SENTENCE_PATTERN.exec(sentence)?.[0];
      return (
        prefix !== undefined && text.includes(prefix) && !text.includes(sentence.replace(` ${NO_EXPLANATION}`, ""))
      );
    };
    const sentences = listSentences(context).filter(
      (sentence) => !conflictsWithUserList(sentence) && !context.evaluator.violatesPrivacy(sentence),
    );
    const known = [...sentences, ANSWER_ONLY, NO_EXPLANATION, NO_SENTENCE, ...Object.values(OTHER_FIXED_SENTENCES)];
    const source = sortByDescending(known, ({ length }) => length)
      .map((sentence) => escapeRegExp(sentence).replace(/^Reply in about \d+/, String.raw`Reply in about \d+`))
      .join("|");
    this.#pattern = new RegExp(String.raw`(\s?)((?:${source})(?:\s(?:${source}))*)`, "g");
    this.#tagPattern = context.promptSource.tagPattern;
    this.sentences = sentences.filter((sentence) => sentence !== this.findSentence(text));
  }

  findSentence(instruction: string): string | undefined {
    return instruction.matchAll(this.#pattern).next().value?.[2];
  }

  /** Puts `sentence` in place of the format sentences of `instruction`, or appends it if there are none. */
  applySentence(sentence: string, instruction: string): string {
    let replacementCount = 0;
    const replaced = instruction.replaceAll(this.#pattern, (_match, space: string) =>
      replacementCount++ === 0 ? space + sentence : "",
    );
    return replacementCount > 0
      ? replaced
      : new InstructionEditor(instruction, this.#tagPattern).appendSentence(sentence);
  }
}

function listSentences(context: SearchContext): string[] {
  const { task, settings, trainingRows } = context;
  if (!task.hasReferenceOutputs || settings.chainOfThought || settings.ablations.includes("format")) return [];
  const structuredFormat = describeStructuredFormat(context);
  if (structuredFormat) return [structuredFormat, `${structuredFormat} ${NO_EXPLANATION}`, ANSWER_ONLY];
  const values = trainingRows.map(({ expected }) => expected[0]!);
  const meanWordCount = mean(values.map((value) => splitWords(value).length));
  if (meanWordCount > 10)
    return [`Reply in about ${Math.round(meanWordCount / 5) * 5} words, with no introduction.`, ANSWER_ONLY];
  const isNumeric =
    getMetric(task.metric.name).outputKind === "number" ||
    values.every((value) => typeof tryParseJson(value) === "number");
  return [
    ANSWER_ONLY,
    NO_EXPLANATION,
    ...(meanWordCount < 4 ? [NO_SENTENCE] : []),
    ...(isNumeric ? [OTHER_FIXED_SENTENCES.number] : meanWordCount < 1.5 ? [OTHER_FIXED_SENTENCES.word] : []),
    `${ANSWER_ONLY} ${NO_EXPLANATION}`,
  ];
}

/** Returns a sentence if the outputs are JSON, option letters or labels. */
function describeStructuredFormat({ task, trainingRows, validationRows }: SearchContext): string | undefined {
  const objects = trainingRows.map(({ expected }) => tryParseJson(expected[0]!)).filter(isRecord);
  if (objects.length > 0 && objects.length === trainingRows.length) {
    const keys = [...new Set(objects.flatMap((object) => Object.keys(object)))].map((key) => JSON.stringify(key));
    const keyList = keys.length <= MAX_LISTED_KEY_COUNT ? `, with the keys ${keys.join(", ")}` : "";
    return `Reply with only one JSON object${keyList}.`;
  }
  const { outputKind } = getMetric(task.metric.name);
  if (outputKind === "json" || outputKind === "choice") return OTHER_FIXED_SENTENCES[outputKind];

  // The labels come from training rows. Validation rows only veto an incomplete list, which would forbid correct outputs.
  const labels = detectLabels(trainingRows);
  const labelSet = new Set(labels?.map(normalizeText));
  const isComplete = validationRows.every(({ expected }) =>
    expected.some((value) => labelSet.has(normalizeText(value))),
  );
  return labels && isComplete ? `Reply with only one of: ${labels.join(", ")}.` : undefined;
}
