// Charts of the incumbent's score by call count, and of the 2D projection of the candidates' hidden states.

import * as Plot from "@observablehq/plot";
import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { formatPercent, type RunView } from "../src/protocol/panel.ts";

const CHART_SIZE = { width: 400, height: 190 };
const LINE_COLOR = "var(--vscode-charts-blue)";

export function ScoreChart({ view }: { view: RunView }): VNode | null {
  const { curve, baseline, callCount, maxCalls } = view;
  if (curve.length === 0) return null;
  const latestScore = curve.at(-1)!.score;
  const baselineScore = baseline.validationScore ?? 0;
  const points = [...curve, { callCount, score: latestScore }];
  const createOptions = (): Plot.PlotOptions => ({
    marginBottom: 40,
    x: { label: "Calls", domain: [0, maxCalls] },
    y: { label: null, domain: [0, 1], grid: true, ticks: 4, tickFormat: formatPercent },
    marks: [
      Plot.ruleY([baselineScore], { strokeDasharray: "4 3" }),
      Plot.text([baselineScore], { y: Plot.identity, frameAnchor: "right", dy: -8, text: () => "your prompt" }),
      Plot.line(points, { x: "callCount", y: "score", curve: "step-after", stroke: LINE_COLOR, strokeWidth: 2 }),
    ],
  });
  return (
    <Chart
      title="The leader's validation score"
      description={`The leader scores ${formatPercent(latestScore)} after ${callCount} calls. Your prompt scores ${formatPercent(baselineScore)}.`}
      dependencies={[points, baselineScore, maxCalls]}
      createOptions={createOptions}
    />
  );
}

export function HiddenStateChart({ view }: { view: RunView }): VNode | null {
  const { projection, selected, best, baseline } = view;
  if (projection.length < 2) return null;
  const scoredPoints = projection.filter(({ score }) => score !== null);
  const unscoredPoints = projection.filter(({ score }) => score === null);
  const labeledPoints = projection.filter(({ id }) => [selected.id, best.id, baseline.id].includes(id));
  const positionChannels = { x: "x", y: "y" };
  const createOptions = (): Plot.PlotOptions => ({
    inset: 22,
    x: { axis: null },
    y: { axis: null },
    color: { scheme: "viridis", domain: [0, 1] },
    marks: [
      Plot.frame({ strokeOpacity: 0.2 }),
      Plot.dot(unscoredPoints, { ...positionChannels, r: 3, strokeOpacity: 0.5 }),
      Plot.dot(scoredPoints, {
        ...positionChannels,
        r: 6,
        fill: "score",
        stroke: "currentColor",
        strokeWidth: 0.7,
        title: ({ id, score }: RunView["projection"][number]) => `${id}: ${formatPercent(score)}`,
      }),
      Plot.text(labeledPoints, { ...positionChannels, text: "id", dy: -13 }),
    ],
  });
  return (
    <Chart
      title="Hidden states"
      description="Candidates with similar hidden states are close together. Yellow scores high, purple low, and rings are unscored."
      dependencies={[projection, labeledPoints]}
      createOptions={createOptions}
      showCaption
    />
  );
}

interface ChartProps {
  title: string;
  /** The accessible name, and the caption if `showCaption` is set. */
  description: string;
  /** The chart is redrawn only when the JSON of these values changes. */
  dependencies: unknown[];
  createOptions: () => Plot.PlotOptions;
  showCaption?: boolean;
}

function Chart({ title, description, dependencies, createOptions, showCaption }: ChartProps): VNode {
  const containerRef = useRef<HTMLDivElement>(null);
  useEffect(
    () => containerRef.current?.replaceChildren(Plot.plot({ ...CHART_SIZE, ...createOptions() })),
    [JSON.stringify(dependencies)],
  );
  return (
    <section>
      <h2>{title}</h2>
      <div class="chart" ref={containerRef} role="img" aria-label={description} />
      {showCaption && <p class="secondary-text">{description}</p>}
    </section>
  );
}
