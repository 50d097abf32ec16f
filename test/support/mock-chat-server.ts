// An OpenAI-compatible server on loopback. It records chat requests, and can inject faults and delays.

import { once } from "node:events";
import {
  createServer,
  type IncomingHttpHeaders,
  type IncomingMessage,
  type RequestListener,
  type Server,
  type ServerResponse,
} from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import type { Message } from "../../src/core/model/chat.ts";
import { getFakeOutput } from "./fakes.ts";

export interface RecordedRequest {
  body: { messages: Message[] } & Record<string, unknown>;
  headers: IncomingHttpHeaders;
  url: string;
  /** 1-based. */
  sequenceNumber: number;
  /** The arrival time, in milliseconds since the epoch. */
  time: number;
  /** Whether the response was the completion from `getOutput`, rather than a fault. */
  isAnswered: boolean;
}

/** Replaces the normal response. */
export type Fault = (response: ServerResponse) => unknown;

export const respondWith =
  (status: number, body: unknown, headers = {}): Fault =>
  (response) =>
    response
      .writeHead(status, { "content-type": "application/json", ...headers })
      .end(typeof body === "string" ? body : JSON.stringify(body));
export const respondWithError = (status: number, error = {}, headers = {}) =>
  respondWith(status, { error: { message: "No.", ...error } }, headers);
export const respondWithCompletion = (message: object, finishReason = "stop", extraFields = {}) =>
  respondWith(200, { choices: [{ finish_reason: finishReason, message }], ...extraFields });

export function getTokenLimit({ body }: RecordedRequest) {
  return (body.max_tokens ?? body.max_completion_tokens ?? Infinity) as number;
}

/** Joins the contents of the request's messages with newlines. */
export function getRequestText({ body }: RecordedRequest) {
  return body.messages.map(({ content }) => content).join("\n");
}

export class MockChatServer {
  requests: RecordedRequest[] = [];
  getOutput: (messages: Message[]) => string = getFakeOutput;
  getFault: (request: RecordedRequest) => Fault | undefined | false = () => undefined;
  getModelListFault: (headers: IncomingHttpHeaders) => Fault | undefined | false = () => undefined;
  getLatencyMs: (request: RecordedRequest) => number = () => 0;
  /** If it returns a promise, the response is delayed until that resolves. */
  holdResponse: (request: RecordedRequest) => Promise<unknown> | undefined = () => undefined;
  /** The model id in responses. */
  model = "toy-1";
  url = "";
  /** Exceeds 1 only if `getLatencyMs` or `holdResponse` delays responses. */
  maxInFlightCount = 0;
  #inFlightCount = 0;
  #httpServer!: Server;

  static async start(
    overrides: Partial<MockChatServer> = {},
    createHttpServer: (listener: RequestListener) => Server = createServer,
  ) {
    const server = Object.assign(new MockChatServer(), overrides);
    server.#httpServer = createHttpServer((request, response) => {
      if (request.method === "GET") return server.#handleModelListRequest(request, response);
      void json(request).then(
        (body) => server.#handleChatRequest(body as RecordedRequest["body"], request, response),
        () => {},
      );
    });
    await once(server.#httpServer.listen({ port: 0, host: "127.0.0.1", backlog: 2048 }), "listening");
    server.url = `http://127.0.0.1:${(server.#httpServer.address() as AddressInfo).port}/v1`;
    return server;
  }

  #handleModelListRequest({ headers }: IncomingMessage, response: ServerResponse) {
    (this.getModelListFault(headers) || respondWith(200, { data: [{ id: "toy" }] }))(response);
  }

  async #handleChatRequest(
    body: RecordedRequest["body"],
    { headers, url = "" }: IncomingMessage,
    response: ServerResponse,
  ) {
    const sequenceNumber = this.requests.length + 1;
    const request: RecordedRequest = { body, headers, url, sequenceNumber, time: Date.now(), isAnswered: false };
    this.requests.push(request);
    this.maxInFlightCount = Math.max(this.maxInFlightCount, ++this.#inFlightCount);
    const fault = this.getFault(request);
    const latencyMs = this.getLatencyMs(request);
    if (latencyMs > 0) await sleep(latencyMs);
    const release = this.holdResponse(request);
    if (release) await release;
    this.#inFlightCount--;
    if (fault) return fault(response);
    request.isAnswered = true;
    const usage = { prompt_tokens: Math.ceil(JSON.stringify(body.messages).length / 4), completion_tokens: 2 };
    const message = { content: this.getOutput(body.messages) };
    return respondWithCompletion(message, "stop", { model: this.model, usage })(response);
  }

  [Symbol.dispose]() {
    this.#httpServer.close().closeAllConnections();
  }
}
