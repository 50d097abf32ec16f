// A token limit that the user did not set never changes a score.

import { describe, expect, test } from "vitest";
import { StoredResponseCache } from "../../src/adapters/store/response-cache.ts";
import type { ChatRequest, ChatResponse } from "../../src/core/model/chat.ts";
import { convertRequestToJson } from "../../src/formats/request.ts";
import { ANSWER, createEvaluation } from "../support/evaluations.ts";
import {
  type Fault,
  getRequestText,
  getTokenLimit,
  MockChatServer,
  respondWithCompletion,
  respondWithError,
} from "../support/mock-chat-server.ts";
import { createVirtualClock, executeTestRun, getDeterministicResult } from "../support/runs.ts";
import { prepareTestTask } from "../support/tasks.ts";

const COST_CAP = { maxCost: 10, target: { price: { input: 1, output: 10 } } };
const getOutput = () => ANSWER;
const respondTruncated = (content: string, outputCount?: number) =>
  respondWithCompletion({ content }, "length", { usage: { prompt_tokens: 9, completion_tokens: outputCount } });

test("a request has no limit unless the user sets one", async () => {
  using server = await MockChatServer.start({ getOutput });
  await executeTestRun(server, createEvaluation(2, { chainOfThought: true, prompt: ["p.txt", "{{ticket}}\nThink."] }));
  expect(server.requests.map(getTokenLimit)).toEqual([Infinity, Infinity, Infinity, Infinity]);
  expect(Object.keys(convertRequestToJson(prepareTestTask(["p.txt", "Invert."]).request))).toEqual([
    "messages",
    "temperature",
  ]);
});

test("the user's limit is never raised, and its empty output is scored", async () => {
  using server = await MockChatServer.start({ getFault: () => respondTruncated("") });
  const { baseline } = await executeTestRun(
    server,
    createEvaluation(2, { ...COST_CAP, parameters: { max_tokens: 7 } }),
  );
  expect(baseline).toMatchObject({ validationScore: 0, validationRowCount: 2 });
  expect(server.requests.map(getTokenLimit)).toEqual([7, 7]);
});

test("a teacher request's limit is raised after an empty output, and does not affect the target", async () => {
  const isTeacherRequest = (request) => getRequestText(request).includes("Improve the instruction");
  using server = await MockChatServer.start({
    getFault: (request) => getTokenLimit(request) < 2000 && respondTruncated("<think>So, to begin"),
  });
  await executeTestRun(server);
  const limits = server.requests.filter(isTeacherRequest).map(getTokenLimit);
  expect(limits.slice(1, 3)).toEqual([1024, 4096]);
  expect(server.requests.filter((request) => getTokenLimit(request) < Infinity)).toHaveLength(limits.length);
});

test("a limit is sent to an endpoint that requires one", async () => {
  using server = await MockChatServer.start({
    getOutput,
    getFault: (request) =>
      getTokenLimit(request) === Infinity && respondWithError(400, { message: "max_tokens: Field required" }),
  });
  expect(await executeTestRun(server, createEvaluation(3))).toMatchObject({
    callCount: 4,
    baseline: { validationScore: 1 },
  });
});

describe("under maxCost", () => {
  test.each<[name: string, createFault: (limit: number) => Fault]>([
    ["an empty output", (limit) => respondTruncated("", limit)],
    ["a partial answer", (limit) => respondTruncated("very", limit)],
    ["untagged reasoning without usage", () => respondTruncated("First, I consider")],
    ["a 400", () => respondWithError(400, { message: "The output hit max_completion_tokens. Try a higher value." })],
  ])("a limit that leaves %s is raised once for all rows", async (_, createFault) => {
    using server = await MockChatServer.start({
      getOutput,
      getFault: (request) => getTokenLimit(request) < 3000 && createFault(getTokenLimit(request)),
    });
    const report = await executeTestRun(server, createEvaluation(6, { ...COST_CAP, runtime: { concurrency: 1 } }));
    expect(report).toMatchObject({ callCount: 8, baseline: { validationScore: 1, validationRowCount: 6 } });
  });

  test.each([
    "max_tokens is too large: 256. This model supports at most 200 completion tokens.",
    "This model's maximum context length is 260 tokens. However, you requested 270.",
  ])("a limit that gets the error %j is omitted", async (message) => {
    using server = await MockChatServer.start({
      getOutput,
      getFault: (request) => getTokenLimit(request) < Infinity && respondWithError(400, { message }),
    });
    const { baseline } = await executeTestRun(server, createEvaluation(3, COST_CAP));
    expect(baseline).toMatchObject({ validationScore: 1, validationRowCount: 3 });
  });

  test("an output that the provider's own limit truncates is scored as it is without maxCost", async () => {
    using server = await MockChatServer.start({ getFault: () => respondTruncated("very", 100) });
    const report = await executeTestRun(server, createEvaluation(1, COST_CAP));
    expect(report).toMatchObject({ status: "finished", callCount: 2, baseline: { validationScore: 0 } });
  });

  test("a search makes the same choices", async () => {
    using server = await MockChatServer.start();
    const referenceRun = await executeTestRun(server, { maxCalls: 80 });
    const cappedRun = await executeTestRun(server, { maxCalls: 80, ...COST_CAP });
    expect(getDeterministicResult(cappedRun)).toEqual(getDeterministicResult(referenceRun));
  });
});

describe("the response cache", () => {
  const request: ChatRequest = { messages: [], temperature: 0, outputHint: 24, extra: {} };
  const createResponse = (truncated: boolean, fields: Partial<ChatResponse> = {}): ChatResponse => ({
    output: { text: "a", toolCalls: [], truncated },
    ...fields,
  });
  const isReused = (storedRequest: ChatRequest, response: ChatResponse, laterRequest: ChatRequest) => {
    const cache = new StoredResponseCache(new Map(), "model", createVirtualClock());
    cache.set(storedRequest, response);
    return cache.get(laterRequest) !== undefined;
  };

  test("a response under a limit equal to the hint is reused without the limit, unless it was truncated", () => {
    const limitedRequest = { ...request, maxTokens: 24 };
    expect([false, true].map((truncated) => isReused(limitedRequest, createResponse(truncated), request))).toEqual([
      true,
      false,
    ]);
  });

  test("a response under a raised limit is not reused under the user's limit", () => {
    const raisableRequest = { ...request, maxTokens: 24, isLimitRaisable: true };
    const response = createResponse(false, { usage: { input: 9, output: 900 } });
    expect(isReused(raisableRequest, response, raisableRequest)).toBe(true);
    expect(isReused(raisableRequest, response, { ...request, maxTokens: 24 })).toBe(false);
  });

  test("an output that was stopped early is reused only under the same maxAnswerLength", () => {
    const response = createResponse(false, { isStoppedEarly: true });
    const results = [70, 90, undefined].map((maxAnswerLength) =>
      isReused({ ...request, maxAnswerLength: 70 }, response, { ...request, maxAnswerLength }),
    );
    expect(results).toEqual([true, false, false]);
  });
});
