// Serves the target model to every method: an OpenAI-compatible endpoint on loopback that meters calls and caches responses.

import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import { json } from "node:stream/consumers";
import { z } from "zod";
import { digest } from "../../src/core/base/digest.ts";
import { getErrorMessage } from "../../src/core/base/errors.ts";
import {
  type ChatModel,
  type ChatRequest,
  type ChatResponse,
  MESSAGE_ROLES,
  RequestError,
} from "../../src/core/model/chat.ts";
import type { KeyValueStore } from "../../src/core/model/services.ts";
import { CachedResponse, encodeResponse } from "../../src/formats/caches.ts";
import { LocalMetricName, scoreText } from "../score-text.ts";

export interface BenchmarkServer extends AsyncDisposable {
  /** Serves `/chat/completions`, and `/score` for the baselines. */
  url: string;
  /** Requests to this URL are not added to `usage`. It is for a baseline that generates its own test outputs. */
  unmeteredUrl: string;
  /** Includes cache hits. */
  usage: { callCount: number; tokenCount: number };
  /** Calls the target model in this process, without adding to `usage`. */
  generate: (request: ChatRequest) => Promise<ChatResponse>;
}

const UNMETERED_PREFIX = "/unmetered";
const DEFAULT_MAX_TOKENS = 256;

const CompletionRequest = z.object({
  messages: z.array(z.object({ role: z.enum(MESSAGE_ROLES), content: z.string() })),
  temperature: z.number().default(0),
  max_tokens: z.int().optional(),
  max_completion_tokens: z.int().optional(),
});
const ScoreRequest = z.object({ metricName: LocalMetricName, output: z.string(), expected: z.array(z.string()) });

export async function startBenchmarkServer(targetModel: ChatModel, store: KeyValueStore): Promise<BenchmarkServer> {
  const usage = { callCount: 0, tokenCount: 0 };
  const generate = (request: ChatRequest): Promise<ChatResponse> =>
    generateWithCache(targetModel, store, { ...request, maxTokens: request.maxTokens ?? DEFAULT_MAX_TOKENS });
  const handleRequest = async (route: string, body: unknown): Promise<unknown> => {
    if (route.endsWith("/score")) {
      const { metricName, output, expected } = ScoreRequest.parse(body);
      return scoreText(metricName, output, expected);
    }
    const isMetered = !route.startsWith(UNMETERED_PREFIX);
    if (isMetered) usage.callCount++;
    const { messages, temperature, ...limits } = CompletionRequest.parse(body);
    const maxTokens = limits.max_tokens ?? limits.max_completion_tokens;
    const response = await generate({ messages, temperature, maxTokens, extra: {} });
    if (isMetered && response.usage) usage.tokenCount += response.usage.input + response.usage.output;
    return buildCompletion(`bench-${usage.callCount}`, response);
  };
  const server = createServer((request, response) => {
    json(request)
      .then((body) => handleRequest(request.url!, body))
      .then(
        (result) => sendJson(response, 200, result),
        (error: unknown) => sendError(response, error),
      );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = z.object({ port: z.int() }).parse(server.address());
  const origin = `http://127.0.0.1:${port}`;
  return {
    url: `${origin}/v1`,
    unmeteredUrl: `${origin}${UNMETERED_PREFIX}/v1`,
    usage,
    generate,
    [Symbol.asyncDispose]: () => server[Symbol.asyncDispose](),
  };
}

async function generateWithCache(model: ChatModel, store: KeyValueStore, request: ChatRequest): Promise<ChatResponse> {
  const key = digest([model.identity, request.messages, request.temperature, request.maxTokens]);
  const response =
    CachedResponse.safeParse(store.get(key)).data ?? (await model.generate(request, new AbortController().signal));
  // Rewriting a hit resets its age, so entries that are in use are not evicted.
  store.set(key, encodeResponse(response));
  return response;
}

function buildCompletion(id: string, { output, usage = { input: 0, output: 0 } }: ChatResponse): unknown {
  const message = { role: "assistant", content: output.text };
  return {
    id,
    choices: [{ index: 0, finish_reason: output.truncated ? "length" : "stop", message }],
    usage: { prompt_tokens: usage.input, completion_tokens: usage.output, total_tokens: usage.input + usage.output },
  };
}

function sendError(response: ServerResponse, error: unknown): void {
  const isRejected = error instanceof RequestError && error.kind === "rejected";
  sendJson(response, isRejected ? 400 : 500, {
    error: { message: getErrorMessage(error), code: isRejected ? "context_length_exceeded" : null },
  });
}

function sendJson(response: ServerResponse, status: number, body: unknown): void {
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
}
