// What every registered metric must satisfy.

import * as fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { createPatternTester } from "../../src/adapters/files/pattern-tester.ts";
import { getMetric, METRIC_NAMES } from "../../src/core/metrics/registry.ts";

const createOutput = (text: string) => ({ text, toolCalls: [], truncated: false });
const testPattern = createPatternTester();
const TEXT = fc.oneof(fc.string(), fc.json(), fc.integer().map(String), fc.constantFrom("A", '{"a":1}', "two words"));

describe.each(METRIC_NAMES)("%s", (name) => {
  const metric = getMetric(name);
  const EXPECTED = TEXT.filter((text) => metric.expectedConstraint?.isSatisfied(text) ?? true);
  const scoreText = async (
    text: string,
    expected: string[],
    sendRequest = async () => ({ output: createOutput("PASS") }),
  ) =>
    (
      await metric.scoreOutput(
        createOutput(text),
        { inputs: {}, expected, line: 1 },
        { spec: { name }, sendRequest, testPattern },
      )
    ).score;

  test("scores from 0 to 1, and another accepted output never lowers the score", async () => {
    await fc.assert(
      fc.asyncProperty(TEXT, EXPECTED, EXPECTED, async (text, first, second) => {
        const [score, scoreWithBoth] = [await scoreText(text, [first]), await scoreText(text, [first, second])];
        return score >= 0 && score <= scoreWithBoth && scoreWithBoth <= 1;
      }),
    );
  });

  test("gives 1 to the expected output, and makes the calls that it declares", async () => {
    const expected = ['{"two words":1}', "A"].find((text) => metric.expectedConstraint?.isSatisfied(text) ?? true)!;
    const sendRequest = vi.fn(async () => ({ output: createOutput("PASS") }));
    expect(await scoreText(expected, [expected], sendRequest)).toBe(1);
    expect(sendRequest).toHaveBeenCalledTimes(metric.callCount ?? 0);
  });
});
