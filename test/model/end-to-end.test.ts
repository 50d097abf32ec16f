// Runs the built CLI with the `small` model as the local model or the target.

import { readFileSync } from "node:fs";
import path from "node:path";
import { beforeAll, expect, test } from "vitest";
import { buildDevelopmentModel } from "../../scripts/models/build.ts";
import { ReportJson } from "../../src/formats/json-schema.ts";
import { runCli } from "../support/cli.ts";
import { createTicketRows } from "../support/fakes.ts";
import { createTempDirectory } from "../support/files.ts";
import { MockChatServer } from "../support/mock-chat-server.ts";

let modelFile: string;
beforeAll(async () => void (modelFile = await buildDevelopmentModel("small")));

test("after optimize and accept, the prompt file keeps its template and produces the scored requests", async () => {
  using server = await MockChatServer.start();
  const directory = createTempDirectory({
    "p.md": 'Route the ticket.\n\nTicket: {{ticket}} {"keep": {}}\n',
    "rows.json": createTicketRows(60),
  });
  const taskArgs = ["p.md", "--exemplars", "rows.json", "--black-box", "toy", "--base-url", server.url, "--json"];
  const result = await runCli(directory, ["optimize", ...taskArgs, "--white-box", modelFile]);
  expect(result).toMatchObject({ status: 0, stderr: expect.stringContaining("leads with") });
  const report = ReportJson.parse(result.json());
  expect(report).toMatchObject({ status: "finished", verdict: "better", calls: server.requests.length });
  expect(report.calls).toBeLessThanOrEqual(300);
  expect(new Set(report.candidates.map(({ instruction }) => instruction)).size).toBeGreaterThanOrEqual(8);

  expect(await runCli(directory, ["accept", report.run])).toMatchObject({ status: 0 });
  const savedText = readFileSync(path.join(directory, "p.md"), "utf8");
  expect(savedText.startsWith(report.best.instruction)).toBe(true);
  expect(savedText.endsWith('\n\nTicket: {{ticket}} {"keep": {}}\n')).toBe(true);

  const scoredBodies = new Set(server.requests.splice(0).map(({ body }) => JSON.stringify(body)));
  expect(await runCli(directory, ["evaluate", ...taskArgs, "--no-cache"])).toMatchObject({ status: 0 });
  const repeatedRequests = server.requests.filter(({ body }) => scoredBodies.has(JSON.stringify(body)));
  expect(repeatedRequests.length).toBeGreaterThanOrEqual(report.best.validationRows + report.best.testRows!);
});

test.each([
  "--method paper --one-shot search",
  "--method paper --one-shot test --rephrase --nu 0",
  "--method paper --no-hidden-state --chain-of-thought",
  "--method paper --grid --max-calls 40 --rounds 0",
  "--method ape --metric rougeL",
  "--method instructzero --metric paper",
])("optimize %s finishes within maxCalls", async (methodOptions) => {
  using server = await MockChatServer.start();
  const prompt = methodOptions.includes("--chain-of-thought")
    ? "Q: {{ticket}}\nA: Let's think step by step."
    : "Route the ticket.\n\n{{ticket}}";
  const directory = createTempDirectory({ "p.txt": prompt, "rows.json": createTicketRows(20) });
  const sizeOptions = "--max-calls 20 --validation-rows 2 --pool 4 --shown 1 --starting-arms 2 --rounds 1 --no-test";
  const args = `optimize p.txt --exemplars rows.json --json ${sizeOptions} ${methodOptions}`.split(" ");
  const modelArgs = ["--black-box", "toy", "--base-url", server.url, "--white-box", modelFile];
  const result = await runCli(directory, [...args, ...modelArgs]);
  expect(result).toMatchObject({ status: 0 });
  const report = ReportJson.parse(result.json());
  expect(report).toMatchObject({ status: "finished", calls: server.requests.length });
  expect(report.calls).toBeLessThanOrEqual(report.maxCalls);
  expect(report.candidates).not.toEqual([]);
});

test("evaluate scores a GGUF target without an endpoint or an API key", async () => {
  const rows = [
    { country: "France", output: "Paris" },
    { country: "Japan", output: "Tokyo" },
  ];
  const prompt = [
    { role: "system", content: "Name the capital." },
    { role: "user", content: "What is the capital of Spain?" },
    { role: "assistant", content: "The capital of Spain is Madrid." },
    { role: "user", content: "What is the capital of {{country}}?" },
  ];
  const directory = createTempDirectory({ "p.json": prompt, "rows.json": rows });
  const taskArgs = ["p.json", "--exemplars", "rows.json", "--metric", "contains"];
  const result = await runCli(directory, ["evaluate", ...taskArgs, "--black-box", modelFile, "--json"]);
  expect(result.json()).toMatchObject({ score: 1 });
});

test("every doctor check passes with a GGUF target", async () => {
  const result = await runCli(createTempDirectory(), ["doctor", "--black-box", modelFile, "--json"]);
  expect(result.json()).toMatchObject([
    { part: "Storage", ok: true },
    { part: "Device", ok: true },
    { part: "Surrogate", ok: true, text: expect.stringContaining("WebAssembly") },
    { part: "White box", ok: true, text: expect.stringContaining("soft-prompt check passed") },
    { part: "Black box", ok: true },
  ]);
});
