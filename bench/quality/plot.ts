// Plots mean test score against search calls, as SVG.

import * as Plot from "@observablehq/plot";
import { parseHTML } from "linkedom";
import { MAX_CALLS } from "./method.ts";

export interface PlotPoint {
  label: string;
  callCount: number;
  /** In percent. */
  score: number;
}

/** In units of the y axis. */
const LABEL_HEIGHT = 2.4;

/** `points` must be sorted by their method's final score, in descending order. */
export function renderScorePlot(points: PlotPoint[]): string {
  // Moves each label down until it does not overlap the previous one.
  const labelPoints = points.filter(({ callCount }) => callCount === MAX_CALLS).map((point) => ({ ...point }));
  for (const [index, point] of labelPoints.entries())
    point.score = Math.min(point.score, (labelPoints[index - 1]?.score ?? Infinity) - LABEL_HEIGHT);
  const chart = Plot.plot({
    document: parseHTML("<!doctype html><html></html>").document,
    width: 720,
    height: 420,
    marginRight: 190,
    x: { label: "Search calls", labelAnchor: "center" },
    y: { label: "Mean test score", domain: [0, 80], grid: true },
    marks: [
      Plot.line(points, { x: "callCount", y: "score", z: "label", stroke: "label", marker: "dot" }),
      Plot.text(labelPoints, { x: "callCount", y: "score", fill: "label", text: "label", textAnchor: "start", dx: 8 }),
    ],
  });
  chart.setAttribute("xmlns", "http://www.w3.org/2000/svg");
  chart.setAttribute("style", "background: white; color: black");
  return chart.outerHTML;
}
