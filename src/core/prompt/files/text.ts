// Reads a plain text or Markdown prompt: optional front matter, followed by one message.

import { isRecord } from "../../parsing/values.ts";
import { getYamlValue, parseYaml } from "../../parsing/yaml.ts";
import { createPlainMessage, type PromptDocument, type TemplateEngine } from "../document/document.ts";
import { extractRequestParameters } from "../document/parameters.ts";

export function readText(source: string, engine: TemplateEngine): PromptDocument {
  const { header, bodyStart } = parseFrontMatter(source);
  // In a VS Code prompt file, "tools" lists editor tools, which are not part of the request.
  const parameters = extractRequestParameters({ ...header, tools: undefined });
  return { messages: [createPlainMessage(source, bodyStart, source.length)], engine, parameters, defaults: {} };
}

/** Front matter is a YAML mapping between two `---` lines. Any other text between them is part of the prompt. */
export function parseFrontMatter(source: string): { header: Record<string, unknown>; bodyStart: number } {
  const [block, yaml = ""] = /^\s*---[ \t]*\r?\n([^]*?)(?<=\n)---[ \t]*(?:\r?\n|$)/.exec(source) ?? [];
  if (block === undefined || !/^(\s*#.*\r?\n)*\s*([\w.$"'-]+\s*:|$)/.test(yaml)) return { header: {}, bodyStart: 0 };
  const header = getYamlValue(parseYaml(yaml, 2).document);
  return { header: isRecord(header) ? header : {}, bodyStart: block.length };
}
