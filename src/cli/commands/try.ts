// `instinct try`

import { resolveRunName } from "../../run/last-run.ts";
import type { RuntimeFlags } from "../options/definitions.ts";
import { executeInForeground } from "./foreground.ts";

export async function runTry(
  runName: string,
  instruction: string,
  flags: RuntimeFlags & { like?: string },
): Promise<void> {
  await executeInForeground(
    {
      kind: "try",
      runId: resolveRunName(runName, flags.like === undefined ? "any" : "candidates"),
      instruction,
      parentId: flags.like,
    },
    flags,
  );
}
