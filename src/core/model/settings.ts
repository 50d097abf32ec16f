// The settings of a search. `formats/options.ts` documents each one under its user-facing name.

export const METHODS = ["instinct", "paper", "ape", "instructzero"] as const;
export type Method = (typeof METHODS)[number];

/** Parts of the default search that `--without` disables. */
export const ABLATIONS = [
  "surrogate",
  "likelihood",
  "racing",
  "format",
  "proposals",
  "failures",
  "edits",
  "rewrites",
] as const;
export type Ablation = (typeof ABLATIONS)[number];

export interface Settings {
  maxCalls: number;
  maxCost?: number;
  method: Method;
  maxDemonstrations: number;
  pinnedLines: number[];
  excludedLines: number[];
  seed: number;
  poolSize: number;
  dimension?: number;
  softTokenCount: number;
  proposerExampleCount: number;
  validationRowCount?: number;
  nu: number;
  lambda: number;
  initialArmCount: number;
  maxRounds: number;
  sampledArmCount?: number;
  oneShot: "off" | "search" | "test";
  rephrase: boolean;
  grid: boolean;
  useHiddenState: boolean;
  chainOfThought: boolean;
  ablations: Ablation[];
}
