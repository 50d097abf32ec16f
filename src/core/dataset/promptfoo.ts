// Reads a promptfoo test: its variables and its assertions, with the file's `defaultTest` applied.

import { mapValues, omit, omitBy } from "es-toolkit";
import { InputError } from "../base/errors.ts";
import { formatValue, isBlank, isRecord } from "../parsing/values.ts";
import { parseAssertionCell, parseAssertionList, type SourceAssertion, substituteFields } from "./assertions.ts";
import type { Fields } from "./fields.ts";
import type { Dataset } from "./records.ts";

export interface PromptfooTest {
  variables: Fields;
  assertions: SourceAssertion[];
  usesDefaultAssertions: boolean;
}

const FILE_PREFIX = "file://";
/** Keys of a test, or of its options, that change the request, the output or the score. */
const UNSUPPORTED_KEYS = [
  "transform",
  "transformVars",
  "postprocess",
  "prefix",
  "suffix",
  "storeOutputAs",
  "providerOutput",
  "rubricPrompt",
  "assertScoringFunction",
];
/** promptfoo expands a glob, runs a script, and converts a document or a media file. */
const UNSUPPORTED_FILE_PATTERN = /\*|\.([cm]?[jt]s|py|pdf|png|jpe?g|gif|webp|bmp|svg|mp[34]|m4a|wav|webm|ogg)(:\w+)?$/i;

/** Returns the file's `defaultTest`. Throws if the file uses a feature that changes every test. */
export function getDefaultTest(root: Fields | undefined): Fields | undefined {
  if (root?.scenarios) throw createFeatureError('"scenarios"', 'List each test under "tests".');
  if (isBlank(root?.defaultTest)) return undefined;
  if (!isRecord(root?.defaultTest)) throw createFeatureError('a "defaultTest" in another file', "Inline it.");
  assertSupportedKeys(root.defaultTest);
  return root.defaultTest;
}

/** Returns undefined if `record` is not a promptfoo test. `referencedFiles` has the text of each `file://` path. */
export function readPromptfooTest(
  record: Fields,
  defaultTest: Fields | undefined,
  referencedFiles: ReadonlyMap<string, string>,
): PromptfooTest | undefined {
  const test = parseTest(record, defaultTest);
  if (!test) return undefined;
  assertSupportedKeys(test);
  const options = { ...getRecord(defaultTest?.options), ...getRecord(test.options) };
  const variables = mapValues(getVariables(test, defaultTest), (value, name) => {
    if (Array.isArray(value) && typeof value[0] === "string" && !options.disableVarExpansion) {
      const fix = 'Write one test for each value, or set the option "disableVarExpansion" to send the list.';
      throw createFeatureError(`expansion of the list in the variable "${name}"`, fix);
    }
    const path = getFilePath(value);
    if (path === undefined) return value;
    const text = referencedFiles.get(path);
    if (text !== undefined) return text.trim();
    throw createFeatureError(`the variable "${name}" is "${FILE_PREFIX}${path}", which`, "Refer to one text file.");
  });
  return {
    variables: mapValues(variables, (value) =>
      typeof value === "string" ? substituteFields(value, variables) : value,
    ),
    assertions: parseAssertionList(test.assert),
    usesDefaultAssertions: !options.disableDefaultAsserts,
  };
}

/** Lists the text files that variables refer to with `file://`. The paths are relative to the dataset file. */
export function listReferencedFiles({ records, root }: Dataset): string[] {
  const defaultTest = getDefaultTest(root);
  const paths = records.flatMap((record) => {
    const test = "value" in record && isRecord(record.value) ? parseTest(record.value, defaultTest) : undefined;
    return test ? Object.values(getVariables(test, defaultTest)).flatMap((value) => getFilePath(value) ?? []) : [];
  });
  return [...new Set(paths)].filter((path) => !UNSUPPORTED_FILE_PATTERN.test(path));
}

/** Converts a table's row, whose special columns start with "__", to the form of a YAML test. */
function parseTest(record: Fields, defaultTest: Fields | undefined): Fields | undefined {
  if (isRecord(record.vars) || (typeof record.vars === "string" && (defaultTest || record.assert))) return record;
  if (defaultTest || Array.isArray(record.assert))
    return { ...record, vars: omit(record, ["assert", "description", "metadata", "options", "threshold"]) };
  if (!("__expected" in record || "__expected1" in record)) return undefined;
  const specialCells = Object.entries(record).filter(([name, cell]) => name.startsWith("__") && !isBlank(cell));
  return {
    vars: omitBy(record, (_cell, name) => name.startsWith("__")),
    options: Object.fromEntries(specialCells.map(([name, cell]) => [name.slice("__".length), cell])),
    assert: specialCells
      .filter(([name]) => name.startsWith("__expected"))
      .map(([, cell]) => parseAssertionCell(formatValue(cell))),
  };
}

function getVariables(test: Fields, defaultTest: Fields | undefined): Fields {
  return { ...getRecord(defaultTest?.vars), ...getRecord(test.vars) };
}

function assertSupportedKeys(test: Fields): void {
  if (typeof test.vars === "string")
    throw createFeatureError('a string in "vars"', "Write the variables as an object.");
  const key = UNSUPPORTED_KEYS.find((name) => test[name] ?? getRecord(test.options)[name]);
  if (key !== undefined) throw createFeatureError(`"${key}"`, "Remove it.");
}

function getFilePath(value: unknown): string | undefined {
  return typeof value === "string" && value.startsWith(FILE_PREFIX) ? value.slice(FILE_PREFIX.length) : undefined;
}

function getRecord(value: unknown): Fields {
  return isRecord(value) ? value : {};
}

function createFeatureError(feature: string, fix: string): InputError {
  return new InputError("unsupportedFeature", `${feature} is not supported in a promptfoo test. ${fix}`);
}
