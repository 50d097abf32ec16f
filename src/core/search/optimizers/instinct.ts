// The default search. Generations of candidates join one selection loop, which keeps scoring while the local model works.

import { suppressUnhandledRejection } from "../../base/promises.ts";
import type { SearchContext } from "../context.ts";
import type { Proposer } from "../proposer.ts";
import * as registeredProposers from "../proposers/index.ts";
import { FeatureExtractor } from "../selection/feature-extractor.ts";
import type { SelectionPolicy } from "../selection/policy.ts";
import { UcbPolicy } from "../selection/ucb-policy.ts";
import { CandidateGenerator } from "./candidate-generator.ts";
import { restoreCandidates } from "./restore-candidates.ts";
import { createSchedule } from "./schedule.ts";
import { SelectionLoop } from "./selection-loop.ts";

/** The replaceable parts of the search. */
export interface SearchStrategy {
  proposers: Proposer[];
  createPolicy(context: SearchContext, maxCandidateCount: number): SelectionPolicy;
}

export const DEFAULT_STRATEGY: SearchStrategy = {
  proposers: Object.entries(registeredProposers)
    .toSorted(([a], [b]) => (a < b ? -1 : 1))
    .map(([, proposer]) => proposer),
  createPolicy: ({ settings }, maxCandidateCount) => new UcbPolicy(settings, maxCandidateCount),
};

/** Upper bounds on the candidate count, which size the surrogate. */
const MAX_CANDIDATES = { beforeRefinement: 56, perRefinement: 8 };

export async function runInstinct(runContext: SearchContext, strategy = DEFAULT_STRATEGY): Promise<void> {
  const { journal, settings, evaluator, budget } = runContext;
  const schedule = createSchedule(runContext.maxCallCount, evaluator.callsPerRow);
  const context = { ...runContext, maxCallCount: schedule.callCount };
  const setPhase = (text: string): void => journal.emit({ type: "phase", text });
  const restored = await restoreCandidates(context);
  const refinements = settings.chainOfThought
    ? []
    : schedule.refinements.filter(({ proposeAt }) => proposeAt >= budget.usedCallCount);
  using policy = strategy.createPolicy(
    context,
    restored.length + MAX_CANDIDATES.beforeRefinement + MAX_CANDIDATES.perRefinement * refinements.length,
  );
  const loop = new SelectionLoop(context, policy);
  const generator = new CandidateGenerator(context, strategy.proposers);
  const extractor = new FeatureExtractor(context);

  setPhase("Trying formats and demonstrations");
  const initial = restored.length > 0 ? restored : await generator.proposeInitial();
  await loop.evaluateFirstRound(initial);
  const initialFeatures = suppressUnhandledRejection(extractor.extractFeatures([evaluator.baseline, ...initial]));
  const prefetching = suppressUnhandledRejection(initialFeatures.then(() => generator.prefetch()));
  await loop.evaluateBaseline();
  loop.admitCandidates(await initialFeatures);
  await loop.evaluateUntil(schedule.exploration.proposeAt);

  setPhase("Writing instructions from soft prompts");
  const explorationFeatures = suppressUnhandledRejection(
    generator
      .proposeExploration(loop.predictBest(), prefetching)
      .then((candidates) => extractor.extractFeatures(candidates)),
  );
  await loop.evaluateUntil(schedule.exploration.admitAt);
  loop.admitCandidates(await explorationFeatures);

  for (const [index, { proposeAt, admitAt }] of refinements.entries()) {
    await loop.evaluateUntil(proposeAt);
    if (loop.hasPerfectIncumbent()) break;
    setPhase(`Refining the best candidate, ${index + 1} of ${refinements.length}`);
    const candidates = await generator.proposeRefinement(loop.predictBest(), index);
    const features = suppressUnhandledRejection(extractor.extractFeatures(candidates));
    await loop.evaluateUntil(admitAt);
    loop.admitCandidates(await features);
  }

  setPhase("Scoring the finalists");
  await loop.evaluateUntil(schedule.callCount);
}
