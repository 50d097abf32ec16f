// Selects the string literal that contains the prompt.

import { sumBy } from "es-toolkit";
import { sortByDescending } from "../../base/collections.ts";
import { InputError } from "../../base/errors.ts";
import type { LiteralAnchor } from "../../model/task.ts";
import { getLineNumber } from "../../parsing/values.ts";
import type { Literal } from "./literal.ts";

/** Distinguishes natural-language text from identifiers and paths. */
const PROSE_PATTERN = /(\S+\s+){3}/;
const MAX_SUGGESTION_COUNT = 8;

/** A unique `name` takes precedence over `line`, because lines shift when the file is edited. */
export function selectLiteral(source: string, literals: Literal[], { name, line }: LiteralAnchor): Literal {
  const matches = sortByDescending(literals, ({ start, end }) => end - start).filter(
    (literal) => name === undefined || literal.name === name,
  );
  const proseMatches = matches.filter(({ start, end }) => PROSE_PATTERN.test(source.slice(start, end)));
  const literalOnLine = line === undefined ? undefined : findLiteralOnLine(source, matches, line);
  if (name !== undefined) {
    const literal = getOnlyItem(proseMatches) ?? literalOnLine ?? getOnlyItem(matches);
    if (literal) return literal;
    throw new InputError(
      "instructionNotFound",
      `literal.name is "${name}", but ${matches.length} string literals have that name. Mark the prompt again.`,
    );
  }
  const literal = line === undefined ? getOnlyItem(proseMatches) : literalOnLine;
  if (literal) return literal;
  const suggestions = formatSuggestions(source, proseMatches);
  if (line === undefined) {
    throw new InputError(
      "invalidPrompt",
      `${proseMatches.length} string literals could be the prompt. Specify one as FILE:LINE.${suggestions}`,
    );
  }
  throw new InputError(
    "instructionNotFound",
    `the line has no string literal. Specify the prompt's line as FILE:LINE.${suggestions}`,
    { line },
  );
}

function findLiteralOnLine(source: string, literals: Literal[], line: number): Literal | undefined {
  const lines = source.split("\n");
  const lineText = lines[line - 1];
  const lineStart = sumBy(lines.slice(0, line - 1), ({ length }) => length + 1);
  const lineEnd = lineStart + (lineText?.length ?? -1);
  // A line such as `prompt = (` or `const prompt =` selects the literal that follows it.
  const isContinuation = ({ start }: Literal): boolean =>
    start > lineEnd && /[=(:]\s*$/.test(lineText ?? "") && source.slice(lineEnd, start).trim() === "";
  return literals.find(({ start, end }) => start <= lineEnd && end > lineStart) ?? literals.find(isContinuation);
}

function formatSuggestions(source: string, literals: Literal[]): string {
  const locations = literals
    .slice(0, MAX_SUGGESTION_COUNT)
    .map(({ start, name }) => `${getLineNumber(source, start)}${name ? ` (${name})` : ""}`);
  return locations.length > 0 ? ` Likely lines: ${locations.join(", ")}.` : "";
}

function getOnlyItem<T>(items: T[]): T | undefined {
  return items.length === 1 ? items[0] : undefined;
}
