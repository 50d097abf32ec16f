// Which columns reach the model, which contain the expected output, and when the user must decide.

import { range } from "es-toolkit";
import { expect, test } from "vitest";
import { captureError, prepareTestDataset, prepareTestTask } from "../support/tasks.ts";

/** Returns 24 labeled rows, each with the fields that `getFields` adds. */
function createRows(getFields: (index: number, label: number) => object) {
  return range(24).map((index) => ({ text: `Message ${index}`, label: index % 3, ...getFields(index, index % 3) }));
}

const TEAMS = ["sales", "legal", "support"];

test.for<[description: string, getFields: (index: number, label: number) => object]>([
  ["the label's name", (_index, label) => ({ label_name: TEAMS[label] })],
  ["an earlier output", (index, label) => ({ prediction: index < 20 ? label : 9 })],
  ["an explanation", (index) => ({ Explanation: `Reason ${index}` })],
  ["identifiers", (index) => ({ id: index, traceId: `t${index}`, _xact: index })],
  ["timestamps", (index) => ({ created_at: `2026-01-${index + 1}`, updated: index })],
  ["columns without values", () => ({ context: null, hint: "" })],
  ["a sparse remark", (index) => ({ notes: index === 3 ? "Disputed" : "" })],
])("the model does not see %s", ([, getFields]) => {
  expect(prepareTestDataset("a.json", createRows(getFields)).rows[0]!.inputs).toEqual({ text: "Message 0" });
});

test.for<[column: string, getValue: (index: number, label: number) => unknown]>([
  ["team", (_index, label) => TEAMS[label]],
  ["queue", (index, label) => `${TEAMS[label]} ${index % 2}`],
  ["previous", (index, label) => (index < 20 ? label : 9)],
  ["file", (index, label) => `data/${label}/${"a".repeat(index)}.txt`],
  ["comment", (index) => `Comment ${index}`],
  ["model_answer", (index) => `A text to grade, ${index}`],
  ["solution", (index) => `Steps ${index}`],
  ["logged", (index) => `2026-02-03T10:00:${10 + index}Z`],
])("the column %s is a question that --inputs resolves", ([column, getValue]) => {
  const rows = createRows((index, label) => ({ [column]: getValue(index, label) }));
  expect(captureError(() => prepareTestDataset("a.json", rows))).toMatchObject({
    code: "ambiguousColumns",
    message: expect.stringMatching(`"${column}".*--inputs`),
    question: { columnNames: ["text", column], inputColumnNames: ["text"] },
  });
  for (const inputs of [["text"], ["text", column]])
    expect(Object.keys(prepareTestDataset("a.json", rows, { inputs }).rows[0]!.inputs)).toEqual(inputs);
});

test.each([
  ["ticket,plan,output\nRefund me,free,billing\nAdd tabs,team,feature\n", ["ticket", "plan"]],
  ["id,notes,label\n1,Coughs at night,asthma\n2,Sore knee,sprain\n", ["notes"]],
  ["user_id,comment,label\n7,Go away,toxic\n8,Welcome,ok\n", ["comment"]],
  ["student_answer,label\nIt boils,right\nIt melts,wrong\n", ["student_answer"]],
  ["input,output,notes\nhot,cold,An easy one\nup,down,Disputed\n", ["input"]],
  ["question,answer_choices,answer\nRed?,A or B,A\nBlue?,B or C,C\n", ["question", "answer_choices"]],
  ["inputs.question,outputs.answer\nRed?,no\nBlue?,yes\n", ["inputs.question"]],
])("%j has the inputs %j", (text, inputs) => {
  expect(Object.keys(prepareTestDataset("a.csv", text).rows[0]!.inputs)).toEqual(inputs);
});

test("a bookkeeping column that the prompt mentions is a question", () => {
  const rows = createRows((index) => ({ order_id: `A-${index}` }));
  expect(captureError(() => prepareTestDataset("a.json", rows, {}, "Check the order ID.")).code).toBe(
    "ambiguousColumns",
  );
});

test("an unknown column of an export is a question", () => {
  const text = "input,expected,run_id,created_at,is_root\nhot,cold,r1,2026-01-01,true\n";
  expect(captureError(() => prepareTestDataset("a.csv", text)).message).toContain('"is_root"');
});

test("a prompt with its own user message needs no question about other columns", () => {
  const rows = createRows((_index, label) => ({ team: TEAMS[label] }));
  const { request } = prepareTestTask(["p.json", [{ role: "user", content: "Route {{text}}" }]], ["a.json", rows]);
  expect(request.messages).toEqual([{ role: "user", content: "Route Message 0" }]);
});

test.each([
  ["text,reference,label", ["reference", "label"]],
  ["text,reference,category", ["reference", "category"]],
  ["text,gold_answer,verdict", ["gold_answer", "verdict"]],
])("the header %s has an ambiguous expected column", (header, columnNames) => {
  expect(captureError(() => prepareTestDataset("a.csv", `${header}\na,b,c\n`))).toMatchObject({
    question: { columnNames },
  });
});

test("a split column assigns rows and is not sent", () => {
  const text = "text,Split,label\na,TRAIN,x\nb,dev,y\nc,test,x\nd,,y\ne,later,x\n";
  const { rows, problems, request } = prepareTestDataset("a.csv", text);
  expect(rows.map(({ split }) => split)).toEqual(["training", "validation", "test", undefined]);
  expect(request.messages.at(-1)!.content).toBe("a");
  expect(problems).toMatchObject([{ line: 6, kind: "broken", message: expect.stringContaining('"later"') }]);
});

test("a split column that the prompt or --inputs uses is data", () => {
  const text = "text,split,label\na,7-10,x\nb,test,y\n";
  for (const { rows } of [
    prepareTestDataset("a.csv", text, { inputs: ["text", "split"] }),
    prepareTestDataset("a.csv", text, {}, "{{text}} {{split}}"),
  ])
    expect(rows.map((row) => [row.inputs.split, row.split])).toEqual([
      ["7-10", undefined],
      ["test", undefined],
    ]);
});

test.each([
  ["a.jsonl", '{"a":"1","b":"x","output":"y"}\n{"a":"2","output":"y"}\n', 2],
  ["a.jsonl", '{"a":"1","b":"x","output":"y"}\n{"a":"2","b":null,"output":"y"}\n', 2],
  ["a.csv", "a,b,output\n1,x,y\n2,,y\n", 3],
])("%s with %j lacks a variable's value on line %d", (fileName, text, line) => {
  expect(prepareTestDataset(fileName, text, {}, "{{a}} {{b}}").problems).toMatchObject([{ line, kind: "broken" }]);
});

test("a variable may be empty if many rows leave it empty, the template tests it, or it has a default", () => {
  expect(prepareTestDataset("a.csv", "a,b,output\n1,x,y\n2,,y\n3,,y\n", {}, "{{a}} {{b}}").problems).toEqual([]);
  const dataset: [string, unknown] = [
    "a.json",
    [
      { a: "1", output: "y" },
      { a: "2", b: "x", output: "y" },
    ],
  ];
  expect(prepareTestTask(["p.j2", "{{ a }}{% if b %} {{ b }}{% endif %}"], dataset).problems).toEqual([]);
  const dotprompt = "---\ninput:\n  default:\n    b: plain\n---\n{{a}} {{b}}";
  expect(prepareTestTask(["p.prompt", dotprompt], dataset).rows[0]!.inputs).toEqual({ a: "1", b: "plain" });
});

test("a dotted variable prefers its own column to a column named like its last key", () => {
  const rows = [{ product: { label: "Lamp" }, label: "home" }];
  expect(prepareTestDataset("a.json", rows, {}, "{{product.label}}").request.messages[0]!.content).toBe("Lamp");
});
