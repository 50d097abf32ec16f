// `instinct resume`

import { resolveRunName } from "../../run/last-run.ts";
import type { RuntimeFlags } from "../options/definitions.ts";
import { executeInForeground } from "./foreground.ts";

export async function runResume(
  runName: string,
  flags: RuntimeFlags & { maxCalls?: number; maxCost?: number },
): Promise<void> {
  await executeInForeground(
    { kind: "resume", runId: resolveRunName(runName, "resumable"), maxCalls: flags.maxCalls, maxCost: flags.maxCost },
    flags,
  );
}
