// Selects the training rows that a candidate uses as demonstrations.

import { partition, uniqBy } from "es-toolkit";
import { detectLabels } from "../dataset/labels.ts";
import { type DatasetRow, formatExample } from "../model/dataset-row.ts";
import { MAX_DEMONSTRATION_CHARACTERS } from "../model/plan.ts";
import { normalizeText } from "../parsing/text.ts";
import type { ProposalContext } from "./proposer.ts";

/** One per label, clamped to 5-8. It is small because a local model recomputes them for each new instruction. */
export function getInitialDemonstrationCount({ trainingRows }: ProposalContext): number {
  return Math.max(5, Math.min(8, detectLabels(trainingRows)?.length ?? 0));
}

/** Takes pinned rows, then `preferredRows`, then random rows that cover as many distinct expected values as possible. */
export function sampleDemonstrations(
  context: ProposalContext,
  count: number,
  preferredRows: DatasetRow[] = [],
): DatasetRow[] {
  const { task, settings, trainingRows, random } = context;
  if (settings.chainOfThought) return task.promptDemonstrations ?? [];
  const isPinned = ({ line }: DatasetRow): boolean => settings.pinnedLines.includes(line);
  const pinnedRows = trainingRows.filter(isPinned);
  const maxCount = Math.min(Math.max(count, pinnedRows.length), context.maxDemonstrationCount);
  const selectedRows: DatasetRow[] = [];
  let remainingCharacters = MAX_DEMONSTRATION_CHARACTERS;
  for (const row of orderByLabelCoverage([...pinnedRows, ...preferredRows], random.sample(trainingRows))) {
    if (selectedRows.length >= maxCount) break;
    const { length } = formatExample(row);
    if ((length > remainingCharacters && !isPinned(row)) || !context.canDemonstrate(row)) continue;
    selectedRows.push(row);
    remainingCharacters -= length;
  }
  const [pinned, others] = partition(selectedRows, isPinned);
  return [...pinned, ...random.sample(others)];
}

/** Returns `leadingRows`, then `otherRows` in round-robin order of their expected values. */
function orderByLabelCoverage(leadingRows: DatasetRow[], otherRows: DatasetRow[]): DatasetRow[] {
  const getLabel = (row: DatasetRow): string => normalizeText(row.expected[0]!);
  const leadingByLabel = Map.groupBy(leadingRows, getLabel);
  const roundRobin = [...Map.groupBy(otherRows, getLabel)]
    .flatMap(([label, rows]) =>
      rows.map((row, index) => ({ row, round: index + (leadingByLabel.get(label)?.length ?? 0) })),
    )
    .toSorted((a, b) => a.round - b.round);
  return uniqBy([...leadingRows, ...roundRobin.map(({ row }) => row)], ({ id }) => id);
}
