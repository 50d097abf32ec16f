// Reads the records of a dataset file, in the format that its extension specifies.

import { catchInputError, InputError } from "../base/errors.ts";
import { LIMITS } from "../base/limits.ts";
import { readJson } from "../parsing/json.ts";
import { createRowCountError } from "../parsing/limit-errors.ts";
import { isRecord, type ParsedDocument, replaceLoneCarriageReturns } from "../parsing/values.ts";
import { readYaml } from "../parsing/yaml.ts";
import { parseDelimitedText } from "./delimited-text.ts";
import { DATASET_EXTENSIONS } from "./extensions.ts";
import type { Fields } from "./fields.ts";
import { readTable, selectSheet, type Sheet, type SourceRecord } from "./table.ts";

export interface DatasetFile {
  path: string;
  /** Empty for a workbook. */
  text: string;
  /** Set only for a workbook. */
  sheets?: Sheet[];
}

export interface Dataset {
  records: SourceRecord[];
  /** The object that contains the records, with settings such as `defaultTest`. */
  root?: Fields;
  /** Whether every value is a cell's text. */
  isTabular?: boolean;
}

/** Top-level keys that may contain the records, in order of precedence. */
const RECORD_LIST_KEYS = ["testData", "tests", "examples", "exemplars", "rows", "data"];
const SETTING_KEYS = new Set(["messages", "evaluators", "prompts", "providers", "targets"]);

/** `variables` are the prompt's. They help to find a table's header. */
export function readDataset(file: DatasetFile, variables: readonly string[]): Dataset {
  const dataset = file.sheets
    ? { records: readTable(selectSheet(file.sheets), variables), isTabular: true }
    : parseText(file, variables);
  if (dataset.records.length > LIMITS.rowCount) throw createRowCountError();
  return dataset;
}

/** Returns the `evaluators` of a .prompt.yml file, or undefined if `file` has none. */
export function readEvaluators({ path, text }: DatasetFile): unknown {
  if (!/\.ya?ml$/i.test(path) || !text.includes("evaluators")) return undefined;
  const { value } = readYaml(replaceLoneCarriageReturns(text));
  return isRecord(value) ? value.evaluators : undefined;
}

function parseText({ path, text: source }: DatasetFile, variables: readonly string[]): Dataset {
  assertLineCount(source);
  const text = replaceLoneCarriageReturns(source.replace(/^\uFEFF/, ""));
  if (text.trim() === "") throw new InputError("invalidDataset", "the file is empty. Add at least one row.");
  const extension = /\.(\w+)$/.exec(path)?.[1]?.toLowerCase() ?? "";
  if (extension === "json" || extension === "jsonl" || extension === "ndjson")
    return isJsonLines(text, extension !== "json") ? { records: readJsonLines(text) } : extractRecords(readJson(text));
  if (extension === "yaml" || extension === "yml") return extractRecords(readYaml(text));
  if (extension === "csv" || extension === "tsv")
    return { records: readTable(parseDelimitedText(text, extension === "tsv", variables), variables), isTabular: true };
  throw new InputError(
    "unsupportedFeature",
    `the extension "${extension && `.${extension}`}" is not supported for exemplars. Use one of: ${DATASET_EXTENSIONS.map((name) => `.${name}`).join(", ")}.`,
  );
}

function assertLineCount(text: string): void {
  if (text.length <= LIMITS.lineCount) return;
  const lineEndingPattern = /\r\n?|\n/g;
  for (let lineCount = 1; lineEndingPattern.test(text); lineCount++) {
    if (lineCount > LIMITS.lineCount)
      throw new InputError("limitExceeded", `the line count exceeds the limit of ${LIMITS.lineCount}. Remove lines.`);
  }
}

/** Exports use ".json" for JSON Lines and ".jsonl" for an array, so the content takes precedence over the extension. */
function isJsonLines(text: string, hasJsonLinesExtension: boolean): boolean {
  if (hasJsonLinesExtension) return !/^\s*\[\s*\{/.test(text) || /^\s*\[.*\][ \t\r]*\n\s*\S/.test(text);
  const firstLine = /^\s*(\{.*)\r?\n\s*\{/.exec(text)?.[1];
  return firstLine !== undefined && catchInputError(() => readJson(firstLine)) !== undefined;
}

function extractRecords({ value, lines }: ParsedDocument): Dataset {
  const collection = isRecord(value) ? findRecordCollection(value) : value;
  const items: unknown = isRecord(collection) ? Object.values(collection) : collection;
  const reference = [items].flat().find((item) => typeof item === "string" && item.startsWith("file://"));
  if (typeof reference === "string") {
    throw new InputError(
      "unsupportedFeature",
      `the rows are in another file, "${reference}", which is not supported. Use that file as the exemplars, or inline it.`,
    );
  }
  if (!Array.isArray(items)) {
    throw new InputError("invalidDataset", 'no array of rows was found. Use the form [{"input": "…", "output": "…"}].');
  }
  return {
    records: items.map((item: unknown) => ({ value: item, line: lines.get(item) ?? lines.get(collection) ?? 1 })),
    root: isRecord(value) ? value : undefined,
  };
}

/** If `root` has none of `RECORD_LIST_KEYS`, returns its only array that is not one of `SETTING_KEYS`. */
function findRecordCollection(root: Fields): unknown {
  const key = RECORD_LIST_KEYS.find((name) => name in root);
  if (key !== undefined) return root[key];
  const arrayEntries = Object.entries(root).filter(([name, value]) => !SETTING_KEYS.has(name) && Array.isArray(value));
  return arrayEntries.length === 1 ? arrayEntries[0]![1] : undefined;
}

/** Stops after the first record that exceeds `LIMITS.rowCount`. */
function readJsonLines(text: string): SourceRecord[] {
  const records: SourceRecord[] = [];
  const counter = { valueCount: 0 };
  let line = 0;
  for (const [lineText] of text.matchAll(/[^\n]*(?:\n|$)/g)) {
    line++;
    if (lineText.trim() === "") continue;
    try {
      records.push({ line, value: readJson(lineText.trim(), line, counter).value });
    } catch (error) {
      if (!(error instanceof InputError) || error.code === "limitExceeded") throw error;
      records.push({ line, errorMessage: error.message });
    }
    if (records.length > LIMITS.rowCount) break;
  }
  return records;
}
