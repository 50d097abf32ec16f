// Editing and filtering of generated instructions.

import { expect, test } from "vitest";
import { findLeakedRow } from "../../src/core/prompt/leakage.ts";
import { InstructionEditor } from "../../src/core/search/instruction-editor.ts";
import { extractFirstSentence, isValidInstruction, refersToExamples } from "../../src/core/search/proposal-filters.ts";

const TAG_PATTERN = /\{\{\w+\}\}/g;
const TRAINING_ROWS = [{ id: "1", line: 4, inputs: { text: "My parcel never came" }, expected: ["shipping problem"] }];

test.each([
  ["Answer.", "New."],
  ["Be brief. Never guess.", "Be brief. Never guess. New."],
  ["You work for {{firm}} today.", "You work for {{firm}} today. New."],
  ["Classify: {{text}}", "New.\nClassify: {{text}}"],
  ["Sort it.\nTicket:\n{{text}}\nTeam:", "New.\nTicket:\n{{text}}\nTeam:"],
])("mergeSentence changes %j to %j", (instruction, expected) => {
  expect(new InstructionEditor(instruction, TAG_PATTERN).mergeSentence("New.")).toBe(expected);
});

test("applyRewrite rejects a rewrite that omits a rule", () => {
  const editor = new InstructionEditor("Route each ticket to a team. Refunds over 500 go to finance.", TAG_PATTERN);
  const completeRewrite = "Route each ticket to a team. Use one word. Refunds over 500 go to finance.";
  expect(editor.applyRewrite("Route each ticket to a team, in one word.")).toBeUndefined();
  expect(editor.applyRewrite(completeRewrite)).toBe(completeRewrite);
});

test("extractFirstSentence returns only a complete sentence", () => {
  expect(extractFirstSentence({ text: " use 3.5, e.g. this. And more", truncated: true })).toBe("use 3.5, e.g. this.");
  expect(extractFirstSentence({ text: "add the two", truncated: true })).toBeUndefined();
});

test.each([
  "Add one.",
  "Give the opposite of the word.",
  "Decide whether the ticket is a shipping problem.",
  "Reply with the team's name.",
  'Reply with "yes" if the input is a question, and "no" otherwise.',
  "Classify the requested functionality.",
  "If it is urgent, say so. If it is not, name the team.",
])("isValidInstruction accepts %j", (text) => {
  expect(isValidInstruction(text, TRAINING_ROWS)).toBe(true);
});

test.each([
  "Add it.",
  "Say it and say it and say it and say it and say it.",
  "Shipping problem.",
  "<think>Hmm, so",
  'Reply with "Hello there."',
  'Reply with the following sentence: "It is 180."',
  "Write a Python function.",
  "Input: hot Output: cold",
  "The instruction is:",
])("isValidInstruction rejects %j", (text) => {
  expect(isValidInstruction(text, TRAINING_ROWS)).toBe(false);
});

test.each([
  ["The first output is too long.", true],
  ["Answer as in the Last Example.", true],
  ["These examples are about shipping.", true],
  ["Follow the above examples.", true],
  ["Output the first letter of the word.", false],
  ["Name the team, for example billing.", false],
  ["List examples of the category.", false],
])("refersToExamples(%j) is %s", (text, expected) => {
  expect(refersToExamples(text)).toBe(expected);
});

test("findLeakedRow returns the row whose input occurs in the text", () => {
  expect(findLeakedRow("If my parcel never came, say so.", "", TRAINING_ROWS)).toBe(TRAINING_ROWS[0]);
  expect(findLeakedRow("Name the problem.", "", TRAINING_ROWS)).toBeUndefined();
});
