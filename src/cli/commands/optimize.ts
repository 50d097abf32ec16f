// `instinct optimize`

import { resolveRunName } from "../../run/last-run.ts";
import type { TaskFlags } from "../options/definitions.ts";
import { createStartCommand, executeInForeground } from "./foreground.ts";

export async function runOptimize(prompt: string, flags: TaskFlags & { from?: string }): Promise<void> {
  const previousRunId = flags.from === undefined ? undefined : resolveRunName(flags.from, "search");
  await executeInForeground({ ...(await createStartCommand("optimize", prompt, flags)), previousRunId }, flags);
}
