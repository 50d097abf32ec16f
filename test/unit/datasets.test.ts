// Parsing of dataset files, inference of their columns, and assignment of rows to splits.

import { stringify } from "csv-stringify/sync";
import { range } from "es-toolkit";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import type { ErrorCode } from "../../src/core/base/errors.ts";
import { LIMITS } from "../../src/core/base/limits.ts";
import { splitRows } from "../../src/core/dataset/splits.ts";
import { computeRowId } from "../../src/core/model/dataset-row.ts";
import type { Options } from "../../src/formats/options.ts";
import { captureError, prepareTestDataset } from "../support/tasks.ts";

/** Returns each row's inputs, followed by its expected values. */
function readRowValues(fileName: string, content: unknown) {
  return prepareTestDataset(fileName, content).rows.map(({ inputs, expected }) => [
    ...Object.values(inputs),
    ...expected,
  ]);
}

test.each([
  ["a.json", '\uFEFF[{"input": "hot", "output": "cold"},]'],
  ["a.json", { examples: { 1: { input: "hot", output: "cold" } } }],
  ["a.jsonl", '{"input": "hot", "output": "cold"}\r\n\r\n'],
  [
    "a.jsonl",
    '{"messages": [{"role": "system", "content": "x"}, {"role": "user", "content": "hot"}, {"role": "assistant", "content": "cold"}]}',
  ],
  ["a.jsonl", '{"input": [{"role": "user", "content": "hot"}], "ideal": "cold"}'],
  ["a.yaml", "tests:\n  - vars: {word: hot}\n    assert:\n      - {type: equals, value: cold}\n"],
  ["a.csv", "\uFEFFInput;Expected Output\r\nhot;cold\r\n;\r\n"],
  ["a.csv", "My examples,\n,\ninput,output\nhot,cold\n"],
  ["a.csv", "id,word,__expected\n1,hot,cold\n"],
  ["a.tsv", "question\tanswer\nhot\tcold\n"],
])("%s with %j parses as one row", (fileName, content) => {
  expect(readRowValues(fileName, content)).toEqual([["hot", "cold"]]);
});

test.each([
  ["JSON Lines in a .json file", "a.json", '{"input": "hot", "output": "cold"}\n{"input": "up", "output": "down"}\n'],
  [
    "an array in a .jsonl file",
    "a.jsonl",
    '[\n{"input": "hot", "output": "cold"},\n{"input": "up", "output": "down"}\n]',
  ],
  ["an empty last column", "a.csv", "word,label,notes\nhot,cold,\nup,down,\n"],
  ["a sparse last column", "a.csv", "word,label,remark\nhot,cold,\nup,down,checked\n"],
  ["rows without their last cells", "a.tsv", "word\tlabel\tnotes\nhot\tcold\nup\tdown\n"],
  ["a caption as wide as the table", "a.csv", "Exported,2026-05-04\nword,label\nhot,cold\nup,down\n"],
  ["a title above a blank row", "a.csv", "Opposites,draft\n\nword,label\nhot,cold\nup,down\n"],
  ["a key and a value above the header", "a.csv", "Source,handbook\ninput,output\nhot,cold\nup,down\n"],
  ["a title with another delimiter", "a.csv", "Opposites, first draft\nword;label\nhot;cold\nup;down\n"],
  ["a row index and a margin", "a.csv", ",word,label,\n0,hot,cold,\n1,up,down,\n"],
  ["a repeated header", "a.csv", "word,label\nhot,cold\nword,label\nup,down\n"],
  ["every cell quoted", "a.tsv", '"word"\t"label"\n"hot"\t"cold"\n"up"\t"down"\n'],
])("a file with %s has two rows", (_description, fileName, content) => {
  expect(readRowValues(fileName, content)).toEqual([
    ["hot", "cold"],
    ["up", "down"],
  ]);
});

test("a row of totals is reported", () => {
  const text = "input,output\na,2\nb,3\nTotal,5\n";
  expect(prepareTestDataset("a.csv", text).problems).toMatchObject([{ line: 4, kind: "broken" }]);
});

test("a caption above a blank row is not the header, whatever the column names", () => {
  const text = "Report,May 2026\n\nword,opposite\nhot,cold\n";
  expect(prepareTestDataset("a.csv", text, { expected: "opposite" }).rows).toMatchObject([{ line: 4 }]);
});

test("a data row whose label is a column name is not the header", () => {
  const text = "turn,act\nWho is it?,question\nIt is me.,answer\nAt noon.,answer\n";
  expect(prepareTestDataset("a.csv", text, { expected: "act" }).rows).toHaveLength(3);
});

test.each([
  ['"Stop\tx\nA 5" nail\ty', ['"Stop', 'A 5" nail']],
  ['"Stop\tx\nThe nail is 5"\ty', ['"Stop', 'The nail is 5"']],
  ['"Stop" he said\tx\nGo\ty', ['"Stop" he said', "Go"]],
  ['"Stop"\tx\nGo\ty', ['"Stop"', "Go"]],
  ['"A 5"" nail"\tx\nGo\ty', ['A 5" nail', "Go"]],
  ['"Two\nlines"\tx\n"a\tb"\ty', ["Two\nlines", "a\tb"]],
])("the TSV rows %j have the inputs %j", (text, inputs) => {
  expect(readRowValues("a.tsv", `text\tlabel\n${text}\n`).map(([input]) => input)).toEqual(inputs);
});

test("quoted cells survive the parser's chunk boundaries", () => {
  const rows = range(30_000).map((index) => [`"${index}",\n${'""'.repeat(index % 30)}.`, `label ${index}`]);
  const prepared = prepareTestDataset("a.csv", stringify([["input", "output"], ...rows]));
  expect(prepared.rows.map(({ inputs, expected }) => [inputs.input, ...expected])).toEqual(rows);
  expect(prepared.rows.at(-1)!.line).toBe(60_000);
});

test("arbitrary cells round-trip through CSV", async () => {
  const cellArbitrary = fc
    .array(fc.constantFrom("a", ",", ";", '"', "\n", " ", "é", "\t"), { maxLength: 6 })
    .map((characters) => `x${characters.join("")}y`);
  await fc.assert(
    fc.property(
      fc.array(fc.tuple(cellArbitrary, cellArbitrary), { minLength: 1, maxLength: 5 }),
      fc.constantFrom(",", ";", "\t"),
      (rows, delimiter) => {
        expect(readRowValues("a.csv", stringify([["input", "output"], ...rows], { delimiter }))).toEqual(rows);
      },
    ),
  );
});

test.each([
  ['[{"input": "a", "output": ["x", "y"]}]', ["x", "y"], "exact"],
  ['[{"input": "a", "output": 1.50}]', ["1.50"], "number"],
  ['[{"input": "a", "output": 12345678901234567890}]', ["12345678901234567890"], "exact"],
  ['[{"input": "a", "output": {"k": 1}}]', ['{"k":1}'], "fields"],
  ['[{"input": "a", "output": "B"}]', ["B"], "choice"],
])("%s has the expected values %j and the default metric %s", (text, expected, metricName) => {
  expect(prepareTestDataset("a.json", text)).toMatchObject({
    rows: [{ expected }],
    task: { metric: { name: metricName } },
  });
});

test("invalid, duplicate and conflicting rows are reported with their lines", () => {
  expect(prepareTestDataset("a.csv", "input,output\na,1\nb,\na,1\na,2\nc,1,2\n").problems).toMatchObject([
    { line: 3, kind: "broken" },
    { line: 4, kind: "repeated", message: "the row repeats line 2." },
    { line: 5, kind: "contradictory", message: expect.stringContaining("line 2 has the same inputs") },
    { line: 6, kind: "broken" },
  ]);
});

test("an ambiguous expected-output column must be selected with the option expected", () => {
  const text = "english,german\ndog,Hund\n";
  expect(captureError(() => prepareTestDataset("a.csv", text))).toMatchObject({
    code: "ambiguousColumns",
    file: "a.csv",
    question: { columnNames: ["english", "german"] },
  });
  expect(prepareTestDataset("a.csv", text, { expected: "German" }).rows).toMatchObject([{ expected: ["Hund"] }]);
});

test.each<[Options, string]>([
  [{ expected: "french" }, 'expected specifies the column "french"'],
  [{ inputs: ["french"] }, 'inputs specifies the column "french"'],
  [{ expected: "german", inputs: ["german"] }, 'expected is "german"'],
])("the column options %j are invalid, and the message names the option and its value", (options, message) => {
  expect(captureError(() => prepareTestDataset("a.csv", "english,german\ndog,Hund\n", options))).toMatchObject({
    code: "invalidOption",
    message: expect.stringContaining(message),
  });
});

test.for<[description: string, fileName: string, code: ErrorCode, line: number | undefined, text: string]>([
  ["a missing comma", "a.json", "syntaxError", 2, '[\n{"input": "a" "output": "b"}]'],
  ["a duplicate key", "a.json", "syntaxError", 2, '[{"input": "a",\n"input": "b"}]'],
  ["a duplicate key", "a.yaml", "syntaxError", 2, "- input: a\n  input: b\n"],
  ["an unquoted template", "a.yaml", "syntaxError", 2, "- input: a\n  output: {{input}}\n"],
  ["an unterminated quote", "a.csv", "syntaxError", 3, 'input,output\na,b\nc,"d\n'],
  ["a duplicate column", "a.csv", "invalidDataset", 1, "input,input\na,b\n"],
  ["a message without a role", "a.jsonl", "invalidDataset", 1, '{"messages": [{"content": "a"}]}'],
  ["no content", "a.csv", "invalidDataset", undefined, " \n"],
  ["excessive nesting", "a.json", "limitExceeded", 1, "[".repeat(100_000)],
  ["excessive nesting", "a.yaml", "limitExceeded", 1, "[".repeat(100) + "]".repeat(100)],
  ["deep unterminated nesting", "a.yaml", "syntaxError", 1, "[".repeat(100_000)],
  ["too many rows", "a.csv", "limitExceeded", undefined, `input,output\n${"a,b\n".repeat(LIMITS.rowCount + 1)}`],
  ["too many rows", "a.json", "limitExceeded", undefined, `[${"1,".repeat(LIMITS.rowCount)}1]`],
  ["too many separators", "a.yaml", "limitExceeded", undefined, "- a\n".repeat(LIMITS.yamlSeparatorCount / 2)],
  ["an unsupported extension", "a.parquet", "unsupportedFeature", undefined, "PK"],
])("a dataset with %s (%s) is rejected as %s", ([, fileName, code, line, text]) => {
  expect(captureError(() => prepareTestDataset(fileName, text))).toMatchObject({ code, file: fileName, line });
});

test("adding rows does not change the split of an existing row", async () => {
  const createSplits = (rowCount: number) => {
    const rows = range(rowCount).map((line) => {
      const inputs = { text: `${line}` };
      return { inputs, expected: [""], line, id: computeRowId({ inputs }) };
    });
    return splitRows(rows, () => false, true);
  };
  await fc.assert(
    fc.property(fc.integer({ min: 30, max: 90 }), (rowCount) => {
      const [originalSplits, extendedSplits] = [createSplits(rowCount), createSplits(rowCount + 40)];
      for (const name of ["training", "validation", "test"] as const)
        expect(extendedSplits[name]).toEqual(expect.arrayContaining(originalSplits[name]));
    }),
    { numRuns: 10 },
  );
});
