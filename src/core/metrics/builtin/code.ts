// The `code` metric. It compares tokens, so it does not recognize equivalent code that is written differently.

import { isEqual, uniq } from "es-toolkit";
import { isSql, splitCodeTokens } from "../../parsing/code.ts";
import { listUnwrappedTexts } from "../../parsing/markup.ts";
import { normalizeLineEndings } from "../../parsing/text.ts";
import { createTextMetric } from "./text-metric.ts";

export const code = createTextMetric({
  description: "the same code, ignoring layout, a code fence and the case of SQL keywords",
  compare(actual, expected) {
    const expectedCode = extractCodeBlock(expected);
    const tokenize = selectTokenizer(expectedCode);
    const expectedTokens = tokenize(expectedCode);
    const isMatch = listUnwrappedTexts(extractCodeBlock(actual)).some((text) =>
      isEqual(tokenize(text), expectedTokens),
    );
    return { score: Number(isMatch) };
  },
});

/** Returns the content of the only code block in `text`, or else `text`. */
function extractCodeBlock(text: string): string {
  const parts = normalizeLineEndings(text).split(/^```[\w+#-]*$/m);
  return (parts.length === 3 ? parts[1]! : normalizeLineEndings(text)).trim();
}

function selectTokenizer(expected: string): (source: string) => string[] {
  if (isSql(expected)) return splitSqlTokens;
  if (/:\n +\S|:\n\t/.test(expected)) return splitIndentedTokens;
  // In a shell command, spaces separate arguments: "rm -rf /tmp" differs from "rm -rf / tmp".
  if (/^[a-z][\w-]* [^=(){};]*$/.test(expected) && / --?[a-z]| \.?\/\w/i.test(expected))
    return (source) => source.split(/\s+/);
  return splitCodeTokens;
}

function splitSqlTokens(source: string): string[] {
  return splitCodeTokens(source).map((token) =>
    token === "<>" ? "!=" : /^["']/.test(token) ? token : token.toLowerCase(),
  );
}

/** Starts each line with its indentation level, which is syntax in Python and YAML. */
function splitIndentedTokens(source: string): string[] {
  const lines = source.split("\n").filter((line) => line.trim() !== "");
  const widths = uniq(lines.map((line) => line.search(/\S/))).toSorted((a, b) => a - b);
  return lines.flatMap((line) => [`\n${widths.indexOf(line.search(/\S/))}`, ...splitCodeTokens(line)]);
}
