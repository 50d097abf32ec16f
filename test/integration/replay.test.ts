// The replay benchmark runs the real search on a recorded pool.

import { expect, test } from "vitest";
import { measureAblations, measureHarm } from "../../bench/replay/measures.ts";
import { findBestCandidateId, type Pool, recordPool, scorePoolOutputs, splitPool } from "../../bench/replay/pool.ts";
import { PoolReplayer } from "../../bench/replay/replay.ts";
import type { RunState } from "../../src/core/execution/run-state.ts";
import { getScores } from "../../src/core/execution/scores.ts";
import { BASELINE_ID } from "../../src/core/model/candidate.ts";
import { getValidationRows } from "../../src/core/model/plan.ts";
import type { LikelihoodRequest, SoftPromptModel } from "../../src/core/model/soft-prompt-model.ts";
import { createFakeSoftPromptModel, createTicketRows, getFakeOutput } from "../support/fakes.ts";
import { MockChatServer } from "../support/mock-chat-server.ts";
import { executeTestRun, type TestRunOptions } from "../support/runs.ts";

async function recordTestPool(options: TestRunOptions = {}) {
  using server = await MockChatServer.start();
  let recordedState!: RunState;
  const recordedPool = await recordPool(
    async (onOpen) => {
      const { state } = await executeTestRun(server, { rows: createTicketRows(160), test: false, onOpen, ...options });
      return (recordedState = state);
    },
    async ({ messages }) => ({ output: { text: getFakeOutput(messages), toolCalls: [], truncated: false } }),
  );
  // The benchmark caches pools as JSON.
  const pool: Pool = JSON.parse(JSON.stringify(recordedPool));

  const fakeModel = createFakeSoftPromptModel();
  const likelihoodRequests: LikelihoodRequest[] = [];
  const localModel: SoftPromptModel = {
    ...fakeModel,
    generate: () => expect.unreachable("A replay must not generate instructions."),
    computeLikelihoods: (requests, signal) => {
      likelihoodRequests.push(...requests);
      return fakeModel.computeLikelihoods(requests, signal);
    },
  };
  const { settings, plan } = pool.header;
  const recordedSplit = { seed: settings.seed, validationRows: getValidationRows(plan) };
  return { pool, recordedState, recordedSplit, likelihoodRequests, replayer: new PoolReplayer(pool, localModel) };
}

/** Returns the score of each evaluation, by candidate id and row id. */
function getEvaluations({ candidates }: RunState) {
  return Object.fromEntries(
    candidates
      .values()
      .flatMap(({ id, resultsByRowId }) =>
        Array.from(resultsByRowId, ([rowId, { score }]) => [`${id} ${rowId}`, score]),
      ),
  );
}

function getScoredOrigins({ candidates }: RunState) {
  return new Set(
    [...candidates.values()].filter(({ resultsByRowId }) => resultsByRowId.size > 0).map(({ origin }) => origin),
  );
}

function countTrainingEvaluations({ candidates, header }: RunState) {
  return [...candidates.values()].flatMap((candidate) => getScores(candidate, header.plan.training)).length;
}

function countTeacherCalls({ effectResults }: RunState) {
  return [...effectResults.keys()].filter((id) => id.startsWith("chat teacher ")).length;
}

test.for<[string, TestRunOptions]>([
  ["the default options", {}],
  ["no demonstrations and another seed", { demonstrations: 0, seed: 2 }],
  ["an empty generation", { without: ["proposals"] }],
])("a replay with the recorded row order repeats a search with %s", async ([, options]) => {
  const { replayer, recordedState, recordedSplit } = await recordTestPool(options);
  const state = await replayer.replaySearch(recordedSplit);

  expect(countTrainingEvaluations(recordedState)).toBeGreaterThan(0);
  expect(getEvaluations(state)).toEqual(getEvaluations(recordedState));
  // Each step is a used call count, so it includes the failure sample and the teacher's call.
  const getSteps = ({ incumbents }: RunState) => incumbents.map(({ candidateId, step }) => [candidateId, step]);
  expect(getSteps(state)).toEqual(getSteps(recordedState));
  expect(state.selectedId).toBe(recordedState.selectedId);
  expect(state.selectedId).not.toBe(BASELINE_ID);
});

test("a candidate with the excluded origin is never scored, and the others keep their ids", async () => {
  const { pool, replayer } = await recordTestPool();
  const split = splitPool(pool, 0);
  const origins = getScoredOrigins(await replayer.replaySearch(split));
  origins.delete("your prompt");
  expect([...origins]).toEqual(expect.arrayContaining(["soft prompt", "other demonstrations"]));

  for (const excludedOrigin of origins) {
    const state = await replayer.replaySearch(split, { excludedOrigin });
    expect(getScoredOrigins(state)).not.toContain(excludedOrigin);
    const selectedScores = getScores(state.candidates.get(state.selectedId!)!, split.validationRows);
    expect(selectedScores).toEqual(await scorePoolOutputs(pool, state.selectedId!, split.validationRows));
  }
});

test("ablating failures or rewrites removes their calls", async () => {
  const { pool, replayer } = await recordTestPool();
  const split = splitPool(pool, 0);
  const countCalls = (state: RunState) => [countTrainingEvaluations(state), countTeacherCalls(state)];

  expect(pool.generations.flat().map(({ origin }) => origin)).toContain("black-box rewrite");
  expect(countCalls(await replayer.replaySearch(split))).toEqual([16, 2]);
  expect(countCalls(await replayer.replaySearch(split, { ablations: ["failures"] }))).toEqual([0, 2]);
  expect(countCalls(await replayer.replaySearch(split, { excludedOrigin: "black-box rewrite" }))).toEqual([16, 0]);
});

test("splits have disjoint validation and test rows, and share their likelihoods", async () => {
  const { pool, replayer, likelihoodRequests } = await recordTestPool();
  const [first, second] = [splitPool(pool, 0), splitPool(pool, 1)];
  expect(second.validationRows).not.toEqual(first.validationRows);
  expect(first.validationRows).toHaveLength(pool.header.plan.validationRowCount);
  expect(first.testRows).toHaveLength(28);
  expect(first.testRows.filter((row) => first.validationRows.includes(row))).toEqual([]);

  await replayer.replaySearch(first);
  const requestCount = likelihoodRequests.length;
  await replayer.replaySearch(second);
  expect(likelihoodRequests).toHaveLength(requestCount);
});

test("baselineSourceId gives the baseline that candidate's outputs and features", async () => {
  const { pool, replayer, likelihoodRequests } = await recordTestPool();
  const split = splitPool(pool, 0);
  const bestId = await findBestCandidateId(pool);
  const { baseline, candidates } = await replayer.replaySearch(split, { baselineSourceId: bestId });
  const best = candidates.get(bestId)!;

  expect(best.resultsByRowId.size).toBe(0);
  expect(getScores(baseline, split.validationRows)).toEqual(await scorePoolOutputs(pool, bestId, split.validationRows));
  // The baseline's features are requested first. It has no demonstrations of its own.
  expect(best.demonstrations.length).toBeGreaterThan(0);
  expect(likelihoodRequests[0]!.messages).toHaveLength(2 + 2 * best.demonstrations.length);
});

test("the measures have one row per ablation and refinement origin", async () => {
  const { pool, replayer } = await recordTestPool();
  const cases = [{ replayer, split: splitPool(pool, 0) }];
  const cells = Object.fromEntries([...(await measureAblations(cases)), ...(await measureHarm(cases))]);

  expect(Number(cells["The whole search"])).toBeGreaterThan(50);
  expect(Object.keys(cells)).toEqual(expect.arrayContaining(["Without failures", "Without other demonstrations"]));
  expect(Object.keys(cells)).not.toContain("Without soft prompt");
  expect(cells["From the best start: worse beyond noise"]).toBe("0 of 1");
});

test("an unrecorded validation row is an error, not a score", async () => {
  const { pool, replayer } = await recordTestPool();
  const validationRows = pool.header.plan.validation.slice(-8);
  await expect(replayer.replaySearch({ seed: 1, validationRows })).rejects.toThrow("The pool has no output");
});

test("recording fails if no held-out row would be left for a test split", async () => {
  await expect(recordTestPool({ rows: createTicketRows(60) })).rejects.toThrow("a split requires at least 29");
});
