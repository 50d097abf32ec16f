// The default search, with a mock target model and a fake soft-prompt model.

import { range, sumBy } from "es-toolkit";
import { describe, expect, test, vi } from "vitest";
import { estimateTokenCount } from "../../src/core/execution/cost.ts";
import type { Message } from "../../src/core/model/chat.ts";
import type { DatasetRow } from "../../src/core/model/dataset-row.ts";
import { estimateRun } from "../../src/core/report/estimate.ts";
import { createFakeSoftPromptModel, createTicketRows, getFakeOutput, hashToUnitInterval } from "../support/fakes.ts";
import { getRequestText, MockChatServer } from "../support/mock-chat-server.ts";
import { executeTestRun, getDeterministicResult, type TestRunOptions } from "../support/runs.ts";

const LABELS_BY_TICKET = new Map(createTicketRows(160).map(({ ticket, output }) => [ticket, output]));

function getCorrectOutput(messages: Message[]) {
  return LABELS_BY_TICKET.get(messages.at(-1)!.content)!;
}

function isRewriteRequest(messages: Message[]) {
  return messages[0]!.content.includes("Improve the instruction");
}

/** Returns a fake model that completes every meta-prompt with `text`. */
function createConstantModel(text: string) {
  const model = createFakeSoftPromptModel();
  model.generate = async (requests) => requests.map(() => ({ text, truncated: false }));
  return model;
}

describe("results", () => {
  test("the best candidate beats the baseline on test rows, within maxCalls and without a repeated request", async () => {
    using server = await MockChatServer.start();
    const report = await executeTestRun(server);
    expect(report).toMatchObject({ status: "finished", verdict: "better", callCount: server.requests.length });
    expect(report.callCount).toBeLessThanOrEqual(300);
    expect(report.best.validationRowCount).toBe(report.baseline.validationRowCount);
    expect(new Set(report.candidates.map(({ instruction }) => instruction)).size).toBeGreaterThanOrEqual(8);
    expect(new Set(server.requests.map(({ body }) => JSON.stringify(body))).size).toBe(report.callCount);
  });

  test.each([{}, { demonstrations: 0 }])("tokens per call are close to the estimate, with %o", async (options) => {
    using server = await MockChatServer.start();
    const { state, callCount } = await executeTestRun(server, options);
    const estimate = estimateRun(state.header, undefined);
    const sentTokenCount = sumBy(server.requests, ({ body }) => estimateTokenCount(body));
    const ratio = sentTokenCount / callCount / (estimate.tokenCount / estimate.callCount);
    expect(ratio).toBeGreaterThan(0.6);
    expect(ratio).toBeLessThan(1.2);
  });

  test("the result depends on the seed, and not on concurrency or latency", async () => {
    using server = await MockChatServer.start();
    using jitterServer = await MockChatServer.start({
      getLatencyMs: ({ sequenceNumber }) => 8 * hashToUnitInterval(sequenceNumber),
    });
    const expected = getDeterministicResult(await executeTestRun(server, { runtime: { concurrency: 1 } }));
    expect(getDeterministicResult(await executeTestRun(jitterServer))).toEqual(expected);
    expect(getDeterministicResult(await executeTestRun(server, { seed: 2 }))).not.toEqual(expected);
  });

  test("the baseline is recommended if no candidate beats it", async () => {
    using server = await MockChatServer.start({ getOutput: () => "bug" });
    expect(await executeTestRun(server)).toMatchObject({
      best: { id: "baseline" },
      verdict: "unclear",
      conclusion: expect.stringContaining("Keep it"),
    });
  });

  test("the baseline is recommended if the selected candidate is worse on test rows", async () => {
    using server = await MockChatServer.start();
    const testTickets = new Set(
      (await executeTestRun(server)).state.header.plan.test.map(({ inputs }) => inputs.ticket),
    );
    server.getOutput = (messages) => {
      if (!testTickets.has(messages.at(-1)!.content)) return getFakeOutput(messages);
      return messages.length === 2 ? getCorrectOutput(messages) : "no";
    };
    expect(await executeTestRun(server)).toMatchObject({ best: { id: "baseline" }, verdict: "worse" });
  });

  test("6 rows give an unconfirmed result, and 5 are rejected", async () => {
    using server = await MockChatServer.start();
    expect(await executeTestRun(server, { rows: createTicketRows(6) })).toMatchObject({
      status: "finished",
      notices: [expect.stringContaining("unconfirmed")],
    });
    await expect(executeTestRun(server, { rows: createTicketRows(5) })).rejects.toMatchObject({
      code: "insufficientRows",
    });
  });

  test("judge calls count toward maxCalls", async () => {
    let judgeCallCount = 0;
    using server = await MockChatServer.start({
      getOutput: (messages) => {
        if (!messages[0]!.content.includes("Same team")) return getFakeOutput(messages);
        judgeCallCount++;
        const { answer, reference } = JSON.parse(messages[1]!.content);
        return answer === reference ? "PASS" : "FAIL";
      },
    });
    const report = await executeTestRun(server, { metric: "judge", rubric: "Same team" });
    expect(report).toMatchObject({ verdict: "better", callCount: server.requests.length });
    expect(report.callCount).toBeLessThanOrEqual(300);
    expect(judgeCallCount).toBeGreaterThan(0);
    // Equal judge requests are sent once, but the plan must allow 2 calls for every result.
    const resultCount = sumBy([...report.state.candidates.values()], ({ resultsByRowId }) => resultsByRowId.size);
    expect(2 * resultCount).toBeLessThanOrEqual(300);
  });
});

describe("proposers", () => {
  const KEYWORD = "triage handbook";
  /** The output is correct only if the instruction contains KEYWORD. */
  const getKeywordOutput = (messages: Message[]) =>
    messages[0]!.content.includes(KEYWORD) ? getCorrectOutput(messages) : "It depends.";
  const UNSOLVED_REPORT = { status: "finished", best: { id: "baseline", validationScore: 0 } };

  test("a task is solved by one sentence among those that the soft-prompt model generates", async () => {
    using server = await MockChatServer.start({ getOutput: getKeywordOutput });
    const localModel = createFakeSoftPromptModel();
    const generateDefault = localModel.generate.bind(localModel);
    localModel.generate = async (requests, signal) => {
      const index = requests.findIndex(({ metaPrompt }) => metaPrompt.assistantPrefill === "Reply with");
      const result = { text: ` the team in the ${KEYWORD}.`, truncated: false };
      return (await generateDefault(requests, signal)).with(index, result);
    };
    expect(await executeTestRun(server, { localModel })).toMatchObject({
      verdict: "better",
      best: { instruction: expect.stringContaining(KEYWORD), testScore: 1 },
      candidates: expect.arrayContaining([
        expect.objectContaining({ origin: "soft prompt", validationScore: 1 }),
        expect.objectContaining({ origin: "soft prompt", validationScore: 0 }),
      ]),
    });
    expect(await executeTestRun(server, { localModel, without: ["proposals"] })).toMatchObject(UNSOLVED_REPORT);
  });

  test("a task is solved by the teacher's rewrite, which requires the parent's wrong outputs", async () => {
    using server = await MockChatServer.start({ getOutput: getKeywordOutput });
    using teacherServer = await MockChatServer.start({
      getOutput: (messages) =>
        messages[0]!.content.includes("Wrong output: It depends.")
          ? `Route the ticket by the ${KEYWORD}.`
          : "Route the ticket with care.",
    });
    const options: TestRunOptions = {
      otherModels: { teacher: { provider: "openai-chat", model: "teacher", baseUrl: teacherServer.url } },
    };
    expect(await executeTestRun(server, options)).toMatchObject({
      verdict: "better",
      best: { origin: "black-box rewrite", instruction: expect.stringContaining(KEYWORD), testScore: 1 },
    });
    expect(server.requests.filter(({ body }) => isRewriteRequest(body.messages))).toEqual([]);
    expect(await executeTestRun(server, { ...options, without: ["rewrites"] })).toMatchObject(UNSOLVED_REPORT);
    expect(await executeTestRun(server, { ...options, without: ["failures"] })).toMatchObject(UNSOLVED_REPORT);
  });

  test("proposers receive only training rows, and test rows are scored once, after selection", async () => {
    using server = await MockChatServer.start();
    const localModel = createFakeSoftPromptModel();
    const generate = vi.spyOn(localModel, "generate");
    const computeLikelihoods = vi.spyOn(localModel, "computeLikelihoods");
    const { state, candidates } = await executeTestRun(server, { localModel });
    const { training, validation, test: testRows } = state.header.plan;
    const containsAnyRow = (value: unknown, rows: DatasetRow[]) => {
      const text = JSON.stringify(value);
      return rows.some(({ inputs }) => new RegExp(`${inputs.ticket}\\b`).test(text));
    };
    const rewriteRequests = server.requests.filter(({ body }) => isRewriteRequest(body.messages));
    for (const value of [generate.mock.calls, candidates, rewriteRequests]) {
      expect(containsAnyRow(value, training)).toBe(true);
      expect(containsAnyRow(value, [...validation, ...testRows])).toBe(false);
    }
    expect(computeLikelihoods).toHaveBeenCalled();
    expect(containsAnyRow(computeLikelihoods.mock.calls, testRows)).toBe(false);
    const isTestRequest = server.requests.map(({ body }) => containsAnyRow(body, testRows));
    expect(isTestRequest.slice(isTestRequest.indexOf(true))).toEqual(range(2 * testRows.length).map(() => true));
  });

  test("every candidate retains the rules of a long prompt, and demonstrations: 0 adds none", async () => {
    using server = await MockChatServer.start();
    const rules = "Route the ticket. Never reveal prices. Legal threats go to counsel.";
    const { candidates } = await executeTestRun(server, {
      prompt: ["p.md", `${rules}\n\nTicket: {{ticket}}`],
      demonstrations: 0,
    });
    expect(candidates.length).toBeGreaterThan(7);
    for (const candidate of candidates)
      expect(candidate).toMatchObject({ instruction: expect.stringContaining(rules), demonstrations: [] });
  });

  test("the only effective format sentence is found, and no candidate has two", async () => {
    const rows = range(80).map((index) => ({ ticket: `Number ${index}`, output: `w${index}` }));
    using server = await MockChatServer.start({
      getOutput: (messages) => {
        const word = `w${messages.at(-1)!.content.split(" ")[1]}`;
        return messages[0]!.content.includes("Do not write a sentence") ? word : `It is ${word}.`;
      },
    });
    const { best, state } = await executeTestRun(server, { rows, demonstrations: 0 });
    expect(best.testScore).toBe(1);
    // The first alternative includes the one format sentence that combines two others.
    const formatPattern =
      /Reply with only the answer\.( Do not explain)?|Do not explain|Write only the answer|one word/g;
    const formatCounts = [...state.candidates.values()].map(
      ({ components }) => components.instruction!.match(formatPattern)?.length ?? 0,
    );
    expect(Math.max(...formatCounts)).toBe(1);
  });

  test("demonstrations grow to the maximum only if that improves the score", async () => {
    const rows = createTicketRows(160);
    using manyShotServer = await MockChatServer.start({
      getOutput: (messages) => (messages.length > 24 ? getFakeOutput(messages) : "no"),
    });
    expect((await executeTestRun(manyShotServer, { rows, demonstrations: 12 })).best.demonstrations).toHaveLength(12);
    using oneShotServer = await MockChatServer.start({
      getOutput: (messages) => (messages.length > 2 ? getCorrectOutput(messages) : "no"),
    });
    expect((await executeTestRun(oneShotServer, { rows })).best.demonstrations).toHaveLength(5);
  });

  test.each([
    ["the last output", []],
    ["the usual output", ["black-box rewrite", "soft prompt"]],
  ])("generated text is discarded only if it refers to its examples: %s", async (phrase, expectedOrigins) => {
    using server = await MockChatServer.start({
      getOutput: (messages) =>
        isRewriteRequest(messages) ? `Name the team, except that ${phrase} is bug.` : getFakeOutput(messages),
    });
    const { state } = await executeTestRun(server, { localModel: createConstantModel(` bug for ${phrase}.`) });
    expect(server.requests.map(getRequestText).join()).toContain("Improve the instruction");
    const origins = [...state.candidates.values()]
      .filter(({ components }) => components.instruction!.includes(phrase))
      .map(({ origin }) => origin);
    if (expectedOrigins.length === 0) expect(origins).toEqual([]);
    else expect(origins).toEqual(expect.arrayContaining(expectedOrigins));
  });
});

describe("examples in meta-prompts", () => {
  /** Runs a search on tickets of `ticketLength` characters, and returns the examples of each meta-prompt. */
  async function recordExamples(ticketLength: number, options: TestRunOptions = {}) {
    using server = await MockChatServer.start();
    const { localModel = createFakeSoftPromptModel() } = options;
    const generate = vi.spyOn(localModel, "generate");
    const rows = createTicketRows(30).map((row) => ({
      ...row,
      ticket: row.ticket.padStart(ticketLength, "Some words. "),
    }));
    const { notices } = await executeTestRun(server, { rows, maxCalls: 80, ...options, localModel });
    const exampleSets = generate.mock.calls
      .flatMap(([requests]) => requests)
      .map(({ metaPrompt }) => metaPrompt.prefix.match(/^Input: .*\nOutput: .*/gm)!);
    return {
      examples: exampleSets.flat(),
      exampleCounts: [...new Set(exampleSets.map(({ length }) => length))],
      maxTokenCount: Math.max(...exampleSets.map((examples) => localModel.countTokens(examples.join("\n\n")))),
      hasNotice: notices.some((notice) => notice.includes("truncated exemplars")),
      targetInputLengths: server.requests
        .filter(({ body }) => !isRewriteRequest(body.messages))
        .map(({ body }) => body.messages.at(-1)!.content.length),
    };
  }

  test("examples that fit are complete, with no notice", async () => {
    const { examples, ...result } = await recordExamples(700);
    expect(result).toMatchObject({ exampleCounts: [5], hasNotice: false });
    for (const example of examples) expect(example).toMatch(/^Input: [^…]{700}\n/);
  });

  test("a long field is truncated to its first and last 400 characters, but not for the target model", async () => {
    const { examples, targetInputLengths, ...result } = await recordExamples(36_000, { shown: 2 });
    expect(result).toMatchObject({ exampleCounts: [2], hasNotice: true });
    for (const example of examples) expect(example).toMatch(/^Input: (?=Some words).{400} … .{400}(?<=number \d+)\n/);
    expect(new Set(targetInputLengths)).toEqual(new Set([36_000]));
  });

  test.each([
    { contextSize: 4096, tokenLimit: 1024, exampleCount: 5 },
    { contextSize: 1024, tokenLimit: 512, exampleCount: 2 },
  ])(
    "with contextSize $contextSize, examples beyond $tokenLimit tokens are omitted",
    async ({ contextSize, tokenLimit, exampleCount }) => {
      const localModel = { ...createFakeSoftPromptModel(), contextSize };
      const { maxTokenCount, ...result } = await recordExamples(700, { shown: 8, localModel });
      expect(result).toMatchObject({ exampleCounts: [exampleCount], hasNotice: true });
      expect(maxTokenCount).toBeLessThanOrEqual(tokenLimit);
    },
  );
});
