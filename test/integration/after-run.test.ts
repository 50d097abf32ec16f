// Operations on a finished run: reruns, try, confirm, the view and exports.

import { expect, test } from "vitest";
import { getValidationRows } from "../../src/core/model/plan.ts";
import { buildView } from "../../src/core/report/view.ts";
import { exportRun } from "../../src/formats/export.ts";
import { acceptOnDisk } from "../../src/run/accept.ts";
import { createTicketRows, getFakeOutput } from "../support/fakes.ts";
import { MockChatServer } from "../support/mock-chat-server.ts";
import { executeTestCommand, executeTestRun } from "../support/runs.ts";

test("a rerun starts from the previous top candidates, repeats only test requests, and applies pin and exclude", async () => {
  using server = await MockChatServer.start();
  const previous = await executeTestRun(server, { useCache: true });
  // Each row takes 4 lines of the JSON file, starting on line 2.
  const rerun = await executeTestRun(server, {
    useCache: true,
    previousRunId: previous.runId,
    rows: createTicketRows(120),
    pin: [2],
    exclude: [6],
  });
  const { plan } = rerun.state.header;
  const testTickets = new Set(plan.test.map(({ inputs }) => inputs.ticket));
  const searchRequests = server.requests.filter(({ body }) => !testTickets.has(body.messages.at(-1)!.content));
  expect(new Set(searchRequests.map(({ body }) => JSON.stringify(body))).size).toBe(searchRequests.length);
  expect(rerun.candidates).toContainEqual(
    expect.objectContaining({ origin: "earlier run", instruction: previous.best.instruction }),
  );
  expect(rerun.comparison).toMatchObject({ runId: previous.runId, rowCount: plan.testRowCount });
  expect(rerun.notices.join()).toContain("same test rows");
  const { demonstrations } = rerun.candidates.find(({ origin }) => origin === "demonstrations")!;
  expect(demonstrations[0]!.inputs.ticket).toBe("About invoice number 0");
  const tickets = [...plan.training, ...plan.validation, ...plan.test].map(({ inputs }) => inputs.ticket);
  expect(tickets).toEqual(expect.arrayContaining(createTicketRows(40, 80).map(({ ticket }) => ticket)));
  expect(tickets).not.toContain("About crash number 1");
});

test("a rerun holds out no row that trained or selected the previous run's candidates", async () => {
  using server = await MockChatServer.start();
  // Without a test, the previous run validates on rows that are in the default test split.
  const previous = await executeTestRun(server, { test: false, maxCalls: 150 });
  const { plan: previousPlan } = previous.state.header;
  const usedRowIds = new Set([...previousPlan.training, ...getValidationRows(previousPlan)].map(({ id }) => id));
  const listUsedTestRows = ({ state }) => state.header.plan.test.filter(({ id }) => usedRowIds.has(id));
  expect(listUsedTestRows(await executeTestRun(server))).not.toEqual([]);
  const rerun = await executeTestRun(server, { previousRunId: previous.runId });
  expect(listUsedTestRows(rerun)).toEqual([]);
  expect(rerun.comparison!.rowCount).toBe(rerun.scoreDelta!.rowCount);
});

test("a rerun of an accepted prompt repeats no demonstration, and compares with the baseline", async () => {
  using server = await MockChatServer.start();
  const previous = await executeTestRun(server);
  expect(previous.best.demonstrations).not.toEqual([]);
  const { text } = await acceptOnDisk(previous.runId);
  server.requests = [];
  const rerun = await executeTestRun(server, { previousRunId: previous.runId, prompt: ["prompt.json", text] });
  expect(rerun.state.comparedId).toBe("baseline");
  for (const { body } of server.requests) {
    const demonstrationInputs = body.messages
      .filter(({ role }) => role === "user")
      .slice(0, -1)
      .map(({ content }) => content);
    expect(new Set(demonstrationInputs).size).toBe(demonstrationInputs.length);
  }
});

test("try scores an instruction on the validation rows, and confirm adds held-out rows", async () => {
  using server = await MockChatServer.start();
  const { runId, best, baseline, scoreDelta } = await executeTestRun(server, {
    rows: createTicketRows(300),
    maxCalls: 100,
  });
  const instruction = "Pick only one of the teams.";
  const { candidates, candidateId } = await executeTestCommand({ kind: "try", runId, instruction, parentId: best.id });
  expect(candidates.find(({ id }) => id === candidateId)).toMatchObject({
    origin: "your edit",
    instruction,
    demonstrations: best.demonstrations,
    validationRowCount: baseline.validationRowCount,
  });
  expect(await executeTestCommand({ kind: "confirm", runId })).toMatchObject({
    status: "finished",
    scoreDelta: { rowCount: scoreDelta!.rowCount + 100 },
    callCount: server.requests.length,
  });
});

test("the view compares outputs with the baseline's, and each export format escapes special characters", async () => {
  const specialCharacterText = '=SUM(A1) <img src=x> ``` | "';
  using server = await MockChatServer.start({
    getOutput: (messages) => getFakeOutput(messages).replace("It depends.", specialCharacterText),
  });
  const { state } = await executeTestRun(server, { prompt: ["p.md", `${specialCharacterText}\n\n{{ticket}}`] });
  const view = buildView(state, false, {});
  expect(view.labelRecalls.map(({ label }) => label)).toEqual(["account", "billing", "bug", "feature"]);
  expect(view.rows.items.map(({ cells }) => [cells[0]!.output, cells[1]!.change])).toContainEqual([
    specialCharacterText,
    "fixed",
  ]);
  const csv = exportRun(state, false, "csv");
  expect(csv).toContain(`"'${specialCharacterText.replace('"', '""')}"`);
  expect(csv).not.toMatch(/(^|,)"?=/m);
  expect(exportRun(state, false, "md")).toContain(`\`\`\`\`text\n${specialCharacterText}\n\`\`\`\``);
  expect(JSON.parse(exportRun(state, false, "json")).baseline.instruction).toBe(specialCharacterText);
});
