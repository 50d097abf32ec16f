// Billed tokens, estimates, and continuing a run that reached a cap.

import { readFileSync } from "node:fs";
import path from "node:path";
import { range, sum } from "es-toolkit";
import { describe, expect, test } from "vitest";
import { estimateRun } from "../../src/core/report/estimate.ts";
import { migrateV1Header } from "../../src/formats/journal-v1.ts";
import { ANSWER, createEvaluation } from "../support/evaluations.ts";
import { createTicketRows } from "../support/fakes.ts";
import { REPOSITORY_ROOT } from "../support/files.ts";
import { MockChatServer, respondWith, respondWithCompletion, respondWithError } from "../support/mock-chat-server.ts";
import { executeTestCommand, executeTestRun, resumeTestRun } from "../support/runs.ts";

const V1_EVALUATION_JOURNAL = path.join(
  REPOSITORY_ROOT,
  "test/fixtures/stored/0.1.0/runs/20270101-120000-0004/journal.jsonl",
);
/** One output token costs 1. */
const target = { price: { input: 0, output: 1e6 } };
const getOutput = () => ANSWER;
const respondWithUsage = (usage: object, finishReason = "stop") =>
  respondWithCompletion({ content: ANSWER }, finishReason, { usage: { prompt_tokens: 10, ...usage } });

describe("billed tokens", () => {
  test.each([
    { completion_tokens: 500, total_tokens: 510, completion_tokens_details: { reasoning_tokens: 498 } },
    { completion_tokens: 2, total_tokens: 510 },
    { completion_tokens: 2, completion_tokens_details: { reasoning_tokens: 498 } },
    { total_tokens: 510 },
  ])("%j is 500 output tokens", async (usage) => {
    using server = await MockChatServer.start({ getFault: () => respondWithUsage(usage) });
    expect(await executeTestRun(server, createEvaluation(1, { target }))).toMatchObject({
      cost: 500,
      usage: { output: 500 },
    });
  });

  test("filtered, interrupted and failed responses are counted", async () => {
    const usage = { prompt_tokens: 10, completion_tokens: 100 };
    const faults = [
      respondWithUsage(usage, "content_filter"),
      respondWithUsage(usage, "error"),
      respondWith(200, { error: { code: 502 }, usage }),
    ];
    using server = await MockChatServer.start({
      getOutput,
      getFault: ({ sequenceNumber }) => faults[sequenceNumber - 1],
    });
    expect(await executeTestRun(server, createEvaluation(2, { target }))).toMatchObject({
      cost: 302,
      usage: { output: 302 },
    });
  });

  test.each([{}, { max_tokens: 5 }])(
    "reasoning that the limit %j does not bound stays within maxCost, also after a resume",
    async (parameters) => {
      const getOutputCount = (sequenceNumber: number) => (sequenceNumber === 1 ? 2 : 700 + 150 * (sequenceNumber % 5));
      using server = await MockChatServer.start({
        getFault: ({ sequenceNumber }) =>
          respondWithUsage({ completion_tokens: 2, total_tokens: 10 + getOutputCount(sequenceNumber) }),
      });
      const getBill = () => sum(server.requests.map(({ sequenceNumber }) => getOutputCount(sequenceNumber)));
      const paused = await executeTestRun(server, createEvaluation(30, { target, parameters, maxCost: 10_000 }));
      expect(paused).toMatchObject({
        pauseCode: "maxCostReached",
        pauseReason: expect.stringContaining(`resume ${paused.runId} --max-cost`),
        cost: getBill(),
        notices: [expect.stringMatching(/projected cost.*maxCost was 10000/)],
      });
      expect(await resumeTestRun(paused.runId)).toMatchObject({ status: "paused", callCount: paused.callCount });
      expect(getBill()).toBeGreaterThan(7000);
      expect(getBill()).toBeLessThanOrEqual(10_000);
      expect(await resumeTestRun(paused.runId, { maxCost: 40_000 })).toMatchObject({
        status: "finished",
        callCount: 30,
      });
    },
  );

  test("a cap below the cost of the default limit still allows short outputs", async () => {
    using server = await MockChatServer.start({ getOutput });
    expect(await executeTestRun(server, createEvaluation(10, { target, maxCost: 60 }))).toMatchObject({
      status: "finished",
      cost: 20,
    });
  });
});

describe("the estimate", () => {
  test("a projected cost far above it causes one notice", async () => {
    using server = await MockChatServer.start({ getFault: () => respondWithUsage({ completion_tokens: 900 }) });
    const { notices } = await executeTestRun(server, createEvaluation(10, { target }));
    expect(notices).toEqual([
      expect.stringMatching(/900 output tokens, the projected cost was 9,000, but the estimate/),
    ]);
  });

  test("omits demonstrations that are too long to use", async () => {
    using server = await MockChatServer.start();
    const rows = createTicketRows(24).map((row) => ({ ...row, ticket: `${row.ticket} ${"details ".repeat(1000)}` }));
    const { state, usage, callCount } = await executeTestRun(server, { rows, maxCalls: 40 });
    const estimate = estimateRun(state.header, undefined);
    expect(estimate.tokenCount / estimate.callCount / (usage.input / callCount)).toBeCloseTo(1, 0);
  });
});

describe("continuing", () => {
  const failEverySecondRequest = ({ sequenceNumber }) => sequenceNumber % 2 === 0 && respondWithError(429);

  test("an evaluation's default allowance grows while it makes progress, and after any number of pauses", async () => {
    using server = await MockChatServer.start({ getOutput, getFault: () => respondWithError(500) });
    const options = createEvaluation(20, { runtime: { concurrency: 1 } });
    const { runId } = await executeTestRun(server, options);
    for (const _ of range(5)) expect((await resumeTestRun(runId)).pauseCode).toBe("requestFailed");
    server.getFault = failEverySecondRequest;
    expect(await resumeTestRun(runId, options)).toMatchObject({
      status: "finished",
      baseline: { validationRowCount: 20 },
    });
  });

  test("a maxCalls that the user set is hard, also if it is set on resume", async () => {
    using server = await MockChatServer.start({ getOutput, getFault: failEverySecondRequest });
    const runtime = { concurrency: 1 };
    const { runId, maxCalls } = await executeTestRun(server, createEvaluation(20, { signal: AbortSignal.abort() }));
    for (const options of [{ maxCalls }, {}]) {
      expect(await resumeTestRun(runId, { ...options, runtime })).toMatchObject({
        pauseCode: "maxCallsReached",
        pauseReason: expect.stringContaining("--max-calls"),
        callCount: maxCalls,
      });
    }
    expect((await resumeTestRun(runId, { maxCalls: 40, runtime })).status).toBe("finished");
  });

  test("resume raises the maxCost of a finished run, so that try continues", async () => {
    using server = await MockChatServer.start({ getOutput });
    const { runId } = await executeTestRun(server, createEvaluation(10, { target, maxCost: 40 }));
    const command = { kind: "try", runId, instruction: "Invert it." } as const;
    await expect(executeTestCommand(command)).rejects.toMatchObject({
      code: "maxCostReached",
      message: expect.stringContaining("repeat this command"),
    });
    expect((await resumeTestRun(runId, { maxCost: 100 })).status).toBe("finished");
    expect((await executeTestCommand(command)).candidates).toMatchObject([{ validationRowCount: 10 }]);
  });

  test("a version 1 evaluation has a default allowance only if maxCalls equals it", () => {
    const [header] = readFileSync(V1_EVALUATION_JOURNAL, "utf8").split("\n");
    const migrate = (maxCalls: number) => {
      const record = JSON.parse(header!);
      return migrateV1Header({ ...record, settings: { ...record.settings, maxCalls } });
    };
    // 6 rows with a judge take 12 calls, and the allowance adds 8.
    expect([20, 21].map(migrate)).toMatchObject([{ isMaxCallsDefault: true }, { isMaxCallsDefault: false }]);
  });
});

describe("a search", () => {
  test.each([
    ["search", 60],
    ["test", 260],
  ])("that reaches maxCost during its %s pauses, and a higher cap completes it", async (step, maxCallCount) => {
    using server = await MockChatServer.start();
    const uninterrupted = await executeTestRun(server, { target });
    // Each response costs 2, and the cap must leave room for one reservation.
    const paused = await executeTestRun(server, { target, maxCost: 2 * maxCallCount + 24 });
    expect(paused).toMatchObject({ status: "paused", pauseCode: "maxCostReached" });
    expect(paused.state.selectedId !== undefined).toBe(step === "test");
    const resumed = await resumeTestRun(paused.runId, { maxCost: 10_000 });
    expect(resumed).toMatchObject({ status: "finished", best: uninterrupted.best, callCount: uninterrupted.callCount });
  });

  test("whose retries use half of maxCalls pauses, and a higher cap completes it", async () => {
    using server = await MockChatServer.start({
      getFault: ({ sequenceNumber }) => sequenceNumber % 2 === 0 && respondWithError(500),
    });
    const paused = await executeTestRun(server, { maxCalls: 100 });
    expect(paused).toMatchObject({ status: "paused", pauseReason: expect.stringContaining("--max-calls N") });
    server.getFault = () => undefined;
    const resumed = await resumeTestRun(paused.runId, { maxCalls: 300 });
    expect(resumed).toMatchObject({
      status: "finished",
      scoreDelta: { rowCount: paused.state.header.plan.testRowCount },
    });
  });

  test.each(["validation", "test"] as const)(
    "on few calls finishes although one %s row always fails",
    async (split) => {
      using server = await MockChatServer.start();
      const report = await executeTestRun(server, {
        maxCalls: 40,
        onOpen: ({ state }) => {
          const { ticket } = state.header.plan[split][0]!.inputs;
          server.getFault = ({ body }) => body.messages.at(-1)!.content === ticket && respondWithError(500);
          return undefined;
        },
      });
      const { plan } = report.state.header;
      expect(report).toMatchObject({
        status: "finished",
        baseline: { testRowCount: plan.testRowCount - Number(split === "test") },
      });
      expect(server.requests.length).toBeLessThanOrEqual(40);
    },
  );
});
