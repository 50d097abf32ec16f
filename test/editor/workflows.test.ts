// Complete user workflows in a real workbench: optimize, accept, rerun, resume and export.

import { symlinkSync, writeFileSync } from "node:fs";
import path from "node:path";
import { beforeAll, expect, test, vi } from "vitest";
import { buildDevelopmentModel } from "../../scripts/models/build.ts";
import { MockChatServer, respondWithError } from "../support/mock-chat-server.ts";
import { createTempDirectory } from "../support/files.ts";
import { executeTestRun } from "../support/runs.ts";
import { TICKET_PROMPT, getFakeOutput, createTicketRows } from "../support/fakes.ts";
import { openWorkbench, POLL_OPTIONS, RUN_TIMEOUT_MS } from "./workbench.ts";

let smallModelPath: string;
beforeAll(async () => void (smallModelPath = await buildDevelopmentModel("small")));

const createSettings = ({ url }: MockChatServer) => ({
  "instinct.blackBox": "toy",
  "instinct.baseUrl": url,
  "instinct.whiteBox": smallModelPath,
});

test("from a new profile: marks a prompt, connects, searches, accepts, undoes, and reruns with another dataset", async () => {
  const apiKey = "sk-editor-secret";
  using chatServer = await MockChatServer.start({
    getLatencyMs: () => 100,
    getOutput: (messages) => getFakeOutput(messages).replace("It depends.", "<b>It depends.</b>"),
  });
  const modelDirectory = createTempDirectory();
  symlinkSync(smallModelPath, path.join(modelDirectory, path.basename(smallModelPath)));
  const originalText = `${JSON.stringify(TICKET_PROMPT, null, 2)}\n`;
  await using editor = await openWorkbench(
    { "route.json": originalText, "tickets.json": createTicketRows(60), "more.json": createTicketRows(90) },
    {},
    { env: { INSTINCT_MODELS: modelDirectory } },
  );
  const { page, panel } = editor;

  await page.locator(".explorer-folders-view .monaco-list-row", { hasText: "route.json" }).click({ button: "right" });
  await page.getByRole("menuitem", { name: "Mark as Prompt" }).click({ delay: 300 });
  await editor.pickItem("tickets.json");
  await editor.openFile("route.json");
  await editor.getCodeLens("Optimize").click();
  await editor.getQuickPickItem("vLLM").waitFor();
  await editor.takeScreenshot("models");
  await editor.pickItem("vLLM");
  await editor.submitInput("base URL", chatServer.url);
  await editor.pickItem("toy");
  await editor.getQuickPickItem("Quick").waitFor();
  await page.keyboard.press("Escape");
  await editor.runCommand("Instinct: Set Key");
  await editor.submitInput("Key for", apiKey);
  await editor.getCodeLens("Optimize").click();
  await editor.pickItem("Preview the request");
  await page
    .locator(".view-line", { hasText: /About\sinvoice/ })
    .first()
    .waitFor();
  await page.locator(".view-line", { hasText: '"temperature"' }).waitFor();
  await editor.getQuickPickItem("Quick").waitFor();
  expect(await editor.getQuickPickItem("White box").innerText()).toContain(path.basename(smallModelPath, ".gguf"));
  await editor.takeScreenshot("budgets");
  await editor.pickItem("Quick");

  await panel.locator(".candidates tbody tr").nth(2).waitFor();
  await editor.getPanelButton("Stop").waitFor();
  await page.locator(".statusbar-item", { hasText: /Instinct \d+\/100/ }).waitFor();
  await editor.takeScreenshot("running");
  await editor.waitUntilFinished();
  expect(await panel.locator(".candidates tbody tr").count()).toBeGreaterThan(5);
  expect(await panel.locator(".outputs").innerText()).toContain("<b>It depends.</b>");
  expect(chatServer.requests.length).toBeLessThanOrEqual(100);
  expect(new Set(chatServer.requests.map(({ headers }) => headers.authorization))).toEqual(
    new Set([`Bearer ${apiKey}`]),
  );
  await editor.getCodeLens("Last score").waitFor();
  await editor.takeScreenshot("finished");

  const bestInstruction = await panel.locator(".instruction-diff").evaluate((node) =>
    [...node.childNodes]
      .filter((child) => child.nodeName !== "DEL")
      .map((child) => child.textContent)
      .join(""),
  );
  await editor.getPanelButton("Accept the best").click();
  await page.locator(".monaco-diff-editor .line-insert").first().waitFor();
  await editor.takeScreenshot("diff");
  expect(editor.readFile("route.json")).toBe(originalText);
  await editor.getNotification("Write c").getByRole("button", { name: "Apply" }).click();
  await expect.poll(() => JSON.parse(editor.readFile("route.json")).length, POLL_OPTIONS).toBeGreaterThan(2);
  expect(JSON.parse(editor.readFile("route.json"))).toMatchObject({ 0: { content: bestInstruction } });
  await panel.getByText("accepted").waitFor();
  await page.locator(".editor-group-container").first().locator(".view-lines").click();
  await page.keyboard.press("ControlOrMeta+z");
  await page.keyboard.press("ControlOrMeta+s");
  await expect.poll(() => editor.readFile("route.json"), POLL_OPTIONS).toBe(originalText);

  await editor.getPanelButton("Rerun").click();
  await editor.pickItem("Another file");
  await editor.pickItem("more.json");
  await editor.pickItem("Quick");
  await panel.getByText("Against the best of the run before").waitFor({ timeout: RUN_TIMEOUT_MS });
  await editor.waitUntilFinished();
  await panel.getByText("earlier run").first().waitFor();
  // Only the test's requests, a third of the budget at most, bypass the cache.
  const distinctRequestCount = new Set(chatServer.requests.map(({ body }) => JSON.stringify(body))).size;
  expect(chatServer.requests.length - distinctRequestCount).toBeLessThanOrEqual(33);
  expect(JSON.parse(editor.readFile("instinct.json"))).toEqual({
    version: 1,
    marks: [{ prompt: "route.json", exemplars: "more.json" }],
  });
  await page.getByRole("tab", { name: "Instinct", exact: true }).click();
  await expect.poll(() => page.locator(".pane-body .monaco-list-row", { hasText: "→" }).count(), POLL_OPTIONS).toBe(2);
  await editor.takeScreenshot("rerun");
  expect(editor.readLog()).not.toContain(apiKey);
});

test("accepts an edited instruction into a TypeScript and a Python literal, and preserves unsaved edits", async () => {
  using chatServer = await MockChatServer.start();
  const files = {
    "route.ts":
      "export function ask(ticket: string) {\n  const prompt = `Route it.\\n\\nTicket: ${ticket}`;\n  return prompt;\n}\n",
    "route.py": 'def ask(ticket):\n    prompt = f"Route it.\\n\\nTicket: {ticket}"\n    return prompt\n',
  };
  await using editor = await openWorkbench(
    { ...files, "tickets.json": createTicketRows(8) },
    createSettings(chatServer),
  );
  const { page, panel } = editor;
  const instruction = 'Say "it" in `{braces}`, not ${this} \\.';
  const expectedLiterals: Record<string, string> = {
    "route.ts": 'Say "it" in \\`{braces}\\`, not \\${this} \\\\.',
    "route.py": 'Say \\"it\\" in `{{braces}}`, not ${{this}} \\\\.',
  };
  for (const [fileName, source] of Object.entries(files)) {
    await page.locator(".editor-group-container").first().click();
    await editor.openFile(fileName);
    await page
      .locator(".view-line", { hasText: /Route\sit/ })
      .first()
      .getByText(/Route\sit/)
      .click();
    await editor.runCommand("Instinct: Evaluate Prompt");
    await editor.pickItem("Score every row");
    await panel.getByRole("heading", { name: fileName }).waitFor();
    await editor.waitUntilFinished();
    await editor.getPanelButton("Edit").click();
    await panel.getByRole("textbox").fill(instruction);
    await editor.getPanelButton("Score it").click();
    await editor.getPanelButton("Copy").click();
    await expect.poll(() => page.evaluate(() => navigator.clipboard.readText()), POLL_OPTIONS).toBe(instruction);

    await page.locator(".editor-group-container").first().locator(".view-lines").click();
    await page.keyboard.press("ControlOrMeta+Home");
    await page.keyboard.press("Enter");
    await editor.getPanelButton("Accept c1").click();
    await page.getByRole("button", { name: "Apply the Candidate" }).click();
    await editor.runCommand("Notifications: Clear All");
    await page.locator(".tab.dirty").waitFor();
    await panel.getByText("accepted").waitFor();
    await editor.takeScreenshot(`literal-${path.extname(fileName).slice(1)}`);
    expect(editor.readFile(fileName)).toBe(source);
    await editor.runCommand("File: Save All");
    await expect
      .poll(() => editor.readFile(fileName), POLL_OPTIONS)
      .toBe(`\n${source.replace("Route it.", () => expectedLiterals[fileName]!)}`);
  }
});

test("reports contradictory rows; resumes after a crash, Stop and a rejected API key; ignores a workspace's baseUrl", async () => {
  using workspaceSettingServer = await MockChatServer.start();
  using chatServer = await MockChatServer.start({
    getFault: ({ sequenceNumber }) => sequenceNumber > 10 && (() => {}),
  });
  const csv = `ticket,output\n${createTicketRows(60)
    .map(({ ticket, output }) => `${ticket},${output}\n`)
    .join("")}About crash number 1,billing\n`;
  await using editor = await openWorkbench(
    {
      "route.json": TICKET_PROMPT,
      "rows.csv": csv,
      "instinct.json": { version: 1, marks: [{ prompt: "route.json", exemplars: "rows.csv" }] },
      ".vscode/settings.json": { "instinct.baseUrl": workspaceSettingServer.url },
    },
    { ...createSettings(chatServer), "instinct.concurrency": 4 },
  );
  const { panel } = editor;
  await editor.openFile("route.json");
  await editor.runCommand("View: Focus Problems");
  await editor.getProblem(/line 3 has the same inputs.*Ln 62/).waitFor();
  await editor.getCodeLens("Evaluate").click();
  await editor.pickItem("Score every row");
  await vi.waitUntil(() => chatServer.requests.length === 14, POLL_OPTIONS);
  const getServerPid = () => Number([...editor.readLog().matchAll(/Server (\d+) started/g)].at(-1)![1]);
  const crashedPid = getServerPid();
  process.kill(crashedPid, "SIGSEGV");
  await editor.getNotification(/background process ended/).waitFor();
  // Suspends the next server process, so that the restart happens while the panel's request to it is pending.
  await expect.poll(getServerPid, POLL_OPTIONS).not.toBe(crashedPid);
  const suspendedPid = getServerPid();
  if (process.platform !== "win32") process.kill(suspendedPid, "SIGSTOP");
  await editor.takeScreenshot("crash");
  await editor
    .getNotification(/background process ended/)
    .getByRole("button", { name: "Resume on the CPU" })
    .click();
  await vi.waitUntil(() => chatServer.requests.length === 15, POLL_OPTIONS);
  if (process.platform !== "win32") process.kill(suspendedPid, "SIGCONT");
  await editor.getPanelButton("Stop").click();
  await panel.getByText("Stopped").waitFor();
  await expect.poll(() => isProcessRunning(suspendedPid), POLL_OPTIONS).toBe(false);

  chatServer.getFault = ({ headers }) => headers.authorization !== "Bearer sk-the-new-key" && respondWithError(401);
  await editor.getPanelButton("Resume").click();
  await panel.getByText("The API key was rejected").waitFor();
  await editor.takeScreenshot("paused");
  await editor.getPanelButton("Resume").click();
  await editor.submitInput("Key for", "sk-the-new-key");
  await editor.waitUntilFinished();
  await panel.getByText("on 61 rows").waitFor();
  expect(workspaceSettingServer.requests).toEqual([]);

  const pidBeforeReload = getServerPid();
  await editor.runCommand("Developer: Reload Window");
  await expect.poll(getServerPid, POLL_OPTIONS).not.toBe(pidBeforeReload);
  await panel.getByText("on 61 rows").waitFor();
  await expect.poll(() => isProcessRunning(pidBeforeReload), POLL_OPTIONS).toBe(false);
});

test("the panel supports the keyboard, restores its selection, exports, and fits each theme and width", async () => {
  using chatServer = await MockChatServer.start();
  const { promptPath, candidates } = await executeTestRun(chatServer);
  const workspaceDirectory = path.dirname(promptPath);
  writeFileSync(
    path.join(workspaceDirectory, "instinct.json"),
    JSON.stringify({ version: 1, marks: [{ prompt: "prompt.json", exemplars: "rows.json" }] }),
  );
  await using editor = await openWorkbench(workspaceDirectory, createSettings(chatServer));
  const { page, panel } = editor;
  await editor.openFile("prompt.json");
  await editor.getCodeLens("Last score").click();
  await panel.getByRole("heading", { name: "Candidates" }).waitFor();
  await page.locator(".editor-group-container").first().locator(".tab").getByRole("button", { name: /Close/ }).click();
  await panel.getByRole("button", { pressed: true }).focus();
  await page.keyboard.press("ArrowDown");
  const selectedHeading = panel.getByRole("heading", { name: `${candidates[1]!.id} against` });
  await selectedHeading.waitFor();
  await editor.openFile("rows.json");
  await page.getByRole("tab", { name: /Instinct: prompt/ }).click();
  await selectedHeading.waitFor();

  await editor.getPanelButton("Export").click();
  await editor.pickItem("CSV");
  await page.locator(".quick-input-widget").getByRole("button", { name: "OK" }).click();
  await page.locator(".view-line", { hasText: /"candidate","instruction"/ }).waitFor();
  await editor.runCommand("View: Close Editor");
  for (const [screenshotName, theme, bodyClass, width] of [
    ["dark", "Dark Modern", "vscode-dark", 1500],
    ["light", "Light Modern", "vscode-light", 1500],
    ["contrast", "Dark High Contrast", "vscode-high-contrast", 1500],
    ["narrow", "Light Modern", "vscode-light", 720],
  ] as const) {
    await page.setViewportSize({ width, height: 1400 });
    await editor.runCommand("Preferences: Color Theme");
    await page.locator(".quick-input-box input").fill(theme);
    await editor.pickItem(theme);
    await panel.locator(`body.${bodyClass}`).waitFor();
    expect(await panel.locator("html").evaluate((node) => node.scrollWidth - node.clientWidth)).toBe(0);
    await editor.takeScreenshot(`theme-${screenshotName}`);
  }
});

function isProcessRunning(pid: number) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}
