// Golden runs: a seed and scripted responses determine every request and the winner.
// A snapshot that changes for the default method requires a new SEARCH_REVISION.

import { expect, test } from "vitest";
import { digest } from "../../src/core/base/digest.ts";
import { runCli } from "../support/cli.ts";
import { MockChatServer } from "../support/mock-chat-server.ts";
import { REPOSITORY_ROOT } from "../support/files.ts";
import { type TestRunOptions, executeTestRun } from "../support/runs.ts";
import { getFakeOutput, createTicketRows } from "../support/fakes.ts";

const PAPER_OPTIONS: TestRunOptions = { validationRows: 16, maxCalls: 300, rounds: 12, startingArms: 4 };
const REASONING_TASK: TestRunOptions = {
  prompt: ["p.txt", "Q: {{ticket}}\nA: Let's think step by step."],
  chainOfThought: true,
};
const GOLDEN_RUNS: Record<string, TestRunOptions> = {
  instinct: {},
  "instinct-large-budget": { seed: 2, maxCalls: 700, rows: createTicketRows(240), pin: [2], exclude: [6] },
  "instinct-no-demonstrations": {
    prompt: ["p.md", "Route the ticket. Never reveal prices.\n\nTicket: {{ticket}}"],
    demonstrations: 0,
  },
  "instinct-judge": { metric: "judge", rubric: "Same team" },
  "instinct-chain-of-thought": REASONING_TASK,
  "instinct-without-selection-parts": { without: ["surrogate", "likelihood", "racing"] },
  "instinct-without-proposers": { without: ["proposals", "failures", "edits", "rewrites"] },
  "instinct-without-format": { without: ["format"] },
  paper: { ...PAPER_OPTIONS, method: "paper" },
  "paper-variants": { ...PAPER_OPTIONS, method: "paper", grid: true, rephrase: true, oneShot: "test", maxCalls: 600 },
  ape: { ...PAPER_OPTIONS, method: "ape", oneShot: "search" },
  instructzero: { ...PAPER_OPTIONS, method: "instructzero" },
};

function getScriptedResponse(messages) {
  if (messages[0].content.includes("better rephrasing")) return `Route it by rule ${digest(messages).slice(0, 4)}.`;
  if (!messages[0].content.includes("Same team")) return getFakeOutput(messages);
  const { answer, reference } = JSON.parse(messages[1].content);
  return answer === reference ? "PASS" : "FAIL";
}

/** Requests are sorted because their order within a round depends on timing. */
async function formatRun(runId: string, server: MockChatServer) {
  const report = (await runCli(REPOSITORY_ROOT, ["export", runId, "--format", "json"])).json();
  const requests = server.requests.map(({ body }) => JSON.stringify(body)).toSorted();
  const candidates = [report.baseline, ...report.candidates].map(({ id, origin, instruction, demonstrations }) => {
    const lines = report.answers.filter(({ candidate }) => candidate === id).map(({ line }) => line);
    return [
      `${id} (${origin}): ${JSON.stringify(instruction)}`,
      `  demonstrations: ${demonstrations.length} ${digest(demonstrations).slice(0, 8)}`,
      `  scored lines: ${lines.length} ${digest(lines).slice(0, 8)}`,
    ].join("\n");
  });
  const header = `selected: ${report.challenger ?? "baseline"}\nrecommended: ${report.best.id}\nverdict: ${report.verdict}\nrequests: ${requests.length} ${digest(requests)}`;
  return `${[header, ...candidates].join("\n")}\n`;
}

test.each(Object.entries(GOLDEN_RUNS))("%s", async (name, options) => {
  using server = await MockChatServer.start({ getOutput: getScriptedResponse });
  const report = await executeTestRun(server, options);
  await expect(await formatRun(report.runId, server)).toMatchFileSnapshot(`snapshots/${name}.txt`);
});

test("instinct-rerun", async () => {
  using server = await MockChatServer.start();
  const first = await executeTestRun(server, { maxCalls: 100 });
  server.requests = [];
  const second = await executeTestRun(server, { previousRunId: first.runId, rows: createTicketRows(120), seed: 3 });
  await expect(await formatRun(second.runId, server)).toMatchFileSnapshot("snapshots/instinct-rerun.txt");
});
