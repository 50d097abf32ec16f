// Defines the experiments of the paper's Tables 1 to 4, at the paper's size and at a reduced size for two cores.

import type { Options } from "../../src/formats/options.ts";

export interface Experiment {
  taskName: string;
  /** The method's column in the tables. */
  column: string;
  prompt: string;
  options: Options;
  testRowCount: number;
  /** The metrics for the test rows. Default: the search's metric. */
  testMetricNames?: string[];
  /** Whether the test scores the initial prompt instead of the selected candidate. */
  isBaseline?: boolean;
}

interface ExperimentSize {
  validationRowCount: number;
  testRowCount: number;
  /** Instructions to score, excluding the baseline. */
  candidateCount: number;
  poolSize: number;
  proposerExampleCount: number;
}

type SizePreset = Record<"induction" | "summary" | "reasoning", ExperimentSize>;

const PAPER_SIZE: ExperimentSize = {
  validationRowCount: 20,
  testRowCount: 100,
  candidateCount: 165,
  poolSize: 10_000,
  proposerExampleCount: 5,
};

export const SIZE_PRESETS: Record<string, SizePreset> = {
  small: {
    induction: { validationRowCount: 10, testRowCount: 40, candidateCount: 9, poolSize: 24, proposerExampleCount: 5 },
    summary: { validationRowCount: 4, testRowCount: 12, candidateCount: 4, poolSize: 8, proposerExampleCount: 2 },
    reasoning: { validationRowCount: 6, testRowCount: 16, candidateCount: 4, poolSize: 12, proposerExampleCount: 5 },
  },
  paper: {
    induction: PAPER_SIZE,
    summary: PAPER_SIZE,
    reasoning: { ...PAPER_SIZE, validationRowCount: 200, testRowCount: 200 },
  },
};

export const METHOD_COLUMNS: Record<string, Options> = {
  APE: { method: "ape" },
  InstructZero: { method: "instructzero" },
  INSTINCT: { method: "paper" },
};
export const ONE_SHOT_COLUMNS: Record<string, Options> = {
  "Test-time one-shot": { method: "paper", oneShot: "test" },
  "One-shot": { method: "paper", oneShot: "search" },
};

const INITIAL_INSTRUCTION = "Answer.";
/** The paper's evaluation templates. */
const INDUCTION_PROMPT = `Instruction: ${INITIAL_INSTRUCTION}\n\nInput: {{input}}\nOutput:`;
const REASONING_PROMPT = "Q: {{input}}\nA: Let's think step by step.";
const BASELINE_COLUMN = "Kojima et al.";

export function createExperiments(sizes: SizePreset, inductionTasks: string[], reasoningTasks: string[]): Experiment[] {
  const span = { text: INITIAL_INSTRUCTION };
  const inductionColumns = { ...METHOD_COLUMNS, ...ONE_SHOT_COLUMNS };
  const { APE: _, ...softPromptColumns } = METHOD_COLUMNS;
  const reasoningColumns = { [BASELINE_COLUMN]: METHOD_COLUMNS.INSTINCT!, ...softPromptColumns };
  const summaryOptions: Options = { span, parameters: { max_tokens: 96 } };
  const reasoningOptions: Options = { chainOfThought: true, parameters: { max_tokens: 256 } };
  return [
    ...inductionTasks.flatMap((taskName) =>
      createTaskExperiments(taskName, sizes.induction, INDUCTION_PROMPT, inductionColumns, { span }),
    ),
    ...createTaskExperiments("samsum", sizes.summary, INDUCTION_PROMPT, METHOD_COLUMNS, summaryOptions).map(
      (experiment) => ({ ...experiment, testMetricNames: ["rouge1", "rouge2", "rougeL"] }),
    ),
    ...reasoningTasks
      .flatMap((taskName) =>
        createTaskExperiments(taskName, sizes.reasoning, REASONING_PROMPT, reasoningColumns, reasoningOptions),
      )
      .map((experiment) => ({ ...experiment, isBaseline: experiment.column === BASELINE_COLUMN })),
  ];
}

/** Returns one experiment per entry of `columns`. */
function createTaskExperiments(
  taskName: string,
  { validationRowCount, testRowCount, candidateCount, poolSize, proposerExampleCount }: ExperimentSize,
  prompt: string,
  columns: Record<string, Options>,
  taskOptions: Options,
): Experiment[] {
  const callsPerCandidate = validationRowCount * (taskOptions.chainOfThought ? 2 : 1);
  // A duplicate instruction consumes a round but no calls, so a small search gets two rounds per candidate.
  const maxRounds = Math.min(125, 2 * candidateCount);
  return Object.entries(columns).map(([column, columnOptions]) => ({
    taskName,
    column,
    prompt,
    testRowCount,
    options: {
      ...taskOptions,
      ...columnOptions,
      validationRows: validationRowCount,
      pool: poolSize,
      shown: proposerExampleCount,
      maxCalls: (1 + candidateCount + Number(columnOptions.oneShot === "test")) * callsPerCandidate,
      rounds: maxRounds,
      startingArms: Math.ceil((maxRounds * 40) / 125),
    },
  }));
}
