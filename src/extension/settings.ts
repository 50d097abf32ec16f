// Reads and writes settings and API keys. Workspace settings are ignored, so a workspace cannot redirect an API key.

import * as vscode from "vscode";
import { parseBaseUrl } from "../core/model/model-config.ts";
import { DEFAULT_RUNTIME_OPTIONS, type RuntimeOptions } from "../core/model/runtime-options.ts";
import type { ModelOptions } from "../formats/model-options.ts";

/** The `instinct.*` settings that package.json declares. */
interface Settings extends ModelOptions, Pick<RuntimeOptions, "concurrency" | "timeoutSeconds" | "device"> {
  gpuPackages: string;
}

export function readModelOptions(): ModelOptions {
  return {
    blackBox: readSetting("blackBox"),
    baseUrl: readSetting("baseUrl"),
    whiteBox: readSetting("whiteBox"),
    price: readSetting("price"),
  };
}

/** A property of `changes` that is undefined removes its setting. */
export async function updateModelOptions(changes: ModelOptions): Promise<void> {
  const configuration = vscode.workspace.getConfiguration("instinct");
  for (const [name, value] of Object.entries(changes))
    await configuration.update(name, value, vscode.ConfigurationTarget.Global);
}

export function readRuntimeOptions(targetApiKey?: string): RuntimeOptions {
  return {
    apiKeys: { target: targetApiKey },
    concurrency: Math.max(1, readSetting("concurrency") ?? DEFAULT_RUNTIME_OPTIONS.concurrency),
    timeoutSeconds: readSetting("timeoutSeconds") ?? DEFAULT_RUNTIME_OPTIONS.timeoutSeconds,
    device: readSetting("device") ?? DEFAULT_RUNTIME_OPTIONS.device,
    gpuPackageDirectory: readSetting("gpuPackages"),
  };
}

/** Returns the API key that is stored for the origin of `baseUrl`. */
export async function readApiKey(
  secrets: vscode.SecretStorage,
  baseUrl: string | undefined,
): Promise<string | undefined> {
  return baseUrl === undefined ? undefined : secrets.get(getSecretName(baseUrl));
}

/** Stores the input for the origin of `baseUrl`, or deletes the stored key if it is empty. Returns false on cancel. */
export async function promptForApiKey(secrets: vscode.SecretStorage, baseUrl: string): Promise<boolean> {
  const input = await vscode.window.showInputBox({
    title: `Key for ${parseBaseUrl(baseUrl).origin}`,
    prompt: "It is saved in the editor's secret storage, and sent only to this origin. Leave it empty for no key.",
    password: true,
    ignoreFocusOut: true,
  });
  if (input === undefined) return false;
  const [secretName, apiKey] = [getSecretName(baseUrl), input.trim()];
  await (apiKey === "" ? secrets.delete(secretName) : secrets.store(secretName, apiKey));
  return true;
}

/** Converts `http.proxy` and `http.noProxy` to environment variables for the server. */
export function readProxyEnvironment(): Record<string, string> {
  const configuration = vscode.workspace.getConfiguration("http");
  const proxyUrl = configuration.inspect<string>("proxy")?.globalValue;
  const excludedHosts = configuration.inspect<string[]>("noProxy")?.globalValue;
  return {
    ...(proxyUrl && { http_proxy: proxyUrl, https_proxy: proxyUrl }),
    ...(excludedHosts?.length && { no_proxy: excludedHosts.join(",") }),
  };
}

/** Returns undefined for an empty string, 0 or null. */
function readSetting<Name extends keyof Settings>(name: Name): Settings[Name] | undefined {
  return vscode.workspace.getConfiguration("instinct").inspect<Settings[Name]>(name)?.globalValue || undefined;
}

/** The name is persisted. Changing its format would lose every stored API key. */
function getSecretName(baseUrl: string): string {
  return `key ${parseBaseUrl(baseUrl).origin}`;
}
