// Selects the TensorFlow.js backend: libtensorflow if its GPU package is installed, otherwise WebAssembly.

import { createRequire } from "node:module";
import path from "node:path";
import util from "node:util";
import "@tensorflow/tfjs-backend-wasm";
import * as tf from "@tensorflow/tfjs-core";
import { isNil } from "es-toolkit";
import { getErrorMessage } from "../../core/base/errors.ts";

const GPU_PACKAGE = "@tensorflow/tfjs-node-gpu";

let backendPromise: Promise<string> | undefined;

/** Returns a description of the selected backend. Only the first call in a process uses `gpuPackageDirectory`. */
export function loadTensorBackend(gpuPackageDirectory?: string): Promise<string> {
  return (backendPromise ??= selectBackend(gpuPackageDirectory));
}

async function selectBackend(gpuPackageDirectory: string | undefined): Promise<string> {
  // Production mode also suppresses the banner that TensorFlow.js prints on Node.js.
  tf.enableProdMode();
  try {
    // The GPU package calls `util.isNullOrUndefined`, which Node.js 24 does not have.
    Object.assign(util, { isNullOrUndefined: isNil });
    createRequire(gpuPackageDirectory ? path.join(gpuPackageDirectory, "index.js") : import.meta.url)(GPU_PACKAGE);
    if (!(await tf.setBackend("tensorflow"))) throw new Error('the "tensorflow" backend failed to initialize');
    tf.tidy(() => tf.matMul(tf.ones([2, 2]), tf.ones([2, 2])).dataSync());
    return `libtensorflow, from ${GPU_PACKAGE}`;
  } catch (error) {
    if (!(await tf.setBackend("wasm"))) {
      throw new Error('The TensorFlow.js backend "wasm" failed to initialize. Reinstall Instinct.', { cause: error });
    }
    return `WebAssembly (${GPU_PACKAGE} ${formatLoadFailure(error, gpuPackageDirectory)})`;
  }
}

function formatLoadFailure(error: unknown, gpuPackageDirectory: string | undefined): string {
  const [reason = ""] = getErrorMessage(error).split("\n");
  // Node.js uses the same error code for a missing dependency of the package, so only its message distinguishes them.
  if (!reason.includes(`Cannot find module '${GPU_PACKAGE}'`)) return `did not load: ${reason}`;
  return gpuPackageDirectory ? `is not installed in ${gpuPackageDirectory}` : "is not installed";
}
