// How this machine reaches the models. None of these options is stored with a run.

import type { ModelRole } from "./chat.ts";

export const DEVICES = ["auto", "cpu", "cuda", "vulkan", "metal"] as const;

export interface RuntimeOptions {
  /** Each key is sent only to the model configured for its role. */
  apiKeys: Partial<Record<ModelRole, string>>;
  concurrency: number;
  timeoutSeconds: number;
  device: (typeof DEVICES)[number];
  /** Where the user installed the GPU packages that are too large to bundle. */
  gpuPackageDirectory?: string;
}

export const DEFAULT_RUNTIME_OPTIONS: RuntimeOptions = {
  apiKeys: {},
  concurrency: 16,
  timeoutSeconds: 120,
  device: "auto",
};
