// The assertions of promptfoo tests and the evaluators of .prompt.yml files.

import { stringify } from "csv-stringify/sync";
import { expect, test } from "vitest";
import type { Options } from "../../src/formats/options.ts";
import { captureError, prepareTestDataset, prepareTestTask } from "../support/tasks.ts";

function prepareCells(cells: string[], options?: Options) {
  const text = stringify([["word", "__expected"], ...cells.map((cell, index) => [`word ${index}`, cell])]);
  return prepareTestDataset("a.csv", text, options);
}

function preparePromptFile(evaluators: object[], options?: Options) {
  const messages = [{ role: "user", content: "{{word}}" }];
  const file: [string, unknown] = [
    "a.prompt.yml",
    { messages, testData: [{ word: "hot", expected: "cold" }], evaluators },
  ];
  return prepareTestTask(file, file, options);
}

test.each([
  ["Note: cold", "exact", "equals", ["Note: cold"]],
  ['["a", "b"]', "exact", "equals", ['["a", "b"]']],
  ["contains: Cold", "contains", "contains", ["Cold"]],
  ['icontains-any: "1,5", a ""b"",, "c\\"d"', "contains", "icontains", ["1,5", 'a ""b""', 'c"d']],
  ["regex: ^c", "regex", undefined, ["^c"]],
  ["grade: is polite", "judge", undefined, ["is polite"]],
])("the cell %s has the metric %s and the comparison %s", (cell, metricName, assertion, expected) => {
  const { task, rows } = prepareCells([cell]);
  expect([task.metric.name, rows[0]!.assertion, rows[0]!.expected]).toEqual([metricName, assertion, expected]);
});

test("rows may mix equals and contains, and the user's metric replaces both", () => {
  const cells = ["equals: a", "icontains: b"];
  expect(prepareCells(cells).rows.map(({ assertion }) => assertion)).toEqual(["equals", "icontains"]);
  expect(prepareCells(cells, { metric: "f1" }).rows.map(({ assertion }) => assertion)).toEqual([undefined, undefined]);
});

test.each(["is-json", "similar(0.8): a", "not-contains: a", "contains-all: a,b", "g-eval: a", "rouge-n: a"])(
  "the cell %s is rejected by its type",
  (cell) => expect(captureError(() => prepareCells([cell])).message).toContain(`"${/^[\w-]+/.exec(cell)![0]}"`),
);

test("defaultTest supplies variables and an assertion, whose variable is not sent", () => {
  const { rows, request } = prepareTestDataset(
    "a.yaml",
    {
      defaultTest: { vars: { tone: "plain" }, assert: [{ type: "icontains", value: "{{ opposite }}" }] },
      tests: [{ vars: { word: "hot, in a {{tone}} tone", opposite: "cold" } }],
    },
    {},
    "{{word}} ({{tone}})",
  );
  expect(rows).toMatchObject([{ expected: ["cold"], assertion: "icontains" }]);
  expect(request.messages).toEqual([{ role: "user", content: "hot, in a plain tone (plain)" }]);
});

test("equals with an object compares JSON values", () => {
  const tests = [{ vars: { word: "a" }, assert: [{ type: "equals", value: { n: 1 } }] }];
  expect(prepareTestDataset("a.yaml", tests).task.metric.name).toBe("json");
});

test("a variable of a test without an assertion is not assumed to be the expected output", () => {
  const tests = [{ vars: { text: "Hello", language: "Welsh" } }];
  expect(captureError(() => prepareTestDataset("a.yaml", tests)).code).toBe("ambiguousColumns");
});

const EQUALS = { type: "equals", value: "a" };

test.each([
  ["2 assertions", { assert: [EQUALS, EQUALS] }],
  ["constructor", { assert: [{ type: "constructor", value: "a" }] }],
  ["transform", { assert: [{ ...EQUALS, transform: "output.trim()" }] }],
  ["suffix", { options: { suffix: "!" } }],
  ["$ref", { assert: [{ $ref: "#/shared" }] }],
  ["{{word | upper}}", { assert: [{ type: "equals", value: "{{word | upper}}" }] }],
  ["file://a.txt", { assert: [{ type: "equals", value: "file://a.txt" }] }],
  ["file://a.py", { vars: { word: "file://a.py" } }],
  ["expansion", { vars: { word: ["a", "b"] } }],
])("a test with %s is rejected by name", (name, overrides) => {
  const tests = [{ vars: { word: "a" }, assert: [EQUALS], ...overrides }];
  expect(captureError(() => prepareTestDataset("a.yaml", tests)).message).toContain(name);
});

test.each([
  [{ equals: "{{expected}}" }, "equals", "cold"],
  [{ contains: "is {{expected}}" }, "icontains", "is cold"],
])("the evaluator %j is the comparison %s", (criteria, assertion, expected) => {
  expect(preparePromptFile([{ string: criteria }]).rows).toMatchObject([{ assertion, expected: [expected] }]);
});

test("a prompt file's evaluator applies to a separate dataset", () => {
  const prompt = {
    messages: [{ role: "user", content: "{{text}}" }],
    evaluators: [{ string: { contains: "{{expected}}" } }],
  };
  expect(prepareTestTask(["a.prompt.yml", prompt]).rows[0]).toMatchObject({
    assertion: "icontains",
    expected: ["cold"],
  });
});

test.each([
  ["startsWith", { string: { startsWith: "c" } }],
  ["github/similarity", { uses: "github/similarity" }],
  ["llm", { llm: { prompt: "Rate it." } }],
])("the evaluator %s requires the user's metric", (name, evaluator) => {
  expect(captureError(() => preparePromptFile([evaluator]))).toMatchObject({
    code: "unsupportedFeature",
    message: expect.stringContaining(`"${name}"`),
    question: { metricNames: [] },
  });
  expect(preparePromptFile([evaluator], { metric: "f1" }).rows).toMatchObject([{ expected: ["cold"] }]);
});
