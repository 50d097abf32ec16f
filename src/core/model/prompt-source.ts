// The `PromptSource` port: a prompt that can be rendered with a candidate in place of its components.

import type { CandidateContent } from "./candidate.ts";
import type { ChatRequest } from "./chat.ts";
import type { DatasetRow, Example } from "./dataset-row.ts";

/** Offsets into the text of one message template. */
export interface Span {
  messageIndex: number;
  start: number;
  end: number;
}

/** An editable part of a prompt. Components do not overlap. */
export interface Component {
  name: string;
  span: Span;
  /** The user's text in `span`. */
  text: string;
}

export interface CompiledPrompt {
  /** The file content that Accept writes. */
  text: string;
  /** Renders from `text`, so the scored request is the one that the saved file produces. */
  renderRequest: (row: Example) => ChatRequest;
}

export interface PromptSource {
  readonly components: readonly Component[];
  /** A global pattern that matches each variable or template tag. */
  readonly tagPattern: RegExp;
  /** Throws an `InputError` if the source cannot represent `content`, or if `content` changes its variables. */
  compile(content: CandidateContent): CompiledPrompt;
  /** Whether the unmodified prompt already quotes `row`. */
  containsRow(row: DatasetRow): boolean;
  /** True for the task's `promptDemonstrations`, and for rows that can be added. */
  canUseAsDemonstration(row: DatasetRow): boolean;
}
