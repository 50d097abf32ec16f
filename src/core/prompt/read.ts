// Parses a prompt file in the format that its extension specifies, and maps editor selections to anchors.

import { stripComments } from "jsonc-parser";
import { InputError } from "../base/errors.ts";
import type { LiteralAnchor, PromptFile, SpanAnchor } from "../model/task.ts";
import { readJson } from "../parsing/json.ts";
import { getLineNumber, replaceLoneCarriageReturns } from "../parsing/values.ts";
import { readCode } from "./code/code.ts";
import { createJavaScriptLanguage } from "./code/javascript.ts";
import { pythonLanguage } from "./code/python.ts";
import { applyEdits, type PromptDocument } from "./document/document.ts";
import { createSpanAnchor, trimSpan } from "./document/span.ts";
import { doubleBraceEngine, editorVariableEngine, handlebarsEngine, jinjaEngine } from "./document/template-engines.ts";
import { readMessageList } from "./files/message-list.ts";
import { readDotprompt, readPrompty } from "./files/role-markers.ts";
import { readText } from "./files/text.ts";

/** A private-use character, which no format treats as markup. */
const OFFSET_SENTINEL = "\uE000";

export function readPrompt({ path, text, literal = {}, placeholders = [] }: PromptFile): PromptDocument {
  const source = replaceLoneCarriageReturns(text);
  const extension = /\.(prompt\.md|\w+)$/i.exec(path)?.[1]?.toLowerCase() ?? "";
  if (/^([cm]?[jt]s|[jt]sx)$/.test(extension))
    return readCode(source, createJavaScriptLanguage(extension), literal, placeholders);
  if (extension === "py") return readCode(source, pythonLanguage, literal, placeholders);
  if (/^(go|rs|java|kt|cs|c|cpp|h|rb|php|swift|sh|ipynb|toml)$/.test(extension)) {
    throw new InputError(
      "unsupportedFeature",
      `prompts in .${extension} files are not supported. The supported languages are TypeScript, JavaScript and Python. Move the prompt to a text file.`,
    );
  }
  if (extension === "json") {
    // `readMessageList` uses the YAML parser, which accepts invalid JSON.
    readJson(source);
    return readMessageList(stripComments(source, " "));
  }
  if (/^ya?ml$/.test(extension)) return readMessageList(source);
  if (extension === "prompty") return readPrompty(source);
  if (extension === "prompt") return readDotprompt(source);
  if (extension === "prompt.md") return readText(source, editorVariableEngine);
  if (/^(j2|jinja2?|njk)$/.test(extension)) return readText(source, jinjaEngine);
  if (/^(hbs|handlebars|mustache)$/.test(extension)) return readText(source, handlebarsEngine);
  return readText(source, doubleBraceEngine);
}

/**
 * Returns the anchors for the selection between the file offsets `start` and `end`. Omits `span` if the selection is
 * empty or covers every message, so that the default span applies.
 */
export function locateSelection(
  file: PromptFile,
  start: number,
  end: number,
): { literal?: LiteralAnchor; span?: SpanAnchor } {
  const midpoint = Math.floor((start + end) / 2);
  const document = readPrompt({ ...file, literal: { line: getLineNumber(file.text, midpoint) } });
  const { literal, messages } = document;
  if (start === end) return { literal };
  const selectedMessages = messages.filter((message) => message.start < end && message.end > start);
  const [message] = selectedMessages;
  if (message && selectedMessages.length === messages.length && start <= message.start && end >= messages.at(-1)!.end)
    return { literal };
  if (!message || selectedMessages.length > 1) {
    throw new InputError(
      "invalidOption",
      `the selection overlaps ${selectedMessages.length} messages of the prompt. Select text inside exactly one message.`,
    );
  }
  const messageIndex = messages.indexOf(message);
  // Escapes and indentation shift offsets, so the file is parsed again with a sentinel inserted at `fileOffset`.
  const getMessageOffset = (fileOffset: number): number | undefined => {
    if (fileOffset <= message.start || fileOffset >= message.end) return undefined;
    const text = applyEdits(file.text, [{ start: fileOffset, end: fileOffset, text: OFFSET_SENTINEL }]);
    const offset = readPrompt({ ...file, text, literal }).messages[messageIndex]?.text.indexOf(OFFSET_SENTINEL) ?? -1;
    return offset < 0 ? undefined : offset;
  };
  const selectedText = file.text.slice(start, end);
  const spanStart = getMessageOffset(end - selectedText.trimStart().length) ?? 0;
  const spanEnd = getMessageOffset(start + selectedText.trimEnd().length) ?? message.text.length;
  return { literal, span: createSpanAnchor(document, trimSpan(messageIndex, message.text, spanStart, spanEnd)) };
}
