// The run's status, usage and verdict, and the buttons that act on the whole run.

import { compact } from "es-toolkit";
import type { VNode } from "preact";
import {
  formatCost,
  formatCount,
  formatDistances,
  formatDuration,
  formatScoreDelta,
  type PanelUpdate,
} from "../src/protocol/panel.ts";
import { Button, Spinner } from "./controls.tsx";
import { sendMessage } from "./host.ts";

const STATUS_LABELS = { finished: "Finished", paused: "Paused", cancelled: "Stopped" };

export function Header({ view, canStop, remainingSeconds }: PanelUpdate): VNode {
  const { status, callCount, maxCalls, cacheHitCount, cost, comparison, distances } = view;
  const isRunning = status === "running";
  const tokenCount = view.usage.input + view.usage.output;
  const usageText = compact([
    `${callCount} of ${formatCount(maxCalls, "call")}`,
    cacheHitCount > 0 && `${cacheHitCount} more from the cache`,
    tokenCount > 0 && formatCount(tokenCount, "token"),
    cost !== undefined && `cost ${formatCost(cost)}`,
    remainingSeconds !== undefined && `about ${formatDuration(remainingSeconds)} left`,
  ]).join(" · ");
  return (
    <header>
      <h1>{view.promptPath.split(/[\\/]/).at(-1)}</h1>
      <p class="secondary-text">
        Answered by {view.targetName} · metric {view.metric}
        {view.device && ` · written by ${view.device}`}
      </p>
      <div class="status">
        {isRunning && <Spinner />}
        <strong role="status">{isRunning ? view.phase : STATUS_LABELS[status]}</strong>
        <span class="secondary-text">{usageText}</span>
      </div>
      <progress value={callCount} max={maxCalls} aria-label="Calls used" />
      <div class={`verdict ${view.pauseReason ? "paused" : view.verdict}`} aria-live={isRunning ? "off" : "polite"}>
        {view.pauseReason && <p>{view.pauseReason}</p>}
        <p>{view.conclusion}</p>
        {comparison && (
          <p>Against the best of the run before, on rows that neither trained on: {formatScoreDelta(comparison)}.</p>
        )}
        {distances && <p class="secondary-text">{formatDistances(distances)}</p>}
        {view.notices.map((notice) => (
          <p class="secondary-text" key={notice}>
            {notice}
          </p>
        ))}
      </div>
      <RunActions view={view} canStop={canStop} />
    </header>
  );
}

function RunActions({ view, canStop }: Pick<PanelUpdate, "view" | "canStop">): VNode {
  const { status, best, callEstimates } = view;
  const isRunning = status === "running";
  return (
    <div class="actions">
      {canStop && (
        <Button primary onClick={() => sendMessage({ type: "stop" })}>
          Stop
        </Button>
      )}
      {(status === "paused" || status === "cancelled") && (
        <Button primary onClick={() => sendMessage({ type: "resume" })}>
          Resume
        </Button>
      )}
      {!isRunning && best.id !== view.baseline.id && (
        <Button primary={status === "finished"} onClick={() => sendMessage({ type: "accept", candidateId: best.id })}>
          Accept the best
        </Button>
      )}
      {!isRunning && view.verdict === "unclear" && callEstimates.confirmCallCount > 0 && (
        <Button onClick={() => sendMessage({ type: "confirm" })}>
          Confirm on more rows (at most {callEstimates.confirmCallCount} calls)
        </Button>
      )}
      {!isRunning && view.kind === "optimize" && <Button onClick={() => sendMessage({ type: "rerun" })}>Rerun…</Button>}
      <Button onClick={() => sendMessage({ type: "export" })}>Export…</Button>
    </div>
  );
}
