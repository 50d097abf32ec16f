// Formats numbers for the terminal, the panel and exports. It has only type imports, so any layer can bundle it.

import type { Distances } from "../execution/events.ts";
import type { ScoreDelta } from "../numerics/statistics.ts";
import type { Estimate } from "./estimate.ts";

export function formatPercent(score: number | null | undefined): string {
  return typeof score === "number" ? `${Math.round(100 * score)}%` : "–";
}

export function formatCount(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

export function formatCost(cost: number): string {
  return cost.toLocaleString("en", { maximumSignificantDigits: 3 });
}

export function formatDuration(seconds: number): string {
  return seconds < 90 ? `${Math.max(5, Math.round(seconds / 5) * 5)} s` : `${Math.round(seconds / 60)} min`;
}

export function formatScoreDelta({ mean, low, high, rowCount }: ScoreDelta): string {
  const formatPoints = (value: number): string =>
    Math.round(100 * value).toLocaleString("en", { signDisplay: "exceptZero" });
  return `${formatPoints(mean)} points on ${formatCount(rowCount, "test row")} (95% interval ${formatPoints(low)} to ${formatPoints(high)})`;
}

export function formatEstimate({ callCount, tokenCount, cost, validationRowCount, testRowCount }: Estimate): string {
  const tokens = tokenCount.toLocaleString("en", { maximumSignificantDigits: 2 });
  const costText = cost === undefined ? "" : `, cost about ${formatCost(cost)}`;
  return `at most ${formatCount(callCount, "call")}, about ${tokens} tokens${costText}; ${validationRowCount} validation and ${testRowCount} test rows`;
}

export function formatDistances({ softPrompts, hiddenStates }: Distances): string {
  const formatPair = ({ same, different }: Distances["pairs"]): string =>
    `${same.toFixed(1)} against ${different.toFixed(1)}`;
  return `Mean distance for the same generated text, against different texts: soft prompts ${formatPair(softPrompts)}, hidden states ${formatPair(hiddenStates)}.`;
}
