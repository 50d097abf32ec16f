// The template engines. Template logic is either rendered or rejected with an error, and is never sent unrendered.

import { mapValues, sumBy } from "es-toolkit";
import Handlebars from "handlebars";
import { getErrorMessage, InputError } from "../../base/errors.ts";
import { tryParseJson } from "../../parsing/json-text.ts";
import { formatValue, RawNumber, tryParseExactJson } from "../../parsing/values.ts";
import { assertRenderedLength, compileHandlebars, compileJinja, type RenderTemplate } from "./bounded-rendering.ts";
import type { TemplateEngine } from "./document.ts";

/** An adapter for a template library that supports logic. Its methods may throw any error. */
interface TemplateLibrary {
  findVariables(text: string): string[];
  compile(text: string): RenderTemplate;
}

const DOUBLE_BRACE_PATTERN = /\{\{\s*([\p{L}_][\p{L}\p{N}_.-]*(?: [\p{L}\p{N}_.-]+)*)\s*\}\}/gu;
const LOGIC_TAG_PATTERN =
  /\{%-?\s*\w(?:(?!\{%)[^])*?%\}|\{\{[#/>^]\s*[\w-][^{}]*\}\}|\{\{\s*[\w.]+\s*\|\s*\w[^{}]*\}\}/;
/** An unterminated tag extends to the end of the text, which keeps matching linear. */
const JINJA_TAG_PATTERN = /\{\{[^]*?(?:\}\}|$)|\{%[^]*?(?:%\}|$)|\{#[^]*?(?:#\}|$)/g;
const JINJA_KEYWORD_PATTERN =
  /^(if|elif|else|end\w+|for|in|set|and|or|not|is|loop|range|true|false|none|break|continue)$/i;
const HANDLEBARS_TAG_PATTERN = /\{\{[^]*?(?:\}\}\}?|$)/g;
const HANDLEBARS_BLOCK_HELPERS = ["if", "unless", "each", "with", "ifEquals", "unlessEquals"];

/** Creates an engine that only substitutes variables. A variable's name is the first matched group of `tagPattern`. */
export function createVariableEngine(tagPattern: RegExp): TemplateEngine {
  const getVariableName = (match: RegExpMatchArray): string => match.slice(1).find((group) => group !== undefined)!;
  return {
    tagPattern,
    findVariables: (text) => Array.from(text.matchAll(tagPattern), getVariableName),
    compile: (text) => {
      const tags = [...text.matchAll(tagPattern)];
      const suffixes = tags.map((tag, index) => text.slice(tag.index + tag[0].length, tags[index + 1]?.index));
      return (values) => {
        const parts = tags.map((tag, index) => values[getVariableName(tag)]! + suffixes[index]!);
        assertRenderedLength(sumBy(parts, (part) => part.length));
        return text.slice(0, tags[0]?.index) + parts.join("");
      };
    },
  };
}

const substitutionEngine = createVariableEngine(DOUBLE_BRACE_PATTERN);

/** Substitutes `{{name}}` and rejects template logic. Any other braces are literal text. */
export const doubleBraceEngine: TemplateEngine = {
  ...substitutionEngine,
  findVariables: (text) => {
    const logicTag = LOGIC_TAG_PATTERN.exec(text)?.[0];
    if (!logicTag) return substitutionEngine.findVariables(text);
    throw new InputError(
      "unsupportedFeature",
      `${logicTag} is template logic, which this format does not support. Use a .prompty, .prompt, .j2 or .hbs file.`,
    );
  },
};

/** For VS Code prompt files: substitutes `${input:name:hint}`, and editor variables such as `${selection}`. */
export const editorVariableEngine = createVariableEngine(
  /\$\{input:([^:}]+)(?::[^}]*)?\}|\$\{(selection|selectedText|file\w*|workspaceFolder\w*)\}/g,
);

export const jinjaEngine = createLogicEngine("Jinja", JINJA_TAG_PATTERN, {
  findVariables: findJinjaVariables,
  compile: compileJinja,
});

export const handlebarsEngine = createLogicEngine("Handlebars", HANDLEBARS_TAG_PATTERN, {
  findVariables: findHandlebarsVariables,
  compile: (text) =>
    compileHandlebars(text, {
      json: (value: unknown) => JSON.stringify(value),
      ifEquals: createEqualityHelper(true),
      unlessEquals: createEqualityHelper(false),
    }),
});

/** Text without logic bypasses `library`, so that its values are substituted verbatim. */
function createLogicEngine(languageName: string, tagPattern: RegExp, library: TemplateLibrary): TemplateEngine {
  const hasLogic = (text: string): boolean =>
    (text.match(tagPattern) ?? []).some((tag) => !/^\{\{\s*(?!history\b)\w+\s*\}\}$/.test(tag));
  const wrapErrors = <T>(action: () => T): T => {
    try {
      return action();
    } catch (error) {
      if (error instanceof InputError) throw error;
      if (error instanceof RangeError && /length|count/.test(error.message)) assertRenderedLength(Infinity);
      throw new InputError("invalidPrompt", `invalid ${languageName} template: ${getErrorMessage(error)}.`);
    }
  };
  return {
    tagPattern,
    findVariables: (text) =>
      hasLogic(text) ? wrapErrors(() => library.findVariables(text)) : substitutionEngine.findVariables(text),
    compile: (text) => {
      if (!hasLogic(text)) return substitutionEngine.compile(text);
      const renderTemplate = wrapErrors(() => library.compile(text));
      return (values) => wrapErrors(() => renderTemplate(mapValues(values, parseTemplateValue)).trim());
    },
  };
}

/** Parses `text` as JSON, so that loops get arrays and conditions get booleans. The result stringifies to `text`. */
function parseTemplateValue(text: string): unknown {
  const value = tryParseExactJson(text) ?? tryParseJson(text);
  if (value instanceof RawNumber) return text;
  if (typeof value === "object" && value !== null)
    return Object.defineProperty(value, "toString", { value: () => text });
  return value !== undefined && formatValue(value) === text ? value : text;
}

function findJinjaVariables(text: string): string[] {
  const code = (text.match(JINJA_TAG_PATTERN) ?? [])
    .filter((tag) => !tag.startsWith("{#"))
    .join(" ")
    .replaceAll(/"[^"]*"|'[^']*'/g, '""');
  const localNames = [...code.matchAll(/\b(?:for|set)\s+([\w\s,]+?)(?:\s+in\b|\s*=)/g)].flatMap((match) =>
    match[1]!.split(/[\s,]+/),
  );
  // Excludes properties, filters, tests and keyword arguments.
  const identifiers = code.match(/(?<![.|]\s*|\bis\s+(?:not\s+)?)\b[A-Za-z_]\w*\b(?!\s*=[^=])/g) ?? [];
  return identifiers.filter((name) => !JINJA_KEYWORD_PATTERN.test(name) && !localNames.includes(name));
}

function findHandlebarsVariables(text: string): string[] {
  const variables: string[] = [];
  let scopeDepth = 0;
  const visitor = new (class extends Handlebars.Visitor {
    override PartialStatement(): void {
      throw new InputError("unsupportedFeature", "Handlebars partials are not supported. Inline the partial's text.");
    }
    override MustacheStatement(node: hbs.AST.MustacheStatement): void {
      const helperName = getHelperName(node);
      const hasArguments = node.params.length + (node.hash?.pairs.length ?? 0) > 0;
      if (helperName === "history" || (hasArguments && helperName !== "json")) throw createHelperError(helperName);
      this.acceptArray(node.params.length > 0 ? node.params : [node.path]);
    }
    override BlockStatement(node: hbs.AST.BlockStatement): void {
      const helperName = getHelperName(node);
      if (node.params.length > 0 && !HANDLEBARS_BLOCK_HELPERS.includes(helperName)) throw createHelperError(helperName);
      this.acceptArray(node.params.length > 0 ? node.params : [node.path]);
      // A block other than a conditional opens a scope, in which names are properties of the block's value.
      const depthIncrement = /^(if|unless)/.test(helperName) ? 0 : 1;
      scopeDepth += depthIncrement;
      this.accept(node.program);
      scopeDepth -= depthIncrement;
      this.accept(node.inverse);
    }
    override PathExpression(node: hbs.AST.PathExpression): void {
      if (node.depth === scopeDepth && !node.data && node.parts[0]) variables.push(node.parts[0]);
    }
  })();
  visitor.accept(Handlebars.parse(text));
  return variables;
}

function getHelperName({ path }: { path: object }): string {
  return "original" in path ? String(path.original) : "";
}

function createHelperError(helperName: string): InputError {
  return new InputError(
    "unsupportedFeature",
    `the Handlebars helper "${helperName}" is not supported. Use only: ${[...HANDLEBARS_BLOCK_HELPERS, "json"].join(", ")}.`,
  );
}

function createEqualityHelper(rendersIfEqual: boolean): Handlebars.HelperDelegate {
  return function (this: unknown, left: unknown, right: unknown, options: Handlebars.HelperOptions) {
    const [a, b] = [left, right].map((value) => (value instanceof RawNumber ? Number(value.sourceText) : value));
    return (a === b) === rendersIfEqual ? options.fn(this) : options.inverse(this);
  };
}
