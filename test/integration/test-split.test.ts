// The options that replace the automatic test split: `--test FILE` and `--no-test`.

import path from "node:path";
import { describe, expect, test, vi } from "vitest";
import type { RunEvent } from "../../src/core/execution/events.ts";
import type { DatasetRow } from "../../src/core/model/dataset-row.ts";
import { runCli } from "../support/cli.ts";
import { createFakeSoftPromptModel, createTicketRows, TICKET_PROMPT } from "../support/fakes.ts";
import { createTempDirectory } from "../support/files.ts";
import { MockChatServer } from "../support/mock-chat-server.ts";
import { executeTestRun } from "../support/runs.ts";

/** The exemplars are tickets 0 to 79, and these are tickets 60 to 89, so 20 rows are in both files. */
const TEST_ROWS = createTicketRows(30, 60);
const TEST_TICKET_PATTERN = /number [678]\d\b/;

function listTickets(rows: DatasetRow[]) {
  return rows.map(({ inputs }) => inputs.ticket!).toSorted();
}

function listFileTickets(rows: { ticket: string }[]) {
  return rows.map(({ ticket }) => ticket).toSorted();
}

function createWorkspace(files: Record<string, unknown> = {}) {
  return createTempDirectory({
    "p.json": TICKET_PROMPT,
    "rows.json": createTicketRows(),
    "test.json": TEST_ROWS,
    ...files,
  });
}

/** Returns the number of test rows that a search with `args` would use. */
async function inspectTestRowCount(directory: string, ...args: string[]) {
  const { stdout } = await runCli(directory, ["inspect", "p.json", "--exemplars", "rows.json", ...args]);
  return Number(/(\d+) test rows/.exec(stdout)![1]);
}

describe("--test FILE", () => {
  test("its rows are the test split, and only the other exemplars train and validate", async () => {
    using server = await MockChatServer.start();
    const { state, scoreDelta } = await executeTestRun(server, { test: TEST_ROWS });
    const { training, validation, test: testSplit } = state.header.plan;
    expect(listTickets(testSplit)).toEqual(listFileTickets(TEST_ROWS));
    expect(listTickets([...training, ...validation])).toEqual(listFileTickets(createTicketRows(60)));
    expect(scoreDelta!.rowCount).toBe(30);
  });

  test("no model or demonstration receives its rows before selection, even if an exemplar copy is pinned", async () => {
    using server = await MockChatServer.start();
    const localModel = createFakeSoftPromptModel();
    const spies = [vi.spyOn(localModel, "generate"), vi.spyOn(localModel, "computeLikelihoods")];
    let searchRequestCount = 0;
    const { state, best } = await executeTestRun(server, {
      test: TEST_ROWS,
      localModel,
      // Each row takes 4 lines of the JSON file, starting on line 2.
      pin: [2 + 4 * 60],
      onOpen: (journal) =>
        void journal.listeners.add(({ type }) => {
          if (type === "selected") searchRequestCount = server.requests.length;
        }),
    });
    expect(best.demonstrations).not.toEqual([]);
    const searchInputs = [
      server.requests.slice(0, searchRequestCount),
      [...state.candidates.values()].map(({ components, demonstrations }) => [components, demonstrations]),
      ...spies.map((spy) => spy.mock.calls),
    ];
    for (const text of searchInputs.map((value) => JSON.stringify(value))) {
      expect(text).toMatch(/number \d/);
      expect(text).not.toMatch(TEST_TICKET_PATTERN);
    }
    // Once for the baseline, and once for the selected candidate.
    const testInputs = server.requests.slice(searchRequestCount).map(({ body }) => body.messages.at(-1)!.content);
    expect(testInputs.toSorted()).toEqual(listFileTickets([...TEST_ROWS, ...TEST_ROWS]));
  });

  test("evaluate scores its rows after the exemplars", async () => {
    using server = await MockChatServer.start({ getOutput: () => "bug" });
    const directory = createWorkspace({
      "rows.json": createTicketRows(4),
      "test.json": [{ ticket: "It froze", output: "bug" }],
    });
    const args = "evaluate p.json --exemplars rows.json --test test.json --black-box toy --json".split(" ");
    const { rows, ...report } = (await runCli(directory, [...args, "--base-url", server.url])).json();
    expect(report).toMatchObject({ status: "finished", calls: 5, score: 2 / 5 });
    expect(rows.at(-1)).toMatchObject({ inputs: { ticket: "It froze" }, line: 2, score: 1 });
  });

  test("a broken row in it is reported with its file and line, before any request", async () => {
    using server = await MockChatServer.start();
    const brokenRows = [TEST_ROWS[0], { ticket: "No label", output: "" }];
    await expect(executeTestRun(server, { test: brokenRows })).rejects.toMatchObject({
      code: "invalidDataset",
      file: expect.toSatisfy((file: string) => path.basename(file) === "test.json"),
      line: 6,
    });
    const args = "evaluate p.json --exemplars rows.json --test test.json --black-box toy".split(" ");
    const result = await runCli(createWorkspace({ "test.json": brokenRows }), [...args, "--base-url", server.url]);
    expect(result).toMatchObject({ status: 2, stderr: expect.stringContaining("test.json, line 6") });
    expect(server.requests).toEqual([]);
  });

  test("a broken row in it is not attributed to an exemplar file that also has one", async () => {
    const directory = createWorkspace({
      "rows.csv": "ticket,output\na,bug\nb,\nc,bug\nd,bug\n",
      "test.csv": "ticket,output\ne,bug\nf,bug\ng,bug\nh,\n",
    });
    const { status, stderr } = await runCli(
      directory,
      "inspect p.json --exemplars rows.csv --test test.csv".split(" "),
    );
    expect(status).toBe(2);
    expect(stderr).toContain("rows.csv, line 3");
    // The message may omit line 5, or list it after the name of its file.
    expect(stderr.split("test.csv")[0]).not.toMatch(/\b5\b/);
  });
});

describe("--no-test", () => {
  test("every row trains or validates, and nothing is scored after selection", async () => {
    using server = await MockChatServer.start();
    const eventTypes: RunEvent["type"][] = [];
    const report = await executeTestRun(server, {
      test: false,
      onOpen: (journal) => void journal.listeners.add(({ type }) => eventTypes.push(type)),
    });
    const { plan } = report.state.header;
    expect(plan).toMatchObject({ test: [], testRowCount: 0, searchCallCount: 300 });
    expect(listTickets([...plan.training, ...plan.validation])).toEqual(listFileTickets(createTicketRows()));
    expect(eventTypes.slice(-2)).toEqual(["selected", "ended"]);
    expect(report).toMatchObject({
      status: "finished",
      verdict: "unclear",
      scoreDelta: undefined,
      conclusion: expect.stringContaining("Unconfirmed"),
      notices: [],
    });
  });

  test("the command line reads both options, and they override a mark's test file", async () => {
    const directory = createWorkspace({
      "other.json": createTicketRows(7, 100),
      "instinct.json": { version: 1, marks: [{ prompt: "p.json", test: "test.json" }] },
    });
    expect(await inspectTestRowCount(directory, "--mark")).toBe(30);
    expect(await inspectTestRowCount(directory, "--mark", "--test", "other.json")).toBe(7);
    expect(await inspectTestRowCount(directory, "--mark", "--no-test")).toBe(0);
  });
});
