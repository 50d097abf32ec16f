// A run started by another SEARCH_REVISION cannot be replayed: this revision would make other choices and pay again.

import type { ScoredCandidate } from "../../execution/candidate-evaluator.ts";
import { SEARCH_REVISION } from "../../execution/events.ts";
import type { SearchContext } from "../context.ts";

/** Registers such a run's candidates with their recorded scores, and returns them. Returns none for any other run. */
export async function restoreCandidates(context: SearchContext): Promise<ScoredCandidate[]> {
  const { journal, evaluator, trainingRows, validationRows } = context;
  const { header, candidates } = journal.state;
  if (header.searchRevision === SEARCH_REVISION) return [];
  for (const record of candidates.values().filter(({ dropReason }) => dropReason === undefined)) {
    const scoredRows = [...validationRows, ...trainingRows].filter(({ id }) => record.resultsByRowId.has(id));
    await evaluator.evaluateRows(evaluator.getOrCreateCandidate(record, record.parentIds), scoredRows);
  }
  return evaluator.candidates.filter((candidate) => candidate !== evaluator.baseline);
}
