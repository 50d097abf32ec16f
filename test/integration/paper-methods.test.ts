// The methods of the paper (paper, ape and instructzero) and their options. Figure numbers refer to the paper.

import { range } from "es-toolkit";
import { expect, test, vi } from "vitest";
import { createFakeSoftPromptModel } from "../support/fakes.ts";
import { getRequestText, MockChatServer } from "../support/mock-chat-server.ts";
import { executeTestRun, type TestRunOptions } from "../support/runs.ts";

const VALIDATION_ROW_COUNT = 5;
const PAPER_OPTIONS: TestRunOptions = {
  method: "paper",
  prompt: ["p.txt", "Instruction: Route.\n\nInput: {{ticket}}\nOutput:"],
  span: { text: "Route." },
  validationRows: VALIDATION_ROW_COUNT,
  test: false,
  maxCalls: 100,
};

/** Returns the report of a run, with the requests that both models received. */
async function recordRun(overrides: TestRunOptions, serverOverrides: Partial<MockChatServer> = {}) {
  using server = await MockChatServer.start(serverOverrides);
  const localModel = createFakeSoftPromptModel();
  const generate = vi.spyOn(localModel, "generate");
  const computeHiddenStates = vi.spyOn(localModel, "computeHiddenStates");
  const report = await executeTestRun(server, { ...PAPER_OPTIONS, ...overrides, localModel });
  expect(report).toMatchObject({ status: "finished", callCount: server.requests.length });
  expect(report.callCount).toBeLessThanOrEqual(report.maxCalls);
  return {
    ...report,
    batchSizes: generate.mock.calls.map(([requests]) => requests.length),
    generationRequests: generate.mock.calls.flatMap(([requests]) => requests),
    hiddenStateInputs: computeHiddenStates.mock.calls.flatMap(([inputs]) => inputs),
    requestTexts: server.requests.map(getRequestText),
  };
}

test("paper puts the soft prompt first, scales the initial arms by 40/165, and computes only sampled features", async () => {
  const { batchSizes, generationRequests, hiddenStateInputs, requestTexts } = await recordRun({ sampledArms: 7 });
  expect(generationRequests[0]!.metaPrompt).toEqual({
    prefix: "",
    suffix: expect.stringMatching(/^(Input: .*\nOutput: \w+(\n\n|$)){5}$/),
    assistantPrefill: "The instruction was to",
  });
  expect(batchSizes.slice(0, 2)).toEqual([5, 1]);
  expect(hiddenStateInputs.length).toBeGreaterThan(6 * (batchSizes.length - 1));
  expect(hiddenStateInputs.length).toBeLessThanOrEqual(10 + 8 * batchSizes.length);
  expect(requestTexts.at(-1)).toMatch(
    /^Instruction: The instruction was to the \w+ of the right \w+\.\n\nInput: About .*\nOutput:$/,
  );
});

test("nu and hiddenState each change the selected arms", async () => {
  const listSelectedArms = async (overrides: TestRunOptions) =>
    (await recordRun(overrides)).generationRequests.map(({ softPrompt }) => softPrompt![0]);
  const defaultArms = await listSelectedArms({});
  expect(await listSelectedArms({})).toEqual(defaultArms);
  expect(await listSelectedArms({ nu: 0 })).not.toEqual(defaultArms);
  expect(await listSelectedArms({ hiddenState: false })).not.toEqual(defaultArms);
});

test("oneShot adds one exemplar as in Figure 11, either throughout the search or only after it", async () => {
  const isOneShot = (text: string) => /^Instruction: .*\n\nInput: .*\nOutput: \w+\n\nInput: .*\nOutput:$/.test(text);
  const duringSearch = (await recordRun({ oneShot: "search" })).requestTexts;
  expect(duringSearch.filter(isOneShot)).toHaveLength(duringSearch.length - VALIDATION_ROW_COUNT);
  const { requestTexts, state } = await recordRun({ oneShot: "test" });
  expect(requestTexts.findIndex(isOneShot)).toBe(requestTexts.length - VALIDATION_ROW_COUNT);
  expect(state.candidates.get(state.selectedId!)!.demonstrations).toHaveLength(1);
});

test("rephrase sends the prompt of Figure 12, and scores the response", async () => {
  const { requestTexts, candidates } = await recordRun(
    { rephrase: true, rounds: 2 },
    { getOutput: (messages) => (messages[0]!.content.includes("rephrasing") ? "name the team." : "bug") },
  );
  expect(requestTexts[VALIDATION_ROW_COUNT]).toMatch(
    /^We have an instruction to write an output for each input: The instruction was to .*\. Here are some input-output pairs:\n\n(Input: .*\nOutput: \w+\n\n){5}We need a better rephrasing .* The rephrased instruction is to$/,
  );
  expect(candidates).toMatchObject([
    {
      origin: "soft prompt, rephrased",
      instruction: expect.stringMatching(/name the team\.$/i),
      validationRowCount: VALIDATION_ROW_COUNT,
    },
  ]);
});

test("grid tries every soft-prompt length within one budget", async () => {
  const { generationRequests, state } = await recordRun({ grid: true, maxCalls: 200 });
  const { embeddingSize } = createFakeSoftPromptModel();
  const tokenCounts = generationRequests.map(({ softPrompt }) => softPrompt!.length / embeddingSize);
  expect(new Set(tokenCounts)).toEqual(new Set([3, 5, 10]));
  expect(state.phase).toBe("Searching with dimension 100 and 10 soft tokens");
});

test("ape samples without soft prompts, then resamples the best instruction first", async () => {
  const { generationRequests, batchSizes, candidates } = await recordRun(
    { method: "ape" },
    { getOutput: (messages) => (messages[0]!.content.includes("queue") ? "bug" : "no") },
  );
  expect(generationRequests.filter(({ softPrompt, sampling }) => softPrompt || !sampling)).toEqual([]);
  expect(new Set(candidates.map(({ origin }) => origin))).toEqual(new Set(["sample", "resample"]));
  expect(candidates.find(({ id }) => id === "c1")!.validationScore).toBe(0);
  expect(candidates[0]).toMatchObject({ origin: "sample", instruction: expect.stringContaining("queue") });
  expect(generationRequests[batchSizes[0]!]!.metaPrompt.suffix).toContain(candidates[0]!.instruction);
});

test("instructzero computes no hidden state", async () => {
  const { hiddenStateInputs, batchSizes } = await recordRun({ method: "instructzero", startingArms: 4, rounds: 6 });
  expect(hiddenStateInputs).toEqual([]);
  expect(batchSizes).toHaveLength(7);
});

test("chainOfThought uses Figure 9, ends the prompt with the phrase, and sends a follow-up request", async () => {
  const { generationRequests, requestTexts, baseline } = await recordRun({
    prompt: ["p.txt", "Q: {{input}}\nA: Let's think step by step."],
    span: undefined,
    rows: range(30).map((index) => ({ input: `What is ${index} and 1?`, output: index + 1 })),
    chainOfThought: true,
    rounds: 2,
  });
  expect(baseline.instruction).toBe("Let's think step by step.");
  expect(generationRequests[0]!.metaPrompt.suffix).toMatch(
    /^I have some instruction examples[^]*Let's figure it out![^]*Write your new instruction/,
  );
  expect(requestTexts.at(-1)).toMatch(
    /^Q: What is \d+ and 1\?\nA: the \w+ of the right \w+\.\nIt depends\.\nTherefore, .* number/,
  );
});

test("an option that the method would ignore is rejected", async () => {
  await expect(recordRun({ method: "instinct", grid: true })).rejects.toMatchObject({
    code: "invalidOption",
    message: expect.stringMatching(/grid.*paper/),
  });
});
