// `instinct export`

import { type ExportFormat, exportRun } from "../../formats/export.ts";
import { readRun } from "../../run/history.ts";
import { resolveRunName } from "../../run/last-run.ts";
import { writeStdout } from "../terminal/streams.ts";

/** Control characters are escaped only on a TTY, so a redirected export is exact. */
export function runExport(runName: string, { format }: { format: ExportFormat }): void {
  const { state, isRunning } = readRun(resolveRunName(runName, "any"));
  const text = exportRun(state, isRunning, format);
  if (process.stdout.isTTY) writeStdout(text);
  else process.stdout.write(text);
}
