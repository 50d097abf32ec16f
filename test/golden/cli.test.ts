// Snapshots of the output that scripts depend on: --help and --json.

import { expect, test } from "vitest";
import { runCli } from "../support/cli.ts";
import { MockChatServer } from "../support/mock-chat-server.ts";
import { REPOSITORY_ROOT, createTempDirectory } from "../support/files.ts";
import { executeTestRun } from "../support/runs.ts";
import { TICKET_PROMPT, createTicketRows } from "../support/fakes.ts";

const COMMANDS = "optimize evaluate inspect accept resume try confirm runs show export doctor".split(" ");

/** Replaces run ids, timestamps and temporary directories with placeholders. */
function normalizeOutput(value: unknown) {
  const replace = (key: string, item: unknown) =>
    key === "time"
      ? 0
      : typeof item === "string"
        ? item.replaceAll(/\d{8}-\d{6}-[\da-f]{4}/g, "RUN").replace(/^.*instinct-test-\w+./, "")
        : item;
  return `${JSON.stringify(value, replace, 1)}\n`;
}

test("--help", async () => {
  const results = await Promise.all(
    [[], ...COMMANDS.map((name) => [name])].map((args) => runCli(REPOSITORY_ROOT, [...args, "-h"])),
  );
  await expect(results.map(({ stdout }) => stdout).join("\n")).toMatchFileSnapshot("snapshots/help.txt");
});

test("--json of inspect and evaluate", async () => {
  using server = await MockChatServer.start({ getOutput: () => "bug" });
  const directory = createTempDirectory({
    "p.json": TICKET_PROMPT,
    "rows.json": [...createTicketRows(2), ...createTicketRows(1)],
  });
  const args = ["p.json", "--exemplars", "rows.json", "--black-box", "toy", "--base-url", server.url, "--json"];
  const outputs = {
    inspect: (await runCli(directory, ["inspect", ...args])).json(),
    evaluate: (await runCli(directory, ["evaluate", ...args, "--price", "1e6,2e6"])).json(),
  };
  await expect(normalizeOutput(outputs)).toMatchFileSnapshot("snapshots/json-evaluate.txt");
});

test("--json of the commands that read or extend a search", async () => {
  using server = await MockChatServer.start();
  const options = { maxCalls: 36, demonstrations: 1, rows: createTicketRows(40) };
  const first = await executeTestRun(server, options);
  const { runId } = await executeTestRun(server, { ...options, previousRunId: first.runId });
  const outputs = {};
  for (const [command, ...args] of [
    ["show", runId],
    ["confirm", runId],
    ["try", runId, "Pick only one of the teams."],
    ["accept", runId],
    ["runs"],
  ])
    outputs[command!] = (await runCli(REPOSITORY_ROOT, [command!, ...args, "--json"])).json();
  await expect(normalizeOutput(outputs)).toMatchFileSnapshot("snapshots/json-search.txt");
});
