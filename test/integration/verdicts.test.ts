// Ways in which a candidate can look better than it is.

import { range } from "es-toolkit";
import { describe, expect, test } from "vitest";
import type { Message } from "../../src/core/model/chat.ts";
import { exportRun } from "../../src/formats/export.ts";
import { acceptOnDisk } from "../../src/run/accept.ts";
import { createTicketRows, getFakeOutput, hashToUnitInterval, TICKET_PROMPT } from "../support/fakes.ts";
import { getRequestText, MockChatServer, respondWithError } from "../support/mock-chat-server.ts";
import { createStartCommand, executeTestCommand, executeTestRun } from "../support/runs.ts";

const LABELS_BY_TICKET = new Map(createTicketRows(400).map(({ ticket, output }) => [ticket, output]));
const getQuery = (messages: Message[]) => messages.at(-1)!.content;
const getLabel = (messages: Message[]) => LABELS_BY_TICKET.get(getQuery(messages)) ?? "Name the team.";
const isBaseline = (messages: Message[]) => messages.length === 2 && messages[0]!.content === TICKET_PROMPT[0]!.content;
const rejectContent = respondWithError(400, { code: "content_filter", message: "The prompt was filtered." });

test("an unconfirmed challenger is kept, and a confirmation can recommend it", async () => {
  const getOutput = (messages) =>
    hashToUnitInterval(getQuery(messages)) < (isBaseline(messages) ? 0.6 : 0.75) ? getLabel(messages) : "It depends.";
  using server = await MockChatServer.start({ getOutput });
  const report = await executeTestRun(server, { rows: createTicketRows(400), maxCalls: 140 });
  expect(report).toMatchObject({ verdict: "unclear", best: { id: "baseline" }, challengerId: expect.any(String) });
  expect(report.conclusion).toMatch(/^Unclear: .* Keep your prompt\.$/);
  await expect(acceptOnDisk(report.runId)).resolves.toMatchObject({ candidateId: "baseline" });
  const confirmed = await executeTestCommand({ kind: "confirm", runId: report.runId });
  expect(confirmed).toMatchObject({ verdict: "better", best: { id: report.challengerId } });
});

test.each([undefined, false as const])(
  "a cached baseline is not compared with a model that has improved since, with test: %s",
  async (testOption) => {
    using server = await MockChatServer.start({ getOutput: () => "It depends." });
    await executeTestRun(server, { kind: "evaluate", useCache: true });
    server.getOutput = getLabel;
    const report = await executeTestRun(server, { useCache: true, test: testOption });
    expect(report).toMatchObject({ verdict: "unclear", best: { id: "baseline" } });
    expect(report.baseline.testScore ?? report.baseline.validationScore).toBe(1);
  },
);

describe("with rare labels", () => {
  const rows = range(200).map((index) => ({ ticket: `Case ${index}`, output: index % 12 === 0 ? "fraud" : "normal" }));
  const isFraud = (messages: Message[]) => Number(/\d+$/.exec(getQuery(messages))) % 12 === 0;
  /** The baseline finds every fraud, and has false positives. Any other prompt always outputs "normal". */
  const getOutput = (messages: Message[]) =>
    isBaseline(messages) && (isFraud(messages) || hashToUnitInterval(getQuery(messages)) < 0.5) ? "fraud" : "normal";

  test.each(["instinct", "ape"] as const)("%s never recommends a constant output", async (method) => {
    using server = await MockChatServer.start({ getOutput });
    const report = await executeTestRun(server, { rows, method });
    expect(report).toMatchObject({ verdict: "unclear", best: { id: "baseline" } });
    expect(report.candidates[0]!.validationScore).toBeGreaterThan(report.baseline.validationScore!);
    expect(report.labelRecalls).toContainEqual(expect.objectContaining({ label: "fraud", baselineRecall: 1 }));
    expect(exportRun(report.state, false, "md")).toMatch(/^fraud \(\d+ rows\): baseline 100%/m);
  });

  test("the conclusion names the label that the challenger gives up", async () => {
    using server = await MockChatServer.start({ getOutput });
    const { conclusion } = await executeTestRun(server, { rows, method: "ape" });
    expect(conclusion).toContain('Its recall of "fraud" falls from 100% to 0%. Keep your prompt.');
  });

  test("a row that an earlier run trained on is never tested after rows are added", async () => {
    using server = await MockChatServer.start({ getOutput });
    const promptPath = createStartCommand(server).taskSpec.promptPath;
    const trainedRowIds = new Set<string>();
    for (const rowCount of [25, 60, 110, 200]) {
      const command = createStartCommand(server, { rows: rows.slice(0, rowCount), maxCalls: 100 });
      const { plan } = (await executeTestCommand({ ...command, taskSpec: { ...command.taskSpec, promptPath } })).state
        .header;
      expect([...plan.test, ...plan.validation].filter(({ id }) => trainedRowIds.has(id))).toEqual([]);
      for (const { id } of plan.training) trainedRowIds.add(id);
    }
  });
});

test("a test row that is rejected only for the candidate counts against it", async () => {
  using server = await MockChatServer.start({
    getOutput: (messages) =>
      isBaseline(messages) && hashToUnitInterval(getQuery(messages)) < 0.3 ? "It depends." : getLabel(messages),
  });
  const report = await executeTestRun(server, {
    onOpen: (journal) =>
      void journal.listeners.add(({ type }) => {
        if (type !== "selected") return;
        server.getFault = ({ body }) =>
          !isBaseline(body.messages) && /[13579]$/.test(getQuery(body.messages)) && rejectContent;
      }),
  });
  const { test: testRows, testRowCount } = report.state.header.plan;
  const answeredRows = testRows.slice(0, testRowCount).filter(({ inputs }) => /[02468]$/.test(inputs.ticket!));
  expect(report).toMatchObject({
    status: "finished",
    best: { id: "baseline" },
    scoreDelta: { rowCount: testRowCount },
  });
  expect(report.candidates[0]).toMatchObject({
    id: report.challengerId,
    testScore: answeredRows.length / testRowCount,
  });
  expect(report.notices.join()).toContain(`${testRowCount - answeredRows.length} rows got no output and scored 0`);
});

test("a row that is rejected for the baseline is excluded for every candidate", async () => {
  using server = await MockChatServer.start({
    getFault: (request) => getRequestText(request).endsWith("7") && rejectContent,
  });
  const { candidates, state, status } = await executeTestRun(server);
  expect(status).toBe("finished");
  expect(state.excludedRows.size).toBeGreaterThan(0);
  expect(candidates.filter(({ dropReason }) => dropReason)).toEqual([]);
});

test.each<[string, unknown]>([
  ["prompt.json", TICKET_PROMPT],
  ["prompt.txt", "Route the ticket.\n\nTicket: {{ticket}}\nTeam:"],
  ["prompt.md", "Route the ticket.\n"],
])("a rerun of an accepted %s compares with the prompt as it was accepted", async (fileName, content) => {
  using server = await MockChatServer.start({ getOutput: getFakeOutput });
  const previous = await executeTestRun(server, { prompt: [fileName, content] });
  expect(previous.best.demonstrations).not.toEqual([]);
  const { text } = await acceptOnDisk(previous.runId);
  const rerun = await executeTestRun(server, { previousRunId: previous.runId, prompt: [fileName, text] });
  expect(rerun.state.comparedId).toBe("baseline");
  expect(rerun.baseline).toMatchObject({
    demonstrations: previous.best.demonstrations,
    testScore: previous.best.testScore,
  });
});
