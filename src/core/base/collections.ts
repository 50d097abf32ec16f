// Array operations that es-toolkit does not provide with these semantics.

import { sum } from "es-toolkit";

/** Returns 0 for an empty array. */
export function mean(values: readonly number[]): number {
  return values.length === 0 ? 0 : sum(values) / values.length;
}

/** Stable sort that calls `getKey` once per item. */
export function sortByDescending<T>(items: Iterable<T>, getKey: (item: T) => number): T[] {
  return Array.from(items, (item) => ({ item, key: getKey(item) }))
    .toSorted((a, b) => b.key - a.key)
    .map(({ item }) => item);
}

export function getCommonPrefixLength<T>(a: ArrayLike<T>, b: ArrayLike<T>): number {
  let length = 0;
  while (length < a.length && length < b.length && a[length] === b[length]) length++;
  return length;
}
