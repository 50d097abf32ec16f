// The optimizer for each value of `--method`.

import type { Method } from "../../model/settings.ts";
import type { Optimizer } from "../context.ts";
import { runApe } from "../paper/ape.ts";
import { runInstructZero } from "../paper/instructzero.ts";
import { runPaper } from "../paper/paper.ts";
import { runInstinct } from "./instinct.ts";

export const OPTIMIZERS: Record<Method, Optimizer> = {
  instinct: runInstinct,
  paper: runPaper,
  ape: runApe,
  instructzero: runInstructZero,
};
