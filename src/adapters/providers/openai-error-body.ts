// Reads the error bodies of OpenAI-compatible services, whose formats differ.

import { formatValue, isRecord } from "../../core/parsing/values.ts";

export interface ErrorResponse {
  status: number;
  /** The service's own words, for the user. */
  message: string;
  /** The request parameter that the service blames. */
  parameterName: string | undefined;
  /** The message and the codes, for classification. It omits the fields that echo the input or the output. */
  details: string;
  retryAfterMs: number | undefined;
}

/** Matches `"retryDelay":"20s"`, `try again in 1m2.5s` and `retry after 20 seconds`. */
const DELAY_PATTERN = /(?:"retryDelay":"|(?:try again|retry) (?:in|after) )((?:[\d.]+ ?(?:ms|h|m|s)[a-z]*)+)/i;
const UNIT_DURATIONS_MS: Record<string, number> = { ms: 1, mil: 1, s: 1000, m: 60_000, h: 3_600_000 };

/** Without `status`, as for an error inside a 200 response, the body's numeric code is the status. */
export function parseErrorResponse(body: unknown, status?: number, headers?: Headers): ErrorResponse {
  const error = unwrapError(body);
  const fields = isRecord(error) ? error : {};
  const upstreamError = isRecord(fields.metadata) ? fields.metadata.raw : undefined;
  const message = joinValues([fields.message ?? fields.detail ?? error, upstreamError]);
  const code = Number(fields.code);
  return {
    status: status ?? (code >= 400 && code < 600 ? code : 500),
    message,
    parameterName: typeof fields.param === "string" ? fields.param : undefined,
    details: joinValues([fields.code, fields.type, fields.status, fields.param, message]),
    retryAfterMs: parseRetryHeaders(headers) ?? parseRetryDelay(joinValues([error])),
  };
}

function unwrapError(body: unknown): unknown {
  if (Array.isArray(body)) return unwrapError(body[0]);
  return isRecord(body) && body.error ? unwrapError(body.error) : body;
}

function joinValues(values: unknown[]): string {
  return values.flatMap((value) => (value === undefined || value === null ? [] : formatValue(value))).join(" ");
}

function parseRetryHeaders(headers: Headers | undefined): number | undefined {
  const header = headers?.get("retry-after") ?? "";
  return [
    Number.parseFloat(headers?.get("retry-after-ms") ?? ""),
    /^[\d.]+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now(),
  ].find((durationMs) => durationMs >= 0);
}

function parseRetryDelay(text: string): number | undefined {
  const duration = DELAY_PATTERN.exec(text)?.[1]?.toLowerCase() ?? "";
  const durationMs = duration
    .matchAll(/([\d.]+) ?(ms|mil|h|m|s)/g)
    .reduce((total, [, amount, unit]) => total + Number(amount) * UNIT_DURATIONS_MS[unit!]!, 0);
  return durationMs > 0 ? durationMs : undefined;
}
