// Computes a prompt file's content after accepting a candidate, preserving edits made since the run started.

import { applyPatch, createPatch } from "diff";
import { isEqual } from "es-toolkit";
import { catchInputError, InputError } from "../base/errors.ts";
import type { CandidateContent } from "../model/candidate.ts";
import type { Component, Span } from "../model/prompt-source.ts";
import type { Task } from "../model/task.ts";
import { assertAllBound } from "./bindings.ts";
import type { PromptDocument } from "./document/document.ts";
import { createSpanAnchor, findSpan, getDefaultSpan, getSpanText } from "./document/span.ts";
import { FilePromptSource } from "./file-source.ts";
import { readPrompt } from "./read.ts";

export interface Acceptance {
  text: string;
  /** Removes the candidate again, so that a later acceptance can replace it. */
  undoPatch: string;
  /** Whether the rest of the prompt differs from the version that was scored. */
  hasOtherChanges: boolean;
}

export interface AcceptOptions {
  /** From the run's previous acceptance. */
  undoPatch?: string;
  /** Replace a component even if the user has edited it. Otherwise that is an `instructionChanged` error. */
  force?: boolean;
}

export function planAcceptance(
  task: Task,
  content: CandidateContent,
  currentText: string,
  { undoPatch, force = false }: AcceptOptions = {},
): Acceptance {
  const baseText =
    (undoPatch !== undefined && currentText !== task.prompt.text && applyPatch(currentText, undoPatch)) || currentText;
  const createAcceptance = (currentTask: Task, hasOtherChanges: boolean): Acceptance => {
    const { text } = new FilePromptSource(currentTask).compile(content);
    return { text, hasOtherChanges, undoPatch: createPatch("prompt", text, baseText, "", "", { context: 1 }) };
  };
  if (baseText === task.prompt.text) return createAcceptance(task, false);

  const original = readPrompt(task.prompt);
  const literal = task.prompt.literal && { ...task.prompt.literal, line: findLiteralLine(task, original, baseText) };
  const prompt = { ...task.prompt, text: baseText, literal };
  const current = readPrompt(prompt);
  const components = task.components.map((component) => {
    const candidateText = content.components[component.name]!;
    const located = locateComponent(component, candidateText, original, current);
    if (force || located.text === component.text || located.text === candidateText) return located;
    throw new InputError(
      "instructionChanged",
      `the ${component.name} has changed since the run started. It is now ${JSON.stringify(located.text.slice(0, 200))}.`,
    );
  });
  const variables = current.messages.flatMap(({ text }) => current.engine.findVariables(text));
  assertAllBound(variables, task.bindings, Object.keys(task.bindings));
  return createAcceptance({ ...task, prompt, components }, serializeDocument(current) !== serializeDocument(original));
}

function locateComponent(
  component: Component,
  candidateText: string,
  original: PromptDocument,
  current: PromptDocument,
): Component {
  const match =
    catchInputError(() => findSpan(current, createSpanAnchor(original, component.span))) ??
    (isEqual(getDefaultSpan(original), component.span) ? getDefaultSpan(current) : undefined);
  if (!match) {
    throw new InputError(
      "instructionNotFound",
      `the ${component.name} is no longer in the file. Copy the candidate and paste it manually.`,
    );
  }
  const matchText = getSpanText(current, match);
  const span = matchText === candidateText ? match : narrowSpan(match, matchText, component.text);
  return { name: component.name, span, text: getSpanText(current, span) };
}

/** Finds a literal that has moved by its source text, if that occurs exactly once in `currentText`. */
function findLiteralLine({ prompt }: Task, original: PromptDocument, currentText: string): number | undefined {
  const { start, end } = original.messages[0]!;
  const [before, ...after] = currentText.split(prompt.text.slice(start, end));
  return after.length === 1 ? before!.split("\n").length : prompt.literal?.line;
}

/** Excludes from `span` any lines that the user added above or below `originalText`. */
function narrowSpan(span: Span, spanText: string, originalText: string): Span {
  const [before = "", ...after] = `\n${spanText}\n`.split(`\n${originalText}\n`);
  const start = span.start + before.length;
  return after.length === 1 ? { ...span, start, end: start + originalText.length } : span;
}

function serializeDocument({ messages, parameters }: PromptDocument): string {
  return JSON.stringify([messages.map(({ role, text }) => [role, text]), parameters]);
}
