// Maps an OpenAI-compatible endpoint's errors to `RequestError` kinds.

import { getErrorMessage } from "../../core/base/errors.ts";
import { RequestError, type RequestErrorKind, type RequestErrorOptions, type Usage } from "../../core/model/chat.ts";
import type { ErrorResponse } from "./openai-error-body.ts";

export interface ErrorContext {
  origin: string;
  /** Removes the API key from text that the endpoint returned. */
  redact: (text: string) => string;
}

export interface ExchangeDetails {
  /** Whether the request had a token limit. */
  hasLimit?: boolean;
  /** Set for an error inside a 200 response, which may have been billed. */
  billing?: { usage: Usage | undefined };
}

const BILLING_PATTERN = /insufficient_quota|credit_balance|spend_limit|billing_/i;
const RATE_LIMIT_PATTERN = /rate.?limit|per (minute|day)|resource_exhausted/i;
const BUSY_PATTERN = /\bloading\b|warming up|starting up|overloaded|unavailable|capacity|busy/i;
const KEY_PATTERN = /api.?key/i;
const FILTER_PATTERN = /content_filter|content_policy|content management policy|invalid_prompt/i;
const MODERATION_PATTERN = /moderat|flagged|guardrail/i;
const OVERFLOW_PATTERN =
  /context_length|context_size|context (length|size|window)|prompt is too long|string_above_max/i;
const LIMIT_PATTERN =
  /max(imum)?[_ ]?((completion|output|new)[_ ]?)?tokens|(output|completion)( token)? (limit|length)|token limit/i;
const TOO_LARGE_PATTERN =
  /too (large|high)|at most|less than|<=|above|range|between|(exceeds|greater than|>) (the (model|max)|\d)/i;
const CERTIFICATE_CODE_PATTERN = /CERT|UNABLE_TO_VERIFY/;
/** The request never reached a server, so it cannot have been billed. */
const UNSENT_CODES = new Set(["ECONNREFUSED", "ENOTFOUND", "EAI_AGAIN"]);

export function classifyErrorResponse(
  { status, message, details, retryAfterMs }: ErrorResponse,
  { origin, redact }: ErrorContext,
  { hasLimit = false, billing }: ExchangeDetails = {},
): RequestError {
  const summary = `${origin} responded with ${status} ${redact(message).slice(0, 300) || "and no message"}`;
  const createError = (kind: RequestErrorKind, text: string, options: RequestErrorOptions = {}): RequestError =>
    new RequestError(kind, text, { billable: billing && kind !== "throttled", ...billing, retryAfterMs, ...options });
  const isServerError = status >= 500 || status === 408 || status === 409;
  if (status < 400) {
    const text = `${origin} responded with a redirect (${status}), which is never followed. Set baseUrl to the final URL.`;
    return createError("fatal", text);
  }
  if (status === 402 || ((status === 429 || isServerError) && BILLING_PATTERN.test(details)))
    return createError("fatal", `The account is out of credit: ${summary}`);
  if (status === 429 || ((status === 413 || isServerError) && RATE_LIMIT_PATTERN.test(details))) {
    // A request that alone exceeds a quota of tokens per minute never succeeds.
    return createError("throttled", summary, { mayBeRejection: status === 413 || /too large/i.test(details) });
  }
  if (status === 401 || status === 403) {
    const isAboutContent = FILTER_PATTERN.test(details) || MODERATION_PATTERN.test(details);
    return status === 401 && !isAboutContent
      ? createError("fatal", `The API key was rejected: ${summary}`, { code: "authenticationFailed" })
      : createError("ambiguous", summary, { code: "authenticationFailed" });
  }
  if (FILTER_PATTERN.test(details)) return createError("rejected", "the content filter blocked it");
  if (status === 413 || OVERFLOW_PATTERN.test(details)) {
    // The limit counts toward the context size.
    return hasLimit && status !== 413
      ? createError("limitTooLarge", summary)
      : createError("rejected", "it exceeds the model's context size");
  }
  if (isServerError) {
    const isBusy = retryAfterMs !== undefined || (status > 500 && BUSY_PATTERN.test(details));
    return isBusy ? createError("throttled", summary) : createError("transient", summary, { mayBeRejection: true });
  }
  if (LIMIT_PATTERN.test(details)) {
    if (hasLimit && TOO_LARGE_PATTERN.test(details)) return createError("limitTooLarge", summary);
    if (hasLimit) return createError("limitTooSmall", summary, { billable: true });
    if (/required|missing/i.test(details)) return createError("limitTooSmall", summary);
  }
  return createError("ambiguous", summary, KEY_PATTERN.test(details) ? { code: "authenticationFailed" } : {});
}

export function createMalformedError(
  origin: string,
  expected: string,
  options: RequestErrorOptions = {},
): RequestError {
  return new RequestError("transient", `The response from ${origin} is not ${expected}. Check baseUrl.`, {
    billable: true,
    ...options,
  });
}

export function classifyConnectionError(error: unknown, { origin, redact }: ErrorContext): RequestError {
  const cause = getRootCause(error);
  const code = cause instanceof Error && "code" in cause ? String(cause.code) : "";
  const message = redact(getErrorMessage(cause));
  return CERTIFICATE_CODE_PATTERN.test(code)
    ? new RequestError(
        "fatal",
        `The certificate of ${origin} is not trusted (${message}). Set NODE_EXTRA_CA_CERTS to your CA file.`,
      )
    : new RequestError("transient", `${origin} did not respond (${message}).`, { billable: !UNSENT_CODES.has(code) });
}

function getRootCause(error: unknown): unknown {
  if (error instanceof AggregateError) return getRootCause(error.errors[0]);
  return error instanceof Error && error.cause instanceof Error ? getRootCause(error.cause) : error;
}
