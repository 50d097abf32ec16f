// JSON in a model output or a table cell.

import { ignoreErrors } from "../base/errors.ts";
import { stripCodeFence } from "./markup.ts";

/** Parses `text` as JSON, optionally inside one Markdown code block. Returns undefined if it is not JSON. */
export function tryParseJson(text: string): unknown {
  return ignoreErrors(() => JSON.parse(stripCodeFence(text)));
}

/** Like `tryParseJson`, but an integer that a double would round is a bigint. */
export function tryParseLosslessJson(text: string): unknown {
  return ignoreErrors(() => JSON.parse(stripCodeFence(text), reviveLongInteger));
}

function reviveLongInteger(_key: string, value: unknown, context?: { source?: string }): unknown {
  if (typeof value !== "number" || Math.abs(value) <= Number.MAX_SAFE_INTEGER) return value;
  return BigInt(/^(-?\d+)(?:\.0+)?$/.exec(context?.source ?? "")?.[1] ?? value);
}
