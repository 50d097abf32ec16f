// `instinct runs`

import path from "node:path";
import { formatPercent } from "../../core/report/format.ts";
import { convertSummaryToJson } from "../../formats/json-output.ts";
import { listRuns } from "../../run/history.ts";
import type { OutputFlags } from "../options/definitions.ts";
import { formatTable } from "../terminal/layout.ts";
import { printJson, writeStdout } from "../terminal/streams.ts";

export function runList(flags: OutputFlags): void {
  const summaries = listRuns();
  if (flags.json) return printJson(summaries.map(convertSummaryToJson));
  if (summaries.length === 0) return writeStdout("There are no runs yet.");
  const rows = summaries.map(({ runId, kind, status, baselineScore, bestScore, callCount, promptPath }) => [
    runId,
    kind,
    status,
    formatPercent(baselineScore),
    formatPercent(kind === "optimize" ? bestScore : null),
    String(callCount),
    path.relative("", promptPath),
  ]);
  writeStdout(formatTable([["Run", "Kind", "Status", "Baseline", "Best", "Calls", "Prompt"], ...rows]));
}
