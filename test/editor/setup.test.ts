// First use in a real workbench: the walkthrough, the model download, diagnostics and workspace trust.

import { readFileSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { TINY_SHAPE, writeRandomModel } from "../../scripts/models/random.ts";
import { createTempDirectory } from "../support/files.ts";
import { startMockModelHub } from "../support/mock-model-hub.ts";
import { openWorkbench, POLL_OPTIONS } from "./workbench.ts";

test("the walkthrough's example runs without an API key, its download can be cancelled, and diagnostics pass", async () => {
  const modelPath = path.join(createTempDirectory(), "tiny.gguf");
  await writeRandomModel(modelPath, "llama", { ...TINY_SHAPE, vocabularySize: 4000 });
  using hub = await startMockModelHub(readFileSync(modelPath));
  hub.stallOffset = 400_000;
  await using editor = await openWorkbench(
    { "notes.txt": "" },
    { "instinct.blackBox": "hf:ours/tiny/tiny.gguf" },
    { env: { HF_ENDPOINT: hub.url } },
  );
  const { page, panel } = editor;
  await editor.runCommand("Welcome: Open Walkthrough");
  await editor.pickItem("Get started with Instinct");
  await page.getByText("Optimize the example", { exact: true }).click();
  await editor.takeScreenshot("walkthrough");
  await page.getByRole("button", { name: "Optimize the Example", exact: true }).click();
  await editor.pickItem("As marked");
  await editor.getNotification("Downloading the model").getByRole("button", { name: "Cancel" }).click();
  await editor.getNotification("Downloading the model").waitFor({ state: "hidden" });

  hub.stallOffset = Infinity;
  await editor.getCodeLens("Optimize").click();
  await editor.pickItem("As marked");
  await editor.waitUntilFinished();
  expect(await panel.locator("header").innerText()).toMatch(/tiny on .*[^]*Keep it/);
  await editor.runCommand("Instinct: Doctor");
  await page.locator(".view-line", { hasText: /check\spassed/ }).waitFor();
  await editor.takeScreenshot("doctor");
});

test("does not start the server in an untrusted workspace", async () => {
  const files = { "p.txt": "Hello.", "instinct.json": { version: 1, marks: [{ prompt: "p.txt" }] } };
  await using editor = await openWorkbench(
    files,
    { "security.workspace.trust.startupPrompt": "never" },
    { isTrustEnabled: true },
  );
  await editor.page.locator(".statusbar-item", { hasText: "Restricted Mode" }).waitFor();
  await expect.poll(() => editor.readLog(), POLL_OPTIONS).toContain("Eager extensions activated");
  await editor.openFile("p.txt");
  await editor.page.locator(".view-line", { hasText: "Hello." }).waitFor();
  expect(editor.readLog()).not.toMatch(/Server \d+ started/);
});
