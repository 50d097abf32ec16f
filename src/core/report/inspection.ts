// The results of `inspect` and `doctor`.

import type { RowProblem } from "../dataset/rows.ts";
import type { ChatRequest } from "../model/chat.ts";
import type { Example } from "../model/dataset-row.ts";

export interface Inspection {
  instruction: string;
  metric: string;
  /** The baseline's request for the first row. */
  request: ChatRequest;
  rows: Example[];
  problems: (RowProblem & { file: string })[];
  notices: string[];
}

export interface Diagnostic {
  part: string;
  ok: boolean;
  text: string;
}
