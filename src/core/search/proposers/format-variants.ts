// Proposes the parent with other format sentences: one if it has demonstrations, and otherwise all of them.

import { getInstruction, replaceInstruction } from "../../model/candidate.ts";
import type { Proposer } from "../proposer.ts";

export const formatVariants: Proposer = {
  stage: "refinement",
  ablation: "edits",
  async proposeCandidates(parent, { formats, random }) {
    const { demonstrations } = parent;
    const instruction = getInstruction(parent);
    const current = formats.findSentence(instruction);
    const alternatives = formats.sentences.filter((sentence) => sentence !== current);
    return random.sample(alternatives, demonstrations.length > 0 ? 1 : alternatives.length).map((sentence) => ({
      components: replaceInstruction(parent, formats.applySentence(sentence, instruction)),
      demonstrations,
      origin: "other format",
    }));
  },
};
