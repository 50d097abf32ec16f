// Proposes the top candidates of the run that a rerun starts from.

import type { Proposer } from "../proposer.ts";

export const previousRun: Proposer = {
  stage: "initial",
  async proposeCandidates(_parent, context) {
    const rowsById = new Map(
      [...(context.task.promptDemonstrations ?? []), ...context.trainingRows].map((row) => [row.id, row]),
    );
    return (context.previousRun?.topCandidates ?? []).map(({ components, demonstrations }) => ({
      origin: "earlier run",
      components,
      // Keeps only demonstrations that are still training rows or in the prompt, with their current expected values.
      demonstrations: demonstrations
        .flatMap(({ id }) => rowsById.get(id) ?? [])
        .filter(context.canDemonstrate)
        .slice(0, context.maxDemonstrationCount),
    }));
  },
};
