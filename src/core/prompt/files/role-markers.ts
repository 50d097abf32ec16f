// Reads Prompty and Dotprompt files: front matter, followed by messages that each start with a role marker.

import { mapValues } from "es-toolkit";
import { InputError } from "../../base/errors.ts";
import type { Role } from "../../model/chat.ts";
import { formatValue, isRecord } from "../../parsing/values.ts";
import { createPlainMessage, matchLineEndings, type PromptDocument } from "../document/document.ts";
import { buildResponseFormat, extractRequestParameters } from "../document/parameters.ts";
import { handlebarsEngine, jinjaEngine } from "../document/template-engines.ts";
import { parseFrontMatter } from "./text.ts";

interface MarkerSyntax {
  /** A global pattern whose first group is the role name. */
  pattern: RegExp;
  formatMarker(role: Role): string;
  /** The role of the text before the first marker. */
  defaultRole: Role;
}

const PROMPTY_SYNTAX: MarkerSyntax = {
  pattern: /^[ \t]*#?[ \t]*(system|developer|user|assistant|tool|function)(?:\[[^\]\n]*\])?[ \t]*:[ \t]*$/gim,
  formatMarker: (role) => `${role}:`,
  defaultRole: "system",
};
const DOTPROMPT_SYNTAX: MarkerSyntax = {
  pattern: /\{\{\s*role\s+["'](\w+)["']\s*\}\}/g,
  formatMarker: (role) => `{{role "${role === "assistant" ? "model" : role}"}}`,
  defaultRole: "user",
};
const ROLES_BY_NAME: Record<string, Role> = {
  system: "system",
  developer: "developer",
  user: "user",
  assistant: "assistant",
  model: "assistant",
};

export function readPrompty(source: string): PromptDocument {
  const { header, bodyStart } = parseFrontMatter(source);
  if (/!\[[^\]]*\]\(/.test(source.slice(bodyStart)))
    throw new InputError("unsupportedFeature", "images are not supported. Remove each ![…](…) from the prompt.");
  if (header.outputs) {
    throw new InputError(
      "unsupportedFeature",
      '"outputs" is not supported. Set model.parameters.response_format instead.',
    );
  }
  const model = isRecord(header.model) ? header.model : {};
  const parameters = extractRequestParameters({ tools: header.tools }, model.parameters, model.options);
  const reference = /\$\{(env|file):[^}]*\}/.exec(JSON.stringify(parameters))?.[0];
  if (reference) {
    throw new InputError(
      "unsupportedFeature",
      `the reference ${reference} is not supported in a model parameter. Replace it with its value.`,
    );
  }
  const inputEntries = isRecord(header.inputs)
    ? Object.entries(header.inputs)
    : [header.inputs ?? []]
        .flat()
        .filter(isRecord)
        .map((input): [string, unknown] => [formatValue(input.name), input]);
  return {
    ...splitMessages(source, bodyStart, PROMPTY_SYNTAX),
    engine: /mustache/.test(formatValue(header.template)) ? handlebarsEngine : jinjaEngine,
    parameters,
    defaults: Object.fromEntries(
      inputEntries.flatMap(([name, input]) =>
        isRecord(input) && "default" in input ? [[name, formatValue(input.default)]] : [],
      ),
    ),
  };
}

export function readDotprompt(source: string): PromptDocument {
  const { header, bodyStart } = parseFrontMatter(source);
  const { format, schema } = isRecord(header.output) ? header.output : {};
  const defaults = isRecord(header.input) && isRecord(header.input.default) ? header.input.default : {};
  return {
    ...splitMessages(source, bodyStart, DOTPROMPT_SYNTAX),
    engine: handlebarsEngine,
    parameters: extractRequestParameters(
      { tools: header.tools },
      header.config,
      buildResponseFormat(format, schema === undefined ? undefined : convertPicoschema(schema)),
    ),
    defaults: mapValues(defaults, formatValue),
  };
}

function splitMessages(
  source: string,
  bodyStart: number,
  syntax: MarkerSyntax,
): Pick<PromptDocument, "messages" | "insertTurns" | "removeMessages"> {
  const markers = [...source.matchAll(syntax.pattern)].filter(({ index }) => index >= bodyStart);
  const unmarkedMessage = createPlainMessage(source, bodyStart, markers[0]?.index ?? source.length, syntax.defaultRole);
  const markedBlocks = markers.map((marker, index) => {
    const role = ROLES_BY_NAME[marker[1]!.toLowerCase()];
    if (!role) {
      throw new InputError(
        "unsupportedFeature",
        `the role "${marker[1]}" is not supported. Remove its message from the prompt.`,
      );
    }
    const end = markers[index + 1]?.index ?? source.length;
    return { start: marker.index, message: createPlainMessage(source, marker.index + marker[0].length, end, role) };
  });
  const blocks =
    unmarkedMessage.text === "" && markers.length > 0
      ? markedBlocks
      : [{ start: unmarkedMessage.start, message: unmarkedMessage }, ...markedBlocks];
  const messages = blocks.map(({ message }) => message);
  // An unmarked user message would become part of the last turn inserted before it.
  if (markers.length === 0 && syntax.defaultRole === "user") return { messages };
  return {
    messages,
    insertTurns: (messageIndex, turns) => {
      const text = turns.map(({ role, content }) => `${syntax.formatMarker(role)}\n${content}`).join("\n\n");
      const nextBlock = blocks[messageIndex];
      const offset = nextBlock?.start ?? messages.at(-1)!.end;
      return { start: offset, end: offset, text: matchLineEndings(source, nextBlock ? `${text}\n\n` : `\n\n${text}`) };
    },
    removeMessages: (firstIndex, lastIndex) => {
      const nextBlock = blocks[lastIndex + 1];
      return nextBlock
        ? { start: blocks[firstIndex]!.start, end: nextBlock.start, text: "" }
        : { start: messages[firstIndex - 1]!.end, end: messages[lastIndex]!.end, text: "" };
    },
  };
}

/** Converts Dotprompt's Picoschema, such as `tags?(array, description): string`, to JSON Schema. */
function convertPicoschema(picoschema: unknown): Record<string, unknown> {
  if (!isRecord(picoschema)) {
    const [, type, description] =
      /^(string|number|integer|boolean|null|any)(?:,\s*(.*))?$/s.exec(formatValue(picoschema)) ?? [];
    if (!type) {
      throw new InputError(
        "unsupportedFeature",
        `output.schema refers to the named schema "${formatValue(picoschema)}", which is not supported. Inline its definition.`,
      );
    }
    return { ...(type !== "any" && { type }), ...(description && { description }) };
  }
  const isJsonSchema = isRecord(picoschema.properties) || (picoschema.type === "array" && "items" in picoschema);
  if (isJsonSchema) return picoschema;
  const fields = Object.entries(picoschema).map(([key, value]) => {
    const [, name, optionalMarker, kind, description] =
      /^([^?(]+)(\?)?(?:\((array|object|enum)(?:,\s*(.*))?\))?$/.exec(key) ?? [];
    if (!name) {
      throw new InputError(
        "unsupportedFeature",
        `the output.schema field "${key}" is not supported. Write the schema as JSON Schema.`,
      );
    }
    const schema =
      kind === "enum"
        ? { enum: value }
        : kind === "array"
          ? { type: "array", items: convertPicoschema(value) }
          : convertPicoschema(value);
    return { name, isRequired: !optionalMarker, schema: { ...schema, ...(description && { description }) } };
  });
  return {
    type: "object",
    properties: Object.fromEntries(fields.map(({ name, schema }) => [name, schema])),
    required: fields.filter(({ isRequired }) => isRequired).map(({ name }) => name),
    additionalProperties: false,
  };
}
