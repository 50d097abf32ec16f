// A page object for a real workbench with the extension loaded. It acts only through the user interface.

import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { mapKeys } from "es-toolkit";
import { createTempDirectory, REPOSITORY_ROOT } from "../support/files.ts";
import { type EditorProcess, launchEditor } from "./launchers.ts";

export const POLL_OPTIONS = { timeout: 30_000 };
export const RUN_TIMEOUT_MS = 240_000;

const ACTION_TIMEOUT_MS = 45_000;
const SCREENSHOT_DIRECTORY = path.join(import.meta.dirname, "screenshots");

const DEFAULT_SETTINGS = {
  "telemetry.telemetryLevel": "off",
  "update.mode": "none",
  "extensions.autoCheckUpdates": false,
  "extensions.ignoreRecommendations": true,
  "workbench.enableExperiments": false,
  "workbench.startupEditor": "none",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "workbench.colorTheme": "Default Dark Modern",
  "workbench.welcomePage.walkthroughs.openOnInstall": false,
  "chat.disableAIFeatures": true,
  "typescript.disableAutomaticTypeAcquisition": true,
  "remote.autoForwardPorts": false,
  "git.enabled": false,
  "files.autoSave": "off",
  "files.simpleDialog.enable": true,
  "window.dialogStyle": "custom",
  "window.menuStyle": "custom",
  "editor.minimap.enabled": false,
  "editor.wordWrap": "on",
};

export type Workbench = ReturnType<typeof createWorkbench>;

/**
 * `workspace` is an existing directory, or the contents of a new one by relative path. If INSTINCT_VSIX is set, that
 * package is installed instead of loading the extension from the repository.
 */
export async function openWorkbench(
  workspace: Record<string, unknown> | string,
  settings = {},
  { env = {}, isTrustEnabled = false } = {},
): Promise<Workbench> {
  const workspaceDirectory =
    typeof workspace === "string"
      ? workspace
      : path.join(createTempDirectory(mapKeys(workspace, (_, file) => `project/${file}`)), "project");
  const profileDirectory = createTempDirectory({
    "data/User/settings.json": { ...DEFAULT_SETTINGS, ...settings },
    "data/Machine/settings.json": settings,
  });
  const editorProcess = await launchEditor({
    workspaceDirectory,
    profileDirectory,
    extensionPath: process.env.INSTINCT_VSIX ? path.resolve(process.env.INSTINCT_VSIX) : REPOSITORY_ROOT,
    env: { INSTINCT_HOME: process.env.INSTINCT_HOME!, INSTINCT_MODELS: createTempDirectory(), ...env },
    isTrustEnabled,
  });
  const { page } = editorProcess;
  page.setDefaultTimeout(ACTION_TIMEOUT_MS);
  await page.locator(".explorer-folders-view .monaco-list-row").first().waitFor();
  if (!isTrustEnabled) await page.getByRole("tab", { name: "Instinct", exact: true }).waitFor();
  return createWorkbench(editorProcess, workspaceDirectory, profileDirectory);
}

function createWorkbench(editorProcess: EditorProcess, workspaceDirectory: string, profileDirectory: string) {
  const { page } = editorProcess;
  const panel = page.frameLocator("iframe.webview.ready").frameLocator("#active-frame");
  const quickInput = page.locator(".quick-input-box input");
  const getQuickPickItem = (text: string | RegExp) =>
    page.locator(".quick-input-list .monaco-list-row", { hasText: text }).first();
  const takeScreenshot = (name: string) => page.screenshot({ path: path.join(SCREENSHOT_DIRECTORY, `${name}.png`) });
  const readLog = () =>
    readdirSync(profileDirectory, { recursive: true, encoding: "utf8" })
      .filter((file) => /(Instinct|exthost)\.log$/.test(file))
      .map((file) => readFileSync(path.join(profileDirectory, file), "utf8"))
      .join("\n");
  return {
    page,
    panel,
    workspaceDirectory,
    getQuickPickItem,
    takeScreenshot,
    readLog,
    getCodeLens: (text: string) => page.locator(".codelens-decoration a", { hasText: text }).first(),
    getNotification: (text: string | RegExp) => page.locator(".notification-toast", { hasText: text }),
    getPanelButton: (name: string | RegExp) => panel.getByRole("button", { name }).first(),
    getProblem: (text: string | RegExp) => page.locator(".markers-panel .monaco-list-row", { hasText: text }),
    readFile: (file: string) => readFileSync(path.join(workspaceDirectory, file), "utf8"),
    pickItem: (text: string | RegExp) => getQuickPickItem(text).click(),
    openFile: (fileName: string) =>
      page.locator(".explorer-folders-view .monaco-list-row", { hasText: fileName }).first().dblclick(),
    waitUntilFinished: () =>
      panel.getByRole("status").filter({ hasText: "Finished" }).waitFor({ timeout: RUN_TIMEOUT_MS }),
    async submitInput(title: string, text: string) {
      await page.locator(".quick-input-title", { hasText: title }).waitFor();
      await quickInput.fill(text);
      await quickInput.press("Enter");
    },
    async runCommand(title: string) {
      // Clicking an empty part of the status bar moves the focus out of the webview.
      await page.locator(".statusbar").click({ position: { x: 700, y: 8 } });
      await page.keyboard.press("F1");
      await quickInput.fill(`>${title}`);
      await getQuickPickItem(title).click();
    },
    async [Symbol.asyncDispose]() {
      await takeScreenshot("last").catch(() => {});
      writeFileSync(path.join(SCREENSHOT_DIRECTORY, "last.log"), readLog());
      await editorProcess.close();
    },
  };
}
