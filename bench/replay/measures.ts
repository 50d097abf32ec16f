// Measures, over replays, the effect of each ablation, and how often the search replaces an optimal prompt.

import { mean } from "../../src/core/base/collections.ts";
import { BASELINE_ID } from "../../src/core/model/candidate.ts";
import { computePairedDelta, computeStandardError, type ScoreDelta } from "../../src/core/numerics/statistics.ts";
import { findBestCandidateId, type PoolSplit, scorePoolOutputs } from "./pool.ts";
import type { PoolReplayer, ReplayAblation, ReplayOptions } from "./replay.ts";

export interface ReplayCase {
  replayer: PoolReplayer;
  split: PoolSplit;
}

type TableRow = [label: string, value: string];

/** Ablating `likelihood` simulates a local model that cannot predict the target model. */
const ABLATION_SETS: ReplayAblation[][] = [
  ["surrogate"],
  ["racing"],
  ["likelihood"],
  ["likelihood", "surrogate"],
  ["likelihood", "racing"],
  ["failures"],
];
const FIRST_REFINEMENT_GENERATION = 2;

/** Returns the mean test score in percent, then its paired change and standard error under each ablation. */
export async function measureAblations(cases: ReplayCase[]): Promise<TableRow[]> {
  const refinementOrigins = new Set(
    cases
      .flatMap(({ replayer }) => replayer.pool.generations.slice(FIRST_REFINEMENT_GENERATION).flat())
      .map(({ origin }) => origin),
  );
  const variants = [
    ...ABLATION_SETS.map((ablations) => ({ label: ablations.join(" and "), options: { ablations } })),
    ...refinementOrigins.values().map((origin) => ({ label: origin, options: { excludedOrigin: origin } })),
  ];
  const referenceScores = await computeTestScores(cases, {});
  const rows: TableRow[] = [["The whole search", mean(referenceScores).toFixed(1)]];
  for (const { label, options } of variants) {
    const differences = subtractScores(await computeTestScores(cases, options), referenceScores);
    rows.push([
      `Without ${label}`,
      `${mean(differences).toFixed(1)} ± ${computeStandardError(differences).toFixed(1)}`,
    ]);
  }
  return rows;
}

/** The baseline has the outputs and features of the pool's best candidate, so no replacement is a true improvement. */
export async function measureHarm(cases: ReplayCase[]): Promise<TableRow[]> {
  const deltas: ScoreDelta[] = [];
  for (const { replayer, split } of cases) {
    const { pool } = replayer;
    const bestId = await findBestCandidateId(pool);
    const { selectedId } = await replayer.replaySearch(split, { baselineSourceId: bestId });
    if (selectedId === BASELINE_ID) continue;
    const selectedScores = await scorePoolOutputs(pool, selectedId!, split.testRows);
    const baselineScores = await scorePoolOutputs(pool, bestId, split.testRows);
    deltas.push(computePairedDelta(subtractScores(selectedScores, baselineScores)));
  }
  const regressionCount = deltas.filter(({ verdict }) => verdict === "worse").length;
  return [
    ["From the best start: replaced", `${deltas.length} of ${cases.length}`],
    ["From the best start: worse beyond noise", `${regressionCount} of ${cases.length}`],
  ];
}

/** Returns the selected candidate's mean test score for each case, in percent. */
async function computeTestScores(cases: ReplayCase[], options: ReplayOptions): Promise<number[]> {
  const scores: number[] = [];
  for (const { replayer, split } of cases) {
    const { selectedId } = await replayer.replaySearch(split, options);
    scores.push(100 * mean(await scorePoolOutputs(replayer.pool, selectedId!, split.testRows)));
  }
  return scores;
}

function subtractScores(scores: number[], referenceScores: number[]): number[] {
  return scores.map((score, index) => score - referenceScores[index]!);
}
