// Looks up metrics by name.

import { InputError } from "../base/errors.ts";
import type { Metric } from "../model/metric.ts";
import * as builtinMetrics from "./builtin/index.ts";

const METRICS = new Map<string, Metric>(Object.entries(builtinMetrics));

export const METRIC_NAMES = [...METRICS.keys()].toSorted();

export function getMetric(name: string): Metric {
  const metric = METRICS.get(name);
  if (metric) return metric;
  throw new InputError("invalidOption", `metric "${name}" is unknown. Use one of: ${METRIC_NAMES.join(", ")}.`);
}
