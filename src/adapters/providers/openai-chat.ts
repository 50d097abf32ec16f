// The provider for OpenAI-compatible chat completions. `RequestDispatcher` owns retries, so the SDK's are disabled.

import OpenAI, { APIError, type ClientOptions } from "openai";
import { fetch } from "undici";
import { z } from "zod";
import { InputError } from "../../core/base/errors.ts";
import { type ChatModel, type ChatRequest, type ChatResponse, RequestError } from "../../core/model/chat.ts";
import { type ChatModelSpec, parseBaseUrl } from "../../core/model/model-config.ts";
import type { KeyValueStore } from "../../core/model/services.ts";
import { configureNetwork } from "../network/configure.ts";
import { findEmbeddedError, parseCompletion, parseUsage } from "./openai-completion.ts";
import { type ErrorResponse, parseErrorResponse } from "./openai-error-body.ts";
import {
  classifyConnectionError,
  classifyErrorResponse,
  createMalformedError,
  type ErrorContext,
} from "./openai-errors.ts";
import { ParameterAdapter } from "./openai-parameters.ts";
import type { ProviderContext } from "./provider.ts";

type EndpointOptions = Pick<ProviderContext, "apiKey" | "timeoutSeconds"> & { capabilityCache?: KeyValueStore };

/** `body` is defined if the status was 200. That body may still contain an error. */
interface HttpResult {
  body?: unknown;
  error?: ErrorResponse;
}

const ANTHROPIC_API_VERSION = "2023-06-01";
const ModelList = z.object({ data: z.array(z.object({ id: z.string() })) });
/** Local servers accept any word as a key, and a short word may also occur in an output. */
const MIN_REDACTED_KEY_LENGTH = 8;

export async function resolveSpec(spec: ChatModelSpec, { apiKey }: ProviderContext): Promise<ChatModelSpec> {
  validateApiKey(apiKey);
  return { ...spec, baseUrl: parseBaseUrl(spec.baseUrl ?? "").href };
}

export async function createChatModel(
  { baseUrl = "", model }: ChatModelSpec,
  context: ProviderContext,
): Promise<ChatModel> {
  return new OpenAiChatModel(baseUrl, model, context);
}

export class OpenAiChatModel implements ChatModel {
  readonly identity: string;
  readonly #model: string;
  readonly #options: EndpointOptions;
  readonly #errorContext: ErrorContext;
  readonly #client: OpenAI;
  readonly #parameters: ParameterAdapter;

  constructor(baseUrl: string, model: string, options: EndpointOptions) {
    configureNetwork();
    const url = parseBaseUrl(baseUrl);
    const modelKey = `${url.href} ${model}`;
    this.#model = model;
    this.#options = options;
    this.#errorContext = { origin: url.origin, redact: (text) => this.#redactKey(text) };
    this.#client = createClient(url, options);
    this.#parameters = new ParameterAdapter(modelKey, options.capabilityCache);
    this.identity = this.#parameters.hasVersion1Omission ? `${modelKey} with every parameter` : modelKey;
  }

  async generate(request: ChatRequest, signal: AbortSignal): Promise<ChatResponse> {
    const { messages, maxTokens } = request;
    const { values, omittedNames } = this.#parameters.adaptParameters(request);
    const { body, error } = await this.#send(signal, (options) =>
      this.#client.post("/chat/completions", { ...options, body: { ...values, model: this.#model, messages } }),
    );
    if (error) {
      const notice = this.#parameters.recordRejection(request, values, error);
      if (notice !== undefined) throw new RequestError("unsupportedParameter", notice);
      const billing = body === undefined ? undefined : { usage: parseUsage(body) };
      throw classifyErrorResponse(error, this.#errorContext, { hasLimit: maxTokens !== undefined, billing });
    }
    const response = parseCompletion(body, messages, this.#errorContext);
    return omittedNames.length > 0 ? { ...response, omittedParameters: omittedNames } : response;
  }

  async listModels(signal: AbortSignal): Promise<string[]> {
    const { apiKey } = this.#options;
    const requestList = (headers?: Record<string, string | null>): Promise<HttpResult> =>
      this.#send(signal, (options) => this.#client.get("/models", { ...options, headers }));
    let { body, error } = await requestList();
    if (apiKey && error?.status === 401) {
      // Anthropic accepts a Bearer key for chat completions, but not for this route.
      const retry = await requestList({
        Authorization: null,
        "x-api-key": apiKey,
        "anthropic-version": ANTHROPIC_API_VERSION,
      });
      if (!retry.error) [body, error] = [retry.body, undefined];
    }
    if (error) throw classifyErrorResponse(error, this.#errorContext);
    const parsed = ModelList.safeParse(body);
    if (!parsed.success) throw createMalformedError(this.#errorContext.origin, "a model list");
    return parsed.data.data.map(({ id }) => id).toSorted();
  }

  /** Throws only if no response arrives. */
  async #send(signal: AbortSignal, send: (options: { signal: AbortSignal }) => Promise<unknown>): Promise<HttpResult> {
    // The SDK's timeout ends when the headers arrive, but the body can stall too.
    const timeout = AbortSignal.timeout(this.#options.timeoutSeconds * 1000);
    try {
      const body = await send({ signal: AbortSignal.any([signal, timeout]) });
      const embeddedError = findEmbeddedError(body);
      return { body, error: embeddedError ? parseErrorResponse(embeddedError) : undefined };
    } catch (error) {
      signal.throwIfAborted();
      if (timeout.aborted || !(error instanceof APIError) || error.status === undefined)
        throw classifyConnectionError(timeout.aborted ? timeout.reason : error, this.#errorContext);
      const errorBody: unknown = error.error ?? error.message.replace(/^\d+ /, "");
      return { error: parseErrorResponse(errorBody, error.status, error.headers) };
    }
  }

  #redactKey(text: string): string {
    const { apiKey } = this.#options;
    return apiKey && apiKey.length >= MIN_REDACTED_KEY_LENGTH ? text.replaceAll(apiKey, "[key]") : text;
  }
}

function createClient(url: URL, { apiKey, timeoutSeconds }: EndpointOptions): OpenAI {
  validateApiKey(apiKey);
  const isAzure =
    /\.azure\.\w+$/.test(url.hostname) ||
    url.pathname.startsWith("/openai/deployments/") ||
    url.searchParams.has("api-version");
  return new OpenAI({
    baseURL: url.origin + url.pathname,
    defaultQuery: Object.fromEntries(url.searchParams),
    apiKey: apiKey || "none",
    defaultHeaders: { ...(!apiKey && { Authorization: null }), ...(isAzure && apiKey && { "api-key": apiKey }) },
    organization: null,
    project: null,
    maxRetries: 0,
    timeout: timeoutSeconds * 1000,
    logLevel: "off",
    // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- Node 22 declares the types of an older undici
    fetch: fetch as unknown as ClientOptions["fetch"],
    fetchOptions: { redirect: "manual" },
  });
}

function validateApiKey(apiKey: string | undefined): void {
  if (apiKey && !/^[!-~]+$/.test(apiKey))
    throw new InputError(
      "authenticationFailed",
      "The API key contains whitespace or a non-ASCII character. Enter it again.",
    );
}
