// Seeded schedules of endpoint faults and process crashes. FAULT_SCHEDULES sets the number of schedules.

import { appendFileSync } from "node:fs";
import path from "node:path";
import { range } from "es-toolkit";
import { expect, test } from "vitest";
import { Random } from "../../src/core/base/random.ts";
import { createChatEffect } from "../../src/core/execution/chat-effect.ts";
import { getEffectId, type Journal, type RunState } from "../../src/core/execution/run-state.ts";
import { FilePromptSource } from "../../src/core/prompt/file-source.ts";
import { buildReport } from "../../src/core/report/report.ts";
import { encodeEvent } from "../../src/formats/journal.ts";
import { readRun } from "../../src/run/history.ts";
import { getFakeOutput, hashToUnitInterval } from "../support/fakes.ts";
import {
  type Fault,
  MockChatServer,
  type RecordedRequest,
  respondWith,
  respondWithCompletion,
  respondWithError,
} from "../support/mock-chat-server.ts";
import { executeTestRun, getDeterministicResult, resumeTestRun, type TestRunOptions } from "../support/runs.ts";

const TRANSIENT_FAULTS: Fault[] = [
  respondWithError(503),
  respondWithError(429, {}, { "retry-after": "2" }),
  respondWith(200, "<html>", { "content-type": "text/html" }),
  respondWith(200, '{"choices": ['),
  (response) => response.destroy(),
];
const FATAL_FAULTS = [respondWithError(401), respondWithError(429, { type: "insufficient_quota" })];
const PLANNED_CALL_COUNT = 120;
const MAX_RESUME_COUNT = 40;
/** Every run emits more events than this, so the first crash of a schedule always occurs. */
const MAX_EVENTS_BEFORE_CRASH = 300;

test.each(range(Number(process.env.FAULT_SCHEDULES ?? 10)))("schedule %i", async (seed) => {
  const random = new Random(seed, "faults");
  // With spare calls and only transient faults, the result must equal that of a run without faults.
  const hasSpareCalls = seed % 2 === 0;
  let maxCalls = hasSpareCalls ? 10 * PLANNED_CALL_COUNT : PLANNED_CALL_COUNT;
  const concurrency = 1 + random.nextInt(16);
  const options: TestRunOptions = {
    seed,
    maxCalls: PLANNED_CALL_COUNT,
    method: seed % 5 === 4 ? "paper" : "instinct",
    runtime: { concurrency },
  };
  using referenceServer = await MockChatServer.start();
  const referenceRun = await executeTestRun(referenceServer, options);

  const faultRate = 0.25 * random.nextUniform();
  const faults = hasSpareCalls ? TRANSIENT_FAULTS : [...TRANSIENT_FAULTS, ...TRANSIENT_FAULTS, ...FATAL_FAULTS];
  const rejectedTicket = hasSpareCalls
    ? undefined
    : referenceRun.state.header.plan.validation[random.nextInt(8)]!.inputs.ticket;
  let storedEffectIds = new Set<string>();
  const repeatedRequests: RecordedRequest[] = [];
  using server = await MockChatServer.start({
    getLatencyMs: ({ sequenceNumber }) => 2 * hashToUnitInterval([sequenceNumber, seed]),
    getFault: (request) => {
      const { sequenceNumber, body } = request;
      if (storedEffectIds.has(getRequestEffectId(request))) repeatedRequests.push(request);
      if (body.messages.at(-1)!.content === rejectedTicket)
        return respondWithCompletion({ content: null }, "content_filter");
      return (
        hashToUnitInterval([seed, sequenceNumber]) < faultRate &&
        faults[Math.floor(faults.length * hashToUnitInterval([seed, sequenceNumber, 0]))]
      );
    },
  });

  // An aborted signal stores the run without sending a request, so every call is made under `maxCalls`.
  const { runId } = await executeTestRun(server, { ...options, signal: AbortSignal.abort() });
  const maxCrashCount = 1 + random.nextInt(3);
  let crashCount = 0;
  // It carries over a pause, so that frequent pauses do not prevent a crash.
  let eventCountBeforeCrash = random.nextInt(MAX_EVENTS_BEFORE_CRASH);
  let { state } = readRun(runId);
  for (let attemptIndex = 0; state.ended?.status !== "finished"; attemptIndex++) {
    expect(attemptIndex).toBeLessThan(MAX_RESUME_COUNT);
    if (state.ended?.error?.code === "maxCallsReached") maxCalls += PLANNED_CALL_COUNT / 4;
    const crash = new AbortController();
    await resumeTestRun(runId, {
      ...options,
      maxCalls,
      signal: crash.signal,
      onOpen: (journal) => {
        if (crashCount < maxCrashCount)
          injectCrash(journal, () => eventCountBeforeCrash-- <= 0, random.nextUniform(), crash);
        return undefined;
      },
    });
    if (crash.signal.aborted) {
      crashCount++;
      eventCountBeforeCrash = random.nextInt(MAX_EVENTS_BEFORE_CRASH);
    }
    ({ state } = readRun(runId));
    expect(state.callCount).toBeLessThanOrEqual(maxCalls);
    const effectIds = getChatEffectIds(state);
    expect(storedEffectIds.difference(effectIds)).toEqual(new Set());
    storedEffectIds = effectIds;
  }

  expect(crashCount).toBeGreaterThan(0);
  expect(server.requests.length).toBeLessThanOrEqual(state.callCount);
  // If the ids of requests did not match the stored ones, `repeatedRequests` would always be empty.
  expect(storedEffectIds.size).toBeGreaterThan(0);
  expect(storedEffectIds.difference(new Set(server.requests.map(getRequestEffectId)))).toEqual(new Set());
  expect(repeatedRequests).toEqual([]);
  const lostResponseCount = server.requests.filter(({ isAnswered }) => isAnswered).length - storedEffectIds.size;
  expect(lostResponseCount).toBeLessThanOrEqual(crashCount * concurrency);
  assertOutputsMatchRequests(state, rejectedTicket);
  if (hasSpareCalls)
    expect(getDeterministicResult(buildReport(state, false))).toEqual(getDeterministicResult(referenceRun));
});

/** Once `shouldCrash` returns true, writes only `writtenFraction` of the event's line, aborts `crash`, and writes nothing more. */
function injectCrash(journal: Journal, shouldCrash: () => boolean, writtenFraction: number, crash: AbortController) {
  const file = path.join(process.env.INSTINCT_HOME!, "runs", journal.state.header.runId, "journal.jsonl");
  const emitEvent = journal.emit.bind(journal);
  journal.emit = (event) => {
    if (!shouldCrash()) return emitEvent(event);
    const line = encodeEvent(event);
    if (!crash.signal.aborted) appendFileSync(file, line.slice(0, writtenFraction * line.length));
    crash.abort();
    throw new Error("Simulated crash.");
  };
}

function getRequestEffectId({ body }: RecordedRequest) {
  const request = {
    messages: body.messages,
    temperature: 0,
    maxTokens: body.max_tokens as number | undefined,
    extra: {},
  };
  return getEffectId(createChatEffect("target", request));
}

function getChatEffectIds({ effectResults }: RunState) {
  return new Set(effectResults.keys().filter((id) => id.startsWith("chat ")));
}

/** Each result must be the server's output for that candidate and row, and the rejected row must have none. */
function assertOutputsMatchRequests({ header: { task, plan }, candidates }: RunState, rejectedTicket?: string) {
  const rowsById = new Map([...plan.training, ...plan.validation, ...plan.test].map((row) => [row.id, row]));
  for (const candidate of candidates.values()) {
    const { renderRequest } = new FilePromptSource(task).compile(candidate);
    for (const [rowId, { output }] of candidate.resultsByRowId) {
      const row = rowsById.get(rowId)!;
      expect(row.inputs.ticket).not.toBe(rejectedTicket);
      expect(output.text).toBe(getFakeOutput(renderRequest(row).messages));
    }
  }
}
