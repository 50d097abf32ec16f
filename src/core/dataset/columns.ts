// What the name of a column says about its content.

import { words } from "es-toolkit";

export interface Columns {
  inputs: string[];
  /** A column, or a dotted path into one. */
  expected: string;
}

export type ColumnKind =
  /** Certainly the expected output, such as "expected" or "gold_label". */
  | "expected"
  /** The expected output, a model's earlier output, or a text to grade. */
  | "output"
  /** The expected output, unless another column is. */
  | "label"
  /** Often the expected output, but also a common word for other data. */
  | "reference"
  | "input"
  | "rowId"
  | "split"
  | "bookkeeping"
  | "explanation"
  /** Either an input or a remark about the row. */
  | "annotation"
  /** A model's earlier output, or another form of the expected output. */
  | "prediction"
  /** Often derived from an output. */
  | "result"
  | "other";

const ANSWER_SOURCE = "(output|answer|label|response|result|completion|value)s?";
/** Matched in order against the lowercase words of a name, joined by spaces. */
const KIND_PATTERNS: [ColumnKind, RegExp][] = [
  ["bookkeeping", /^metadata( |$)|^meta$/],
  ["expected", new RegExp(`^(expected|expectation|ideal|ground ?truth|gold|golden)s?( ?${ANSWER_SOURCE})?$`)],
  ["expected", new RegExp(`^(correct|reference|true) ?${ANSWER_SOURCE}$`)],
  ["output", /^(output|answer|completion|response)s?$/],
  ["label", /^(label|target)s?$/],
  ["reference", /^(reference|correct)s?$/],
  ["input", /^(input|question|text|prompt|query|source)s?$/],
  ["rowId", /^(id|uuid|guid|uid|index|idx|row|no|nr|(row|line) (id|no|number|index)|index level \d+|)$/],
  ["split", /^((data|dataset) )?split$/],
  ["bookkeeping", /(^| )(id|ids|uuid|guid|timestamp|ts)$|ed at$/],
  [
    "bookkeeping",
    /^(date |last )?(created|creation|updated|modified|labell?ed|annotated|reviewed)( (time|date|by|on))?$/,
  ],
  ["bookkeeping", /^(tags?|source file|dataset( name| version)?|latency( ms)?|annotator|labell?er|reviewer)$/],
  ["explanation", /(^| )(explanation|rationale|reasoning|justification|cot|chain of thought)s?$/],
  ["annotation", /^(notes?|comments?|remarks?|weight|unnamed( ?\d+)?)$/],
  ["prediction", /^(expected|ideal|gold|golden|ground truth|correct|actual|predicted|pred|generated|outputs)( |$)/],
  ["prediction", /(^| )(output|answer|label|response|completion|prediction|generation)s?$/],
  ["result", /(^| )(solution|reason|score|result|verdict|judge?ment|grade|rating|confidence|correct)s?$/],
  ["result", /^(pass|passed|success|model|model name|sample|chosen|rejected|cost)$/],
];
/** Exports that flatten their rows write "inputs.question" and "outputs.answer". */
const WRAPPER_PREFIX_PATTERN = /^(inputs?|vars|item|outputs?)\./;

export function getColumnKind(name: string): ColumnKind {
  if (/^(__|meta\.)/.test(name)) return "bookkeeping";
  const findKind = (text: string): ColumnKind | undefined => {
    const phrase = splitName(text).join(" ");
    return KIND_PATTERNS.find(([, pattern]) => pattern.test(phrase))?.[0];
  };
  const [prefix = "", wrapper] = WRAPPER_PREFIX_PATTERN.exec(name) ?? [];
  return wrapper?.startsWith("output")
    ? "output"
    : (findKind(name.slice(prefix.length)) ?? (name.startsWith("_") ? "bookkeeping" : "other"));
}

export function hasExpectedName(name: string): boolean {
  return ["expected", "output", "label", "reference"].includes(getColumnKind(name)) || name.startsWith("__expected");
}

/** Removes case and separators, so `Ticket Text`, `ticket_text` and `ticketText` are equal. */
export function normalizeColumnName(name: string): string {
  return name.toLowerCase().replaceAll(/[^\p{L}\p{N}]/gu, "");
}

/** An exact match takes precedence over a normalized one, and that over one without an input wrapper's prefix. */
export function findColumn(columnNames: readonly string[], name: string): string | undefined {
  const findEqual = (normalize: (text: string) => string): string | undefined =>
    columnNames.find((column) => normalize(column) === normalize(name));
  return (
    findEqual(String) ??
    findEqual(normalizeColumnName) ??
    findEqual((text) => normalizeColumnName(text.replace(/^(inputs?|vars)\./, "")))
  );
}

/** Returns a function that tests whether `text` contains the words of a name, in the singular or the plural. */
export function createMentionCheck(text: string): (name: string) => boolean {
  const normalize = (phrase: string): string => ` ${splitName(phrase).join(" ")} `.replaceAll("s ", " ");
  const normalizedText = normalize(text);
  return (name) => normalizedText.includes(normalize(name));
}

export function formatNameList(names: readonly string[]): string {
  return names.length === 0 ? "none" : names.map((name) => `"${name}"`).join(", ");
}

function splitName(name: string): string[] {
  return words(name).map((word) => word.toLowerCase());
}
