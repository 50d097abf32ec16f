// Compares the throughput of the GGUF chat model with node-llama-cpp's `LlamaChatSession`, on the same model and rows.

import { type ChatHistoryItem, LlamaChatSession } from "node-llama-cpp";
import rows from "../../examples/tickets.json" with { type: "json" };
import type { Message } from "../../src/core/model/chat.ts";
import type { ModelLoader } from "../../src/run/model-loader.ts";
import { formatNumber, type Measurement, measureSeconds, NEVER_ABORTED_SIGNAL } from "./measurement.ts";

const INSTRUCTION = "Decide which team should handle the support ticket.";
const MAX_TOKENS = 24;

export async function measureChatModel(models: ModelLoader, modelPath: string): Promise<Measurement[]> {
  const chatModel = await models.loadChatModel("target", { provider: "gguf", model: modelPath });
  const { llama } = (await models.llamaModels.loadModel(modelPath)).backend;
  await using referenceModel = await llama.loadModel({ modelPath });
  // The default is at least four threads, which oversubscribes a machine with fewer cores.
  const context = await referenceModel.createContext({ contextSize: 2048, threads: llama.cpuMathCores });
  const session = new LlamaChatSession({ contextSequence: context.getSequence() });
  const tickets = rows.slice(5, 37).map(({ ticket }) => ticket);
  const formatThroughput = (durationSeconds: number): string =>
    `${formatNumber(tickets.length / durationSeconds)} rows/s`;
  const measurements: Measurement[] = [];
  for (const demonstrations of [rows.slice(0, 5), []]) {
    const turns = demonstrations.flatMap(({ ticket, output }): Message[] => [
      { role: "user", content: ticket },
      { role: "assistant", content: output },
    ]);
    const prefix: Message[] = [{ role: "system", content: INSTRUCTION }, ...turns];
    const history = prefix.map(convertToHistoryItem);
    const sendTicket = (content: string): Promise<unknown> =>
      chatModel.generate(
        { messages: [...prefix, { role: "user", content }], temperature: 0, maxTokens: MAX_TOKENS, extra: {} },
        NEVER_ABORTED_SIGNAL,
      );
    const batchedSeconds = await measureSeconds(() => Promise.all(tickets.map(sendTicket)));
    const sessionSeconds = await measureSeconds(async () => {
      for (const ticket of tickets) {
        session.setChatHistory(history);
        await session.prompt(ticket, { maxTokens: MAX_TOKENS, repeatPenalty: false });
      }
    });
    const speedup = formatNumber(sessionSeconds / batchedSeconds);
    measurements.push([
      `The local black box, against a chat session (${demonstrations.length} demonstrations)`,
      `${formatThroughput(batchedSeconds)} against ${formatThroughput(sessionSeconds)}: ${speedup}×`,
    ]);
  }
  return measurements;
}

function convertToHistoryItem({ role, content }: Message): ChatHistoryItem {
  if (role === "assistant") return { type: "model", response: [content] };
  return { type: role === "user" ? role : "system", text: content };
}
