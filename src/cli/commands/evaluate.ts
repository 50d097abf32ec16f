// `instinct evaluate`

import type { TaskFlags } from "../options/definitions.ts";
import { createStartCommand, executeInForeground } from "./foreground.ts";

export async function runEvaluate(prompt: string, flags: TaskFlags & { minScore?: number }): Promise<void> {
  await executeInForeground(
    { ...(await createStartCommand("evaluate", prompt, flags)), minScore: flags.minScore },
    flags,
  );
}
