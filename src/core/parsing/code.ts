// Recognizes source code, and splits it into tokens.

import { stripCodeFence } from "./markup.ts";

/** "Select" with only an initial capital starts an English sentence. */
const SQL_PATTERN =
  /^(?:SELECT|select|INSERT|insert|UPDATE|update|DELETE|delete|CREATE|create|ALTER|alter|WITH|with)\s/;
const SQL_CLAUSE_PATTERN =
  /^(?:select\s[^]*\sfrom\s|select\s+\w+\(|insert\s+into|update\s+\S+\s+set|delete\s+from|(?:create|alter)\s+(?:table|view|index)|with\s+\w+\s+as\s*\()/i;
/** A fence, a declaration, a compound operator, a call, a shell command with an option, or a regular expression. */
const CODE_PATTERN =
  /^```|^(?:def|function|fn|func) \w+\(|^(?:const|let|var) \w+ =|^lambda[ \w,]*:|\w ?(?:[=!<>+]=|=>|&&|\|\|) ?[\w(]|^=?[\w.]+\([^]*\);?$|^[a-z][\w-]* (?:\S+ )?--?[a-zA-Z]|\\[dws][+*{]/;
const PROSE_PATTERN = /^\p{Lu}\p{Ll}*,? \p{L}+ [^]*[.!?]$/u;
const TOKEN_PATTERN =
  /"(?:[^"\\\n]|\\.){0,1000}"|'(?:[^'\\\n]|\\.){0,1000}'|[\p{L}\p{M}\p{N}_]+|[<>=!]=+|<>|[-=]>|&&|\|\||\+\+|--|\*\*|\/\/|<<|>>|\S/gu;
const MAX_INSPECTED_LENGTH = 2000;

export function isCode(text: string): boolean {
  const start = text.slice(0, MAX_INSPECTED_LENGTH);
  if (isSql(start)) return true;
  if (PROSE_PATTERN.test(text)) return false;
  const symbolCount = start.match(/[=<>{}()[\];|*+^]/g)?.length ?? 0;
  const wordCount = start.match(/[\p{L}\p{N}]+/gu)?.length ?? 0;
  return CODE_PATTERN.test(start) || (wordCount > 5 && symbolCount >= wordCount / 3);
}

export function isSql(text: string): boolean {
  const code = stripCodeFence(text);
  return SQL_PATTERN.test(code) && SQL_CLAUSE_PATTERN.test(code);
}

/** Omits whitespace and final semicolons. A string literal is one token. */
export function splitCodeTokens(code: string): string[] {
  const tokens: string[] = code.match(TOKEN_PATTERN) ?? [];
  return tokens.slice(0, tokens.findLastIndex((token) => token !== ";") + 1);
}
