// Live progress on standard error.

import { mean } from "../../core/base/collections.ts";
import type { RunEvent } from "../../core/execution/events.ts";
import type { RunState } from "../../core/execution/run-state.ts";
import { getScores } from "../../core/execution/scores.ts";
import { BASELINE_ID, getInstruction } from "../../core/model/candidate.ts";
import { createCostProjector, createRemainingTimeEstimator } from "../../core/report/estimate.ts";
import { formatCost, formatCount, formatDuration, formatPercent } from "../../core/report/format.ts";
import { getIncludedValidationRows } from "../../core/report/report.ts";
import { formatSingleLine } from "./layout.ts";
import { showStatusLine, writeStderr } from "./streams.ts";

export function createProgressListener(state: RunState): (event: RunEvent) => void {
  const getRemainingSeconds = createRemainingTimeEstimator(state, Date.now);
  const getProjectedCost = createCostProjector(state);
  let incumbentId = BASELINE_ID;
  return (event) => {
    if (event.type === "device") writeStderr(`White box: ${event.text}`);
    if (event.type === "phase") writeStderr(`${event.text}…`);
    if (event.type === "costWarning") writeStderr(event.text);
    if (event.type === "incumbent" && event.candidateId !== incumbentId) {
      incumbentId = event.candidateId;
      writeStderr(formatIncumbent(state, incumbentId));
    }
    if (event.type !== "effect" && event.type !== "phase") return;
    const [seconds, cost] = [getRemainingSeconds(), getProjectedCost()];
    const timeText = seconds === undefined ? "" : `, about ${formatDuration(seconds)} left`;
    const costText = cost === undefined ? "" : `, projected cost ${formatCost(cost)}`;
    showStatusLine(`  ${state.callCount} of ${state.maxCalls} calls${timeText}${costText}`);
  };
}

export function createDownloadListener(): (downloadedBytes: number, totalBytes: number) => void {
  let isAnnounced = false;
  return (downloadedBytes, totalBytes) => {
    if (!isAnnounced) writeStderr(`Downloading a model of ${(totalBytes / 1e9).toFixed(1)} GB…`);
    isAnnounced = true;
    showStatusLine(`  ${formatPercent(downloadedBytes / totalBytes)}`);
  };
}

function formatIncumbent(state: RunState, candidateId: string): string {
  const candidate = state.candidates.get(candidateId)!;
  const scores = getScores(candidate, getIncludedValidationRows(state));
  const { length } = candidate.demonstrations;
  const content =
    formatSingleLine(getInstruction(candidate), 60) + (length > 0 ? ` + ${formatCount(length, "demonstration")}` : "");
  return `  ${candidateId} leads with ${formatPercent(mean(scores))} on ${formatCount(scores.length, "row")}: ${content}`;
}
