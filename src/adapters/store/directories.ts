// Instinct's directories on this machine.

import path from "node:path";
import envPaths from "env-paths";

const { data } = envPaths("instinct", { suffix: "" });

/** Contains the runs and caches. */
export function getDataDirectory(): string {
  return path.resolve(process.env.INSTINCT_HOME || data);
}

export function getModelDirectory(): string {
  return path.resolve(process.env.INSTINCT_MODELS || path.join(data, "models"));
}
