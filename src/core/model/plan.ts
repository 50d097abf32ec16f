// A run's rows, and the division of its calls between the search and the test.

import type { DatasetRow } from "./dataset-row.ts";

export interface Splits {
  training: DatasetRow[];
  validation: DatasetRow[];
  test: DatasetRow[];
}

export interface Plan extends Splits {
  /** The run uses this many leading validation rows. The others remain available for confirmations. */
  validationRowCount: number;
  /** The same for test rows. */
  testRowCount: number;
  searchCallCount: number;
}

/** The default search scores a candidate on this many rows at a time. */
export const MINIBATCH_SIZE = 4;

export function getValidationRows(plan: Plan): DatasetRow[] {
  return plan.validation.slice(0, plan.validationRowCount);
}

/** Returns the rows that the search does not use, in the order in which the test and confirmations consume them. */
export function getHeldOutRows(plan: Plan): DatasetRow[] {
  return [...plan.test, ...plan.validation.slice(plan.validationRowCount)];
}
/** Demonstrations are billed in every request that the user's application sends. Pinned rows may exceed this total. */
export const MAX_DEMONSTRATION_CHARACTERS = 6000;
