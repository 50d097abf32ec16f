// Launches an editor with a new profile: code-server if CODE_SERVER_PREFIX is set, and otherwise desktop VS Code.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import path from "node:path";
import { downloadAndUnzipVSCode, resolveCliArgsFromVSCodeExecutablePath } from "@vscode/test-electron";
import { _electron as electron, chromium, type Page } from "playwright-core";
import { createTempDirectory } from "../support/files.ts";

export interface LaunchOptions {
  workspaceDirectory: string;
  /** Contains `data/User/settings.json`. */
  profileDirectory: string;
  /** A VSIX file to install, or a directory to load the extension from. */
  extensionPath: string;
  env: Record<string, string>;
  /** Whether Workspace Trust is enabled. If so, the workspace opens in Restricted Mode. */
  isTrustEnabled: boolean;
}

export interface EditorProcess {
  page: Page;
  close(): Promise<void>;
}

const VIEWPORT_SIZE = { width: 1500, height: 950 };

/** Installing a VSIX is slow, so the profiles of one test file share this directory. */
let extensionsDirectory: string | undefined;

export function launchEditor(options: LaunchOptions): Promise<EditorProcess> {
  extensionsDirectory ??= createTempDirectory();
  const dataDirectory = path.join(options.profileDirectory, "data");
  const directoryArgs = ["--user-data-dir", dataDirectory, "--extensions-dir", extensionsDirectory];
  const trustArgs = options.isTrustEnabled ? [] : ["--disable-workspace-trust"];
  const prefix = process.env.CODE_SERVER_PREFIX;
  return prefix
    ? launchCodeServer(prefix, options, directoryArgs, trustArgs)
    : launchDesktop(options, directoryArgs, trustArgs);
}

async function launchCodeServer(
  prefix: string,
  { workspaceDirectory, profileDirectory, extensionPath, ...options }: LaunchOptions,
  directoryArgs: string[],
  trustArgs: string[],
): Promise<EditorProcess> {
  // The bin/code-server wrapper uses the first `node` on PATH, which may be an incompatible version.
  const nodePath = path.join(prefix, "bin/node");
  const entryPath = path.join(prefix, "share/code-server/out/node/entry.js");
  const commonArgs = [entryPath, ...directoryArgs, "--disable-telemetry", "--disable-update-check"];
  const env = { PATH: process.env.PATH, HOME: profileDirectory, EXTENSIONS_GALLERY: "{}", ...options.env };
  const isPackaged = extensionPath.endsWith(".vsix");
  if (isPackaged && !isExtensionInstalled())
    execFileSync(nodePath, [...commonArgs, "--install-extension", extensionPath], { env, stdio: "pipe" });
  const serverArgs = [
    "--auth=none",
    "--bind-addr=127.0.0.1:0",
    "--disable-proxy",
    "--disable-getting-started-override",
  ];
  const server = spawn(nodePath, [...commonArgs, ...serverArgs, ...trustArgs], {
    env,
    detached: true,
    stdio: ["ignore", "pipe", "ignore"],
  });
  const exited = once(server, "exit");
  const origin = await new Promise<string>((resolve, reject) => {
    server.stdout.on("data", (data) => {
      const match = /listening on (http:\/\/[\d.:]+)/.exec(data);
      if (match) resolve(match[1]!);
    });
    void exited.then(([exitCode]) =>
      reject(new Error(`code-server exited with status ${exitCode}. Check CODE_SERVER_PREFIX, which is ${prefix}.`)),
    );
  });
  const payload = isPackaged
    ? []
    : [["extensionDevelopmentPath", `vscode-remote://${new URL(origin).host}${extensionPath}`]];
  const query = new URLSearchParams({ folder: workspaceDirectory, payload: JSON.stringify(payload) });
  const { browser, page } = await openBrowser(`${origin}/?${query.toString()}`);
  return {
    page,
    async close() {
      await browser.close();
      process.kill(-server.pid!, "SIGKILL");
      await exited;
    },
  };
}

async function openBrowser(url: string) {
  const browser = await chromium.launch({
    executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium",
    args: [
      "--disable-gpu",
      "--disable-background-networking",
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ],
  });
  const page = await browser.newPage({ viewport: VIEWPORT_SIZE, permissions: ["clipboard-read", "clipboard-write"] });
  await page.goto(url);
  return { browser, page };
}

async function launchDesktop(
  { workspaceDirectory, extensionPath, env }: LaunchOptions,
  directoryArgs: string[],
  trustArgs: string[],
): Promise<EditorProcess> {
  const executablePath = await downloadAndUnzipVSCode();
  const isPackaged = extensionPath.endsWith(".vsix");
  const [cliPath] = resolveCliArgsFromVSCodeExecutablePath(executablePath);
  if (isPackaged && !isExtensionInstalled()) {
    execFileSync(cliPath!, [...directoryArgs, "--install-extension", extensionPath], {
      shell: process.platform === "win32",
    });
  }
  const app = await electron.launch({
    executablePath,
    args: [
      "--no-sandbox",
      "--skip-welcome",
      "--skip-release-notes",
      "--use-inmemory-secretstorage",
      ...directoryArgs,
      ...trustArgs,
      ...(isPackaged ? [] : [`--extensionDevelopmentPath=${extensionPath}`]),
      workspaceDirectory,
    ],
    env: { ...(process.env as Record<string, string>), ...env },
  });
  const page = await app.firstWindow();
  await page.setViewportSize(VIEWPORT_SIZE);
  return { page, close: () => app.close() };
}

function isExtensionInstalled(): boolean {
  return readdirSync(extensionsDirectory!).some((name) => name.startsWith("instinct."));
}
