// A candidate: replacement text for each component of a prompt, and the demonstrations to add to it.

import type { DatasetRow } from "./dataset-row.ts";

/** The id of the candidate that leaves the prompt unchanged. */
export const BASELINE_ID = "baseline";
/** The name of the first component, which every prompt has. */
export const INSTRUCTION = "instruction";

export interface CandidateContent {
  /** Text by component name. */
  components: Record<string, string>;
  demonstrations: DatasetRow[];
}

export interface CandidateDraft extends CandidateContent {
  /** A label for display, such as "soft prompt". */
  origin: string;
}

export interface Candidate extends CandidateDraft {
  id: string;
  parentIds: string[];
}

export function getInstruction({ components }: Pick<CandidateContent, "components">): string {
  return components[INSTRUCTION]!;
}

/** Returns the components of `parent` with its instruction replaced. */
export function replaceInstruction(parent: CandidateContent, instruction: string): CandidateContent["components"] {
  return { ...parent.components, [INSTRUCTION]: instruction };
}
