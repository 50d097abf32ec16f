// The paper's Algorithm 1: NeuralUCB over the hidden states of soft prompts.

import { maxBy, range, zip } from "es-toolkit";
import { mean } from "../../base/collections.ts";
import { Random } from "../../base/random.ts";
import { createStandardizer, projectToPca2d } from "../../numerics/features.ts";
import { createPoint, type Point } from "../../numerics/orthonormal-basis.ts";
import type { SoftPromptSpace } from "../../numerics/soft-prompt-space.ts";
import { Surrogate } from "../../numerics/surrogate.ts";
import type { SearchContext } from "../context.ts";
import { type ArmVectors, computeDistances } from "./distances.ts";
import { FixedSetEvaluator, type InstructionResult } from "./fixed-set-evaluator.ts";
import { searchGrid } from "./grid.ts";

interface ObservedArm extends InstructionResult, ArmVectors {
  /** In the soft-prompt space. */
  armIndex: number;
}

/** The paper compares 1,000 arms per round in a search of 3,300 calls. */
const SAMPLED_ARMS_PER_CALL = 1000 / 3300;

export function runPaper(context: SearchContext): Promise<void> {
  const evaluator = new FixedSetEvaluator(context);
  return evaluator.runLoop(() =>
    searchGrid(context, evaluator, (space, getRemainingCount) =>
      runNeuralUcb(context, evaluator, space, getRemainingCount),
    ),
  );
}

async function runNeuralUcb(
  context: SearchContext,
  evaluator: FixedSetEvaluator,
  space: SoftPromptSpace,
  getRemainingCount: () => number,
): Promise<void> {
  const { settings, localModel, signal, maxCallCount } = context;
  if (getRemainingCount() < 1) return;
  const random = new Random(settings.seed, `arms ${space.dimension}`);
  const sampledArmCount =
    settings.sampledArmCount ??
    Math.min(1000, Math.ceil((maxCallCount * SAMPLED_ARMS_PER_CALL) / (settings.grid ? 9 : 1)));
  const unobservedArms = new Set(range(space.size));
  const observed: ObservedArm[] = [];
  const getSoftPrompts = (arms: number[]): Float32Array[] => arms.map((armIndex) => space.getSoftPrompt(armIndex));
  const computeHiddenStates = (softPrompts: Float32Array[]): Promise<Float32Array[]> =>
    localModel.computeHiddenStates(
      softPrompts.map((softPrompt) => ({ metaPrompt: evaluator.metaPrompt, softPrompt })),
      signal,
    );
  const observeArms = async (arms: number[]): Promise<void> => {
    const softPrompts = getSoftPrompts(arms);
    const hiddenStates = await computeHiddenStates(softPrompts);
    const results = await evaluator.evaluateSoftPrompts(softPrompts);
    for (const [armIndex, softPrompt, hiddenState, result] of zip(arms, softPrompts, hiddenStates, results)) {
      unobservedArms.delete(armIndex);
      observed.push({ ...result, armIndex, softPrompt, hiddenState });
    }
  };

  await observeArms(random.sample([...unobservedArms], evaluator.getInitialArmCount(getRemainingCount())));
  const standardize = createStandardizer(
    observed.map((arm) => (settings.useHiddenState ? arm.hiddenState : arm.softPrompt)),
  );
  const points = new Map<number, Point>();
  const getPoints = async (arms: number[]): Promise<Point[]> => {
    const missingArms = arms.filter((armIndex) => !points.has(armIndex));
    const softPrompts = getSoftPrompts(missingArms);
    const features = settings.useHiddenState ? await computeHiddenStates(softPrompts) : softPrompts;
    for (const [armIndex, feature] of zip(missingArms, features))
      points.set(armIndex, createPoint(standardize(feature)));
    return arms.map((armIndex) => points.get(armIndex)!);
  };

  using surrogate = new Surrogate(observed.length + settings.maxRounds, settings.lambda, random);
  for (let round = 0; round < settings.maxRounds && unobservedArms.size > 0 && getRemainingCount() > 0; round++) {
    const observedPoints = await getPoints(observed.map(({ armIndex }) => armIndex));
    const meanScore = mean(observed.map(({ score }) => score));
    surrogate.fit(
      zip(observed, observedPoints).map(([{ score }, point]) => ({ point, value: score - meanScore, weight: 1 })),
    );
    const sampledArms = random.sample([...unobservedArms], sampledArmCount);
    const predictions = zip(sampledArms, surrogate.predict(await getPoints(sampledArms)));
    // Equation 2.
    const [bestArm] = maxBy(predictions, ([, prediction]) => prediction.mean + settings.nu * prediction.deviation)!;
    await observeArms([bestArm]);
  }
  reportHiddenStates(context, observed);
}

function reportHiddenStates({ journal }: SearchContext, observed: ObservedArm[]): void {
  const coordinates = projectToPca2d(observed.map(({ hiddenState }) => hiddenState));
  journal.emit({
    type: "projected",
    points: Object.fromEntries(
      observed.flatMap(({ candidate }, index) => (candidate ? [[candidate.id, coordinates[index]!]] : [])),
    ),
  });
  const distances = computeDistances(observed);
  if (distances) journal.emit({ type: "distances", distances });
}
