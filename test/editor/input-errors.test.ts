// How the editor responds to invalid or ambiguous input: a marks file, a base URL, an API key, a dataset or a prompt.

import { chmodSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import path from "node:path";
import { expect, test } from "vitest";
import { createTicketRows, TICKET_PROMPT } from "../support/fakes.ts";
import { MockChatServer, respondWithError } from "../support/mock-chat-server.ts";
import { openWorkbench, POLL_OPTIONS } from "./workbench.ts";

test("an invalid instinct.json has a Problem on the line of the error, until it is fixed", async () => {
  const createMarksText = (secondMark: string) =>
    ["{", '  "version": 1,', '  "marks": [', '    { "prompt": "a.txt" },', secondMark, "  ]", "}"].join("\n");
  await using editor = await openWorkbench({
    "a.txt": "Route it.",
    "b.txt": "Route it.",
    "instinct.json": createMarksText('    { "prompt": "b.txt", "maxCalls": "many" }'),
  });
  const marksPath = path.join(editor.workspaceDirectory, "instinct.json");
  await editor.runCommand("View: Focus Problems");
  await editor.getProblem(/marks\.1\.maxCalls.*\[Ln 5,/).waitFor();
  await editor.takeScreenshot("invalid-marks");

  writeFileSync(marksPath, createMarksText('\n    { "prompt": "b.txt" "maxCalls": 50 }'));
  await editor.runCommand("Instinct: Refresh");
  await editor.getProblem(/comma expected.*\[Ln 6,/).waitFor();

  writeFileSync(marksPath, createMarksText('    { "prompt": "b.txt" }'));
  await editor.runCommand("Instinct: Refresh");
  await expect.poll(() => editor.getProblem("instinct.json").count(), POLL_OPTIONS).toBe(0);
});

test("the base URL box rejects a query key and the Azure placeholder, and a 401 prompts for an API key", async () => {
  const requestedUrls: (string | undefined)[] = [];
  using chatServer = await MockChatServer.start({}, (listener) =>
    createServer((request, response) => {
      requestedUrls.push(request.url);
      if (request.headers.authorization === "Bearer sk-valid-key") listener(request, response);
      else respondWithError(401)(response);
    }),
  );
  await using editor = await openWorkbench({ "notes.txt": "" });
  const getValidationMessage = (text: string) => editor.page.locator(".quick-input-message", { hasText: text });
  await editor.runCommand("Instinct: Choose Black Box");
  await editor.pickItem("Another OpenAI-compatible endpoint");
  await editor.submitInput("base URL", `${chatServer.url}?key=sk-in-the-url`);
  await getValidationMessage("must not contain credentials or query parameters").waitFor();
  await editor.takeScreenshot("invalid-url");
  await editor.submitInput("base URL", `${chatServer.url}/RESOURCE`);
  await getValidationMessage('the placeholder "RESOURCE"').waitFor();
  expect(requestedUrls).toEqual([]);

  await editor.submitInput("base URL", chatServer.url);
  await editor.submitInput("Key for", "sk-valid-key");
  await editor.getQuickPickItem("toy").waitFor();
  expect(requestedUrls).toEqual(["/v1/models", "/v1/models"]);
  expect(editor.readLog()).not.toContain("sk-in-the-url");
});

test("prompts for an ambiguous expected column, and before replacing an instruction that was edited", async () => {
  using chatServer = await MockChatServer.start();
  const rows = createTicketRows(8).map(({ ticket, output }) => ({ ticket, team: output, region: "north" }));
  await using editor = await openWorkbench(
    { "route.json": TICKET_PROMPT, "tickets.json": rows, "other.json": rows },
    { "instinct.blackBox": "toy", "instinct.baseUrl": chatServer.url },
  );
  const { page, panel } = editor;
  await editor.openFile("route.json");
  await page.locator(".view-line", { hasText: /Route\sthe\sticket/ }).waitFor();
  await editor.runCommand("Instinct: Evaluate Prompt");
  await editor.pickItem("tickets.json");
  await page.locator(".quick-input-title", { hasText: "Which column holds the answer?" }).waitFor();
  await editor.pickItem("team");
  await editor.pickItem("Metric");
  await editor.pickItem(/^contains/);
  await editor.pickItem("Score every row");
  await editor.waitUntilFinished();
  expect(JSON.parse(editor.readFile("instinct.json")).marks).toEqual([
    { prompt: "route.json", exemplars: "tickets.json", expected: "team", metric: "contains" },
  ]);

  await editor.getPanelButton("Edit").click();
  await panel.getByRole("textbox").fill("Name the team.");
  await editor.getPanelButton("Score it").click();
  const editedText = editor.readFile("route.json").replace("Route the ticket.", "Pick a queue.");
  writeFileSync(path.join(editor.workspaceDirectory, "route.json"), editedText);
  await page.locator(".view-line", { hasText: /Pick\sa\squeue/ }).waitFor();
  await editor.getPanelButton("Accept c1").click();
  await page.getByRole("button", { name: "Show the Change" }).click();
  await editor.getNotification("Write c1").getByRole("button", { name: "Apply" }).click();
  await expect
    .poll(() => editor.readFile("route.json"), POLL_OPTIONS)
    .toBe(editedText.replace("Pick a queue.", "Name the team."));
});

test("prompts for the inputs and for a higher cap, and does not accept into a read-only file", async () => {
  using chatServer = await MockChatServer.start();
  const rows = createTicketRows(12).map((row) => ({ ...row, queue: `queue-${row.output}` }));
  await using editor = await openWorkbench(
    {
      "route.txt": "Route the ticket.",
      "tickets.json": rows,
      "instinct.json": { version: 1, marks: [{ prompt: "route.txt", exemplars: "tickets.json", maxCost: 34 }] },
    },
    // One output token costs 1.
    { "instinct.blackBox": "toy", "instinct.baseUrl": chatServer.url, "instinct.price": { input: 0, output: 1e6 } },
  );
  const { page, panel } = editor;
  await editor.openFile("route.txt");
  await editor.getCodeLens("Evaluate").click();
  await page.locator(".quick-input-title", { hasText: "Which columns should the model see?" }).waitFor();
  await editor.takeScreenshot("inputs");
  await page.keyboard.press("Enter");
  await editor.pickItem("Score every row");
  await panel.getByText("maxCost is 34").first().waitFor();
  await editor.takeScreenshot("cap");
  await editor.getPanelButton("Resume").click();
  await editor.submitInput("The run reached maxCost", "1000");
  await editor.waitUntilFinished();
  expect(JSON.parse(editor.readFile("instinct.json")).marks[0].inputs).toEqual(["ticket"]);
  expect(chatServer.requests).toHaveLength(rows.length);
  expect(JSON.stringify(chatServer.requests)).not.toContain("queue-");

  await editor.getPanelButton("Edit").click();
  await panel.getByRole("textbox").fill("Name the team.");
  await editor.getPanelButton("Score it").click();
  chmodSync(path.join(editor.workspaceDirectory, "route.txt"), 0o444);
  await editor.getPanelButton("Accept c1").click();
  await editor.getNotification("is read-only").waitFor();
  expect(editor.readFile("route.txt")).toBe("Route the ticket.");
});
