// Each seam works with an implementation or configuration other than the default.

import { expect, test, vi } from "vitest";
import { replaceInstruction } from "../../src/core/model/candidate.ts";
import { DEFAULT_RUNTIME_OPTIONS } from "../../src/core/model/runtime-options.ts";
import { buildReport } from "../../src/core/report/report.ts";
import { DEFAULT_STRATEGY, runInstinct, type SearchStrategy } from "../../src/core/search/optimizers/instinct.ts";
import type { Proposer } from "../../src/core/search/proposer.ts";
import { readRun } from "../../src/run/history.ts";
import { RunSession } from "../../src/run/run-session.ts";
import { startRun } from "../../src/run/start-run.ts";
import { createFakeSoftPromptModel, createTicketRows } from "../support/fakes.ts";
import { MockChatServer, respondWithCompletion, respondWithError } from "../support/mock-chat-server.ts";
import { createStartCommand, executeTestRun, getDeterministicResult, resumeTestRun } from "../support/runs.ts";

const LABELS = new Map(createTicketRows().map(({ ticket, output }) => [ticket, output]));

/** The target model is correct only if the instruction contains "magic". */
async function searchWith(strategy: Partial<SearchStrategy>) {
  using server = await MockChatServer.start();
  using run = await startRun(createStartCommand(server), { resolveConfig: async (config) => config });
  const generate = async ({ messages }) => {
    const text = messages[0].content.includes("magic") ? LABELS.get(messages.at(-1).content)! : "no";
    return { output: { text, toolCalls: [], truncated: false } };
  };
  await new RunSession({
    ...run,
    models: {
      responseStore: new Map(),
      loadChatModel: async () => ({ identity: "test", generate }),
      loadLocalModel: async () => ({ model: createFakeSoftPromptModel(), description: "test" }),
    },
    runtime: DEFAULT_RUNTIME_OPTIONS,
    signal: new AbortController().signal,
    optimizer: (context) => runInstinct(context, { ...DEFAULT_STRATEGY, ...strategy }),
  }).execute();
  return { ...buildReport(run.journal.state, false), state: run.journal.state };
}

const createMagicProposer = (): Proposer => ({
  stage: "refinement",
  proposeCandidates: vi.fn(async (parent) => [
    { components: replaceInstruction(parent, "Say the magic word."), demonstrations: [], origin: "test" },
    { components: replaceInstruction(parent, "An invalid {{variable}}."), demonstrations: [], origin: "test" },
  ]),
});

test("a new proposer's candidate can win, records its parent, and is built from training rows only", async () => {
  const proposer = createMagicProposer();
  const { best, state } = await searchWith({ proposers: [...DEFAULT_STRATEGY.proposers, proposer] });
  const [parent, context] = vi.mocked(proposer).proposeCandidates.mock.calls[0]!;
  expect(best).toMatchObject({ origin: "test", testScore: 1 });
  expect(state.candidates.get(best.id)!.parentIds).toEqual([parent.id]);
  expect([...state.candidates.values()].filter(({ origin }) => origin === "test")).toHaveLength(1);
  expect(context.failures).not.toEqual([]);
  const { training, validation, test: testRows } = state.header.plan;
  const visibleText = JSON.stringify([parent, context]);
  expect([...training, ...validation, ...testRows].filter(({ id }) => visibleText.includes(id))).toEqual(training);
});

test("another selection policy decides what is scored and what wins", async () => {
  const { best, candidates, callCount, state } = await searchWith({
    proposers: [createMagicProposer()],
    // Scores the newest candidate on two rows, and selects it.
    createPolicy: () => ({
      addCandidates: () => {},
      observeScores: () => {},
      planEvaluations: ({ candidates: all, rows }) =>
        all.at(-1)!.resultsByRowId.size > 0 ? [] : [{ candidate: all.at(-1)!, rows: rows.slice(0, 2) }],
      predictBest: ({ baseline }) => baseline,
      selectBest: ({ candidates: all }) => all.at(-1)!,
      [Symbol.dispose]: () => {},
    }),
  });
  expect(candidates).toEqual([best]);
  expect(best.validationRowCount).toBe(2);
  expect(callCount).toBeLessThan(state.maxCalls / 2);
});

test("each role uses its own model, key and price, within one budget", async () => {
  using target = await MockChatServer.start();
  using teacher = await MockChatServer.start();
  using judge = await MockChatServer.start({
    getOutput: (messages) => {
      const { answer, reference } = JSON.parse(messages[1]!.content);
      return answer === reference ? "PASS" : "FAIL";
    },
  });
  const createSpec = ({ url }, output) => ({
    provider: "openai-chat",
    model: "m",
    baseUrl: url,
    price: { input: 0, output },
  });
  const report = await executeTestRun(target, {
    metric: "judge",
    target: { price: { input: 0, output: 1e6 } },
    otherModels: { teacher: createSpec(teacher, 1e8), judge: createSpec(judge, 0) },
    runtime: { apiKeys: { target: "target-key", teacher: "teacher-key" } },
  });
  const listKeys = ({ requests }: MockChatServer) => [...new Set(requests.map(({ headers }) => headers.authorization))];
  expect([target, teacher, judge].map(listKeys)).toEqual([["Bearer target-key"], ["Bearer teacher-key"], [undefined]]);
  expect(teacher.requests.map(({ body }) => body.messages[0]!.content)).toEqual([
    expect.stringContaining("Improve the"),
  ]);
  expect(report.callCount).toBe(target.requests.length + teacher.requests.length + judge.requests.length);
  expect(report.callCount).toBeLessThanOrEqual(300);
  // The mock reports 2 output tokens per response.
  expect(report.cost).toBeCloseTo(2 * target.requests.length + 200);
});

test("a resumed search replays the local model's results, although that model now computes others", async () => {
  using server = await MockChatServer.start();
  const expected = await executeTestRun(server);
  server.requests = [];
  server.getFault = ({ sequenceNumber }) => sequenceNumber === 215 && respondWithError(401);
  const paused = await executeTestRun(server);
  expect(paused.status).toBe("paused");
  const fail = vi.fn().mockRejectedValue(new Error("not replayed"));
  const localModel = { ...createFakeSoftPromptModel(), identity: "other", generate: fail, computeLikelihoods: fail };
  const resumed = await resumeTestRun(paused.runId, { localModel });
  expect(getDeterministicResult(resumed)).toEqual(getDeterministicResult(expected));
  expect(resumed.callCount).toBe(expected.callCount + 1);
});

test("a slow local model does not change the search", async () => {
  using server = await MockChatServer.start();
  const fastModel = createFakeSoftPromptModel();
  const generate = async (requests, signal) => {
    await new Promise((resolve) => setTimeout(resolve, 150));
    return fastModel.generate(requests, signal);
  };
  const expected = await executeTestRun(server, { demonstrations: 0 });
  const actual = await executeTestRun(server, { demonstrations: 0, localModel: { ...fastModel, generate } });
  expect(getDeterministicResult(actual)).toEqual(getDeterministicResult(expected));
});

test("a metric's feedback is stored with the score", async () => {
  using server = await MockChatServer.start({ getOutput: () => "It is 4." });
  const { runId } = await executeTestRun(server, { kind: "evaluate", rows: [{ ticket: "2 + 3", output: 5 }] });
  expect([...readRun(runId).state.baseline.resultsByRowId.values()]).toMatchObject([
    { score: 0, feedback: "The last number in the output is 4." },
  ]);
});

test("a tool call is never scored as an empty output", async () => {
  const message = { content: null, tool_calls: [{ function: { name: "route", arguments: "{}" } }] };
  using server = await MockChatServer.start({
    getFault: ({ sequenceNumber }) => sequenceNumber === 2 && respondWithCompletion(message, "tool_calls"),
  });
  const { baseline, notices } = await executeTestRun(server, { kind: "evaluate", rows: createTicketRows(3) });
  expect(baseline.validationRowCount).toBe(2);
  expect(notices).toEqual([expect.stringContaining('the tool "route"')]);
});
