// Selects the span of a prompt that is its instruction, and finds a span again after the prompt has changed.

import { escapeRegExp } from "es-toolkit";
import { InputError } from "../../base/errors.ts";
import type { Span } from "../../model/prompt-source.ts";
import type { SpanAnchor } from "../../model/task.ts";
import type { PromptDocument } from "./document.ts";

/** The number of characters that an anchor stores on each side of its span. */
const ANCHOR_CONTEXT_LENGTH = 40;

/**
 * Returns the system message if there is one. Otherwise returns the paragraphs of the last user message that precede
 * its first variable, or that whole message if there are none.
 */
export function getDefaultSpan({ messages, engine }: PromptDocument): Span {
  const systemIndex = messages.findIndex(({ role }) => role === "system" || role === "developer");
  const lastUserIndex = messages.findLastIndex(({ role }) => role === "user");
  const messageIndex = systemIndex >= 0 ? systemIndex : Math.max(0, lastUserIndex);
  const { text } = messages[messageIndex]!;
  const tagOffset = systemIndex >= 0 ? -1 : text.search(engine.tagPattern);
  const leadingParagraphs = /^[^]*\S(?=[^\S\n]*\n\s*\n)/.exec(text.slice(0, Math.max(0, tagOffset)))?.[0];
  return trimSpan(messageIndex, text, 0, leadingParagraphs?.length ?? text.length);
}

/** Returns the chain-of-thought trigger phrase: the text after the last variable, excluding a label such as "A:". */
export function getReasoningSpan({ messages, engine }: PromptDocument): Span {
  const { text } = messages.at(-1)!;
  const lastTag = [...text.matchAll(engine.tagPattern)].at(-1);
  const tagEnd = lastTag ? lastTag.index + lastTag[0].length : 0;
  const labelLength = /^\s*(\w+:)?/.exec(text.slice(tagEnd))![0].length;
  const span = trimSpan(messages.length - 1, text, tagEnd + labelLength, text.length);
  if (span.start < span.end) return span;
  throw new InputError(
    "invalidPrompt",
    `chainOfThought is true, but the prompt does not end with a trigger phrase. Append one, such as "Let's think step by step."`,
  );
}

export function createSpanAnchor({ messages }: PromptDocument, { messageIndex, start, end }: Span): SpanAnchor {
  const { text } = messages[messageIndex]!;
  return {
    text: text.slice(start, end),
    before: text.slice(Math.max(0, start - ANCHOR_CONTEXT_LENGTH), start),
    after: text.slice(end, end + ANCHOR_CONTEXT_LENGTH),
  };
}

/** Searches for `text` with its context, then for the context alone, then for `text` alone. The match must be unique. */
export function findSpan({ messages }: PromptDocument, { text, before, after }: SpanAnchor): Span {
  const escapeText = (value: string): string => escapeRegExp(value.replaceAll("\r\n", "\n"));
  const addContext = (pattern: string): string[] =>
    before === undefined || after === undefined
      ? []
      : [`(?<=${escapeText(before) || "^"})${pattern}(?=${escapeText(after) || "$"})`];
  for (const pattern of [...addContext(escapeText(text)), ...addContext("[^]+?"), escapeText(text)]) {
    const spans = messages.flatMap((message, messageIndex) =>
      Array.from(message.text.matchAll(new RegExp(pattern, "g")), (match) =>
        trimSpan(messageIndex, message.text, match.index, match.index + match[0].length),
      ),
    );
    if (spans.length === 1) return spans[0]!;
  }
  throw new InputError(
    "instructionNotFound",
    `the span ${JSON.stringify(text.slice(0, 60))} does not occur exactly once in the prompt. Select the instruction again.`,
  );
}

/** Returns the span of `text` from `start` to `end`, excluding outer whitespace. */
export function trimSpan(messageIndex: number, text: string, start: number, end: number): Span {
  const spanText = text.slice(start, end);
  const trimmedStart = start + spanText.length - spanText.trimStart().length;
  return { messageIndex, start: trimmedStart, end: trimmedStart + spanText.trim().length };
}

export function getSpanText({ messages }: PromptDocument, { messageIndex, start, end }: Span): string {
  return messages[messageIndex]!.text.slice(start, end);
}
