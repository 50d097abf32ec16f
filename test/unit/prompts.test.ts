// Parsing, compiling and accepting prompts in each file format.

import { partition, range } from "es-toolkit";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { catchInputError, type ErrorCode } from "../../src/core/base/errors.ts";
import { getInstruction, INSTRUCTION } from "../../src/core/model/candidate.ts";
import type { Component } from "../../src/core/model/prompt-source.ts";
import { getBaselineContent, type Task } from "../../src/core/model/task.ts";
import { type AcceptOptions, planAcceptance } from "../../src/core/prompt/accept.ts";
import { findSpan } from "../../src/core/prompt/document/span.ts";
import { FilePromptSource } from "../../src/core/prompt/file-source.ts";
import { locateSelection, readPrompt } from "../../src/core/prompt/read.ts";
import { captureError, createCandidateContent, prepareTestTask } from "../support/tasks.ts";

const EXPECTED_MESSAGES = [
  { role: "system", content: "Give the opposite." },
  { role: "user", content: "hot" },
];
const PROMPT_FILES = {
  "p.txt": "Give the opposite.\n",
  "p.md": "---\ntitle: Opposites\n---\nGive the opposite.\n",
  "p.json":
    '// Comment\n[\n\t{"role": "system", "content": "Give the opposite."},\n\t{"role": "user", "content": "{{text}}"}\n]\n',
  "p.yaml": "# Comment\n- role: system\n  content: Give the opposite. # short\n- role: user\n  content: '{{text}}'\n",
  "p.prompt.yml":
    "name: Opposites\nmessages:\n  - role: system\n    content: |\n      Give the opposite.\n  - role: user\n    content: '{{text}}'\n",
  "p.prompty": "---\nname: Opposites\n---\nsystem:\nGive the opposite.\n\nuser:\n{{text}}\n",
  "p.prompt": '---\nmodel: any\n---\n{{role "system"}}\nGive the opposite.\n{{role "user"}}\n{{text}}\n',
};
const specialCharacterText = fc
  .array(fc.constantFrom(..."ab \n\"'`\\{}$#:-|>%é😀".match(/./gsu)!, "${", '"""', "\n\n", "user:", "---"), {
    maxLength: 14,
  })
  .map((fragments) => `A${fragments.join("")}z`);

function getBaselineInstruction(task: Task) {
  return getInstruction(getBaselineContent(task));
}

describe.each(Object.entries(PROMPT_FILES))("%s", (fileName, text) => {
  test.each(["\n", "\r\n", "\r"])("renders two messages with the line ending %j", (lineEnding) => {
    const { task, request } = prepareTestTask([fileName, text.replaceAll("\n", lineEnding)]);
    expect(getBaselineInstruction(task)).toBe("Give the opposite.");
    expect(request.messages.map(({ role, content }) => ({ role, content: content.trim() }))).toEqual(EXPECTED_MESSAGES);
  });

  test("compile changes only the instruction", () => {
    const source = text.replaceAll("\n", "\r\n");
    const { promptSource } = prepareTestTask([fileName, source]);
    expect(promptSource.compile(createCandidateContent("Name the antonym.")).text).toBe(
      source.replace("Give the opposite.", "Name the antonym."),
    );
  });

  test("the saved file renders the request that was scored", async () => {
    const { promptSource, rows } = prepareTestTask([fileName, text]);
    let compiledCount = 0;
    await fc.assert(
      fc.property(specialCharacterText, fc.boolean(), (instruction, hasDemonstration) => {
        const content = createCandidateContent(instruction, hasDemonstration ? [rows[1]!] : []);
        const compiled = catchInputError(() => promptSource.compile(content));
        if (!compiled) return;
        compiledCount++;
        expect(compiled.renderRequest(rows[0]!).messages[0]!.content).toContain(instruction);
        expect(prepareTestTask([fileName, compiled.text]).request).toEqual(compiled.renderRequest(rows[0]!));
      }),
    );
    expect(compiledCount).toBeGreaterThan(120);
  });

  test("replacing the demonstrations of a saved file gives the file that adding the new ones would", async () => {
    const dataset = range(6).map((index) => ({ text: `word number ${index}`, output: index % 2 ? "odd" : "even" }));
    const indices = fc.subarray(range(6));
    await fc.assert(
      fc.property(indices, indices, fc.constantFrom("\n", "\r\n"), (firstIndices, secondIndices, lineEnding) => {
        const compile = (source: string, rowIndices: number[]) => {
          const { promptSource, rows, task } = prepareTestTask([fileName, source], ["rows.json", dataset]);
          const demonstrations = rowIndices.map((index) => rows[index]!);
          return promptSource.compile({ ...getBaselineContent(task), demonstrations }).text;
        };
        const original = text.replaceAll("\n", lineEnding);
        // Demonstrations that are kept stay before new ones.
        const orderedIndices = partition(secondIndices, (index) => firstIndices.includes(index)).flat();
        expect(compile(compile(original, firstIndices), orderedIndices)).toBe(compile(original, orderedIndices));
      }),
      { numRuns: 40 },
    );
  });
});

test("the default span precedes the first paragraph with a variable, and single braces are literal text", () => {
  const { task, request } = prepareTestTask(["p.md", 'Reply as {"word": "x"}.\n\nWord: {{ text }}\nOpposite:']);
  expect(getBaselineInstruction(task)).toBe('Reply as {"word": "x"}.');
  expect(request.messages).toEqual([{ role: "user", content: 'Reply as {"word": "x"}.\n\nWord: hot\nOpposite:' }]);
});

test("demonstrations are chat turns if the format supports them, and otherwise use the prompt's layout", () => {
  const renderWithDemonstration = (fileName: string, text: string) => {
    const { promptSource, task, rows } = prepareTestTask([fileName, text]);
    return promptSource
      .compile({ ...getBaselineContent(task), demonstrations: [rows[1]!] })
      .renderRequest(rows[0]!)
      .messages.map(({ content }) => content);
  };
  expect(renderWithDemonstration("p.json", PROMPT_FILES["p.json"])).toEqual([
    "Give the opposite.",
    "up",
    "down",
    "hot",
  ]);
  expect(renderWithDemonstration("p.txt", "Do it.\n\nInput: {{text}}\nOutput:")).toEqual([
    "Do it.\n\nInput: up\nOutput: down\n\nInput: hot\nOutput:",
  ]);
});

test("the variables of a VS Code prompt file are substituted", () => {
  const { request } = prepareTestTask(["a.prompt.md", "---\nmode: ask\n---\nInvert ${input:text:a word}"]);
  expect(request.messages).toEqual([{ role: "user", content: "Invert hot" }]);
});

test("a prompt file can contain its request parameters and its rows", () => {
  const text = `${PROMPT_FILES["p.prompt.yml"]}modelParameters:\n  temperature: 0.5\n  maxTokens: 9\nresponseFormat: json_object\ntestData:\n  - text: wet\n    expected: dry\n`;
  const { request, rows } = prepareTestTask(["p.prompt.yml", text], ["p.prompt.yml", text]);
  expect(request).toMatchObject({
    temperature: 0.5,
    maxTokens: 9,
    extra: { response_format: { type: "json_object" } },
  });
  expect(rows).toMatchObject([{ inputs: { text: "wet" }, expected: ["dry"] }]);
});

test.each([
  ["p.prompty", "system:\nInvert.\n\nuser:\n{% if text %}{{ text | upper }}{% endif %}", "HOT"],
  ["p.prompt", "Invert.\n\n{{#if text}}<{{text}}>{{/if}}", "Invert.\n\n<hot>"],
])("template logic in %s is rendered", (fileName, text, expected) => {
  expect(prepareTestTask([fileName, text]).request.messages.at(-1)!.content).toBe(expected);
});

test.for<[fileName: string, content: unknown, code: ErrorCode, line?: number]>([
  ["p.txt", "{% if a %}x{% endif %}", "unsupportedFeature"],
  ["p.prompt", "{{media url=text}}", "unsupportedFeature"],
  ["p.json", [{ role: "user", content: [{ type: "image_url" }] }], "unsupportedFeature"],
  ["p.go", 'const prompt = "Invert."', "unsupportedFeature"],
  ["p.txt", "Invert {{word}}", "unboundVariable"],
  ["p.json", '[\n{"role": "user",\n"content": }]', "syntaxError", 3],
  ["p.md", "---\ntitle: a\ntitle: b\n---\nInvert.", "syntaxError", 3],
  ["p.json", [{ content: "Invert." }], "invalidPrompt"],
  ["p.hbs", "{{#if text}}", "invalidPrompt"],
  ["p.txt", " \n", "invalidPrompt"],
])("%s with %j is rejected as %s", ([fileName, content, code, line]) => {
  expect(captureError(() => prepareTestTask([fileName, content]))).toMatchObject({ code, file: fileName, line });
});

test.each([
  ["p.txt", "{% if a %}x{% endif %}", /^p\.txt: \{% if a %\}/],
  ["p.prompt", "{{media url=text}}", /^p\.prompt: .*"media"/],
  ["p.txt", "Invert {{word}}", /^p\.txt: .*"word".*"text"/],
  ["p.json", '[\n{"role": "user",\n"content": }]', /^p\.json, line 3: .*column 12/],
])("the error message for %s with %j names the file and the invalid value", (fileName, text, expected) => {
  expect(() => prepareTestTask([fileName, text])).toThrow(expected);
});

test.each(["Invert it.", "Invert {{text}} {{other}}"])("compile rejects the changed variables of %j", (instruction) => {
  const { promptSource } = prepareTestTask(["p.txt", "Invert {{text}} now."]);
  expect(captureError(() => promptSource.compile(createCandidateContent(instruction))).code).toBe("invalidCandidate");
});

test("an unbound input is sent as the user message, with a notice", () => {
  const { request, notices } = prepareTestTask(
    ["p.txt", "Use {{tone}}."],
    ["rows.json", [{ tone: "wit", text: "hot", output: "cold" }]],
  );
  expect(request.messages).toEqual([
    { role: "system", content: "Use wit." },
    { role: "user", content: "hot" },
  ]);
  expect(notices).toEqual([expect.stringContaining('"text"')]);
});

test("an editor selection determines the instruction's span", () => {
  const text = "You are terse.\r\nGive the opposite.\r\nBe kind.\r\n\r\n{{text}}";
  const anchors = locateSelection({ path: "p.txt", text }, text.indexOf("Give"), text.indexOf("Be kind"));
  expect(getBaselineInstruction(prepareTestTask(["p.txt", text], undefined, anchors).task)).toBe("Give the opposite.");
});

test("a selection that overlaps two messages is rejected", () => {
  const text = PROMPT_FILES["p.prompty"];
  const error = captureError(() => locateSelection({ path: "p.prompty", text }, text.indexOf("opposite"), text.length));
  expect(error.code).toBe("invalidOption");
});

describe("planAcceptance on a changed file", () => {
  const text = "Give the opposite.\n\nWord: {{text}}\n";
  const { task } = prepareTestTask(["p.txt", text]);
  const acceptInstruction = (instruction: string, currentText: string, options?: AcceptOptions) =>
    planAcceptance(task, createCandidateContent(instruction), currentText, options);

  test("finds the moved span and preserves other edits", () => {
    expect(acceptInstruction("Invert.", `Hello.\n${text}Bye.\n`)).toMatchObject({
      text: "Hello.\nInvert.\n\nWord: {{text}}\nBye.\n",
      hasOtherChanges: true,
    });
  });

  test("replaces an edited instruction only with force", () => {
    const editedText = text.replace("opposite", "reverse");
    expect(captureError(() => acceptInstruction("Invert.", editedText)).code).toBe("instructionChanged");
    expect(acceptInstruction("Invert.", editedText, { force: true }).text).toBe("Invert.\n\nWord: {{text}}\n");
  });

  test("replaces a previously accepted candidate", () => {
    const { text: acceptedText, undoPatch } = acceptInstruction("Invert.", text);
    expect(acceptInstruction("Flip.", acceptedText, { undoPatch }).text).toBe("Flip.\n\nWord: {{text}}\n");
  });
});

describe.each([
  {
    layout: "in two messages",
    fileName: "p.yaml",
    text: "- role: system\n  content: Give the opposite.\n- role: user\n  content: Use one word. Invert {{text}}\n",
    editedText:
      "- role: developer\n  content: Be kind.\n- role: system\n  content: Give the opposite.\n- role: user\n  content: Use one word. Reverse {{text}}\n",
    expectedContents: ["Name the antonym of the input.", "Be brief. Invert hot"],
  },
  {
    layout: "in one message",
    fileName: "p.txt",
    text: "Give the opposite.\nYou are a dictionary.\nUse one word. Invert {{text}}\n",
    editedText: "Be kind.\nGive the opposite.\nYou are an English thesaurus.\nUse one word. Reverse {{text}}\n",
    expectedContents: ["Name the antonym of the input.\nYou are a dictionary.\nBe brief. Invert hot"],
  },
])("a task with two components $layout", ({ fileName, text, editedText, expectedContents }) => {
  const { task: preparedTask, rows } = prepareTestTask([fileName, text]);
  const createComponent = (name: string, componentText: string): Component => ({
    name,
    span: findSpan(readPrompt(preparedTask.prompt), { text: componentText }),
    text: componentText,
  });
  const task: Task = {
    ...preparedTask,
    components: [createComponent(INSTRUCTION, "Give the opposite."), createComponent("format", "Use one word.")],
  };
  const content = {
    components: { [INSTRUCTION]: "Name the antonym of the input.", format: "Be brief." },
    demonstrations: [],
  };
  const replaceBothComponents = (source: string) =>
    source.replace("Give the opposite.", "Name the antonym of the input.").replace("Use one word.", "Be brief.");

  test("compile replaces both components", () => {
    const compiled = new FilePromptSource(task).compile(content);
    expect(compiled.text).toBe(replaceBothComponents(text));
    expect(compiled.renderRequest(rows[0]!).messages.map((message) => message.content)).toEqual(expectedContents);
  });

  test("compile can change only the second component", () => {
    const components = { ...getBaselineContent(task).components, format: "Be brief." };
    expect(new FilePromptSource(task).compile({ components, demonstrations: [] }).text).toBe(
      text.replace("Use one word.", "Be brief."),
    );
  });

  test("planAcceptance replaces both components of an unchanged file", () => {
    expect(planAcceptance(task, content, text)).toMatchObject({
      text: replaceBothComponents(text),
      hasOtherChanges: false,
    });
  });

  test("planAcceptance finds both components after they have moved", () => {
    expect(planAcceptance(task, content, editedText)).toMatchObject({
      text: replaceBothComponents(editedText),
      hasOtherChanges: true,
    });
  });

  test("planAcceptance replaces an edited second component only with force", () => {
    const conflictingText = text.replace("Use one word.", "Use two words.");
    expect(captureError(() => planAcceptance(task, content, conflictingText))).toMatchObject({
      code: "instructionChanged",
      message: expect.stringContaining("format"),
    });
    expect(planAcceptance(task, content, conflictingText, { force: true }).text).toBe(replaceBothComponents(text));
  });
});
