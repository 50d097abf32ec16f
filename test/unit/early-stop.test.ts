// When a local model stops an output that has no token limit.

import { range } from "es-toolkit";
import { expect, test } from "vitest";
import { EarlyStopDetector, getMaxAnswerLength } from "../../src/core/execution/early-stop.ts";
import type { RunHeader } from "../../src/core/execution/events.ts";
import { opensReasoning } from "../../src/core/parsing/reasoning.ts";

const createWords = (count: number) => range(count).map((index) => ` w${index % 10}${Math.floor(index / 10)}`);
const findStopIndex = (detector: EarlyStopDetector, tokens: string[]) =>
  tokens.findIndex((token) => detector.addToken(token));

test.each<[name: string, prefill: string, reasoning: string[]]>([
  ["no reasoning", "", []],
  ["tagged reasoning", "", ["\n", "<think>", ...createWords(300), "</think>"]],
  ["reasoning that the template opened", "<think>", [...createWords(300), "</think>"]],
])("after %s, only the answer counts toward maxAnswerLength", (_, prefill, reasoning) => {
  const detector = new EarlyStopDetector({ maxAnswerLength: 30 }, prefill);
  expect(findStopIndex(detector, [...reasoning, ...createWords(20)])).toBe(reasoning.length + 10);
});

test("a loop stops an output only once it is longer than any expected value", () => {
  const loop = range(200).flatMap(() => createWords(5));
  expect(findStopIndex(new EarlyStopDetector({ outputHint: 24 }), loop)).toBeGreaterThan(256);
  expect(findStopIndex(new EarlyStopDetector({ outputHint: 1024 }), loop)).toBe(-1);
  expect(findStopIndex(new EarlyStopDetector({ outputHint: 24 }), createWords(1000))).toBe(-1);
});

test("a numbered list is a loop only if its items repeat", () => {
  const isLoop = (createItem: (index: number) => string[]) => {
    const tokens = range(300).flatMap((index) => ["\n", ...String(index).split(""), ".", ...createItem(index)]);
    return findStopIndex(new EarlyStopDetector({}), tokens) >= 0;
  };
  expect(isLoop(() => createWords(9))).toBe(true);
  expect(isLoop((index) => [...createWords(9), ` ${index ** 2}`])).toBe(false);
});

test("a prompt opens reasoning only if it ends with the opening tag", () => {
  expect(["A:<think>\n", "A:<think>\n\n</think>\n", "A:"].map(opensReasoning)).toEqual([true, false, false]);
});

test("there is no maxAnswerLength if a long output can score", () => {
  const getLength = (name: string, chainOfThought = false, assertion?: string) => {
    const plan = { training: [], validation: [], test: [{ expected: ["cold"], assertion }] };
    return getMaxAnswerLength({
      task: { metric: { name } },
      settings: { chainOfThought },
      plan,
    } as unknown as RunHeader);
  };
  expect(getLength("exact")).toBe(72);
  expect([getLength("contains"), getLength("exact", true), getLength("exact", false, "contains")]).toEqual([
    undefined,
    undefined,
    undefined,
  ]);
});
