// Requests the target model's output for one row, and scores it.

import { getMetric } from "../metrics/registry.ts";
import { type ChatRequest, createFollowUpRequest, RequestError, type SendRequest } from "../model/chat.ts";
import type { Example } from "../model/dataset-row.ts";
import type { Metric, TestPattern } from "../model/metric.ts";
import type { RowResult, RunHeader } from "./events.ts";

export async function evaluateRow(
  sendRequest: SendRequest,
  request: ChatRequest,
  row: Example,
  { task, settings }: Pick<RunHeader, "task" | "settings">,
  testPattern: TestPattern,
): Promise<RowResult> {
  const metric = getMetric(task.metric.name);
  const response = await sendRequest("target", request);
  const { output } = settings.chainOfThought
    ? await sendRequest("target", createFollowUpRequest(request, response.output.text, getFinalQuestion(metric)))
    : response;
  if (output.toolCalls.length > 0)
    throw new RequestError(
      "rejected",
      `the model called the tool "${output.toolCalls[0]!.name}", and tool calls are not scored`,
    );
  const result = await metric.scoreOutput(output, row, { spec: task.metric, sendRequest, testPattern });
  return { ...result, output, inputTokenCount: response.usage?.input };
}

/** The second step of zero-shot chain of thought (Kojima et al., 2022). */
function getFinalQuestion({ outputKind }: Metric): string {
  const format =
    outputKind === "number" ? "as a number in digits" : outputKind === "choice" ? "as the option's letter" : "alone";
  return `Therefore, what is the final answer? Give it ${format}, with nothing else.`;
}
