// `instinct show`

import { readRun } from "../../run/history.ts";
import { resolveRunName } from "../../run/last-run.ts";
import type { OutputFlags } from "../options/definitions.ts";
import { printRun } from "../terminal/print-run.ts";

export function runShow(runName: string, { json, candidate }: OutputFlags & { candidate?: string }): void {
  const { state, isRunning } = readRun(resolveRunName(runName, candidate === undefined ? "any" : "candidates"));
  printRun(state, isRunning, { json, candidateId: candidate });
}
