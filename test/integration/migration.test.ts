// Each directory in fixtures/stored was written by that release, and is never regenerated. `expected` holds what the same
// release exported for each run.

import { appendFileSync, cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { omit, range } from "es-toolkit";
import { beforeEach, describe, expect, test, vi } from "vitest";
import { DiskCache } from "../../src/adapters/store/disk-cache.ts";
import { withFeatureCache } from "../../src/adapters/store/feature-cache.ts";
import { StoredResponseCache } from "../../src/adapters/store/response-cache.ts";
import { createChatEffect } from "../../src/core/execution/chat-effect.ts";
import { getEffectId } from "../../src/core/execution/run-state.ts";
import { buildReport } from "../../src/core/report/report.ts";
import { exportRun } from "../../src/formats/export.ts";
import { convertToInputOptions, resolveSettings } from "../../src/formats/options.ts";
import { acceptOnDisk } from "../../src/run/accept.ts";
import { listRuns, openRun, readRun } from "../../src/run/history.ts";
import { readMarks, resolveMark } from "../../src/run/marks.ts";
import { createFakeSoftPromptModel, createTicketRows, getFakeOutput, TICKET_PROMPT } from "../support/fakes.ts";
import { createTempDirectory, REPOSITORY_ROOT } from "../support/files.ts";
import { MockChatServer } from "../support/mock-chat-server.ts";
import { executeTestRun, getDeterministicResult, resumeTestRun } from "../support/runs.ts";

const FIXTURES = path.join(REPOSITORY_ROOT, "test/fixtures/stored");
const FIXTURE_URL = "http://127.0.0.1:8000/v1";
const [FINISHED_RUN, UNFINISHED_RUN, PAPER_RUN, JUDGE_RUN] = range(1, 5).map((index) => `20270101-120000-000${index}`);

const getHomePath = (...segments: string[]) => path.join(process.env.INSTINCT_HOME!, ...segments);
const getJournalPath = (runId) => getHomePath("runs", runId, "journal.jsonl");
const editJournal = (runId, edit: (text: string) => string) =>
  writeFileSync(getJournalPath(runId), edit(readFileSync(getJournalPath(runId), "utf8")));
const exportJson = (runId) => JSON.parse(exportRun(readRun(runId).state, false, "json"));
const exportReleasedFields = (runId) => omit(exportJson(runId), ["challenger", "labels"]);

function getJudgedOutput(messages) {
  if (!messages[0].content.includes("Same team")) return getFakeOutput(messages);
  const { answer, reference } = JSON.parse(messages[1].content);
  return answer === reference ? "PASS" : "FAIL";
}

/** Resumes `runId` against a new server, and checks that it keeps all that was stored and repeats no paid request. */
async function resumeAndCheck(runId) {
  using server = await MockChatServer.start({ getOutput: getJudgedOutput });
  editJournal(runId, (text) => text.replace(FIXTURE_URL, server.url));
  const before = readRun(runId).state;
  const report = await resumeTestRun(runId);
  const after = readRun(runId).state;
  expect(report).toMatchObject({ status: "finished", callCount: before.callCount + server.requests.length });
  expect(report.callCount).toBeLessThanOrEqual(before.maxCalls);
  expect(after.header).toEqual(before.header);
  for (const [id, { resultsByRowId, ...candidate }] of before.candidates) {
    expect(after.candidates.get(id)).toMatchObject(candidate);
    for (const [rowId, result] of resultsByRowId)
      expect(after.candidates.get(id)!.resultsByRowId.get(rowId)).toEqual(result);
  }
  const repeatedRequests = server.requests.filter(
    ({ body: { messages, temperature, max_tokens, model: _, ...extra } }) => {
      const request = { messages, temperature: Number(temperature), maxTokens: Number(max_tokens), extra };
      return before.effectResults.has(getEffectId(createChatEffect("target", request)));
    },
  );
  expect(repeatedRequests).toEqual([]);
  return { report, requests: server.requests };
}

describe.each(["0.1.0", "00abcbb"])("data stored by %s", (release) => {
  const runIds = readdirSync(path.join(FIXTURES, release, "runs"));
  const readExpected = (name: string) => readFileSync(getHomePath("expected", name), "utf8");
  beforeEach(() => cpSync(path.join(FIXTURES, release), getHomePath(), { recursive: true }));

  test.each(runIds)("run %s exports as it did, before and after its journal is rewritten", (runId) => {
    appendFileSync(getJournalPath(runId), '{"type":"sen');
    const originalText = readFileSync(getJournalPath(runId), "utf8");
    const expected = JSON.parse(readExpected(`${runId}.json`));
    expect(exportReleasedFields(runId)).toEqual(expected);
    expect(readFileSync(getJournalPath(runId), "utf8")).toBe(originalText);
    const { state } = readRun(runId);
    openRun(runId)[Symbol.dispose]();
    expect(readFileSync(getJournalPath(runId), "utf8")).toMatch(/^\{"version":2,/);
    expect(exportReleasedFields(runId)).toEqual(expected);
    expect(readRun(runId).state).toEqual(state);
  });

  test("the history lists every run, and replaces a summary in the old format", () => {
    writeFileSync(getHomePath("runs", FINISHED_RUN!, "summary.json"), '{"bytes":1,"summary":{"run":"x"}}');
    const summaries = listRuns();
    expect(summaries.map(({ runId }) => runId).toSorted()).toEqual(runIds);
    expect(summaries.find(({ runId }) => runId === FINISHED_RUN)).toMatchObject({
      acceptedId: exportJson(FINISHED_RUN).best.id,
    });
    expect(listRuns()).toEqual(summaries);
  });

  test("a run paused by a rejected key has the code that makes the editor ask for a new one", () => {
    expect(buildReport(readRun(UNFINISHED_RUN!).state, false).pauseCode).toBe("authenticationFailed");
  });

  test("a candidate that was accepted can be replaced", async () => {
    const directory = createTempDirectory({ "prompt.json": readExpected("accepted-prompt.json") });
    const file = path.join(directory, "prompt.json");
    editJournal(FINISHED_RUN, (text) => text.replace('"/project/prompt.json"', JSON.stringify(file)));
    await acceptOnDisk(FINISHED_RUN!, { candidateId: "baseline" });
    expect(JSON.parse(readFileSync(file, "utf8"))).toEqual(TICKET_PROMPT);
  });

  test("a finished run can start a rerun", async () => {
    using server = await MockChatServer.start();
    const { candidates } = await executeTestRun(server, { previousRunId: FINISHED_RUN, rows: createTicketRows(48) });
    const { instruction } = exportJson(FINISHED_RUN).best;
    expect(candidates).toContainEqual(expect.objectContaining({ origin: "earlier run", instruction }));
  });

  test.each([2, 40, 120, 180, Infinity])(
    "a search that stopped after %d records continues with its parameters",
    async (count) => {
      editJournal(UNFINISHED_RUN, (text) => `${text.trimEnd().split("\n").slice(0, count).join("\n")}\n`);
      const { report, requests } = await resumeAndCheck(UNFINISHED_RUN);
      expect(report.best.validationRowCount).toBe(report.baseline.validationRowCount);
      expect(report.best.validationScore).toBeGreaterThan(report.baseline.validationScore!);
      expect(requests.at(-1)!.body).toMatchObject({ model: "toy", temperature: 0, max_tokens: 24, top_p: 0.9 });
    },
  );

  test("an unfinished paper search ends as an uninterrupted one does", async () => {
    using server = await MockChatServer.start();
    const options = { method: "paper", maxCalls: 50, validationRows: 4, rounds: 6, startingArms: 3 } as const;
    const expected = await executeTestRun(server, { ...options, rows: createTicketRows(20) });
    expect(getDeterministicResult((await resumeAndCheck(PAPER_RUN)).report)).toEqual(getDeterministicResult(expected));
  });

  test("an unfinished evaluation keeps its rubric, its judge's responses and its raised token limit", async () => {
    const { report, requests } = await resumeAndCheck(JUDGE_RUN);
    expect(report.baseline.validationRowCount).toBe(6);
    // Twelve responses in all, of which nine are stored.
    expect(requests.map(({ body }) => body.max_tokens)).toEqual([1024, 1024, 1024]);
    expect(requests.at(-1)!.body.messages[0]!.content).toContain("Same team");
  });

  test("every mark field keeps its meaning", async () => {
    const specs = await Promise.all((await readMarks(getHomePath())).map((mark) => resolveMark(getHomePath(), mark)));
    expect(specs).toMatchObject([
      { datasetPath: getHomePath("rows.csv"), test: getHomePath("test.csv") },
      { test: false },
    ]);
    expect(resolveSettings(specs[0]!.options)).toEqual({
      maxCalls: 200,
      maxCost: 2.5,
      method: "paper",
      maxDemonstrations: 4,
      pinnedLines: [2],
      excludedLines: [3],
      seed: 7,
      poolSize: 50,
      dimension: 20,
      softTokenCount: 3,
      proposerExampleCount: 2,
      validationRowCount: 12,
      nu: 0.5,
      lambda: 0.2,
      initialArmCount: 6,
      maxRounds: 9,
      sampledArmCount: 11,
      oneShot: "test",
      rephrase: true,
      grid: true,
      useHiddenState: false,
      chainOfThought: true,
      ablations: [],
    });
    expect(specs.map(({ options }) => convertToInputOptions(options))).toEqual([
      {
        defaultRole: "system",
        expectedColumn: "team",
        inputColumns: ["ticket"],
        metricName: "judge",
        rubric: "Same team",
        chainOfThought: true,
      },
      {
        literal: { line: 3, name: "prompt" },
        span: { text: "Route it.", before: "", after: "\n" },
        variables: { firm: { value: "us" }, message: { input: "ticket" } },
        parameters: { max_tokens: 40 },
      },
    ]);
  });

  test("cached responses hit", () => {
    using store = new DiskCache(getHomePath("caches"), "answers", { maxBytes: 1e6, maxAgeDays: Infinity });
    const identity = `${FIXTURE_URL} cached`;
    const cache = new StoredResponseCache(store, identity, { now: () => 0, sleep: async () => {} });
    const messages = [
      { role: "system" as const, content: "Route the ticket." },
      { role: "user" as const, content: "About invoice number 0" },
    ];
    expect(cache.get({ messages, temperature: 0, maxTokens: 24, extra: {} })).toMatchObject({
      output: { text: getFakeOutput(messages), toolCalls: [], truncated: false },
      responseModelId: "toy-1",
    });
    expect(store.get(`rejected ${identity}`)).toEqual(["temperature"]);
  });

  test("cached features hit", async () => {
    using store = new DiskCache(getHomePath("caches"), "features", { maxBytes: 1e6, maxAgeDays: Infinity });
    const { signal } = new AbortController();
    const input = {
      metaPrompt: { prefix: "a", suffix: "b", assistantPrefill: "c" },
      softPrompt: new Float32Array(8).fill(0.5),
    };
    const computeAll = (model) =>
      Promise.all([
        model.generate(
          [
            { ...input, maxTokens: 40, firstTokenRank: 1 },
            { ...input, maxTokens: 64 },
            { metaPrompt: input.metaPrompt, maxTokens: 64, sampling: { temperature: 0.9, seed: 7 } },
          ],
          signal,
        ),
        model.computeHiddenStates([input], signal),
        model.computeLikelihoods([{ messages: [{ role: "user", content: "hot" }], expected: "cold" }], signal),
      ]);
    const fail = vi.fn().mockRejectedValue(new Error("cache miss"));
    const unusedModel = {
      ...createFakeSoftPromptModel(),
      generate: fail,
      computeHiddenStates: fail,
      computeLikelihoods: fail,
    };
    expect(await computeAll(withFeatureCache(unusedModel, store))).toEqual(
      await computeAll(createFakeSoftPromptModel()),
    );
  });
});
