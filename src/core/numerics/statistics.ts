// Confidence intervals for a mean score, and for the difference between two paired scores.

import { sum, sumBy } from "es-toolkit";
import { errorFunction } from "simple-statistics";
import { mean } from "../base/collections.ts";

export type Verdict = "better" | "unclear" | "worse";

export interface Interval {
  low: number;
  high: number;
}

export interface ScoreDelta extends Interval {
  mean: number;
  rowCount: number;
  verdict: Verdict;
}

const Z_95 = 1.96;

/** Returns the standard error of the mean, or 0 for fewer than 2 values. */
export function computeStandardError(values: readonly number[]): number {
  const sampleMean = mean(values);
  const count = values.length;
  return count < 2 ? 0 : Math.sqrt(sumBy(values, (value) => (value - sampleMean) ** 2) / (count - 1) / count);
}

/** Returns the 95% Wilson score interval. It is conservative for fractional scores. */
export function computeScoreInterval(scores: readonly number[]): Interval {
  const adjustedCount = scores.length + Z_95 ** 2;
  const center = (sum(scores) + Z_95 ** 2 / 2) / adjustedCount;
  const margin = (Z_95 * Math.sqrt(sum(scores) * (1 - mean(scores)) + Z_95 ** 2 / 4)) / adjustedCount;
  return { low: Math.max(0, center - margin), high: Math.min(1, center + margin) };
}

/** Returns the 95% interval of the mean of `differences`. */
export function computePairedDelta(differences: readonly number[]): ScoreDelta {
  const { center, standardError } = estimateDifference(differences);
  const [low, high] = [Math.max(-1, center - Z_95 * standardError), Math.min(1, center + Z_95 * standardError)];
  const verdict = low > 0 ? "better" : high < 0 ? "worse" : "unclear";
  return { mean: mean(differences), low, high, rowCount: differences.length, verdict };
}

/** Returns the one-sided p-value of the hypothesis that the mean of `differences` is at most 0. */
export function computeGainPValue(differences: readonly number[]): number {
  const { center, standardError } = estimateDifference(differences);
  return (1 - errorFunction(center / standardError / Math.SQRT2)) / 2;
}

/**
 * Adds pseudo-counts of 0.5 wins, 0.5 losses and 1 tie (Agresti and Min, for binary scores), so that a small sample of
 * equal differences is not significant.
 */
function estimateDifference(differences: readonly number[]): { center: number; standardError: number } {
  const adjustedCount = differences.length + 2;
  const center = sum(differences) / adjustedCount;
  const variance = (sumBy(differences, (value) => value ** 2) + 1) / adjustedCount - center ** 2;
  return { center, standardError: Math.sqrt(variance / adjustedCount) };
}
