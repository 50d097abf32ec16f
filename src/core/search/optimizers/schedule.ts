// When each generation of the default search is proposed and admitted, in calls used.

import { range } from "es-toolkit";

/** Scoring continues between the two points, while the local model computes the generation's features. */
export interface GenerationTiming {
  proposeAt: number;
  admitAt: number;
}

export interface Schedule {
  /** The search plans to use this many calls. */
  callCount: number;
  exploration: GenerationTiming;
  refinements: GenerationTiming[];
}

const EXPLORATION_FRACTIONS: GenerationTiming = { proposeAt: 0.2, admitAt: 0.28 };
/** Leaves enough calls to score the last generation's best candidate on every row. */
const LAST_ADMISSION_FRACTION = 0.68;
const ROWS_PER_REFINEMENT = 120;
const MAX_REFINEMENT_COUNT = 12;
/** Left unplanned, so that a few retries do not end the search early. */
const RETRY_FRACTION = 0.04;

export function createSchedule(maxCallCount: number, callsPerRow: number): Schedule {
  const callCount = Math.ceil(maxCallCount * (1 - RETRY_FRACTION));
  const refinementCount = Math.min(MAX_REFINEMENT_COUNT, Math.round(callCount / callsPerRow / ROWS_PER_REFINEMENT));
  const interval = (LAST_ADMISSION_FRACTION - EXPLORATION_FRACTIONS.admitAt) / Math.max(1, refinementCount);
  const getCallIndex = (intervals: number): number =>
    (EXPLORATION_FRACTIONS.admitAt + intervals * interval) * callCount;
  return {
    callCount,
    exploration: { proposeAt: EXPLORATION_FRACTIONS.proposeAt * callCount, admitAt: getCallIndex(0) },
    refinements: range(refinementCount).map((index) => ({
      proposeAt: getCallIndex(index + 0.6),
      admitAt: getCallIndex(index + 1),
    })),
  };
}
