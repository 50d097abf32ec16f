// Parses YAML within the input size limits.

import { type Document, isCollection, isMap, isScalar, LineCounter, parseDocument, visit, type YAMLMap } from "yaml";
import { getErrorMessage, InputError } from "../base/errors.ts";
import { LIMITS } from "../base/limits.ts";
import { createNestingError } from "./limit-errors.ts";
import { isRecord, type ParsedDocument, preserveNumberText } from "./values.ts";

/** Returns the syntax tree. `firstLine` is the line of the file on which `text` starts. */
export function parseYaml(
  text: string,
  firstLine = 1,
): { document: Document.Parsed; getLine: (offset: number) => number } {
  assertWithinLimits(text);
  const lineCounter = new LineCounter();
  // The parser's own check for duplicate keys takes quadratic time, and its warnings would go to stderr.
  const options = { lineCounter, prettyErrors: false, merge: true, uniqueKeys: false, logLevel: "error" } as const;
  const document = parseDocument(text, options);
  const getLine = (offset: number): number => firstLine - 1 + lineCounter.linePos(offset).line;
  const [error] = document.errors;
  if (error) throw new InputError("syntaxError", `invalid YAML: ${error.message}.`, { line: getLine(error.pos[0]) });
  visit(document, {
    Collection: (_key, node, path) => {
      if (path.filter(isCollection).length >= LIMITS.nestingDepth)
        throw createNestingError(getLine(node.range?.[0] ?? 0));
      if (isMap(node)) assertUniqueKeys(node, getLine);
    },
  });
  return { document, getLine };
}

/** Throws if an alias is unresolved, or if the aliases exceed the parser's expansion limit. */
export function getYamlValue(document: Document): unknown {
  try {
    return document.toJS();
  } catch (error) {
    throw new InputError("syntaxError", `invalid YAML: ${getErrorMessage(error)}.`);
  }
}

export function readYaml(text: string): ParsedDocument {
  const { document, getLine } = parseYaml(text);
  visit(document, {
    Pair: (_key, { key }) => {
      if (!isCollection(key)) return;
      throw new InputError(
        "syntaxError",
        'invalid YAML: a key is a collection. Quote each value that starts with "{{".',
        {
          line: getLine(key.range?.[0] ?? 0),
        },
      );
    },
    Scalar: (key, node) => {
      if (key !== "key" && typeof node.value === "number" && node.source)
        node.value = preserveNumberText(node.value, node.source);
    },
  });
  const rootValue = getYamlValue(document);
  const lines = new Map<unknown, number>();
  const recordLines = (node: unknown, value: unknown): void => {
    if (!isCollection(node)) return;
    lines.set(value, getLine(node.range?.[0] ?? 0));
    if (isMap(node)) {
      for (const pair of node.items)
        if (isScalar(pair.key) && isRecord(value)) recordLines(pair.value, value[String(pair.key.value)]);
    } else if (Array.isArray(value)) node.items.forEach((item, index) => recordLines(item, value[index]));
  };
  recordLines(document.contents, rootValue);
  return { value: rootValue, lines };
}

function assertUniqueKeys(map: YAMLMap, getLine: (offset: number) => number): void {
  const keys = new Set<unknown>();
  for (const { key } of map.items) {
    if (!isScalar(key)) continue;
    if (keys.has(key.value)) {
      throw new InputError(
        "syntaxError",
        `invalid YAML: the key "${key.source}" is a duplicate. Remove or rename it.`,
        {
          line: getLine(key.range?.[0] ?? 0),
        },
      );
    }
    keys.add(key.value);
  }
}

function assertWithinLimits(text: string): void {
  if (text.length > LIMITS.yamlBytes) {
    throw new InputError(
      "limitExceeded",
      `the YAML size exceeds the limit of ${LIMITS.yamlBytes / 2 ** 20} MB. Use JSON Lines or CSV.`,
    );
  }
  if (text.split(/[\n,[{]|[-?] /, LIMITS.yamlSeparatorCount + 1).length > LIMITS.yamlSeparatorCount) {
    throw new InputError(
      "limitExceeded",
      `the count of YAML separators (line endings, commas, brackets and dashes) exceeds the limit of ${LIMITS.yamlSeparatorCount}. Use JSON or CSV.`,
    );
  }
}
