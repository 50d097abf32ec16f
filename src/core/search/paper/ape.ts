// APE (Zhou et al., 2023): samples instructions, then resamples near the best.

import { range, uniqBy } from "es-toolkit";
import { sortByDescending } from "../../base/collections.ts";
import { Random } from "../../base/random.ts";
import type { MetaPrompt } from "../../model/soft-prompt-model.ts";
import type { SearchContext } from "../context.ts";
import { MAX_INSTRUCTION_TOKENS } from "../meta-prompts.ts";
import { FixedSetEvaluator, type InstructionResult } from "./fixed-set-evaluator.ts";

const TEMPERATURE = 0.9;
/** Each generation resamples this many of the best instructions. */
const PARENT_COUNT = 4;

export function runApe(context: SearchContext): Promise<void> {
  const { settings, localModel, signal, journal } = context;
  const evaluator = new FixedSetEvaluator(context);
  const random = new Random(settings.seed, "ape");
  const sampleInstructions = async (metaPrompts: MetaPrompt[], origin: string): Promise<InstructionResult[]> => {
    const requests = metaPrompts.map((metaPrompt) => ({
      metaPrompt,
      maxTokens: MAX_INSTRUCTION_TOKENS,
      sampling: { temperature: TEMPERATURE, seed: random.nextInt(2 ** 31) },
    }));
    return evaluator.evaluateGenerations(await localModel.generate(requests, signal), origin);
  };
  const createParaphrasePrompt = ({ text }: InstructionResult): MetaPrompt => ({
    prefix: "",
    suffix: `Say this in other words, with the same meaning.\n\n${text}`,
    assistantPrefill: evaluator.metaPrompt.assistantPrefill,
  });

  return evaluator.runLoop(async () => {
    journal.emit({ type: "phase", text: "Sampling instructions" });
    const sampleCount = Math.min(settings.initialArmCount, Math.ceil(evaluator.remainingCandidateCount / 2));
    const results = await sampleInstructions(
      range(sampleCount).map(() => evaluator.metaPrompt),
      "sample",
    );
    journal.emit({ type: "phase", text: "Resampling near the best" });
    for (let round = 0; round < settings.maxRounds && evaluator.remainingCandidateCount > 0 && results.length > 0;) {
      const ranking = uniqBy(
        sortByDescending(results, ({ score }) => score),
        ({ text }) => text,
      );
      const parents = ranking.slice(
        0,
        Math.min(PARENT_COUNT, evaluator.remainingCandidateCount, settings.maxRounds - round),
      );
      results.push(...(await sampleInstructions(parents.map(createParaphrasePrompt), "resample")));
      round += parents.length;
    }
  });
}
