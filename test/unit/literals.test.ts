// Prompts in string literals. The language's own interpreter evaluates each edited file.

import { execFileSync } from "node:child_process";
import { runInNewContext } from "node:vm";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import type { ErrorCode } from "../../src/core/base/errors.ts";
import type { LiteralAnchor } from "../../src/core/model/task.ts";
import { planAcceptance } from "../../src/core/prompt/accept.ts";
import { captureError, createCandidateContent, prepareTestTask } from "../support/tasks.ts";

const specialCharacterText = fc
  .array(
    fc.constantFrom(..."an \n\t\"'`\\{}$%#é😀\u2028".match(/./gsu)!, "${", '"""', "'''", "\\n", "{x}", "</script>"),
    { maxLength: 12 },
  )
  .map((fragments) => `A${fragments.join("")}z`);

/** Returns each edited file, with the expected value of its literal if the variable `text` is "hot". */
async function acceptRandomInstructions(fileName: string, source: string) {
  const { task } = prepareTestTask([fileName, source], undefined, { literal: { name: "prompt" } });
  return (await fc.sample(specialCharacterText, { numRuns: 60 })).map((instruction) => ({
    editedSource: planAcceptance(task, createCandidateContent(instruction), source).text,
    expected: source.includes("text") ? `${instruction}\n\nWord: hot` : instruction,
  }));
}

test.each([
  'const prompt = "Give the opposite.";',
  "const prompt = 'Give the opposite.';",
  "const prompt = `Give the opposite.\n\nWord: ${text}`;",
  "const prompt = \"Give the \" +\n  'opposite.\\n\\nWord: ' + text;",
])("JavaScript evaluates %j to the accepted instruction", async (source) => {
  for (const { editedSource, expected } of await acceptRandomInstructions("a.ts", `// Comment\n${source}\n`)) {
    expect(runInNewContext(`${editedSource};prompt`, { text: "hot" })).toBe(expected);
    expect(editedSource).toMatch(/^\/\/ Comment\nconst prompt = /);
  }
});

test.each([
  ['prompt = "Give the opposite."', "prompt"],
  ["prompt = r'Give the opposite.'", "prompt"],
  ['prompt = f"""Give the opposite.\n\nWord: {text}"""', "prompt"],
  ["prompt = (\n    \"Give the \"\n    f'opposite.\\n\\nWord: {text}'\n)", "prompt"],
  ['prompt = "Give the opposite.\\n\\nWord: " + text', "prompt"],
  ['prompt = "Give the opposite.\\n\\nWord: {text}"', "prompt.format(text='hot')"],
])("Python evaluates %j to the accepted instruction", async (source, expression) => {
  const cases = await acceptRandomInstructions("a.py", `${source}\n`);
  const script = `import json, sys
def evaluate_prompt(source):
    scope = {"text": "hot"}
    exec(source, scope)
    return eval(${JSON.stringify(expression)}, scope)
print(json.dumps([evaluate_prompt(source) for source in json.loads(sys.stdin.buffer.read())]))`;
  const output = execFileSync(process.platform === "win32" ? "python" : "python3", ["-c", script], {
    input: JSON.stringify(cases.map(({ editedSource }) => editedSource)),
  });
  expect(JSON.parse(output.toString())).toEqual(cases.map(({ expected }) => expected));
});

test("a literal selected by line is found after lines are inserted above it", () => {
  const source = 'const other = "Say hello to the user.";\nsend(`Give the opposite.\n\n${text}`);\n';
  const { task } = prepareTestTask(["a.ts", source], undefined, { literal: { line: 2 } });
  const editedSource = `import "x";\n${source}`;
  expect(planAcceptance(task, createCandidateContent("Invert."), editedSource).text).toBe(
    editedSource.replace("Give the opposite.", "Invert."),
  );
});

test("a file with several literals requires a line, and the error suggests lines", () => {
  const source = 'a = "One of the long strings"\nb = "Another of the long strings"\n';
  expect(captureError(() => prepareTestTask(["a.py", source]))).toMatchObject({
    code: "invalidPrompt",
    file: "a.py",
    message: expect.stringMatching(/FILE:LINE.*2 \(b\)/),
  });
});

test.each<[fileName: string, source: string, literal: LiteralAnchor, code: ErrorCode, line: number | undefined]>([
  ["a.ts", 'const prompt = "Invert.";\n\nsend(;', { line: 1 }, "syntaxError", 3],
  ["a.ts", "\nconst prompt = sql`Invert.`;", { line: 2 }, "unsupportedFeature", 2],
  ["a.py", '\nprompt = b"Invert."', { line: 2 }, "unsupportedFeature", 2],
  ["a.py", 'prompt = "Invert %s" % text', { line: 1 }, "unsupportedFeature", 1],
  ["a.py", 'prompt = "Invert."\ncount = 1\n', { line: 2 }, "instructionNotFound", 2],
  ["a.py", 'prompt = "Invert."', { name: "other" }, "instructionNotFound", undefined],
])("%s with %j and the anchor %j is rejected as %s", (fileName, source, literal, code, line) => {
  const error = captureError(() => prepareTestTask([fileName, source], undefined, { literal }));
  expect(error).toMatchObject({ code, file: fileName, line });
});
