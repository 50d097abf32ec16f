// Pickers for the target model (black box) and the local model (white box). Each saves its result in the settings.

import path from "node:path";
import * as vscode from "vscode";
import { getErrorMessage } from "../core/base/errors.ts";
import { parseBaseUrl } from "../core/model/model-config.ts";
import { escapeMarkup } from "./notifications.ts";
import { getErrorData } from "./server-client.ts";
import type { Services } from "./services.ts";
import { promptForApiKey, readApiKey, readRuntimeOptions, updateModelOptions } from "./settings.ts";

interface EndpointPreset {
  label: string;
  baseUrl: string;
  requiresApiKey?: boolean;
  /** Whether `baseUrl` is only the initial value of an input box. */
  isTemplate?: boolean;
}

interface ModelItem extends vscode.QuickPickItem {
  /** Returns a GGUF path or an `hf:` URI, or undefined if the user cancels. */
  resolveSource?: () => Promise<string | undefined>;
  preset?: EndpointPreset;
}

const RESOURCE_PLACEHOLDER = "RESOURCE";

const ENDPOINT_PRESETS: EndpointPreset[] = [
  { label: "OpenAI", baseUrl: "https://api.openai.com/v1", requiresApiKey: true },
  {
    label: "Azure OpenAI",
    baseUrl: `https://${RESOURCE_PLACEHOLDER}.openai.azure.com/openai/v1`,
    requiresApiKey: true,
    isTemplate: true,
  },
  { label: "OpenRouter", baseUrl: "https://openrouter.ai/api/v1", requiresApiKey: true },
  { label: "Ollama", baseUrl: "http://localhost:11434/v1" },
  { label: "LM Studio", baseUrl: "http://localhost:1234/v1" },
  { label: "vLLM", baseUrl: "http://localhost:8000/v1", isTemplate: true },
  { label: "Another OpenAI-compatible endpoint", baseUrl: "https://", isTemplate: true },
];

/** Also clears `instinct.price`, which belongs to the previous model. Returns false if the user cancels. */
export async function pickTargetModel(services: Services): Promise<boolean> {
  const createSeparator = (label: string): ModelItem => ({ label, kind: vscode.QuickPickItemKind.Separator });
  const endpointItems = ENDPOINT_PRESETS.map((preset) => ({
    label: preset.label,
    description: preset.isTemplate ? undefined : preset.baseUrl,
    preset,
  }));
  const item = await vscode.window.showQuickPick<ModelItem>(
    [
      createSeparator("On this machine, with no key"),
      ...(await createLocalModelItems(services)),
      createSeparator("Endpoints"),
      ...endpointItems,
    ],
    {
      title: "Which model is your prompt for?",
      placeHolder: "The black box: it answers and is scored",
      ignoreFocusOut: true,
    },
  );
  const options = item?.preset
    ? await configureEndpoint(services, item.preset)
    : { blackBox: await item?.resolveSource?.(), baseUrl: undefined };
  if (options?.blackBox === undefined) return false;
  await updateModelOptions({ ...options, price: undefined });
  return true;
}

export async function pickLocalModel(services: Services): Promise<void> {
  const item = await vscode.window.showQuickPick(await createLocalModelItems(services), {
    title: "Which local model writes the instructions?",
    placeHolder: "The white box: it runs on this machine, and costs no calls",
  });
  const whiteBox = await item?.resolveSource?.();
  if (whiteBox !== undefined) await updateModelOptions({ whiteBox });
}

async function createLocalModelItems({ server }: Services): Promise<ModelItem[]> {
  const files = await server.sendRequest("listLocalModels", {});
  return [
    ...files.map((file) => ({
      label: `$(chip) ${escapeMarkup(path.basename(file, ".gguf"))}`,
      resolveSource: async () => file,
    })),
    {
      label: "$(cloud-download) The default model",
      description: "downloaded once: 1.1 GB, or 2.5 GB for a GPU",
      resolveSource: async () => (await server.sendRequest("getDefaultModel", { runtime: readRuntimeOptions() })).uri,
    },
    {
      label: "$(folder-opened) A GGUF file…",
      resolveSource: async () => (await vscode.window.showOpenDialog({ filters: { GGUF: ["gguf"] } }))?.[0]?.fsPath,
    },
  ];
}

async function configureEndpoint(
  services: Services,
  preset: EndpointPreset,
): Promise<{ blackBox: string | undefined; baseUrl: string } | undefined> {
  const { secrets } = services.context;
  const baseUrl = preset.isTemplate ? await promptForBaseUrl(preset) : preset.baseUrl;
  if (baseUrl === undefined) return undefined;
  const isApiKeyMissing = preset.requiresApiKey && !(await readApiKey(secrets, baseUrl));
  if (isApiKeyMissing && !(await promptForApiKey(secrets, baseUrl))) return undefined;
  return { baseUrl, blackBox: await pickEndpointModel(services, baseUrl) };
}

/** Listing the models also checks the connection. If authentication fails, prompts for an API key and retries. */
async function pickEndpointModel(services: Services, baseUrl: string): Promise<string | undefined> {
  const { server, context } = services;
  const { host } = parseBaseUrl(baseUrl);
  const apiKey = await readApiKey(context.secrets, baseUrl);
  let modelNames: string[];
  try {
    modelNames = await vscode.window.withProgress(
      { location: vscode.ProgressLocation.Window, title: `Checking ${host}` },
      () => server.sendRequest("listEndpointModels", { baseUrl, apiKey }),
    );
  } catch (error) {
    if (getErrorData(error)?.code !== "authenticationFailed")
      return promptForModelName(`Could not list the models: ${getErrorMessage(error)}`);
    if (apiKey) void vscode.window.showWarningMessage(escapeMarkup(getErrorMessage(error)));
    return (await promptForApiKey(context.secrets, baseUrl)) ? pickEndpointModel(services, baseUrl) : undefined;
  }
  const item = await vscode.window.showQuickPick(
    [
      ...modelNames.map((name) => ({ label: escapeMarkup(name), name })),
      { label: "$(edit) Another name…", name: undefined },
    ],
    { title: `Connected to ${host}. Which model?`, ignoreFocusOut: true },
  );
  return item && (item.name ?? promptForModelName("For Azure, the deployment's name."));
}

async function promptForModelName(prompt: string): Promise<string | undefined> {
  const name = await vscode.window.showInputBox({
    title: "The model's or deployment's name",
    prompt: escapeMarkup(prompt),
    ignoreFocusOut: true,
  });
  return name || undefined;
}

async function promptForBaseUrl({ label, baseUrl }: EndpointPreset): Promise<string | undefined> {
  const text = await vscode.window.showInputBox({
    title: `${label}: base URL`,
    value: baseUrl,
    validateInput: validateBaseUrl,
    ignoreFocusOut: true,
  });
  return text?.trim();
}

/** Returns an error message, or undefined if `text` is valid. */
function validateBaseUrl(text: string): string | undefined {
  try {
    parseBaseUrl(text);
  } catch (error) {
    return getErrorMessage(error);
  }
  return text.includes(RESOURCE_PLACEHOLDER)
    ? `baseUrl contains the placeholder "${RESOURCE_PLACEHOLDER}". Replace it with the name of your Azure resource.`
    : undefined;
}
