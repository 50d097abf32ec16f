// A backtracking regular expression ends a run with an error, and never blocks a signal.

import { range } from "es-toolkit";
import { expect, test, vi } from "vitest";
import { startCli } from "../support/cli.ts";
import { createTempDirectory } from "../support/files.ts";
import { MockChatServer } from "../support/mock-chat-server.ts";

const PATTERN = String.raw`^(\w+\s?)+$`;
const getOutput = () => `${"word".repeat(20)}!`;

function startEvaluation({ url }: MockChatServer) {
  const rows = range(40).map((index) => JSON.stringify({ input: `row ${index}`, output: index < 2 ? "!" : PATTERN }));
  const directory = createTempDirectory({ "prompt.txt": "Reply.", "rows.jsonl": rows.join("\n") });
  const args = "evaluate prompt.txt --exemplars rows.jsonl --metric regex --black-box toy --base-url".split(" ");
  return startCli(directory, [...args, url]);
}

test("the error names the line and the pattern, and the rows' timeouts do not add up", async () => {
  using server = await MockChatServer.start({ getOutput });
  const start = performance.now();
  const { status, stderr } = await startEvaluation(server).result;
  expect(status).toBe(2);
  expect(stderr).toContain(PATTERN);
  expect(Number(/on line (\d+)/.exec(stderr)?.[1])).toBeGreaterThan(2);
  expect(performance.now() - start).toBeLessThan(20_000);
});

test.skipIf(process.platform === "win32")("SIGTERM ends the process while a pattern backtracks", async () => {
  using server = await MockChatServer.start({ getOutput });
  const { child, result } = startEvaluation(server);
  await vi.waitUntil(() => server.requests.length > 3, { timeout: 20_000, interval: 200 });
  const start = performance.now();
  child.kill("SIGTERM");
  expect((await result).status).not.toBe(0);
  expect(performance.now() - start).toBeLessThan(5000);
});
