// Parses the judge's reply. An unclear reply has no verdict, so that a score is never guessed.

import { mapKeys } from "es-toolkit";
import { tryParseJson } from "../../parsing/json-text.ts";
import { foldTypography, normalizeText } from "../../parsing/text.ts";
import { isRecord } from "../../parsing/values.ts";

export interface JudgeVerdict {
  isPass: boolean;
  reason: string | undefined;
}

const SENTENCE_END_PATTERN = /[.!;。](?=\s|$)|\.{3}|\n| - /;
/** A sentence that is a verdict, optionally followed by its reason. "Pass: no" is not one. */
const VERDICT_SENTENCE_PATTERN =
  /^(?:(?:my|the|final|overall) ){0,2}(?:(?:verdict|grade|result)(?: is:?|:) ?)?(pass|fail)(?:$|[:,] (?!(?:no|false)$)| because )/i;
const MAX_OBJECT_START_COUNT = 20;

/** `answer` is the graded output, which the reply may quote. */
export function parseJudgeVerdict(reply: string, answer: string): JudgeVerdict | undefined {
  if (/"verdict"\s*:/i.test(reply)) return parseJsonVerdict(reply, answer);
  const isPass = parseTextVerdict(reply);
  if (isPass === undefined) return undefined;
  return { isPass, reason: /\w\W+\w/.test(reply) ? reply.trim() : undefined };
}

function parseJsonVerdict(reply: string, answer: string): JudgeVerdict | undefined {
  if (reply.match(/"verdict"\s*:/gi)!.length > 1) return undefined;
  const end = reply.lastIndexOf("}") + 1;
  for (const { index } of reply.matchAll(/\{/g).take(MAX_OBJECT_START_COUNT)) {
    const source = reply.slice(index, end);
    const object = tryParseJson(source);
    if (!isRecord(object)) continue;
    const { verdict, reason } = mapKeys(object, (_value, key) => key.toLowerCase());
    const isPass = typeof verdict === "string" ? parseVerdictWord(verdict) : undefined;
    if (isPass === undefined) return undefined;
    const prose = `${reply.slice(0, index)} ${reply.slice(end)}`.replaceAll(/```\w*/g, "").trim();
    const reasonText = typeof reason === "string" ? reason.trim() : "";
    const isQuoted = prose !== "" && answer.replaceAll(/\s/g, "").includes(source.replaceAll(/\s/g, ""));
    const isContradicted = mentionsVerdict(prose, !isPass) || parseTextVerdict(reasonText) === !isPass;
    return isQuoted || isContradicted ? undefined : { isPass, reason: reasonText || undefined };
  }
  return undefined;
}

/** Accepts a verdict that is the first or last sentence, if the text does not also name the opposite one. */
function parseTextVerdict(reply: string): boolean | undefined {
  const plain = foldTypography(reply).replaceAll(/[*_`#[\]]/g, "");
  const verdictWord = parseVerdictWord(plain);
  if (verdictWord !== undefined) return verdictWord;
  // Quoted text, and text after "The answer says:", comes from the graded output.
  const text = plain.replaceAll(/"[^"]*"/g, '""').replaceAll(/:\s+/g, ": ");
  const verdicts = text
    .split(SENTENCE_END_PATTERN)
    .map((sentence) => sentence.trim())
    .filter((sentence) => sentence !== "")
    .map((sentence) => parseVerdictWord(VERDICT_SENTENCE_PATTERN.exec(sentence)?.[1] ?? ""));
  const isPass = verdicts[0] ?? verdicts.at(-1);
  return isPass === undefined || verdicts.includes(!isPass) || mentionsVerdict(text, !isPass) || isNegated(text, isPass)
    ? undefined
    : isPass;
}

function parseVerdictWord(text: string): boolean | undefined {
  const word = normalizeText(text);
  return word === "pass" || word === "fail" ? word === "pass" : undefined;
}

function mentionsVerdict(text: string, isPass: boolean): boolean {
  return (isPass ? /\bPASS\b/ : /\bFAIL\b/).test(text);
}

function isNegated(text: string, isPass: boolean): boolean {
  return new RegExp(String.raw`(?:not|n't|never) (?:an? )?${isPass ? "pass" : "fail"}\b`, "i").test(text);
}
