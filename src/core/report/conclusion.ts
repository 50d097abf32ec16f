// The conclusion of a run, in a sentence or two.

import type { RunKind } from "../model/run-command.ts";
import type { Evidence } from "./evidence.ts";
import { formatCount, formatPercent, formatScoreDelta } from "./format.ts";

interface CandidateScores {
  id: string;
  validationScore: number | null;
  validationRowCount: number;
  testScore?: number;
}

export interface ConclusionInput {
  kind: RunKind;
  isFinished: boolean;
  baseline: CandidateScores;
  /** Rows that the baseline's score omits, because their requests were rejected. */
  excludedRowCount: number;
  /** Absent if the search selected the baseline. */
  challenger?: CandidateScores & { evidence: Evidence };
}

export function formatConclusion({
  kind,
  isFinished,
  baseline,
  excludedRowCount,
  challenger,
}: ConclusionInput): string {
  const qualifier = isFinished ? "" : " so far";
  if (baseline.validationScore === null) return "Nothing is scored yet.";
  const baselineScore = formatPercent(baseline.validationScore);
  if (kind === "evaluate") {
    const exclusions =
      excludedRowCount > 0 ? ` That omits ${formatCount(excludedRowCount, "row")} with no output.` : "";
    return `Your prompt scores ${baselineScore} on ${formatCount(baseline.validationRowCount, "row")}${qualifier}.${exclusions}`;
  }
  if (!challenger)
    return isFinished ? "Nothing clearly beat your prompt. Keep it." : "Nothing has beaten your prompt so far.";
  const { id, evidence } = challenger;
  if (!evidence.scoreDelta) {
    const scores = `${formatPercent(challenger.validationScore)} against your prompt's ${baselineScore}`;
    return `Unconfirmed: ${id} leads${qualifier} on the validation rows, with ${scores}. No held-out row has checked that.${formatAdvice(evidence, isFinished)}`;
  }
  const scores = `${formatPercent(challenger.testScore)} against your prompt's ${formatPercent(baseline.testScore)}`;
  const label = { better: "Better", worse: "Worse", unclear: evidence.isRecommended ? "Likely better" : "Unclear" };
  return `${label[evidence.scoreDelta.verdict]}${qualifier}: ${id} scored ${scores}: ${formatScoreDelta(evidence.scoreDelta)}.${formatAdvice(evidence, isFinished)}`;
}

function formatAdvice({ isRecommended, scoreDelta, checkCount, lostLabel }: Evidence, isFinished: boolean): string {
  if (lostLabel) {
    const recalls = `${formatPercent(lostLabel.baselineRecall)} to ${formatPercent(lostLabel.candidateRecall)}`;
    return ` Its recall of ${JSON.stringify(lostLabel.label)} falls from ${recalls}. Keep your prompt.`;
  }
  if (!isFinished) return "";
  const needsExplanation = checkCount > 1 && scoreDelta?.verdict === "unclear" && scoreDelta.low > 0;
  const explanation = needsExplanation ? ` Check ${checkCount} of the same candidate requires a wider margin.` : "";
  if (isRecommended) return explanation;
  return `${explanation}${scoreDelta && scoreDelta.mean <= 0 ? "" : " That could be chance."} Keep your prompt.`;
}
