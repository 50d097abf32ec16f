// Drives `UcbPolicy` with synthetic candidates whose scores are known in advance.

import { clamp, maxBy, range, sum, sumBy } from "es-toolkit";
import { beforeAll, describe, expect, test } from "vitest";
import { loadTensorBackend } from "../../src/adapters/tensor/backend.ts";
import { mean } from "../../src/core/base/collections.ts";
import { Random } from "../../src/core/base/random.ts";
import type { ScoredCandidate } from "../../src/core/execution/candidate-evaluator.ts";
import { getScores } from "../../src/core/execution/scores.ts";
import type { DatasetRow } from "../../src/core/model/dataset-row.ts";
import { MINIBATCH_SIZE } from "../../src/core/model/plan.ts";
import type { CandidateFeatures, EvaluationRequest, ScoreTable } from "../../src/core/search/selection/policy.ts";
import { MINIBATCHES_PER_ROUND, UcbPolicy } from "../../src/core/search/selection/ucb-policy.ts";
import { type Options, resolveSettings } from "../../src/formats/options.ts";
import { createCandidateContent } from "../support/tasks.ts";

interface Problem {
  table: ScoreTable;
  /** Of every candidate, including the baseline. */
  features: CandidateFeatures[];
  /** Each candidate's score on every row, by row index. */
  trueScores: Map<ScoredCandidate, number[]>;
  best: ScoredCandidate;
}

interface Round {
  requests: EvaluationRequest[];
  rowCount: number;
  remainingRowBudget: number;
}

const CANDIDATE_COUNT = 24;
const ROW_COUNT = 24;
/** The standard deviation of a feature around the candidate's mean score. */
const FEATURE_NOISE = 0.2;

beforeAll(() => loadTensorBackend());

/** A row's line is its index plus 1. */
function createRows(count: number): DatasetRow[] {
  return range(count).map((index) => ({ id: `row-${index}`, inputs: {}, expected: [""], line: index + 1 }));
}

function createCandidate(instruction: string): ScoredCandidate {
  return {
    ...createCandidateContent(instruction),
    id: instruction,
    origin: "synthetic",
    parentIds: [],
    compiled: { text: instruction, renderRequest: () => expect.unreachable("A policy must not render requests.") },
    resultsByRowId: new Map(),
    isDropped: false,
  };
}

function recordScores(candidate: ScoredCandidate, rows: DatasetRow[], scores: number[]) {
  for (const { id, line } of rows)
    candidate.resultsByRowId.set(id, {
      score: scores[line - 1]!,
      output: { text: "", toolCalls: [], truncated: false },
    });
}

/**
 * The best candidate is correct on 20 of the 24 rows, and the others on 6 to 16. Each feature is a noisy estimate of
 * the mean score. The baseline is the first candidate, and is scored on every row.
 */
function createProblem(seed: number): Problem {
  const random = new Random(seed, "problem");
  const rows = createRows(ROW_COUNT);
  const candidates = range(CANDIDATE_COUNT).map((index) => createCandidate(`Instruction ${100 + index}.`));
  const baseline = candidates[0]!;
  const best = candidates[1 + random.nextInt(CANDIDATE_COUNT - 1)]!;
  const trueScores = new Map(
    candidates.map((candidate) => {
      const correctCount = candidate === best ? 20 : 6 + random.nextInt(11);
      return [candidate, random.sample(range(ROW_COUNT).map((index) => Number(index < correctCount)))];
    }),
  );
  const features = candidates.map((candidate) => {
    const sampleNoisyScore = () => mean(trueScores.get(candidate)!) + FEATURE_NOISE * random.nextNormal();
    return {
      candidate,
      hiddenState: new Float32Array(2).map(sampleNoisyScore),
      likelihood: clamp(sampleNoisyScore(), 0, 1),
    };
  });
  recordScores(baseline, rows, trueScores.get(baseline)!);
  return { table: { baseline, candidates, rows }, features, trueScores, best };
}

/** Executes rounds until the policy plans none. Returns them with the row budget that each was planned for. */
function runPolicy({ table, features, trueScores }: Problem, rowBudget: number, options: Options = {}) {
  using policy = new UcbPolicy(resolveSettings(options), features.length);
  policy.addCandidates(features);
  const rounds: Round[] = [];
  for (let remainingRowBudget = rowBudget; ;) {
    policy.observeScores(table);
    const requests = policy.planEvaluations(table, remainingRowBudget, true);
    if (requests.length === 0) return { rounds, selected: policy.selectBest(table) };
    for (const { candidate, rows } of requests) {
      expect(rows).not.toHaveLength(0);
      expect(getScores(candidate, rows)).toEqual([]);
      recordScores(candidate, rows, trueScores.get(candidate)!);
    }
    const rowCount = sumBy(requests, ({ rows }) => rows.length);
    rounds.push({ requests, rowCount, remainingRowBudget });
    remainingRowBudget -= rowCount;
  }
}

/** Scores every candidate other than the baseline on the same number of rows, and returns the one with the highest total. */
function runUniformAllocation({ table, trueScores }: Problem, rowBudget: number) {
  const challengers = table.candidates.slice(1);
  const rowCount = Math.ceil(rowBudget / challengers.length);
  return maxBy(challengers, (candidate) => sum(trueScores.get(candidate)!.slice(0, rowCount)));
}

describe("planEvaluations", () => {
  test("finds the best candidate more often than uniform allocation with the same row budget", () => {
    const rowBudget = 6 * (CANDIDATE_COUNT - 1);
    const problemCount = 20;
    const getSuccessRate = (selectCandidate: (problem: Problem) => ScoredCandidate | undefined) =>
      mean(
        range(problemCount)
          .map(createProblem)
          .map((problem) => Number(selectCandidate(problem) === problem.best)),
      );
    const ucbRate = getSuccessRate((problem) => runPolicy(problem, rowBudget).selected);
    const uniformRate = getSuccessRate((problem) => runUniformAllocation(problem, rowBudget));
    // The likelihood alone must not explain the difference.
    const priorRate = getSuccessRate(({ features }) => maxBy(features, ({ likelihood }) => likelihood)?.candidate);
    expect(ucbRate).toBeGreaterThan(uniformRate + 0.25);
    expect(ucbRate).toBeGreaterThan(priorRate + 0.25);
  });

  test.each<Options>([{}, { without: ["racing"] }])(
    "never exceeds remainingRowBudget with the options %j",
    (options) => {
      const rounds = [0, 3, 23, 24, 27, 30, 50, 101].flatMap(
        (rowBudget, seed) => runPolicy(createProblem(seed), rowBudget, options).rounds,
      );
      expect(rounds).not.toHaveLength(0);
      for (const { rowCount, remainingRowBudget } of rounds) expect(rowCount).toBeLessThanOrEqual(remainingRowBudget);
    },
  );

  test("never exceeds remainingRowBudget when each of several candidates could be completed within it", () => {
    const { table, features } = createProblem(1);
    const scoredRows = table.rows.slice(0, -MINIBATCH_SIZE);
    // Equal scores, above the baseline's, make every candidate a possible winner.
    const scores = scoredRows.map(() => 1);
    for (const candidate of table.candidates.slice(1)) recordScores(candidate, scoredRows, scores);
    using policy = new UcbPolicy(resolveSettings({}), features.length);
    policy.addCandidates(features);
    policy.observeScores(table);
    for (const rowBudget of range(MINIBATCHES_PER_ROUND * MINIBATCH_SIZE + 1)) {
      const rowCount = sumBy(policy.planEvaluations(table, rowBudget, true), ({ rows }) => rows.length);
      expect(rowCount).toBe(rowBudget - (rowBudget % MINIBATCH_SIZE));
    }
  });

  test("skips a dropped candidate, even if it has the highest prior", () => {
    const countRequestsForBest = (isDropped: boolean) => {
      const problem = createProblem(1);
      problem.best.isDropped = isDropped;
      problem.features.find(({ candidate }) => candidate === problem.best)!.likelihood = 1;
      const requests = runPolicy(problem, 100).rounds.flatMap((round) => round.requests);
      expect(requests).not.toHaveLength(0);
      return requests.filter(({ candidate }) => candidate === problem.best).length;
    };
    expect(countRequestsForBest(false)).toBeGreaterThan(0);
    expect(countRequestsForBest(true)).toBe(0);
  });
});

test("predictBest skips a candidate that was dropped after it was scored", () => {
  const { table, features, trueScores, best } = createProblem(1);
  using policy = new UcbPolicy(resolveSettings({}), features.length);
  policy.addCandidates(features);
  for (const candidate of table.candidates) recordScores(candidate, table.rows, trueScores.get(candidate)!);
  policy.observeScores(table);
  expect(policy.predictBest(table).id).toBe(best.id);
  best.isDropped = true;
  expect(policy.predictBest(table).id).not.toBe(best.id);
});

describe("selectBest", () => {
  /** Each key is an instruction, and each digit of its value is a score. The first entry is the baseline. */
  function selectInstruction(scoresByInstruction: Record<string, string>, droppedInstruction?: string) {
    const rows = createRows(8);
    const candidates = Object.entries(scoresByInstruction).map(([instruction, digits]) => {
      const candidate = { ...createCandidate(instruction), isDropped: instruction === droppedInstruction };
      recordScores(candidate, rows.slice(0, digits.length), Array.from(digits, Number));
      return candidate;
    });
    using policy = new UcbPolicy(resolveSettings({}), candidates.length);
    return policy.selectBest({ baseline: candidates[0]!, candidates, rows }).id;
  }

  test.each([
    ["equal scores", "11110000", "baseline"],
    ["a gain below one standard error", "11101100", "baseline"],
    ["a gain of exactly one standard error", "11111000", "baseline"],
    ["a gain above one standard error", "11111100", "challenger"],
  ])("a challenger with %s (%s) results in the %s", (_description, scores, expected) => {
    expect(selectInstruction({ baseline: "11110000", challenger: scores })).toBe(expected);
  });

  test("prefers the shorter of two candidates with equal scores, in either order", () => {
    const [baseline, long, short] = [{ baseline: "11000000" }, { lengthy: "11111110" }, { short: "11011111" }];
    expect(selectInstruction({ ...baseline, ...long, ...short })).toBe("short");
    expect(selectInstruction({ ...baseline, ...short, ...long })).toBe("short");
  });

  test("prefers a higher score to a shorter prompt", () => {
    expect(selectInstruction({ baseline: "11000000", short: "11111100", lengthy: "11111110" })).toBe("lengthy");
  });

  test("ignores a candidate that was scored on fewer rows than another", () => {
    expect(selectInstruction({ baseline: "00000000", partial: "1111", complete: "11110000" })).toBe("complete");
  });

  test("skips a dropped candidate", () => {
    expect(selectInstruction({ baseline: "11000000", best: "11111111", second: "11111100" }, "best")).toBe("second");
  });
});
