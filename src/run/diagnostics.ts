// Checks each dependency of a run. It sends no prompt and downloads nothing.

import path from "node:path";
import { getDataDirectory, getModelDirectory } from "../adapters/store/directories.ts";
import { getErrorMessage } from "../core/base/errors.ts";
import type { RuntimeOptions } from "../core/model/runtime-options.ts";
import type { Diagnostic } from "../core/report/inspection.ts";
import { convertToModelConfig, type ModelOptions } from "../formats/model-options.ts";
import { findLocalModel, getDefaultModel } from "./local-models.ts";
import { ModelLoader } from "./model-loader.ts";

interface DiagnosticContext {
  options: ModelOptions;
  runtime: RuntimeOptions;
  models: ModelLoader;
  signal: AbortSignal;
}

const LIST_TIMEOUT_SECONDS = 15;
const SELF_CHECK_CONTEXT_SIZE = 512;

/** Each check returns a description, or throws. */
const CHECKS: Record<string, (context: DiagnosticContext) => Promise<string>> = {
  Storage: async () => `runs and caches in ${getDataDirectory()}; models in ${getModelDirectory()}`,
  Device: checkDevice,
  Surrogate: async ({ runtime }) =>
    (await import("../adapters/tensor/backend.ts")).loadTensorBackend(runtime.gpuPackageDirectory),
  "White box": checkLocalModel,
  "Black box": checkTarget,
};

export async function runDiagnostics(
  options: ModelOptions,
  runtime: RuntimeOptions,
  signal: AbortSignal,
): Promise<Diagnostic[]> {
  await using models = new ModelLoader({ runtime, signal });
  const diagnostics: Diagnostic[] = [];
  for (const [part, check] of Object.entries(CHECKS)) {
    try {
      diagnostics.push({ part, ok: true, text: await check({ options, runtime, models, signal }) });
    } catch (error) {
      diagnostics.push({ part, ok: false, text: getErrorMessage(error) });
    }
  }
  return diagnostics;
}

export async function listEndpointModels(
  baseUrl: string,
  apiKey: string | undefined,
  signal: AbortSignal,
): Promise<string[]> {
  const { OpenAiChatModel } = await import("../adapters/providers/openai-chat.ts");
  return new OpenAiChatModel(baseUrl, "", { apiKey, timeoutSeconds: LIST_TIMEOUT_SECONDS }).listModels(signal);
}

async function checkDevice({ runtime }: DiagnosticContext): Promise<string> {
  const { llama } = await (await import("../adapters/llama/index.ts")).loadBackend(runtime);
  // The Vulkan build also loads with only a software driver, which llama.cpp does not use.
  const deviceNames = await llama.getGpuDeviceNames();
  if (deviceNames.length === 0)
    return `CPU, ${llama.cpuMathCores} threads (${runtime.device === "cpu" ? "as requested" : "no GPU build found a device"})`;
  const { free } = await llama.getVramState();
  return `${deviceNames.join(", ")} (${llama.gpu}), ${(free / 1e9).toFixed(1)} GB free`;
}

async function checkLocalModel({ options, runtime, models, signal }: DiagnosticContext): Promise<string> {
  const { blackBox, whiteBox } = options;
  const config = blackBox === undefined ? { local: whiteBox } : convertToModelConfig({ ...options, blackBox });
  const source = await findLocalModel(config, runtime);
  if (source === undefined) {
    const { uri, gigabytes } = await getDefaultModel(runtime);
    return `${uri} is not downloaded yet. The first run downloads it (${gigabytes} GB).`;
  }
  const llama = await import("../adapters/llama/index.ts");
  const file = source.startsWith("hf:") ? await llama.findDownloadedModel(source, getModelDirectory()) : source;
  if (file === undefined) return `${source} is not downloaded yet. The first run downloads it.`;
  const model = await models.llamaModels.loadModel(file);
  const softPromptModel = new llama.LlamaSoftPromptModel(await model.createContext(SELF_CHECK_CONTEXT_SIZE));
  const { isPassed, similarity, controlSimilarity } = await llama.checkSoftPrompts(model, softPromptModel, signal);
  const result = `soft-prompt check ${isPassed ? "passed" : "FAILED"} (similarity ${similarity.toFixed(5)}, control ${controlSimilarity.toFixed(3)})`;
  const description = `${path.basename(file)} on ${await model.describeDevice()}; ${result}`;
  if (!isPassed) throw new Error(description);
  return description;
}

async function checkTarget({
  options: { blackBox, baseUrl },
  runtime,
  models,
  signal,
}: DiagnosticContext): Promise<string> {
  if (baseUrl === undefined) {
    if (blackBox === undefined) return "none is selected";
    if (!blackBox.startsWith("hf:")) await models.llamaModels.resolveFile(blackBox);
    return `${blackBox}, on this machine`;
  }
  const names = await listEndpointModels(baseUrl, runtime.apiKeys.target, signal);
  const listing = blackBox === undefined ? "" : `, ${names.includes(blackBox) ? "including" : "but not"} "${blackBox}"`;
  return `${new URL(baseUrl).origin} responds, and lists ${names.length} models${listing}`;
}
