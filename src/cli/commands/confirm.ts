// `instinct confirm`

import { resolveRunName } from "../../run/last-run.ts";
import type { RuntimeFlags } from "../options/definitions.ts";
import { executeInForeground } from "./foreground.ts";

export async function runConfirm(runName: string, flags: RuntimeFlags): Promise<void> {
  await executeInForeground({ kind: "confirm", runId: resolveRunName(runName, "search") }, flags);
}
