// Edits an instruction without removing its rules or its variables.

import { mean } from "../base/collections.ts";
import { splitWords } from "../parsing/text.ts";

/** A single sentence of at most this many words is assumed to state no rule, and may be replaced. */
const MAX_REPLACEABLE_WORD_COUNT = 16;
/** The fraction of each original sentence's words that a rewrite must contain. */
const MIN_WORD_RETENTION = 0.85;

export class InstructionEditor {
  readonly editableText: string;
  /** The text from the first line that lays out an input, such as `Ticket: {{ticket}}`. It is never edited. */
  readonly #inputTemplate: string;
  readonly #hasTags: boolean;

  constructor(instruction: string, tagPattern: RegExp) {
    const lines = instruction.split("\n");
    const isInputLine = (line: string): boolean =>
      /\uE000["'`\s]*(<\/\w+>)?$/.test(line.replaceAll(tagPattern, "\uE000"));
    let templateIndex = lines.findIndex(isInputLine);
    if (templateIndex < 0) templateIndex = lines.length;
    else while (templateIndex > 0 && /(:|```\w*|"""|<\w+>)\s*$/.test(lines[templateIndex - 1]!)) templateIndex--;
    this.editableText = lines.slice(0, templateIndex).join("\n").trimEnd();
    this.#inputTemplate =
      this.editableText === "" && instruction !== "" ? `\n${instruction}` : instruction.slice(this.editableText.length);
    this.#hasTags = this.editableText.search(tagPattern) >= 0;
  }

  appendSentence(sentence: string): string {
    const text = this.editableText;
    const separator = text.includes("\n") || !/[.!?]["')]?$/.test(text) ? "\n" : " ";
    return (text.includes(sentence) ? text : (text + separator + sentence).trimStart()) + this.#inputTemplate;
  }

  /** Appends instead if the editable text contains variables. */
  replaceText(text: string): string {
    return this.#hasTags ? this.appendSentence(text) : text + this.#inputTemplate;
  }

  /** Appends `sentence` to an instruction that has rules, and replaces any other. */
  mergeSentence(sentence: string): string {
    return this.#hasRules() ? this.appendSentence(sentence) : this.replaceText(sentence);
  }

  /** Returns undefined if `text` omits a rule. */
  applyRewrite(text: string): string | undefined {
    const rewriteWords = new Set(splitWords(text));
    const isRetained = (words: string[]): boolean =>
      words.length === 0 || mean(words.map((word) => Number(rewriteWords.has(word)))) >= MIN_WORD_RETENTION;
    const sentences = this.editableText.split(/(?<=[.!?])\s+|\n/).map(splitWords);
    return !this.#hasRules() || sentences.every(isRetained) ? text + this.#inputTemplate : undefined;
  }

  #hasRules(): boolean {
    const text = this.editableText;
    return this.#hasTags || splitWords(text).length > MAX_REPLACEABLE_WORD_COUNT || /[.!?]\s+\S|\n/.test(text);
  }
}
