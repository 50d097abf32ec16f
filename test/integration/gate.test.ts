// `evaluate --min-score`: ways in which a broken prompt can look as if it passes.

import { expect, test } from "vitest";
import { runCli } from "../support/cli.ts";
import { createTicketRows, TICKET_PROMPT } from "../support/fakes.ts";
import { createTempDirectory } from "../support/files.ts";
import { getRequestText, MockChatServer, respondWithError } from "../support/mock-chat-server.ts";
import { executeTestRun } from "../support/runs.ts";

const ROWS = createTicketRows(12);
const getLabel = (messages) => ROWS.find(({ ticket }) => messages.at(-1).content === ticket)!.output;

function createEvaluator(server: MockChatServer) {
  const directory = createTempDirectory({ "p.json": TICKET_PROMPT, "rows.json": ROWS });
  const args = ["evaluate", "p.json", "--exemplars", "rows.json", "--black-box", "toy", "--base-url", server.url];
  return { directory, evaluate: (...flags: string[]) => runCli(directory, [...args, "--json", ...flags]) };
}

test("a row without an output fails a gate, and is only reported by a plain evaluation", async () => {
  using server = await MockChatServer.start({
    getOutput: getLabel,
    getFault: (request) =>
      !getRequestText(request).includes("invoice") && respondWithError(400, { code: "context_length_exceeded" }),
  });
  const { evaluate } = createEvaluator(server);
  const gate = await evaluate("--min-score", "0.9");
  expect(gate.status).toBe(1);
  expect(gate.json()).toMatchObject({ status: "finished", score: 0.25 });
  expect((await evaluate()).json().conclusion).toContain("omits 9 rows with no output");
});

test("a gate requests every output again", async () => {
  using server = await MockChatServer.start({ getOutput: getLabel });
  const { evaluate } = createEvaluator(server);
  expect((await evaluate()).json().score).toBe(1);
  expect((await evaluate("--min-score", "0.9")).status).toBe(0);
  server.getOutput = () => "It depends.";
  const gate = await evaluate("--min-score", "0.9");
  expect([gate.status, gate.json().score, server.requests.length]).toEqual([1, 0, 3 * ROWS.length]);
});

test("a gate that was paused still applies when it is resumed", async () => {
  using server = await MockChatServer.start({ getFault: () => respondWithError(401) });
  const { directory, evaluate } = createEvaluator(server);
  expect((await evaluate("--min-score", "0.9")).status).toBe(3);
  server.getFault = () => undefined;
  expect(await runCli(directory, ["resume", "last"])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("--min-score is 90%"),
  });
});

test.each<[string, unknown]>([
  [
    "turns.json",
    [
      TICKET_PROMPT[0],
      ...ROWS.slice(0, 4).flatMap(({ ticket, output }) => [
        { role: "user", content: ticket },
        { role: "assistant", content: output },
      ]),
      TICKET_PROMPT[1],
    ],
  ],
  [
    "list.txt",
    ["Route the ticket.", ...ROWS.slice(0, 4).map(({ ticket, output }) => `- "${ticket}" -> ${output}`)].join("\n"),
  ],
  [
    "table.md",
    ["Route it.", ...ROWS.slice(0, 4).map(({ ticket, output }) => `| ${ticket.toUpperCase()}! | ${output} |`)].join(
      "\n",
    ),
  ],
])("an evaluation skips the rows that %s quotes", async (fileName, content) => {
  using server = await MockChatServer.start();
  const { state, notices } = await executeTestRun(server, {
    kind: "evaluate",
    prompt: [fileName, content],
    rows: ROWS,
  });
  expect(state.header.plan.validation.map(({ inputs }) => inputs.ticket)).toEqual(
    ROWS.slice(4).map(({ ticket }) => ticket),
  );
  expect(notices).toContain("Skipped 4 rows that the prompt quotes.");
});

test("an evaluation of a prompt that quotes every row is an input error", async () => {
  using server = await MockChatServer.start();
  const prompt = ["Route the ticket.", ...ROWS.map(({ ticket, output }) => `${ticket}: ${output}`)].join("\n");
  await expect(
    executeTestRun(server, { kind: "evaluate", prompt: ["p.txt", prompt], rows: ROWS, minScore: 0.5 }),
  ).rejects.toMatchObject({ code: "insufficientRows" });
});
