// `instinct doctor`

import { DiagnosticJson } from "../../formats/json-schema.ts";
import type { ModelOptions } from "../../formats/model-options.ts";
import { runDiagnostics } from "../../run/diagnostics.ts";
import { parseRuntimeOptions, type RuntimeFlags } from "../options/definitions.ts";
import { EXIT_STATUS } from "../terminal/exit-status.ts";
import { formatTable } from "../terminal/layout.ts";
import { printJson, writeStdout } from "../terminal/streams.ts";

export async function runDoctor(flags: RuntimeFlags & ModelOptions): Promise<void> {
  const diagnostics = await runDiagnostics(flags, parseRuntimeOptions(flags), new AbortController().signal);
  if (flags.json) printJson(DiagnosticJson.array().parse(diagnostics));
  else writeStdout(formatTable(diagnostics.map(({ part, ok, text }) => [ok ? "ok" : "FAILED", part, text])));
  if (diagnostics.some(({ ok }) => !ok)) process.exitCode = EXIT_STATUS.failed;
}
