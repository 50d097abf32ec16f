// What searches may add to a prompt: over several cycles of optimize and accept, and with `--demonstrations 0`.

import { range } from "es-toolkit";
import { expect, test } from "vitest";
import { acceptOnDisk } from "../../src/run/accept.ts";
import { createFakeSoftPromptModel, createTicketRows, hashToUnitInterval, TICKET_PROMPT } from "../support/fakes.ts";
import { MockChatServer } from "../support/mock-chat-server.ts";
import { executeTestRun } from "../support/runs.ts";

const countMatches = (text: string, pattern: RegExp) => text.match(pattern)?.length ?? 0;

test.each<[string, unknown]>([
  ["prompt.json", TICKET_PROMPT],
  ["prompt.md", "Route the ticket.\n"],
  ["prompt.txt", "Route the ticket.\n\nTicket: {{ticket}}\nTeam:"],
])("three cycles on %s leave one set of demonstrations and one format sentence", async (fileName, content) => {
  const rows = createTicketRows(200);
  // A longer prompt is always better, so only the limits stop its growth.
  using server = await MockChatServer.start({
    getOutput: (messages) => {
      const text = messages.map((message) => message.content).join("\n");
      const ticket = text.match(/About \w+ number \d+/g)?.at(-1);
      const isRight = hashToUnitInterval(ticket ?? "") < text.length / (text.length + 600);
      return (isRight && rows.find((row) => row.ticket === ticket)?.output) || "It depends.";
    },
  });
  let prompt = content;
  for (const seed of range(3)) {
    const { runId, state, candidates } = await executeTestRun(server, { prompt: [fileName, prompt], rows, seed });
    for (const { instruction, demonstrations } of candidates) {
      expect(demonstrations.length).toBeLessThanOrEqual(16);
      expect(instruction).not.toMatch(/(Reply with o(nly|ne)|Do not write)[^]*(Reply with o(nly|ne)|Do not write)/);
    }
    const { text } = await acceptOnDisk(runId, { candidateId: candidates[0]!.id });
    const tickets = text.match(/About \w+ number \d+/g)!;
    expect(tickets).toEqual(candidates[0]!.demonstrations.map(({ inputs }) => inputs.ticket));
    expect(countMatches(text, /Examples:/g)).toBeLessThanOrEqual(1);
    expect(state.baseline.demonstrations.length > 0).toBe(seed > 0);
    prompt = text;
  }
});

test("a candidate can remove the prompt's own demonstrations", async () => {
  const rows = createTicketRows();
  using server = await MockChatServer.start({
    getOutput: (messages) =>
      (messages.length === 2 && rows.find(({ ticket }) => ticket === messages[1]!.content)?.output) || "bug",
  });
  const turns = [
    { role: "user", content: "My card was charged twice" },
    { role: "assistant", content: "bug" },
  ];
  const prompt = [TICKET_PROMPT[0], ...turns, TICKET_PROMPT[1]];
  const { runId, best, verdict } = await executeTestRun(server, { prompt: ["p.json", prompt], rows });
  expect([verdict, best.demonstrations]).toEqual(["better", []]);
  expect(JSON.parse((await acceptOnDisk(runId)).text).map(({ role }) => role)).toEqual(["system", "user"]);
});

test.each([
  ["e-mail addresses", ["ann@example.org", "bo.li@example.org", "help@example.net"], /@|example/i],
  ["phone numbers", ["+1 555 010 2233", "(555) 010-4455", "555.010.6677"], /555/],
  ["full names", ["Ada Example", "Bob Sample", "Cy Placeholder"], /Ada|Bob|Cy\b/],
])("with demonstrations: 0, no candidate copies an input or %s", async (_name, owners, pattern) => {
  const rows = range(60).map((index) => ({ ticket: `Printer ${index} is out of toner`, output: owners[index % 3] }));
  using server = await MockChatServer.start({ getOutput: () => `Send printer problems to ${owners[0]}.` });
  const localModel = createFakeSoftPromptModel();
  const texts = [
    ` send it to ${owners[1]} first.`,
    ...rows.map(({ ticket }) => ` treat ${ticket.toUpperCase()} as urgent.`),
  ];
  localModel.generate = async (requests) =>
    requests.map((_, index) => ({
      text: index % 3 === 2 ? " name the owner." : texts[index % 3 && index]!,
      truncated: false,
    }));
  const { state } = await executeTestRun(server, { rows, localModel, demonstrations: 0 });
  const candidates = JSON.stringify(
    [...state.candidates.values()].map(({ components, demonstrations }) => [components, demonstrations]),
  );
  expect(candidates).toMatch(/name the owner/i);
  expect(candidates).not.toMatch(pattern);
  for (const { inputs } of state.header.plan.training)
    expect(candidates.toLowerCase()).not.toContain(inputs.ticket!.toLowerCase());
});

test("with demonstrations: 0, a candidate can list plain labels", async () => {
  using server = await MockChatServer.start();
  const { candidates } = await executeTestRun(server, { demonstrations: 0 });
  expect(candidates.map(({ instruction }) => instruction).join("\n")).toContain("account, billing, bug, feature");
});
