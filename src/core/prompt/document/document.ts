// The format-independent model of a prompt file: its message templates, its template engine, and edits to its text.

import { getCommonPrefixLength } from "../../base/collections.ts";
import type { Message, Role } from "../../model/chat.ts";
import type { LiteralAnchor } from "../../model/task.ts";
import { normalizeLineEndings } from "../../parsing/text.ts";

/** Replaces the range from `start` to `end` with `text`. */
export interface TextEdit {
  start: number;
  end: number;
  text: string;
}

/** One message, before its variables are substituted. */
export interface MessageTemplate {
  role: Role | undefined;
  text: string;
  /** `start` and `end` are offsets into the file. */
  start: number;
  end: number;
  /** Returns the file edit that sets the message's text to `text`. */
  createEdit(text: string): TextEdit;
}

export interface TemplateEngine {
  /** A global pattern that matches each variable or template tag. */
  tagPattern: RegExp;
  /** Throws an `InputError` if `text` contains unsupported template logic. */
  findVariables(text: string): string[];
  compile(text: string): (values: Record<string, string>) => string;
}

export interface PromptDocument {
  messages: MessageTemplate[];
  engine: TemplateEngine;
  /** Request parameters, under their names in the chat completions API. */
  parameters: Record<string, unknown>;
  /** Default values for variables that match no column. */
  defaults: Record<string, string>;
  /** Set only if the format has chat turns. Inserts before `messageIndex`, or appends if that is `messages.length`. */
  insertTurns?: (messageIndex: number, turns: Message[]) => TextEdit;
  /** Set with `insertTurns`. Removes the messages from `firstIndex` to `lastIndex`, which must not be all of them. */
  removeMessages?: (firstIndex: number, lastIndex: number) => TextEdit;
  /** Set only for source code. */
  literal?: LiteralAnchor;
}

/** The offsets of every edit refer to `source`. Edits must not overlap. */
export function applyEdits(source: string, edits: TextEdit[]): string {
  return edits
    .toSorted((a, b) => b.start - a.start || b.end - a.end)
    .reduce((text, edit) => text.slice(0, edit.start) + edit.text + text.slice(edit.end), source);
}

/** Returns the edit that changes `oldText` to `newText`, excluding their common prefix and suffix. */
export function computeMinimalEdit(oldText: string, newText: string): TextEdit {
  const start = getCommonPrefixLength(oldText, newText);
  const maxSuffixLength = Math.min(oldText.length, newText.length) - start;
  let suffixLength = 0;
  while (suffixLength < maxSuffixLength && oldText.at(-1 - suffixLength) === newText.at(-1 - suffixLength))
    suffixLength++;
  return { start, end: oldText.length - suffixLength, text: newText.slice(start, newText.length - suffixLength) };
}

/** Replaces each LF in `text` with the first line ending of `source`. */
export function matchLineEndings(source: string, text: string): string {
  return text.replaceAll("\n", /\r\n|\r|\n/.exec(source)?.[0] ?? "\n");
}

/** Creates a message from a range of `source` that has no quoting or escapes. Excludes outer whitespace. */
export function createPlainMessage(source: string, rangeStart: number, rangeEnd: number, role?: Role): MessageTemplate {
  const rawText = source.slice(rangeStart, rangeEnd).trim();
  const start = rawText === "" ? rangeStart : source.indexOf(rawText, rangeStart);
  const text = normalizeLineEndings(rawText);
  const getFileOffset = (textOffset: number): number => {
    let rawOffset = 0;
    for (let index = 0; index < textOffset; index++) rawOffset += rawText.startsWith("\r\n", rawOffset) ? 2 : 1;
    return start + rawOffset;
  };
  return {
    role,
    text,
    start,
    end: start + rawText.length,
    createEdit: (newText) => {
      const edit = computeMinimalEdit(text, newText);
      return {
        start: getFileOffset(edit.start),
        end: getFileOffset(edit.end),
        text: matchLineEndings(source, edit.text),
      };
    },
  };
}
