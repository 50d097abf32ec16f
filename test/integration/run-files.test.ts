// Which run "last" refers to, and which files `accept` may write.

import { chmodSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { acceptOnDisk, planEditorAcceptance } from "../../src/run/accept.ts";
import { resolveRunName } from "../../src/run/last-run.ts";
import { createTicketRows, TICKET_PROMPT } from "../support/fakes.ts";
import { createTempDirectory } from "../support/files.ts";
import { MockChatServer } from "../support/mock-chat-server.ts";
import { createStartCommand, executeTestCommand, executeTestRun, type TestRunOptions } from "../support/runs.ts";

const FILES = { "app/p.json": TICKET_PROMPT, "docs/notes.md": "" };

async function runInProject(server: MockChatServer, project: string, options: TestRunOptions = {}) {
  const command = createStartCommand(server, { rows: createTicketRows(12), maxCalls: 40, ...options });
  const taskSpec = { ...command.taskSpec, promptPath: path.join(project, "app/p.json") };
  return (await executeTestCommand({ ...command, taskSpec })).runId;
}

test('"last" is the latest run of the right kind in the repository, or else under the working directory', async () => {
  using server = await MockChatServer.start();
  const [repository, directory] = [createTempDirectory({ ...FILES, ".git/HEAD": "" }), createTempDirectory(FILES)];
  const searchId = await runInProject(server, repository);
  const evaluationId = await runInProject(server, repository, { kind: "evaluate" });
  const otherId = await runInProject(server, directory);
  const subdirectory = path.join(repository, "docs");
  expect(resolveRunName("last", "any", subdirectory)).toBe(evaluationId);
  expect(resolveRunName("last", "candidates", subdirectory)).toBe(searchId);
  expect(resolveRunName("last", "search", directory)).toBe(otherId);
  expect(() => resolveRunName("last", "any", path.join(directory, "docs"))).toThrow(/no run of a prompt in .*docs/);
});

test.each<[string, (lines: string[]) => string[]]>([
  ["header", (lines) => lines.with(0, "{")],
  ["record", (lines) => lines.with(5, "\0\0\0")],
])('"last" reports a corrupt %s instead of choosing an older run', async (_part, corrupt) => {
  using server = await MockChatServer.start();
  const project = createTempDirectory(FILES);
  await runInProject(server, project);
  const runId = await runInProject(server, project);
  const journalPath = path.join(process.env.INSTINCT_HOME!, "runs", runId, "journal.jsonl");
  writeFileSync(journalPath, corrupt(readFileSync(journalPath, "utf8").split("\n")).join("\n"));
  expect(() => resolveRunName("last", "candidates", project)).toThrow(runId);
});

test("a read-only prompt file is left unchanged", async () => {
  using server = await MockChatServer.start();
  const { runId, promptPath, state } = await executeTestRun(server);
  const text = readFileSync(promptPath, "utf8");
  chmodSync(promptPath, 0o444);
  await expect(acceptOnDisk(runId)).rejects.toMatchObject({ code: "readOnlyFile" });
  await expect(planEditorAcceptance(state, text, {})).rejects.toMatchObject({ code: "readOnlyFile" });
  expect(readFileSync(promptPath, "utf8")).toBe(text);
  chmodSync(promptPath, 0o644);
  expect((await acceptOnDisk(runId)).text).not.toBe(text);
});
