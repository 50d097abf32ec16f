// Assigns rows to the training, validation and test splits. Near-duplicate rows are assigned together.

import { partition } from "es-toolkit";
import type { DatasetRow } from "../model/dataset-row.ts";
import type { Splits } from "../model/plan.ts";
import { normalizeText } from "../parsing/text.ts";
import { detectLabels } from "./labels.ts";
import { getGroupKey } from "./near-duplicates.ts";

/** Replaces the split that a row would get by default. */
export type SplitOverride = (row: DatasetRow, defaultSplit: keyof Splits) => keyof Splits;

interface Group {
  /** In file order. The first determines the group's default split. */
  rows: DatasetRow[];
  id: string;
  label: string;
}

/** With fewer groups, a test split could confirm nothing. */
const MIN_GROUPS_FOR_TEST = 10;
/** With fewer groups, hashing can leave a split nearly empty, so groups are assigned by their rank in hash order. */
const MIN_GROUPS_FOR_HASH_SPLIT = 30;
/** A label is rare if it has fewer groups than this, or at most half the mean count. It is also assigned by rank. */
const MIN_COMMON_LABEL_COUNT = 10;
/** If the rows of a group disagree, the group takes the first of these. */
const SPLIT_PRECEDENCE = ["training", "validation", "test"] as const;

/**
 * Splits `rows` about 30/40/30 by row id, so that appending rows moves none, except those with rare labels. Rows that
 * satisfy `isForcedTraining` lead the training split. If `includeTest` is false, the test fraction goes to validation.
 */
export function splitRows(
  rows: readonly DatasetRow[],
  isForcedTraining: (row: DatasetRow) => boolean,
  includeTest: boolean,
  overrideSplit: SplitOverride = (_row, defaultSplit) => defaultSplit,
): Splits {
  const groups = Array.from(Map.groupBy(rows, getGroupKey).values(), (members) => ({
    rows: members,
    id: members[0]!.id,
    label: normalizeText(members[0]!.expected[0]!),
  })).toSorted((a, b) => (a.id < b.id ? -1 : 1));
  const [forced, free] = partition(groups, (group) => group.rows.some(isForcedTraining));
  const isSmall = groups.length < MIN_GROUPS_FOR_HASH_SPLIT;
  const rankedSets = isSmall ? [free] : findRareLabelSets(free);
  const rankQuantiles = new Map(
    rankedSets.flatMap((set) => set.map((group, index) => [group, (index + 0.5) / set.length])),
  );
  const hasTest = includeTest && free.length >= MIN_GROUPS_FOR_TEST;
  const groupsBySplit = Object.groupBy(free, (group) => {
    // The first digits of the id determine the order and the last digits the split, so any prefix of a split is unbiased.
    const quantile = rankQuantiles.get(group) ?? Number.parseInt(group.id.slice(-8), 16) / 2 ** 32;
    const defaultSplit = quantile < 0.3 ? "training" : quantile >= 0.7 && hasTest ? "test" : "validation";
    const splits = new Set(group.rows.map((row) => overrideSplit(row, defaultSplit)));
    return SPLIT_PRECEDENCE.find((split) => splits.has(split))!;
  });
  const listRows = (members: Group[] = []): DatasetRow[] =>
    flattenGroups(isSmall || rankedSets.length === 0 ? members : interleaveLabels(members));
  return {
    training: [...flattenGroups(forced), ...listRows(groupsBySplit.training)],
    validation: listRows(groupsBySplit.validation),
    test: listRows(groupsBySplit.test),
  };
}

/** Orders rows that are all in one split, so that any prefix represents the whole. */
export function orderRows(rows: readonly DatasetRow[]): DatasetRow[] {
  return splitRows(
    rows,
    () => false,
    false,
    () => "test",
  ).test;
}

/** Returns the groups of each rare label. */
function findRareLabelSets(groups: Group[]): Group[][] {
  const labels = detectLabels(groups.map(({ rows }) => rows[0]!));
  if (!labels) return [];
  const maxRareCount = Math.max(MIN_COMMON_LABEL_COUNT - 1, groups.length / labels.length / 2);
  return [...Map.groupBy(groups, ({ label }) => label).values()].filter(({ length }) => length <= maxRareCount);
}

/** A run may use only a prefix of a split. Each prefix gets every label's share, rounded up. */
function interleaveLabels(groups: Group[]): Group[] {
  return [...Map.groupBy(groups, ({ label }) => label).values()]
    .flatMap((set) => set.map((group, index) => ({ group, position: index / set.length })))
    .toSorted((a, b) => a.position - b.position)
    .map(({ group }) => group);
}

/** One row of every group comes before any near-duplicate. */
function flattenGroups(groups: Group[]): DatasetRow[] {
  return [...groups.map(({ rows }) => rows[0]!), ...groups.flatMap(({ rows }) => rows.slice(1))];
}
