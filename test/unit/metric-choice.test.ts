// How the `choice` metric reads outputs and expected values.

import * as fc from "fast-check";
import { expect, test } from "vitest";
import { validateExpectedValues } from "../../src/core/metrics/dataset-fit.ts";
import { findSelectedLetters } from "../../src/core/parsing/choices.ts";
import { createRows, scoreText } from "../support/metrics.ts";
import { captureError } from "../support/tasks.ts";

test.each([
  ["d", "D"],
  ["**(D)**", "D"],
  ["D. Vitamin C", "D"],
  ["b) copper", "B"],
  ["B - copper, unlike A", "B"],
  ["B\n\nA) is a gas.\nC) is a liquid.", "B"],
  ["B) copper\n\nExplanation:\nA) argon is a gas", "B"],
  ["B. Option C is a gas.", "B"],
  ["The answer is D. Choice A describes a planet.", "D"],
  ["The answer is D, and A is a planet.", "D"],
  ["The answer is A, I think.", "A"],
  ["The answer is A because (B) is a gas.", "A"],
  ["The answer is b.", "B"],
  ["The answer is a metal, so C.", "C"],
  ["The answer is not A. It is C.", "C"],
  ["The answer is B. On reflection, the answer is E.", "E"],
  ["The correct option is **B**. A common wrong answer is C.", "B"],
  ["**Answer:**\n\nC", "C"],
  ['{"answer": "C"}', "C"],
  ["<answer>C</answer>", "C"],
  [String.raw`(A) fails, hence $\boxed{\text{(G)}}$`, "G"],
  ["A is right, while B is a distractor.", "A"],
  ["A whale is a mammal, so I would pick C.", "C"],
  ["Option A is a gas. Option B is a metal. Therefore, B.", "B"],
  ["Option A is incorrect. Option D fits.", "D"],
  ["A) argon - wrong\nB) copper - fits", "B"],
  ["Not B, but D", "D"],
  ["C, not A", "C"],
  ["The U.S. fits (B), as I said.", "B"],
  ["Option M fits.", "M"],
  ["The answer is I.", "I"],
  ["答案是Ｂ，选项C不对", "B"],
  ["The answer to this question is D. C is a gas.", "D"],
  ["The answer is D. At 0 K, the answer would be C.", "D"],
  ["Die Antwort ist D. Option C ist ein Gas.", "D"],
  ["I'd say D. Option C is a gas.", "D"],
  ["**D** is a metal. C is a gas.", "D"],
  ["Zinc (D) is a metal, while argon (A) is a gas.", "D"],
  ["A. argon\nB. copper\n\nB", "B"],
  ["The answers are B) copper and D) zinc.", "BD"],
  ["(A) is a gas. (B) is a metal.", "AB"],
  ["D and B", "BD"],
  ["BD", "BD"],
  ["The answers are (B), (D), and (E).", "BDE"],
  ["Options B and D are correct. C is a gas.", "BD"],
  ["B) copper\nD) zinc", "BD"],
  ["The answer is B or C.", "BC"],
  ["Either B or C", "BC"],
  ["B/C", "BC"],
  ["A metal, I think.", ""],
  ["B+", ""],
  ["N/A", ""],
])("%j selects %j", (text, letters) => {
  expect(findSelectedLetters(text).join("")).toBe(letters);
});

test.each([
  ["D, B", "B, D", 1],
  ["D", "B, D", 0],
  ["B, D", "D", 0],
  ["B", "b) copper", 1],
  ["B", "Argon (A) is a gas. The answer is (B).", 1],
])("%j scores against %j as %d", async (text, expected, score) => {
  expect((await scoreText("choice", text, expected)).score).toBe(score);
});

test.each(["N/A", "NaN", "Vitamin C", "B+", "A or B"])("the expected value %j is rejected with its line", (value) => {
  expect(captureError(() => validateExpectedValues("choice", createRows(["A", value]))).line).toBe(2);
});

test("a stated answer wins over any mention of another option", async () => {
  const statements = ["The answer is #.", "Answer: #", "**Answer: (#)**", "I choose option #.", "# is correct."];
  const mentions = ["", "Option # is a gas.", "(#) is wrong.", "Some would say #.", "The answer is not #."];
  const letter = fc.constantFrom(..."ABCDEFGHIJKLMNOP".split(""));
  const createSentence = (templates: string[]) =>
    fc.tuple(fc.constantFrom(...templates), letter).map(([template, value]) => [template.replace("#", value), value]);
  await fc.assert(
    fc.property(
      createSentence(mentions),
      createSentence(statements),
      createSentence(mentions),
      fc.constantFrom(". ", "\n"),
      ([before], [statement, expected], [after], separator) => {
        expect(findSelectedLetters([before, statement, after].join(separator))).toEqual([expected]);
      },
    ),
    { seed: 1, numRuns: 1000 },
  );
});

test("a list selects its letters in any order and with any separator", async () => {
  await fc.assert(
    fc.property(
      fc.shuffledSubarray("ABCDEFGH".split(""), { minLength: 1 }),
      fc.constantFrom(", ", ",", " and ", " ", "、"),
      fc.constantFrom("", "Answer: ", "The correct options are "),
      (letters, separator, prefix) => {
        expect(findSelectedLetters(prefix + letters.join(separator))).toEqual(letters.toSorted());
      },
    ),
    { seed: 1, numRuns: 500 },
  );
});
