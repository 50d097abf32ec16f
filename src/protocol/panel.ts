// The messages between the extension and the panel's webview, and the state that the webview persists.

import * as z from "zod/mini";
import type { RunView, ViewSelection } from "../core/report/view.ts";

export type { CandidateView, OutputCell, Page, RunView, ViewSelection } from "../core/report/view.ts";
export {
  formatCost,
  formatCount,
  formatDistances,
  formatDuration,
  formatPercent,
  formatScoreDelta,
} from "../core/report/format.ts";

const PageIndex = z.optional(z.int().check(z.minimum(0)));

/** Parsing strips unknown keys, so `satisfies` checks that the schema lists every key of `ViewSelection`. */
const SelectionSchema = z.object({
  candidateId: z.optional(z.string()),
  candidatePage: PageIndex,
  rowPage: PageIndex,
} satisfies Record<keyof ViewSelection, unknown>);

/** From the webview to the extension. */
export const PanelMessage = z.discriminatedUnion("type", [
  z.object({ type: z.literal("select"), selection: SelectionSchema }),
  z.object({ type: z.enum(["stop", "resume", "confirm", "rerun", "export"]) }),
  z.object({ type: z.enum(["accept", "copy"]), candidateId: z.string() }),
  z.object({ type: z.literal("try"), instruction: z.string(), parentId: z.string() }),
]);
export type PanelMessage = z.infer<typeof PanelMessage>;

export type PanelAction = Exclude<PanelMessage, { type: "select" }>;

/** From the extension to the webview. */
export interface PanelUpdate {
  view: RunView;
  /** Whether this window is executing the run. */
  canStop: boolean;
  remainingSeconds: number | undefined;
  /** Replaces the webview's selected candidate, and discards its draft. */
  candidateIdToSelect?: string;
}

/** The editor restores this after the panel is hidden or the window reloads. */
export interface PersistedState {
  runId?: string;
  selection: ViewSelection;
  /** The text of the instruction editor, while it is open. */
  draftInstruction?: string;
}
