// The `PromptSource` for a prompt file. It writes a candidate into a copy of the file, and renders requests from that copy.

import { InputError } from "../base/errors.ts";
import type { CandidateContent } from "../model/candidate.ts";
import type { Message } from "../model/chat.ts";
import { type DatasetRow, formatExample, formatInputs } from "../model/dataset-row.ts";
import type { CompiledPrompt, Component, PromptSource } from "../model/prompt-source.ts";
import type { Task } from "../model/task.ts";
import { normalizeLineEndings } from "../parsing/text.ts";
import { getBoundInputs, resolveVariables } from "./bindings.ts";
import { EXAMPLES_HEADER, MAX_LAYOUT_LENGTH } from "./demonstration-blocks.ts";
import { createMessageRemovals, DemonstrationEditor, type DemonstrationRemoval } from "./demonstration-editor.ts";
import { NO_LINE } from "./demonstrations.ts";
import { applyEdits, type MessageTemplate, type PromptDocument } from "./document/document.ts";
import { createLeakageCheck } from "./leakage.ts";
import { readPrompt } from "./read.ts";

export class FilePromptSource implements PromptSource {
  readonly components: readonly Component[];
  readonly tagPattern: RegExp;
  readonly containsRow: (row: DatasetRow) => boolean;
  readonly #task: Task;
  readonly #document: PromptDocument;
  readonly #demonstrationEditor: DemonstrationEditor;
  readonly #promptDemonstrationIds: Set<string>;
  /** The user message that contains the row's inputs, or the message count if the inputs are unbound. */
  readonly #queryMessageIndex: number;

  constructor(task: Task) {
    this.#task = task;
    this.#document = readPrompt(task.prompt);
    this.components = task.components;
    this.tagPattern = this.#document.engine.tagPattern;
    this.containsRow = createLeakageCheck(task);
    this.#demonstrationEditor = new DemonstrationEditor(task, this.#document);
    this.#promptDemonstrationIds = new Set(task.promptDemonstrations?.map(({ id }) => id));
    const { messages } = this.#document;
    const queryIndex = messages.findLastIndex(
      ({ role, text }) => (role ?? task.defaultRole) === "user" && this.#findInputs(text).length > 0,
    );
    this.#queryMessageIndex = queryIndex < 0 || task.unboundInputs.length > 0 ? messages.length : queryIndex;
  }

  compile({ components, demonstrations }: CandidateContent): CompiledPrompt {
    const { prompt } = this.#task;
    const { messages, insertTurns } = this.#document;
    const removal = this.#demonstrationEditor.planRemoval(demonstrations);
    const newRows = demonstrations.filter(({ id }) => !this.#promptDemonstrationIds.has(id));
    const usesTurns = newRows.length > 0 && this.#supportsTurns();
    const edited = this.#editMessages(components, removal, usesTurns ? [] : newRows);
    const turns = usesTurns ? newRows.flatMap((row) => this.#createTurns(edited, row)) : [];
    const fileEdits = [
      ...(usesTurns ? [insertTurns!(this.#queryMessageIndex, turns)] : []),
      ...createMessageRemovals(this.#document, removal.messageIndices),
      ...edited.flatMap(({ text }, index) => (text === messages[index]!.text ? [] : messages[index]!.createEdit(text))),
    ];
    if (fileEdits.length === 0) return this.#createCompiledPrompt(prompt.text, this.#document, this.#queryMessageIndex);
    const fileText = applyEdits(prompt.text, fileEdits);
    const saved = readPrompt({ ...prompt, text: fileText });
    const kept = edited.filter((_, index) => !removal.messageIndices.includes(index));
    const turnIndex =
      this.#queryMessageIndex - removal.messageIndices.filter((index) => index < this.#queryMessageIndex).length;
    const turnTemplates = turns.map(({ role, content }) => ({ role, text: content }));
    const expected = [...kept.slice(0, turnIndex), ...turnTemplates, ...kept.slice(turnIndex)];
    const listAllTags = (templates: MessageTemplate[]): string => this.#listTags(...templates.map(({ text }) => text));
    if (
      serializeMessages(saved.messages) !== serializeMessages(expected) ||
      listAllTags(saved.messages) !== listAllTags(messages)
    ) {
      throw new InputError(
        "invalidCandidate",
        "the prompt file's format would parse part of this text as markup. Remove role markers and template tags from it.",
      );
    }
    return this.#createCompiledPrompt(fileText, saved, turnIndex + turns.length);
  }

  /** The row's text must not parse as template syntax, and its expected value must not depend on earlier messages. */
  canUseAsDemonstration(row: DatasetRow): boolean {
    if (this.#promptDemonstrationIds.has(row.id)) return true;
    const text = formatExample(row);
    return (
      row.line !== NO_LINE &&
      this.#task.hasReferenceOutputs &&
      !row.history &&
      !this.containsRow(row) &&
      text.search(this.tagPattern) < 0 &&
      !/\{%|\{\{[#/>^]/.test(text)
    );
  }

  /** Replaces the components, and removes and adds inline demonstrations. */
  #editMessages(
    texts: CandidateContent["components"],
    removal: DemonstrationRemoval,
    inlineRows: DatasetRow[],
  ): MessageTemplate[] {
    const edits = this.components.map(({ name, span, text: originalText }) => {
      const text = texts[name]!;
      const expectedTags = this.#listTags(originalText);
      if (this.#listTags(text) !== expectedTags) {
        throw new InputError(
          "invalidCandidate",
          `the ${name} must have the same variables as the original: ${expectedTags || "none"}. It has: ${this.#listTags(text) || "none"}.`,
        );
      }
      return { ...span, text };
    });
    const instructionEdit = edits[0]!;
    const examples = this.#formatInlineExamples(inlineRows, removal.inlineEnd === undefined);
    if (removal.inlineEnd === undefined) instructionEdit.text += examples;
    else edits.push({ ...instructionEdit, start: removal.inlineEnd, end: removal.inlineEnd, text: examples });
    edits.push(...removal.inlineEdits.map((edit) => ({ ...instructionEdit, ...edit })));
    return this.#document.messages.map((message, index) => ({
      ...message,
      text: applyEdits(
        message.text,
        edits.filter(({ messageIndex }) => messageIndex === index),
      ),
    }));
  }

  #createCompiledPrompt(
    text: string,
    { messages: templates, engine }: PromptDocument,
    historyIndex: number,
  ): CompiledPrompt {
    const { bindings, unboundInputs, parameters, defaultRole } = this.#task;
    const renderers = templates.map(({ role, text: source }) => ({
      role: role ?? defaultRole,
      render: engine.compile(source),
    }));
    return {
      text,
      renderRequest: (row) => {
        const values = resolveVariables(bindings, row);
        const messages: Message[] = renderers.map(({ role, render }) => ({ role, content: render(values) }));
        if (unboundInputs.length > 0) messages.push({ role: "user", content: formatInputs(row, unboundInputs) });
        return { ...parameters, messages: messages.toSpliced(historyIndex, 0, ...(row.history ?? [])) };
      },
    };
  }

  /** A demonstration turn repeats only the query message, so no other message may contain an input. */
  #supportsTurns(): boolean {
    const { messages, insertTurns } = this.#document;
    return (
      insertTurns !== undefined &&
      messages.every(({ text }, index) => index === this.#queryMessageIndex || this.#findInputs(text).length === 0)
    );
  }

  #createTurns(templates: MessageTemplate[], row: DatasetRow): Message[] {
    const queryTemplate = templates[this.#queryMessageIndex];
    const query = queryTemplate ? this.#render(queryTemplate.text, row) : formatInputs(row, this.#task.unboundInputs);
    return [
      { role: "user", content: normalizeLineEndings(query) },
      { role: "assistant", content: normalizeLineEndings(row.expected[0]!) },
    ];
  }

  /** If labeled fields such as "Input: {{text}}\nOutput:" follow the instruction, the examples use that layout. */
  #formatInlineExamples(rows: DatasetRow[], needsHeader: boolean): string {
    if (rows.length === 0) return "";
    const { bindings, unboundInputs } = this.#task;
    const { span } = this.components[0]!;
    const { inlineEdits } = this.#demonstrationEditor.planRemoval([]);
    const layout = applyEdits(this.#document.messages[span.messageIndex]!.text, inlineEdits).slice(span.end);
    const isUsableLayout =
      /^\s*\n/.test(layout) &&
      layout.trimEnd().endsWith(":") &&
      layout.length <= MAX_LAYOUT_LENGTH &&
      unboundInputs.length === 0 &&
      this.#findInputs(layout).length === getBoundInputs(Object.values(bindings)).length;
    const blocks = isUsableLayout
      ? rows.map((row) => `${this.#render(layout.trim(), row)} ${row.expected[0]}`)
      : rows.map(formatExample);
    return normalizeLineEndings(`${needsHeader && !isUsableLayout ? EXAMPLES_HEADER : ""}\n\n${blocks.join("\n\n")}`);
  }

  #render(text: string, row: DatasetRow): string {
    return this.#document.engine.compile(text)(resolveVariables(this.#task.bindings, row));
  }

  #findInputs(text: string): string[] {
    return getBoundInputs(this.#document.engine.findVariables(text).flatMap((name) => this.#task.bindings[name] ?? []));
  }

  #listTags(...texts: string[]): string {
    const tags = texts.flatMap((text) => text.match(this.tagPattern) ?? []);
    return [...new Set(tags.map((tag) => tag.replaceAll(/\s/g, "")))].toSorted().join(" ");
  }
}

function serializeMessages(templates: Pick<MessageTemplate, "role" | "text">[]): string {
  return JSON.stringify(templates.map(({ role, text }) => [role, text.trim()]));
}
