// Runs against an HTTP endpoint: budgets, concurrency, failed requests and the response cache.

import { describe, expect, test, vi } from "vitest";
import type { InputError } from "../../src/core/base/errors.ts";
import { DEFAULT_RUNTIME_OPTIONS } from "../../src/core/model/runtime-options.ts";
import { executeCommand } from "../../src/run/execute-command.ts";
import { createTicketRows } from "../support/fakes.ts";
import {
  type Fault,
  MockChatServer,
  type RecordedRequest,
  respondWith,
  respondWithCompletion,
  respondWithError,
} from "../support/mock-chat-server.ts";
import {
  createStartCommand,
  executeTestRun,
  getDeterministicResult,
  resumeTestRun,
  type TestRunOptions,
} from "../support/runs.ts";

const SINGLE_ROW_EVALUATION: TestRunOptions = { kind: "evaluate", rows: [{ ticket: "hot", output: "cold" }] };
const getCorrectOutput = () => "cold";

describe("budget", () => {
  test("retries count toward maxCalls, and a search that they interrupt pauses with its scores", async () => {
    using server = await MockChatServer.start({
      getFault: ({ sequenceNumber }) => sequenceNumber % 3 === 0 && respondWithError(503),
    });
    const report = await executeTestRun(server, { maxCalls: 50, test: false, runtime: { concurrency: 8 } });
    await resumeTestRun(report.runId);
    expect(server.requests.length).toBeLessThanOrEqual(50);
    expect(report).toMatchObject({
      status: "paused",
      pauseCode: "maxCallsReached",
      callCount: server.requests.length,
      best: { validationScore: expect.any(Number) },
    });
  });

  test("an insufficient maxCalls is rejected before any request, with the minimum value", async () => {
    using server = await MockChatServer.start();
    const error = (await executeTestRun(server, { maxCalls: 5 }).catch((reason: unknown) => reason)) as InputError;
    expect(error.code).toBe("insufficientBudget");
    const minCalls = Number(/at least (\d+)/.exec(error.message)![1]);
    await expect(executeTestRun(server, { maxCalls: minCalls - 1 })).rejects.toMatchObject({
      code: "insufficientBudget",
    });
    expect(server.requests).toEqual([]);
    expect((await executeTestRun(server, { maxCalls: minCalls })).candidates).not.toEqual([]);
  });

  test("the cost never exceeds maxCost", async () => {
    using server = await MockChatServer.start();
    const report = await executeTestRun(server, { maxCost: 5, target: { price: { input: 1000, output: 1000 } } });
    expect(report.cost).toBeGreaterThan(0);
    expect(report.cost).toBeCloseTo((report.usage.input + report.usage.output) / 1000);
    expect(report.cost).toBeLessThanOrEqual(5);
    expect([report.pauseReason, ...report.notices].join()).toContain("maxCost is 5");
  });
});

describe("concurrency", () => {
  /**
   * Evaluates 80 rows with a concurrency of 8. The server holds its responses until every call in flight has arrived,
   * then sends them as one batch, so each batch's size is the client's current limit. `faults` is by batch index.
   */
  async function measureBatchSizes(faults: Record<number, Fault> = {}) {
    const batchSizes: number[] = [];
    const heldResponses: (() => void)[] = [];
    let inFlightCount = 0;
    const releaseCompleteBatch = () => {
      if (inFlightCount === 0 || heldResponses.length < inFlightCount) return;
      batchSizes.push(heldResponses.length);
      for (const release of heldResponses.splice(0)) release();
    };
    using server = await MockChatServer.start({
      getFault: () => faults[batchSizes.length],
      holdResponse: () =>
        new Promise<void>((resolve) => {
          heldResponses.push(resolve);
          releaseCompleteBatch();
        }),
    });
    const { status } = await executeTestRun(server, {
      kind: "evaluate",
      runtime: { concurrency: 8 },
      onOpen: (journal) =>
        void journal.listeners.add(({ type }) => {
          if (type === "callStarted") inFlightCount++;
          if (type !== "callEnded") return;
          inFlightCount--;
          // The client starts its next calls in microtasks, which run first.
          setImmediate(releaseCompleteBatch);
        }),
    });
    expect(status).toBe("finished");
    expect(server.maxInFlightCount).toBe(8);
    return batchSizes;
  }

  test("the first request is sent alone, and then the limit is reached and never exceeded", async () => {
    expect(await measureBatchSizes()).toEqual([1, 8, 8, 8, 8, 8, 8, 8, 8, 8, 7]);
  });

  test("a 429 halves the limit, which then increases additively", async () => {
    expect((await measureBatchSizes({ 2: respondWithError(429) })).slice(0, 10)).toEqual([
      1, 8, 8, 4, 4, 5, 6, 7, 8, 8,
    ]);
  });

  test("a 503 halves the limit only until the next success", async () => {
    expect((await measureBatchSizes({ 2: respondWithError(503) })).slice(0, 6)).toEqual([1, 8, 8, 4, 8, 8]);
  });

  test("after one 429, no request starts before Retry-After has elapsed", async () => {
    using server = await MockChatServer.start({
      getFault: ({ sequenceNumber }) => sequenceNumber === 5 && respondWithError(429, {}, { "retry-after": "30" }),
    });
    let timeMs = 0;
    let inFlightCount = 0;
    let isThrottled = false;
    const laterStartTimes = new Set<number>();
    await executeCommand(createStartCommand(server, { kind: "evaluate" }), {
      runtime: DEFAULT_RUNTIME_OPTIONS,
      signal: new AbortController().signal,
      clock: {
        now: () => timeMs,
        // Time advances only while no call is in flight, so a request that skips the backoff starts at time 0.
        sleep: async (durationMs) => {
          const endTimeMs = timeMs + durationMs;
          await vi.waitUntil(() => inFlightCount === 0 || timeMs >= endTimeMs, 60_000);
          timeMs = Math.max(timeMs, endTimeMs);
        },
      },
      onOpen: (journal) =>
        void journal.listeners.add((event) => {
          if (event.type === "callStarted") {
            inFlightCount++;
            if (isThrottled) laterStartTimes.add(timeMs);
          } else if (event.type === "callEnded") {
            inFlightCount--;
            isThrottled ||= !event.usage;
          }
        }),
    });
    expect([...laterStartTimes]).toEqual([30_000]);
  });
});

describe("failed requests", () => {
  test("429s for the best candidate are retried after Retry-After, and change no score", async () => {
    using server = await MockChatServer.start();
    const referenceRun = await executeTestRun(server);
    const { instruction, demonstrations } = referenceRun.best;
    const isForBestCandidate = ({ body: { messages } }: RecordedRequest) =>
      messages[0]!.content === instruction && messages.length === 2 + 2 * demonstrations.length;
    let remainingFaultCount = 4;
    server.getFault = (request) =>
      isForBestCandidate(request) && remainingFaultCount-- > 0 && respondWithError(429, {}, { "retry-after": "30" });
    const throttledRun = await executeTestRun(server);
    expect(getDeterministicResult(throttledRun)).toEqual(getDeterministicResult(referenceRun));
    expect(throttledRun.callCount).toBe(referenceRun.callCount + 4);
    expect(Math.max(...throttledRun.sleepDurations)).toBeGreaterThan(29_000);
  });

  test.each<{ name: string; fault: Fault; pauseCode: string; reasonPattern: RegExp; maxFailureCount: number }>([
    {
      name: "an exhausted quota",
      fault: respondWithError(429, { type: "insufficient_quota" }),
      pauseCode: "requestFailed",
      reasonPattern: /credit/,
      maxFailureCount: 16,
    },
    {
      name: "a revoked key",
      fault: respondWithError(401),
      pauseCode: "authenticationFailed",
      reasonPattern: /401/,
      maxFailureCount: 16,
    },
    {
      name: "a closed connection",
      fault: (response) => response.destroy(),
      pauseCode: "requestFailed",
      reasonPattern: /127\.0\.0\.1:\d+ did not respond/,
      maxFailureCount: 36,
    },
  ])(
    "$name pauses the run, which resumes with a new key",
    async ({ fault, pauseCode, reasonPattern, maxFailureCount }) => {
      using server = await MockChatServer.start();
      const referenceRun = await executeTestRun(server);
      server.requests = [];
      server.getFault = ({ sequenceNumber, headers }) =>
        sequenceNumber >= 30 && headers.authorization === "Bearer old-key-1" && fault;
      const paused = await executeTestRun(server, { runtime: { apiKeys: { target: "old-key-1" } } });
      expect(paused).toMatchObject({ status: "paused", pauseCode, pauseReason: expect.stringMatching(reasonPattern) });
      expect(server.requests.length).toBeLessThanOrEqual(29 + maxFailureCount);
      const resumed = await resumeTestRun(paused.runId, {
        runtime: { apiKeys: { target: "new-key-2" } },
        maxCalls: 400,
      });
      expect(getDeterministicResult(resumed)).toEqual(getDeterministicResult(referenceRun));
      expect(server.requests.at(-1)!.headers.authorization).toBe("Bearer new-key-2");
    },
  );

  test("unsupported parameters are detected from errors, and cached for later runs", async () => {
    const rejectParameter = (param: string) =>
      respondWithError(400, { param, code: "unsupported_parameter", message: `Unsupported parameter: '${param}'.` });
    using server = await MockChatServer.start({
      getOutput: getCorrectOutput,
      getFault: ({ body }) =>
        "temperature" in body ? rejectParameter("temperature") : "max_tokens" in body && rejectParameter("max_tokens"),
    });
    const options: TestRunOptions = {
      ...SINGLE_ROW_EVALUATION,
      parameters: { max_tokens: 24 },
      target: { blackBox: "prod-1", baseUrl: `${server.url}?api-version=1` },
      runtime: { apiKeys: { target: "azure-key" } },
    };
    expect(await executeTestRun(server, options)).toMatchObject({ callCount: 3, baseline: { validationScore: 1 } });
    expect(await executeTestRun(server, options)).toMatchObject({ callCount: 1 });
    expect(server.requests[0]!.body.max_tokens).toBe(24);
    expect(server.requests.at(-1)).toMatchObject({
      body: { model: "prod-1", max_completion_tokens: 24 },
      headers: { "api-key": "azure-key" },
      url: "/v1/chat/completions?api-version=1",
    });
  });

  test.each([
    { content: "<think>hm</think>cold" },
    { content: "hm</think>\ncold" },
    { content: "cold", reasoning_content: "hm" },
  ])("%j is scored without its reasoning", async (message) => {
    using server = await MockChatServer.start({ getFault: () => respondWithCompletion(message) });
    expect((await executeTestRun(server, SINGLE_ROW_EVALUATION)).baseline.validationScore).toBe(1);
  });

  test.each([
    ["finish_reason content_filter", respondWithCompletion({ content: null }, "content_filter")],
    ["error content_filter", respondWithError(400, { code: "content_filter" })],
    ["error context_length_exceeded", respondWithError(400, { code: "context_length_exceeded" })],
  ])("a row rejected with %s is sent once, reported, and excluded for every candidate", async (_, fault) => {
    using server = await MockChatServer.start();
    const referenceRun = await executeTestRun(server);
    const { id, inputs, line } = referenceRun.state.header.plan.validation[1]!;
    const isForRejectedRow = ({ body }: RecordedRequest) => body.messages.at(-1)!.content === inputs.ticket;
    server.requests = [];
    server.getFault = (request) => isForRejectedRow(request) && fault;
    const { state, notices, best, baseline } = await executeTestRun(server);
    expect(server.requests.filter(isForRejectedRow)).toHaveLength(1);
    expect([...state.excludedRows.keys()]).toEqual([id]);
    expect(notices.join()).toContain(`line ${line} `);
    const expectedRowCount = referenceRun.best.validationRowCount - 1;
    expect([best.validationRowCount, baseline.validationRowCount]).toEqual([expectedRowCount, expectedRowCount]);
  });

  test.each<[name: string, fault: Fault, timeoutSeconds: number]>([
    ["an HTML page", respondWith(200, "<html>Sign in</html>", { "content-type": "text/html" }), 120],
    ["incomplete JSON", respondWith(200, '{"choices": [{"mess'), 120],
    ["an error with status 200", respondWith(200, { error: { message: "Upstream failed" } }), 120],
    ["a timeout before the headers", () => {}, 0.5],
    [
      "a timeout in the body",
      (response) => response.writeHead(200, { "content-type": "application/json" }).write("{"),
      0.5,
    ],
  ])("%s is retried, and never scored", async (_, fault, timeoutSeconds) => {
    using server = await MockChatServer.start({
      getOutput: getCorrectOutput,
      getFault: ({ sequenceNumber }) => sequenceNumber === 1 && fault,
    });
    const options = { ...SINGLE_ROW_EVALUATION, runtime: { timeoutSeconds } };
    expect(await executeTestRun(server, options)).toMatchObject({
      status: "finished",
      baseline: { validationScore: 1 },
    });
    server.getFault = () => fault;
    expect(await executeTestRun(server, options)).toMatchObject({
      status: "paused",
      pauseCode: "requestFailed",
      baseline: { validationScore: null },
    });
  });

  test("a redirect is not followed", async () => {
    using redirectTarget = await MockChatServer.start();
    using server = await MockChatServer.start({
      getFault: () => respondWith(307, "", { location: `${redirectTarget.url}/chat/completions` }),
    });
    const options = { ...SINGLE_ROW_EVALUATION, runtime: { apiKeys: { target: "secret-key" } } };
    expect(await executeTestRun(server, options)).toMatchObject({
      status: "paused",
      pauseCode: "requestFailed",
      pauseReason: expect.stringMatching(/redirect.*307/),
    });
    expect(redirectTarget.requests).toEqual([]);
  });
});

test("a cached response is reused only for the same endpoint, model, parameters and prompt", async () => {
  using server = await MockChatServer.start();
  using otherServer = await MockChatServer.start();
  const countCalls = async (overrides: TestRunOptions = {}, targetServer = server) => {
    const options: TestRunOptions = { kind: "evaluate", rows: createTicketRows(4), useCache: true, ...overrides };
    return (await executeTestRun(targetServer, options)).callCount;
  };
  expect([await countCalls(), await countCalls()]).toEqual([4, 0]);
  const samplingOptions = { parameters: { temperature: 1 } };
  const cacheMisses: TestRunOptions[] = [
    { target: { blackBox: "toy-2" } },
    { parameters: { max_tokens: 99 } },
    { prompt: ["p.txt", "Other."] },
    samplingOptions,
    samplingOptions,
    { useCache: false },
  ];
  for (const overrides of cacheMisses) expect(await countCalls(overrides), JSON.stringify(overrides)).toBe(4);
  expect(await countCalls({}, otherServer)).toBe(4);
  expect(await countCalls()).toBe(0);
  // One uncached response reveals that the alias now resolves to another model, which invalidates the other entries.
  server.model = "toy-new";
  expect([await countCalls({ rows: createTicketRows(1, 50) }), await countCalls()]).toEqual([1, 4]);
});
