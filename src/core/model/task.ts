// A task: everything needed to render and score requests, independent of later changes to the user's files.

import type { CandidateContent } from "./candidate.ts";
import type { ChatRequest } from "./chat.ts";
import type { DatasetRow } from "./dataset-row.ts";
import type { MetricSpec } from "./metric.ts";
import type { Component } from "./prompt-source.ts";

/** Identifies a string literal in a source file that may have changed. `name` takes precedence over `line`. */
export interface LiteralAnchor {
  line?: number;
  name?: string;
}

/** Identifies a selection in a prompt that may have changed, by its text and the text around it. */
export interface SpanAnchor {
  text: string;
  before?: string;
  after?: string;
}

export interface PromptFile {
  path: string;
  text: string;
  literal?: LiteralAnchor;
  /** Names that a plain string literal may contain as placeholders. */
  placeholders?: string[];
}

/** The source of a variable's value. `path` selects a property of an input that contains JSON. */
export type Binding = { value: string } | { input: string; path?: string[] };

export interface Task {
  prompt: PromptFile;
  /** The first is the instruction. */
  components: Component[];
  /** The demonstrations that the prompt already contains. The baseline has these, and a candidate may keep any of them. */
  promptDemonstrations?: DatasetRow[];
  /** The role of a prompt whose format has no roles. */
  defaultRole: "system" | "user";
  bindings: Record<string, Binding>;
  /** Inputs that no variable reads. They follow the prompt as a user message. */
  unboundInputs: string[];
  parameters: Omit<ChatRequest, "messages">;
  datasetPath: string;
  metric: MetricSpec;
  /** False if expected values describe the output, as patterns and rubrics do. */
  hasReferenceOutputs: boolean;
}

/** Options that determine how the user's files are read into a task. */
export interface InputOptions {
  literal?: LiteralAnchor;
  span?: SpanAnchor;
  defaultRole?: Task["defaultRole"];
  expectedColumn?: string;
  inputColumns?: string[];
  variables?: Record<string, Binding>;
  parameters?: Record<string, unknown>;
  metricName?: string;
  rubric?: string;
  chainOfThought?: boolean;
}

export function getBaselineContent({ components, promptDemonstrations = [] }: Task): CandidateContent {
  return {
    components: Object.fromEntries(components.map(({ name, text }) => [name, text])),
    demonstrations: promptDemonstrations,
  };
}
