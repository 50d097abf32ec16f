// Proposes the parent with the maximum number of demonstrations, its failures among them, and with a new random sample.

import { getInitialDemonstrationCount, sampleDemonstrations } from "../demonstration-sampling.ts";
import type { Proposer } from "../proposer.ts";

export const demonstrationVariants: Proposer = {
  stage: "refinement",
  async proposeCandidates({ components, demonstrations }, context) {
    const { settings, failures } = context;
    const extended = sampleDemonstrations(context, settings.maxDemonstrations, [...failures, ...demonstrations]);
    const resampled = sampleDemonstrations(
      context,
      Math.max(getInitialDemonstrationCount(context), demonstrations.length),
    );
    const addsRows = extended.some((row) => !demonstrations.some(({ id }) => id === row.id));
    return [
      ...(addsRows ? [{ components, demonstrations: extended, origin: "more demonstrations" }] : []),
      { components, demonstrations: resampled, origin: "other demonstrations" },
    ];
  },
};
