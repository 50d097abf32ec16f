// The `ChatModel` port, with its requests, responses and errors.

import { type ErrorCode, InstinctError } from "../base/errors.ts";

export const MESSAGE_ROLES = ["system", "developer", "user", "assistant"] as const;
export type Role = (typeof MESSAGE_ROLES)[number];

export interface Message {
  role: Role;
  content: string;
}

export interface ChatRequest {
  messages: Message[];
  temperature: number;
  /** The user's own limit, unless `isLimitRaisable` is set. Without it, the output's length is unlimited. */
  maxTokens?: number;
  /** Whether Instinct chose `maxTokens`, and raises it after an empty output. For teacher requests and version 1 tasks. */
  isLimitRaisable?: boolean;
  /** The expected output size in tokens, for a request without `maxTokens`. It sizes reservations, and is never sent. */
  outputHint?: number;
  /** An output text with more non-whitespace characters scores 0, so a model may stop generating it. */
  maxAnswerLength?: number;
  /** Other parameters, under their names in the chat completions API. */
  extra: Record<string, unknown>;
}

export interface ToolCall {
  name: string;
  /** JSON text, as the model wrote it. */
  arguments: string;
}

export interface Output {
  /** Excludes any reasoning that preceded it. */
  text: string;
  toolCalls: ToolCall[];
  /** Whether generation stopped at the token limit. */
  truncated: boolean;
}

/** Token counts. */
export interface Usage {
  input: number;
  /** Includes reasoning. */
  output: number;
}

export interface ChatResponse {
  output: Output;
  usage?: Usage;
  /** The model id that the provider reported. */
  responseModelId?: string;
  /** The request parameters that were not sent, because the model rejects them. */
  omittedParameters?: string[];
  /** Whether generation stopped at `maxAnswerLength` or in a repetition loop. */
  isStoppedEarly?: boolean;
}

/** `target` runs the user's prompt (the paper's black box), `teacher` writes candidates, and `judge` grades outputs. */
export const MODEL_ROLES = ["target", "teacher", "judge"] as const;
export type ModelRole = (typeof MODEL_ROLES)[number];

/** Implemented once per provider. Any implementation can serve any `ModelRole`. */
export interface ChatModel {
  /** Cache namespace: models with equal identities give equal responses. Contains no secret. */
  readonly identity: string;
  /** Sends exactly one request, with no retry. Rejects with a `RequestError`. */
  generate(request: ChatRequest, signal: AbortSignal): Promise<ChatResponse>;
}

/** Sends a request within a run's budget. Rejects with a `RequestError` only if that request is permanently rejected. */
export type SendRequest = (role: ModelRole, request: ChatRequest) => Promise<ChatResponse>;

/**
 * - `transient`: retry after a backoff.
 * - `throttled`: retry after a backoff, and reduce the concurrency.
 * - `unsupportedParameter`: retry immediately; the model now omits or renames the parameter.
 * - `limitTooSmall`, `limitTooLarge`: the request may succeed with another `maxTokens`. Otherwise, as `ambiguous`.
 * - `rejected`: this request will never succeed, but others may.
 * - `ambiguous`: `rejected` if a later request succeeds, and `fatal` otherwise.
 * - `fatal`: no request will succeed until the user acts.
 */
export type RequestErrorKind =
  | "transient"
  | "throttled"
  | "unsupportedParameter"
  | "limitTooSmall"
  | "limitTooLarge"
  | "rejected"
  | "ambiguous"
  | "fatal";

export interface RequestErrorOptions {
  code?: ErrorCode;
  retryAfterMs?: number;
  /** Whether the provider may have billed the request although it returned no output. */
  billable?: boolean;
  /** The billed tokens, if the provider reported them. */
  usage?: Usage;
  /** For `transient` and `throttled`: whether the request's content may be the cause, if the error persists. */
  mayBeRejection?: boolean;
}

export class RequestError extends InstinctError {
  readonly kind: RequestErrorKind;
  readonly retryAfterMs: number | undefined;
  readonly billable: boolean;
  readonly usage: Usage | undefined;
  readonly mayBeRejection: boolean;

  constructor(kind: RequestErrorKind, message: string, options: RequestErrorOptions = {}) {
    super(options.code ?? "requestFailed", message);
    this.kind = kind;
    this.retryAfterMs = options.retryAfterMs;
    this.billable = options.billable ?? false;
    this.usage = options.usage;
    this.mayBeRejection = options.mayBeRejection ?? false;
  }
}

export function formatOmissionNotice(parameterName: string): string {
  return `The model rejects the parameter "${parameterName}", so it is omitted, and the responses are not cached.`;
}

/** A request of Instinct's own whose output is part of a score, such as a verdict or a final answer. */
export function createShortRequest(messages: Message[]): ChatRequest {
  return { messages, temperature: 0, outputHint: 32, extra: {} };
}

/** Continues the conversation of `request` with `outputText` and a short `question`. */
export function createFollowUpRequest(request: ChatRequest, outputText: string, question: string): ChatRequest {
  const messages: Message[] = [
    ...request.messages,
    { role: "assistant", content: outputText },
    { role: "user", content: question },
  ];
  return createShortRequest(messages);
}
