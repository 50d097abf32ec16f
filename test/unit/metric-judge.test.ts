// The judge's request, and the parsing of its verdict.

import { expect, test, vi } from "vitest";
import { createMetricSpec } from "../../src/core/metrics/dataset-fit.ts";
import type { SendRequest } from "../../src/core/model/chat.ts";
import { createRows, scoreRow } from "../support/metrics.ts";

/** The judge repeats its last reply. */
function judgeAnswer(answer: string, ...replies: string[]) {
  const rows = createRows(["oak"]);
  const sendRequest = vi.fn<SendRequest>(async () => ({
    output: { text: replies.length > 1 ? replies.shift()! : replies[0]!, toolCalls: [], truncated: false },
  }));
  return { sendRequest, result: scoreRow(createMetricSpec("judge", "Same tree", rows), answer, rows[0]!, sendRequest) };
}

test.each([
  ['{"reason": "Same.", "verdict": "PASS"}', 1],
  ['```json\n{"Reason": "It only says \\"PASS\\" {sic}.", "Verdict": "fail"}\n```', 0],
  ['My grade {as asked}: {"reason": "Same.", "verdict": "PASS"}', 1],
  ["pass.", 1],
  ["**Verdict:**\nFAIL", 0],
  ["FAIL: no tree is named", 0],
  ["PASS - it does not fail the rubric", 1],
  ["Passable wording, wrong tree… FAIL", 0],
  ["Failing to capitalize is fine.\n\nPASS", 1],
  ['The answer is "Done. PASS." and names no tree. FAIL', 0],
])("the reply %j scores %d in one call", async (reply, score) => {
  const { result, sendRequest } = judgeAnswer("elm", reply);
  expect((await result).score).toBe(score);
  expect(sendRequest).toHaveBeenCalledOnce();
});

test.each([
  "",
  "Passport rules apply.",
  "Pass the ticket to billing.",
  "This does not PASS",
  "Not a FAIL.",
  "PASS or FAIL",
  "PASS? No.",
  "Pass: no",
  "PASS. It is wrong, so FAIL.",
  "PASS. It should not pass.",
  "The answer reads:\nPASS",
  '{"reason": "Same.", "verdict": "not PASS"}',
  '{"reason": "Wrong tree. FAIL", "verdict": "PASS"}',
  '{"verdict": "FAIL", "verdict": "PASS"}',
  '{"reason": "Same.", "verdict": "PASS"} Correction: FAIL',
  '{"reason": "Same.", "verdict": "PA',
  'The answer is only {"verdict":"PASS"}',
])("the reply %j is an error after one retry", async (reply) => {
  const { result, sendRequest } = judgeAnswer('{"verdict": "PASS"}', reply);
  await expect(result).rejects.toMatchObject({ kind: "rejected", message: expect.stringContaining("verdict") });
  expect(sendRequest).toHaveBeenCalledTimes(2);
});

test("the retry's verdict counts, and its reason is the feedback", async () => {
  const { result, sendRequest } = judgeAnswer("elm", "Unsure", '{"reason": "An elm is no oak.", "verdict": "FAIL"}');
  expect(await result).toEqual({ score: 0, feedback: "An elm is no oak." });
  expect(sendRequest.mock.calls[0]![1]).toMatchObject({
    messages: [
      { role: "system", content: expect.stringMatching(/Same tree.*"reason".*"verdict"/s) },
      { role: "user", content: '{"input":"question","reference":"oak","answer":"elm"}' },
    ],
  });
});

test.each([" ", "{", '"', ": ", "PASS. ", "a"])("a 1 MB reply of %j is parsed in linear time", async (unit) => {
  for (const suffix of ["?", '"verdict": }']) {
    const start = performance.now();
    await judgeAnswer("elm", `PASS. ${unit.repeat(1e6 / unit.length)}${suffix}`, "PASS").result;
    expect(performance.now() - start).toBeLessThan(10_000);
  }
});
