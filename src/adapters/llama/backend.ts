// Loads the CUDA, Vulkan, Metal or CPU build of llama.cpp through node-llama-cpp, and binds the loaded libraries.

import { registerHooks } from "node:module";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { delay } from "es-toolkit";
import { getLlama, type Llama, LlamaLogLevel } from "node-llama-cpp";
import { z } from "zod";
import { getErrorMessage, InputError } from "../../core/base/errors.ts";
import type { RuntimeOptions } from "../../core/model/runtime-options.ts";
import { bindLlamaApi, type LlamaApi } from "./library.ts";

export type BackendOptions = Pick<RuntimeOptions, "device" | "gpuPackageDirectory">;

export interface Backend {
  llama: Llama;
  api: LlamaApi;
  /** The path of the ggml-base library, which quantizes tensors and writes GGUF files. */
  ggmlPath: string;
  /** The most recent warnings and errors from native code, oldest first. */
  logMessages: string[];
}

const MAX_LOG_MESSAGES = 20;
/** Native log messages reach JavaScript asynchronously, after the call that wrote them has returned. */
const LOG_DELAY_MS = 50;

let backendPromise: Promise<Backend> | undefined;

/** A process can load only one build, so `options` is ignored after the first successful call. */
export function loadBackend(options: BackendOptions): Promise<Backend> {
  return (backendPromise ??= createBackend(options));
}

/** Returns the last two native log messages, which usually give the cause of a failed call. */
export async function readRecentLog({ logMessages }: Backend): Promise<string> {
  await delay(LOG_DELAY_MS);
  return logMessages.slice(-2).join(" ");
}

async function createBackend({ device, gpuPackageDirectory }: BackendOptions): Promise<Backend> {
  if (gpuPackageDirectory) registerCudaResolver(gpuPackageDirectory);
  const logMessages: string[] = [];
  const llama = await getLlama({
    gpu: device === "cpu" ? false : device,
    build: "never",
    skipDownload: true,
    progressLogs: false,
    logLevel: LlamaLogLevel.warn,
    logger: (_level, message) => {
      logMessages.push(message.trim());
      if (logMessages.length > MAX_LOG_MESSAGES) logMessages.shift();
    },
  }).catch((error: unknown) => {
    backendPromise = undefined;
    const advice = device === "cpu" ? "Reinstall Instinct." : 'Set --device or instinct.device to "cpu".';
    throw new InputError(
      "invalidOption",
      `device is "${device}", but no llama.cpp build for it could be loaded (${getErrorMessage(error)}). ${advice}`,
    );
  });
  const libraries = listLoadedLibraries();
  const llamaPath = libraries.findLast((file) => /^(lib)?llama\.(\w+\.)?v\d/.test(path.basename(file)));
  const ggmlPath = libraries.findLast((file) => /^(lib)?ggml-base\./.test(path.basename(file)));
  if (!llamaPath || !ggmlPath) {
    throw new Error(
      `The ${llamaPath ? "ggml-base" : "llama"} library is not among those that node-llama-cpp loaded. Reinstall Instinct.`,
    );
  }
  return { llama, api: bindLlamaApi(llamaPath), ggmlPath, logMessages };
}

function listLoadedLibraries(): string[] {
  // Without excludeNetwork, getReport does a reverse DNS lookup for every open socket.
  Object.assign(process.report, { excludeNetwork: true });
  return z.object({ sharedObjects: z.array(z.string()) }).parse(process.report.getReport()).sharedObjects;
}

/** Resolves imports of the `@node-llama-cpp/*-cuda*` packages from `packageDirectory`. */
function registerCudaResolver(packageDirectory: string): void {
  const parentURL = pathToFileURL(path.join(packageDirectory, "index.js")).href;
  registerHooks({
    resolve: (specifier, context, nextResolve) =>
      nextResolve(specifier, /^@node-llama-cpp\/.*-cuda/.test(specifier) ? { ...context, parentURL } : context),
  });
}
