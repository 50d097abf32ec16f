// Proposes the user's instruction with a format sentence, with demonstrations, and with both. New demonstrations
// replace the prompt's own. It needs no model.

import { type CandidateDraft, getInstruction, replaceInstruction } from "../../model/candidate.ts";
import type { DatasetRow } from "../../model/dataset-row.ts";
import { getInitialDemonstrationCount, sampleDemonstrations } from "../demonstration-sampling.ts";
import type { Proposer } from "../proposer.ts";

export const startingVariants: Proposer = {
  stage: "initial",
  async proposeCandidates(parent, context) {
    const { formats } = context;
    const instruction = getInstruction(parent);
    const [firstFormat, secondFormat] = formats.sentences.map((sentence) =>
      formats.applySentence(sentence, instruction),
    );
    const sample = (): DatasetRow[] => sampleDemonstrations(context, getInitialDemonstrationCount(context));
    const createDraft = (text: string | undefined, demonstrations: DatasetRow[], origin: string): CandidateDraft[] =>
      text === undefined ? [] : [{ components: replaceInstruction(parent, text), demonstrations, origin }];

    const firstSample = sample();
    const combinedOrigin = firstSample.length > 0 ? "format and demonstrations" : "format";
    return [
      ...createDraft(firstFormat, firstSample, combinedOrigin),
      ...createDraft(instruction, sample(), "demonstrations"),
      ...createDraft(firstFormat, parent.demonstrations, "format"),
      ...(parent.demonstrations.length > 0 ? createDraft(instruction, [], "no demonstrations") : []),
      ...createDraft(secondFormat, sample(), combinedOrigin),
    ];
  },
};
