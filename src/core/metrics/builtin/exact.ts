// The `exact` metric.

import type { Example } from "../../model/dataset-row.ts";
import { findFinalAnswer } from "../../parsing/final-answer.ts";
import { listUnwrappedTexts } from "../../parsing/markup.ts";
import { foldTypography, normalizeLineEndings, normalizeText, trimPunctuation } from "../../parsing/text.ts";
import { scoreAssertion } from "./assertion.ts";
import { findConfusableValues, findRespelledInput, isRespellingTask, listConfusableValues } from "./spelling.ts";
import { type ComparisonContext, createTextMetric, getStringList } from "./text-metric.ts";

type Normalizer = (text: string) => string;

const keepTypography: Normalizer = (text) => normalizeLineEndings(text).normalize("NFC").trim();
const keepPunctuation: Normalizer = (text) => foldTypography(keepTypography(text));

export const exact = createTextMetric({
  description: "equal, ignoring typography and wrapping, and ignoring case unless the rows depend on it",
  minOutputTokens: 24,
  rejectsLongOutput: ({ options }) => !options?.comparesFinalAnswers,
  createOptions(rows) {
    if (hasWorkedSolutions(rows)) return { comparesFinalAnswers: true };
    if (isRespellingTask(rows)) return { isRespellingTask: true };
    const confusableValues = listConfusableValues(rows);
    return confusableValues.length > 0 ? { confusableValues } : undefined;
  },
  compare(actual, expected, context) {
    const { row, options } = context;
    if (row.assertion) return scoreAssertion(row.assertion, actual, expected);
    const getAnswer = (text: string): string => (options.comparesFinalAnswers ? (findFinalAnswer(text) ?? text) : text);
    const normalize = selectNormalizer(expected, context);
    const expectedText = normalize(getAnswer(expected));
    return { score: Number(listUnwrappedTexts(getAnswer(actual)).some((text) => normalize(text) === expectedText)) };
  },
});

/** Whether most expected values mark a final answer. */
export function hasWorkedSolutions(rows: readonly Example[]): boolean {
  return rows.filter(({ expected }) => findFinalAnswer(expected[0]!) !== undefined).length > rows.length / 2;
}

/** Returns the most lenient normalizer that still distinguishes `expected` from the input and from other labels. */
function selectNormalizer(expected: string, { row, options }: ComparisonContext): Normalizer {
  // In other tasks, a one-word input may equal its label by chance.
  const input = options.isRespellingTask || /\s/.test(expected) ? findRespelledInput(row, expected) : undefined;
  const wrongValues = [input ?? [], findConfusableValues(getStringList(options.confusableValues), expected)].flat();
  const normalizers = options.isRespellingTask ? [keepPunctuation] : [normalizeText, trimPunctuation, keepPunctuation];
  const isSufficient = (normalize: Normalizer): boolean => !wrongValues.map(normalize).includes(normalize(expected));
  return normalizers.find(isSufficient) ?? keepTypography;
}
