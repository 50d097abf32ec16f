// Lists, wrapped exports, nested numbers and conversations in dataset rows.

import { expect, test } from "vitest";
import { captureError, prepareTestDataset, prepareTestTask } from "../support/tasks.ts";

test.each([
  [`"['St. John\\'s', ""O'Hare""]"`, ["St. John's", "O'Hare"]],
  ["['red' 'crimson']", ["red", "crimson"]],
  ["['caf\\xe9']", ["café"]],
  [`"{'paid': True, 'note': None}"`, ['{"paid":true,"note":null}']],
  ["[citation needed]", ["[citation needed]"]],
])("the cell %s has the expected values %j", (cell, expected) => {
  expect(prepareTestDataset("a.csv", `input,output\na,${cell}\n`).rows[0]!.expected).toEqual(expected);
});

test("a Python list among the plain strings of a JSON file is text", () => {
  const rows = [
    { input: "print(list('a'))", output: "['a']" },
    { input: "print(1)", output: "1" },
  ];
  expect(prepareTestDataset("a.json", rows).rows[0]!.expected).toEqual(["['a']"]);
});

test("lists from a small set of labels require a metric", () => {
  const text = `input,output\na,"['red', 'big']"\nb,['red']\nc,"['big', 'old']"\n`;
  expect(captureError(() => prepareTestDataset("a.csv", text))).toMatchObject({
    message: expect.stringMatching(/--metric set.*--metric exact/),
    question: { metricNames: ["set", "exact"] },
  });
  expect(prepareTestDataset("a.csv", text, { metric: "exact" }).rows[0]!.expected).toEqual(["red", "big"]);
  const { rows } = prepareTestDataset("a.csv", `${text}d,[]\n`, { metric: "json" });
  expect(rows.map(({ expected }) => expected)).toEqual([['["red","big"]'], ['["red"]'], ['["big","old"]'], ["[]"]]);
});

test.each(["nan", "#DIV/0!"])("the expected value %s is missing unless a metric is selected", (cell) => {
  const text = `input,output\na,1\nb,${cell}\n`;
  expect(prepareTestDataset("a.csv", text).problems).toMatchObject([{ line: 3, kind: "broken" }]);
  expect(prepareTestDataset("a.csv", text, { metric: "exact" }).problems).toEqual([]);
});

test.each([
  ["a.json", [{ name: "first", inputs: { word: "hot" }, outputs: { opposite: "cold" } }]],
  ["a.json", [{ input: { word: "hot" }, expected: { answer: "cold" } }]],
  ["a.json", [{ inputs: { word: "hot" }, outputs: "warm", expectations: { expected_response: "cold" } }]],
  ["a.json", [{ item: { word: "hot" }, output: "cold" }]],
  ["a.csv", `inputs,outputs\n"{""word"": ""hot""}",{'answer': 'cold'}\n`],
])("%s with %j is unwrapped", (fileName, content) => {
  const [row] = prepareTestDataset(fileName, content).rows;
  expect([row!.inputs, row!.expected]).toEqual([{ word: "hot" }, ["cold"]]);
});

test("an object is one answer if the prompt asks for JSON, and otherwise may be a wrapper", () => {
  const rows = [{ input: "Where?", answers: { text: ["Rome", "Roma"], start: [4, 9] } }];
  expect(prepareTestDataset("a.json", rows, {}, "Reply in JSON.").task.metric.name).toBe("fields");
  expect(captureError(() => prepareTestDataset("a.json", rows))).toMatchObject({
    question: { columnNames: ["answers", "answers.text", "answers.start"] },
  });
  const [row] = prepareTestDataset("a.json", rows, { expected: "answers.text" }).rows;
  expect([row!.inputs, row!.expected]).toEqual([{ input: "Where?" }, ["Rome", "Roma"]]);
});

test.each([
  ["p.txt", "{{bill.id}} {{bill.total}}"],
  ["p.j2", "{{ bill.id }} {% if bill.total > 1 %}{{ bill.total }}{% endif %}"],
  ["p.hbs", "{{#with bill}}{{id}} {{total}}{{/with}}"],
])("%s renders nested numbers as written", (fileName, template) => {
  const text = '[{"bill": {"id": 98765432109876543210, "total": 2.50}, "output": {"sum": [1.0, 1e3]}}]';
  const { request, rows } = prepareTestTask([fileName, template], ["a.json", text]);
  expect(request.messages[0]!.content).toBe("98765432109876543210 2.50");
  expect(rows[0]!.expected).toEqual(['{"sum":[1.0,1e3]}']);
});

test("a nested YAML number that JSON cannot spell keeps its text", () => {
  expect(prepareTestDataset("a.yaml", "- {input: a, output: {code: 007}}").rows[0]!.expected).toEqual([
    '{"code":"007"}',
  ]);
});

function createConversation(systemText: string, content: unknown = "When?") {
  return {
    messages: [
      { role: "system", content: systemText },
      { role: "user", content },
      { role: "assistant", content: "Monday" },
    ],
  };
}

test("system messages are sent only if they vary between rows", () => {
  const getContents = (systemTexts: string[], promptText?: string) =>
    prepareTestDataset(
      "a.json",
      systemTexts.map((text) => createConversation(text)),
      {},
      promptText,
    ).request.messages.map(({ content }) => content);
  expect(getContents(["Be brief.", "Be brief."])).toEqual(["Answer.", "When?"]);
  expect(getContents(["Bins: Monday", "Post: Monday"])).toEqual(["Answer.", "Bins: Monday", "When?"]);
  expect(getContents(["Bins: Monday", "Post: Monday"], "{{system}}. {{input}}")).toEqual(["Bins: Monday. When?"]);
});

test("a conversation may have text parts and a split, or end with the user", () => {
  const parts = [
    { type: "text", text: "One" },
    { type: "text", text: "Two" },
  ];
  expect(prepareTestDataset("a.json", [{ ...createConversation("x", parts), split: "test" }]).rows).toMatchObject([
    { inputs: { input: "One\nTwo" }, split: "test" },
  ]);
  const [row] = prepareTestDataset("a.json", [
    { messages: [{ role: "user", content: "When?" }], reference_answer: "Monday", topic: "days" },
  ]).rows;
  expect([row!.inputs, row!.expected]).toEqual([{ input: "When?" }, ["Monday"]]);
  const image = [{ type: "image_url", image_url: { url: "a.png" } }];
  expect(captureError(() => prepareTestDataset("a.json", [createConversation("x", image)])).message).toContain(
    "images",
  );
});
