// Errors in each service's own format: whether they reject a row, are retried, change a parameter or pause the run.

import path from "node:path";
import { range } from "es-toolkit";
import { describe, expect, test } from "vitest";
import { OpenAiChatModel } from "../../src/adapters/providers/openai-chat.ts";
import { DiskCache } from "../../src/adapters/store/disk-cache.ts";
import { ANSWER, createEvaluation, getRowIndex } from "../support/evaluations.ts";
import {
  type Fault,
  getRequestText,
  MockChatServer,
  respondWith,
  respondWithCompletion,
  respondWithError,
} from "../support/mock-chat-server.ts";
import { executeTestRun, resumeTestRun } from "../support/runs.ts";

const getOutput = () => ANSWER;
const UNKNOWN_REFUSAL = respondWithError(400, { message: "Data inspection failed." });

describe("a refused row", () => {
  test.each<[name: string, fault: Fault]>([
    ["an unknown 400", UNKNOWN_REFUSAL],
    ["a 403", respondWith(403, "<html>Blocked</html>", { "content-type": "text/html" })],
    ["a 401 from moderation", respondWithError(401, { message: "The input was flagged." })],
    ["a 451 in an array", respondWith(451, [{ error: { message: "Not here." } }])],
    [
      "a failed generation",
      respondWithError(400, { code: "json_validate_failed", failed_generation: "billing_issue" }),
    ],
    ["a persistent 500", respondWithError(500)],
    ["a 413 above the quota", respondWithError(413, { code: "rate_limit_exceeded" })],
    ["an error inside a 200", respondWith(200, { error: { code: 403, message: "No." } })],
    ["no choices", respondWith(200, { choices: [] })],
    ["a finish reason without a message", respondWith(200, { choices: [{ finish_reason: "SAFETY" }] })],
  ])("with %s is excluded, whether it is the first or the last request", async (_, fault) => {
    for (const refusedIndex of [0, 3]) {
      using server = await MockChatServer.start({
        getOutput,
        getFault: (request) => getRowIndex(request) === refusedIndex && fault,
      });
      const { status, baseline, state } = await executeTestRun(
        server,
        createEvaluation(4, { runtime: { concurrency: 1 } }),
      );
      expect([status, baseline.validationScore]).toEqual(["finished", 1]);
      expect([...state.excludedRows.keys()]).toEqual([state.header.plan.validation[refusedIndex]!.id]);
    }
  });

  test("costs no additional call while other requests are pending", async () => {
    using server = await MockChatServer.start({
      getOutput,
      getFault: (request) => getRowIndex(request) === 0 && UNKNOWN_REFUSAL,
    });
    expect(await executeTestRun(server, createEvaluation(5, { maxCalls: 5 }))).toMatchObject({
      status: "finished",
      notices: [expect.stringContaining("400 Data inspection failed")],
    });
  });

  test("is excluded when every other row is cached", async () => {
    using server = await MockChatServer.start({
      getOutput,
      getFault: (request) => getRowIndex(request) === 0 && UNKNOWN_REFUSAL,
    });
    await executeTestRun(server, createEvaluation(2, { useCache: true }));
    expect(await executeTestRun(server, createEvaluation(2, { useCache: true }))).toMatchObject({
      status: "finished",
      cacheHitCount: 1,
      callCount: 2,
    });
  });

  test("is excluded when most rows are refused before any succeeds", async () => {
    using server = await MockChatServer.start({
      getOutput,
      getFault: (request) => getRowIndex(request) < 14 && UNKNOWN_REFUSAL,
    });
    expect(await executeTestRun(server, createEvaluation(16))).toMatchObject({
      status: "finished",
      baseline: { validationRowCount: 2 },
    });
  });

  test("in every teacher request does not pause the search", async () => {
    using server = await MockChatServer.start({
      getFault: (request) => getRequestText(request).includes("Improve the instruction") && UNKNOWN_REFUSAL,
    });
    expect((await executeTestRun(server, { test: false })).status).toBe("finished");
    expect(server.requests.filter(({ isAnswered }) => !isAnswered)).not.toEqual([]);
  });

  test("is detected when usage shows that the endpoint shortened the input", async () => {
    const usage = { prompt_tokens: 2048, completion_tokens: 2 };
    using server = await MockChatServer.start({
      getFault: () => respondWithCompletion({ content: ANSWER }, "stop", { usage }),
    });
    const rows = [1500, 4000].map((wordCount) => ({ ticket: "hello ".repeat(wordCount), output: ANSWER }));
    expect(await executeTestRun(server, createEvaluation(0, { rows }))).toMatchObject({
      baseline: { validationRowCount: 1 },
      usage: { input: 4096 },
      notices: [expect.stringContaining("only 2048")],
    });
  });
});

describe("an error for every request", () => {
  test.each<[name: string, fault: Fault, pauseCode: string]>([
    ["a revoked key", respondWithError(403), "authenticationFailed"],
    [
      "an invalid key with status 400",
      respondWithError(400, { message: "API key not valid." }),
      "authenticationFailed",
    ],
    ["a deleted model", respondWithError(404), "requestFailed"],
    ["an outage", respondWithError(500), "requestFailed"],
  ])("%s pauses the run after few calls, and excludes no row", async (_, fault, pauseCode) => {
    for (const successCount of [0, 10, 59]) {
      using server = await MockChatServer.start({
        getOutput,
        getFault: ({ sequenceNumber }) => sequenceNumber > successCount && fault,
      });
      const paused = await executeTestRun(server, createEvaluation(60, { runtime: { concurrency: 1 } }));
      expect(paused).toMatchObject({ status: "paused", pauseCode, notices: [] });
      expect(paused.callCount).toBeLessThanOrEqual(successCount + 6);
      server.getFault = () => undefined;
      expect((await resumeTestRun(paused.runId)).baseline.validationRowCount).toBe(60);
    }
  });

  test("a late response to an earlier request does not make the error specific to a row", async () => {
    const lastFailure = Promise.withResolvers<void>();
    using server = await MockChatServer.start({
      getOutput,
      getFault: ({ sequenceNumber }) => sequenceNumber > 2 && respondWithError(404),
      holdResponse: ({ sequenceNumber }) => (sequenceNumber === 2 ? lastFailure.promise : undefined),
    });
    const report = await executeTestRun(server, {
      ...createEvaluation(3),
      onOpen: ({ listeners }) =>
        void listeners.add((event) => event.type === "callEnded" && !event.usage && lastFailure.resolve()),
    });
    expect(report).toMatchObject({ status: "paused", notices: [] });
  });

  test("a prompt that is refused with every row pauses the run", async () => {
    using server = await MockChatServer.start({ getFault: (request) => getRowIndex(request) >= 0 && UNKNOWN_REFUSAL });
    expect(await executeTestRun(server, createEvaluation(6))).toMatchObject({ status: "paused", notices: [] });
  });

  test("a limit of the user's that exceeds the context pauses the run", async () => {
    using server = await MockChatServer.start({
      getFault: () => respondWithError(400, { code: "context_length_exceeded" }),
    });
    const options = createEvaluation(6, { parameters: { max_tokens: 1e6 } });
    expect(await executeTestRun(server, options)).toMatchObject({ status: "paused", notices: [] });
  });
});

describe("a temporary error", () => {
  test.each<[name: string, fault: Fault, failureCount: number, minWaitMs: number]>([
    ["an interrupted output", respondWithCompletion({ content: "very" }, "insufficient_system_resource"), 2, 0],
    ["an unknown finish reason without an output", respondWithCompletion({ content: "" }, "evicted"), 2, 0],
    [
      "an error inside a choice",
      respondWith(200, { choices: [{ message: { content: "very" }, error: { code: 502 } }] }),
      2,
      0,
    ],
    ["a rate limit inside a 200", respondWith(200, { error: { code: 429, message: "Slow down." } }), 7, 60_000],
    ["a model that is loading", respondWithError(503, { message: "Loading model" }), 7, 60_000],
    [
      "a 413 for tokens per minute",
      respondWithError(413, { message: "Limit on tokens per minute. Try again in 1m2.5s." }),
      1,
      62_000,
    ],
    ["a retryDelay", respondWith(429, [{ error: { message: "No.", details: [{ retryDelay: "41s" }] } }]), 1, 40_000],
  ])("%s is retried after a sufficient wait", async (_, fault, failureCount, minWaitMs) => {
    using server = await MockChatServer.start({
      getOutput,
      getFault: ({ sequenceNumber }) => sequenceNumber <= failureCount && fault,
    });
    const { baseline, sleepDurations } = await executeTestRun(server, createEvaluation(2));
    expect(baseline).toMatchObject({ validationScore: 1, validationRowCount: 2 });
    expect(sleepDurations.reduce((total, durationMs) => total + durationMs)).toBeGreaterThan(minWaitMs);
  });
});

describe("a rejected parameter", () => {
  const UNSUPPORTED_TEMPERATURE = respondWithError(400, { param: "temperature", code: "unsupported_value" });

  test("is reported by every run that omits it, and those responses are not reused", async () => {
    using server = await MockChatServer.start({
      getOutput,
      getFault: ({ body }) => "temperature" in body && UNSUPPORTED_TEMPERATURE,
    });
    for (const callCount of [3, 2]) {
      expect(await executeTestRun(server, createEvaluation(2, { useCache: true }))).toMatchObject({
        callCount,
        notices: [expect.stringContaining('"temperature"')],
      });
    }
  });

  test("is sent again with other parameters", async () => {
    using server = await MockChatServer.start({
      getOutput,
      getFault: ({ body }) => "temperature" in body && "reasoning_effort" in body && UNSUPPORTED_TEMPERATURE,
    });
    await executeTestRun(server, createEvaluation(1, { parameters: { reasoning_effort: "high" } }));
    await executeTestRun(server, createEvaluation(1));
    expect(server.requests.map(({ body }) => body.temperature)).toEqual([0, undefined, 0]);
  });

  test.each([
    [1.5, "Unsupported value: temperature must be between 0 and 1."],
    [9, "Unsupported value."],
  ])("with the invalid value %d pauses the run", async (temperature, message) => {
    using server = await MockChatServer.start({
      getFault: () => respondWithError(400, { param: "temperature", message }),
    });
    const { status } = await executeTestRun(server, createEvaluation(2, { parameters: { temperature } }));
    expect(status).toBe("paused");
    expect(server.requests.map(({ body }) => body.temperature)).toEqual([temperature, temperature]);
  });

  test("json_object is replaced by a schema", async () => {
    using server = await MockChatServer.start({
      getOutput,
      getFault: ({ body }) =>
        JSON.stringify(body).includes("json_object") &&
        respondWith(400, { error: "'response_format.type' must be 'json_schema'" }),
    });
    const options = createEvaluation(1, { parameters: { response_format: { type: "json_object" } } });
    expect((await executeTestRun(server, options)).baseline.validationScore).toBe(1);
    expect(server.requests[1]!.body.response_format).toMatchObject({ json_schema: { schema: { type: "object" } } });
  });

  test("that version 1 omitted is sent again, and that model's cached responses are not reused", async () => {
    using server = await MockChatServer.start({ getOutput });
    const options = createEvaluation(1, { useCache: true });
    await executeTestRun(server, options);
    {
      const limits = { maxBytes: 1e6, maxAgeDays: 1 };
      using store = new DiskCache(path.join(process.env.INSTINCT_HOME!, "caches"), "answers", limits);
      store.set(`rejected ${server.url} toy`, ["temperature"]);
    }
    for (const _ of range(2)) await executeTestRun(server, options);
    expect(server.requests.map(({ body }) => body.temperature)).toEqual([0, 0]);
  });
});

test("models are listed from an endpoint that requires the key in x-api-key", async () => {
  using server = await MockChatServer.start({
    getModelListFault: (headers) =>
      (headers["x-api-key"] !== "key-1" || "authorization" in headers) && respondWithError(401),
  });
  const model = new OpenAiChatModel(server.url, "", { apiKey: "key-1", timeoutSeconds: 60 });
  expect(await model.listModels(new AbortController().signal)).toEqual(["toy"]);
});
