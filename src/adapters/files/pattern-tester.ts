// Runs the regular expressions of a dataset file with a timeout, which a plain `RegExp.test` does not have.

import { setImmediate } from "node:timers/promises";
import { createContext, Script } from "node:vm";
import { InputError } from "../../core/base/errors.ts";
import type { TestPattern } from "../../core/model/metric.ts";

const PATTERN_TIMEOUT_MS = 1000;
const TEST_SCRIPT = new Script("new RegExp(pattern).test(text)");

/** After a timeout or an abort, every later call rejects with the same error, so the timeouts of many rows never add up. */
export function createPatternTester(signal?: AbortSignal): TestPattern {
  let context: object | undefined;
  let previousTest = Promise.resolve(false);
  return (pattern, text, line) =>
    (previousTest = previousTest.then(async () => {
      // A test blocks the event loop, so signal handlers run between tests.
      await setImmediate();
      signal?.throwIfAborted();
      context = Object.assign(context ?? createContext(), { pattern, text });
      try {
        return TEST_SCRIPT.runInContext(context, { timeout: PATTERN_TIMEOUT_MS }) === true;
      } catch (error) {
        if (!isTimeoutError(error)) throw error;
        throw new InputError(
          "limitExceeded",
          `The regular expression /${pattern}/ on line ${line} of the dataset timed out after ${PATTERN_TIMEOUT_MS} ms. ` +
            'Remove nested or overlapping quantifiers, such as "(a+)+".',
          { line },
        );
      }
    }));
}

/** The error belongs to the script's realm, so `instanceof Error` is false. */
function isTimeoutError(error: unknown): boolean {
  return (
    typeof error === "object" && error !== null && "code" in error && error.code === "ERR_SCRIPT_EXECUTION_TIMEOUT"
  );
}
