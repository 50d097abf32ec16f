// The paper's Figure 4: whether arms that generate the same text are close to each other.

import { mean } from "../../base/collections.ts";
import type { Distances } from "../../execution/events.ts";
import { computeDistance } from "../../numerics/vectors.ts";

export interface ArmVectors {
  text: string;
  softPrompt: Float32Array;
  hiddenState: Float32Array;
}

/** Returns undefined unless some pairs have the same text and some do not. */
export function computeDistances(arms: ArmVectors[]): Distances | undefined {
  const pairs = arms.flatMap((a, index) => arms.slice(0, index).map((b) => [a, b] as const));
  const { same, different } = Object.groupBy(pairs, ([a, b]) => (a.text === b.text ? "same" : "different"));
  if (!same || !different) return undefined;
  const compareGroups = (field: "softPrompt" | "hiddenState"): Distances["pairs"] => {
    const getMeanDistance = (group: typeof pairs): number =>
      mean(group.map(([a, b]) => computeDistance(a[field], b[field])));
    return { same: getMeanDistance(same), different: getMeanDistance(different) };
  };
  return {
    softPrompts: compareGroups("softPrompt"),
    hiddenStates: compareGroups("hiddenState"),
    pairs: { same: same.length, different: different.length },
  };
}
