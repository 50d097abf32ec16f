// `instinct inspect`

import path from "node:path";
import { getMetric } from "../../core/metrics/registry.ts";
import { formatCount, formatEstimate } from "../../core/report/format.ts";
import { convertInspectionToJson } from "../../formats/json-output.ts";
import { DEFAULT_OPTIONS } from "../../formats/options.ts";
import { convertRequestToJson } from "../../formats/request.ts";
import { estimateSearches, inspectTask } from "../../run/inspect.ts";
import { assertNoBrokenRows, loadTask } from "../../run/sources.ts";
import type { TaskFlags } from "../options/definitions.ts";
import { parseTaskSpec } from "../options/task-spec.ts";
import { printJson, writeStderr, writeStdout } from "../terminal/streams.ts";

const MAX_LISTED_PROBLEM_COUNT = 20;

export async function runInspect(prompt: string, flags: TaskFlags): Promise<void> {
  const taskSpec = await parseTaskSpec(prompt, flags);
  const prepared = await loadTask(taskSpec);
  assertNoBrokenRows(prepared);
  const inspection = inspectTask(prepared);
  if (flags.json) return printJson(convertInspectionToJson(inspection));
  const { instruction, metric, request, rows, problems, notices } = inspection;
  const { messages, ...parameters } = convertRequestToJson(request);
  const [estimate] = estimateSearches(
    prepared,
    taskSpec,
    [taskSpec.options.maxCalls ?? DEFAULT_OPTIONS.maxCalls],
    flags.price,
  );
  const sections = {
    Instruction: instruction,
    Rows: `${formatCount(rows.length, "row")}, with the inputs ${Object.keys(rows[0]!.inputs).join(", ")}`,
    Metric: `${metric}: ${getMetric(metric).description}`,
    "First request": [...messages.map(({ role, content }) => `[${role}] ${content}`), JSON.stringify(parameters)].join(
      "\n",
    ),
    "Expected answer": rows[0]!.expected.join("\n"),
    "A search": typeof estimate === "object" ? formatEstimate(estimate) : estimate,
  };
  for (const [title, text] of Object.entries(sections)) {
    writeStdout(title, "bold");
    writeStdout(`${text}\n`);
  }
  for (const { file, line, message } of problems.slice(0, MAX_LISTED_PROBLEM_COUNT))
    writeStderr(`${path.basename(file)}, line ${line}: ${message}`);
  for (const text of notices) writeStderr(`Note: ${text}`);
}
