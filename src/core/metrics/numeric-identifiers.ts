// Detects expected values that look like numbers but must match as text: versions, postal codes and long ids.

import { uniq } from "es-toolkit";
import { type Example, formatInputs } from "../model/dataset-row.ts";
import { parseSingleNumber } from "../parsing/numbers.ts";

const VERSION_WORD_PATTERN =
  /\b(?:versions?|releases?|sections?|clauses?|chapters?|upgrade[ds]?|v\d+)\b|版本|バージョン/i;
const QUANTITY_WORD_PATTERN =
  /[\p{Sc}%°]|\b(?:costs?|prices?|total|paid|pay|amount|due|fee|charged?|sum|weighs?|how (?:much|many)|usd|eur|gbp|dollars?|euros?|kg|km|cm)\b/iu;

export function hasNumericIdentifiers(rows: readonly Example[]): boolean {
  const values = rows.map(({ expected }) => expected[0]!);
  const isFixedWidth = values.every((value) => /^\d+$/.test(value) && value.length === values[0]!.length);
  if (isFixedWidth && values.some((value) => /^0\d/.test(value))) return true;
  const identifierCount = values.filter((value) => /^(?:0\d+|\+\d{7,}|\d{16,})$/.test(value)).length;
  return identifierCount > Math.max(values.length / 4, Math.min(1, values.length - 1)) || hasVersions(rows);
}

/** "3.10" may be a price or a version, so this needs evidence from the inputs or from other values. */
function hasVersions(rows: readonly Example[]): boolean {
  const dottedRows = rows.filter(
    (row) => /^\d+(?:\.\d+)+$/.test(row.expected[0]!) && !QUANTITY_WORD_PATTERN.test(formatInputs(row)),
  );
  const holdsForMost = (predicate: (input: string, value: string) => boolean): boolean =>
    dottedRows.filter((row) => predicate(formatInputs(row), row.expected[0]!)).length > rows.length / 2;
  if (holdsForMost((input) => VERSION_WORD_PATTERN.test(input))) return true;
  const values = uniq(dottedRows.map(({ expected }) => expected[0]!));
  // A value that is copied from the input, with a trailing zero, is a name.
  if (values.some((value) => /\.\d+0$/.test(value)) && holdsForMost((input, value) => input.includes(value)))
    return true;
  const numbers = values.map((value) => parseSingleNumber(value)?.value);
  return dottedRows.length === rows.length && (numbers.includes(undefined) || uniq(numbers).length < values.length);
}
