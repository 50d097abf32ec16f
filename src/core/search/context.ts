// What an optimizer receives.

import type { Budget } from "../execution/budget.ts";
import type { CandidateEvaluator, ScoredCandidate } from "../execution/candidate-evaluator.ts";
import type { PreviousRun } from "../execution/events.ts";
import type { Journal } from "../execution/run-state.ts";
import type { ChatRequest, Output } from "../model/chat.ts";
import type { DatasetRow } from "../model/dataset-row.ts";
import type { PromptSource } from "../model/prompt-source.ts";
import type { Settings } from "../model/settings.ts";
import type { SoftPromptModel } from "../model/soft-prompt-model.ts";
import type { Task } from "../model/task.ts";

/** What may be used to write candidates. It gives no access to validation or test rows. */
export interface TrainingContext {
  task: Task;
  settings: Settings;
  promptSource: PromptSource;
  previousRun: PreviousRun | undefined;
  trainingRows: DatasetRow[];
  /** The search ends before `Budget.usedCallCount` exceeds this. */
  maxCallCount: number;
  localModel: SoftPromptModel;
  signal: AbortSignal;
  /** Costs one call. Returns undefined if the request is rejected. */
  askTeacher: (request: ChatRequest) => Promise<Output | undefined>;
  addNotice: (text: string) => void;
}

export interface SearchContext extends TrainingContext {
  validationRows: DatasetRow[];
  budget: Budget;
  evaluator: CandidateEvaluator;
  journal: Journal;
  /** Sets the candidate that is selected if the search ends now. */
  setIncumbent: (candidate: ScoredCandidate) => void;
}

export type Optimizer = (context: SearchContext) => Promise<void>;
