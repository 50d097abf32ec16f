// The schemas of `--json` output. Scripts depend on these names: a field may be added, but never renamed or removed.

import { z } from "zod";

const Verdict = z.enum(["better", "unclear", "worse"]);
const Kind = z.enum(["optimize", "evaluate"]);
const Status = z.enum(["finished", "paused", "cancelled", "running"]);
const Message = z.object({ role: z.string(), content: z.string() });
const Example = z.object({ inputs: z.record(z.string(), z.string()), expected: z.array(z.string()) });
const DistancePair = z.object({ same: z.number(), different: z.number() });

export const GainJson = z.object({
  mean: z.number(),
  low: z.number(),
  high: z.number(),
  rows: z.int(),
  verdict: Verdict,
});

export const CandidateJson = z.object({
  id: z.string(),
  instruction: z.string(),
  demonstrations: z.array(Example),
  validation: z.number().nullable(),
  validationRows: z.int(),
  interval: z.object({ low: z.number(), high: z.number() }),
  test: z.number().optional(),
  testRows: z.int().optional(),
  origin: z.string(),
  tokens: z.int(),
  dropped: z.string().optional(),
});

export const ReportJson = z.object({
  run: z.string(),
  kind: Kind,
  status: Status,
  reason: z.string().optional(),
  prompt: z.string(),
  metric: z.string(),
  verdict: Verdict,
  conclusion: z.string(),
  gain: GainJson.optional(),
  comparison: GainJson.extend({ run: z.string() }).optional(),
  calls: z.int(),
  maxCalls: z.int(),
  cached: z.int(),
  tokens: z.object({ input: z.number(), output: z.number() }),
  cost: z.number().optional(),
  baseline: CandidateJson,
  best: CandidateJson,
  challenger: z.string().optional(),
  labels: z.array(
    z.object({ label: z.string(), rows: z.int(), baseline: z.number(), challenger: z.number().optional() }),
  ),
  bestWithoutDemonstrations: CandidateJson,
  candidates: z.array(CandidateJson),
  distances: z.object({ softPrompts: DistancePair, hiddenStates: DistancePair, pairs: DistancePair }).optional(),
  notices: z.array(z.string()),
});

export const RowOutputJson = z.object({
  candidate: z.string(),
  split: z.enum(["training", "validation", "test"]),
  line: z.int(),
  ...Example.shape,
  answer: z.string(),
  score: z.number(),
  feedback: z.string().optional(),
  cutOff: z.boolean(),
});

export const InspectionJson = z.object({
  instruction: z.string(),
  metric: z.string(),
  request: z.looseObject({ messages: z.array(Message) }),
  rows: z.array(Example.extend({ history: z.array(Message).optional(), line: z.int() })),
  problems: z.array(
    z.object({
      line: z.int(),
      kind: z.enum(["broken", "repeated", "contradictory"]),
      message: z.string(),
      file: z.string(),
    }),
  ),
  notices: z.array(z.string()),
});

export const SummaryJson = z.object({
  run: z.string(),
  time: z.number(),
  kind: Kind,
  status: Status,
  prompt: z.string(),
  literal: z.object({ line: z.int().optional(), name: z.string().optional() }).optional(),
  calls: z.int(),
  baseline: z.number().nullable(),
  best: z.number().nullable(),
  verdict: Verdict,
  accepted: z.string().optional(),
});

export const AcceptanceJson = z.object({ candidate: z.string(), file: z.string(), changed: z.boolean() });

export const DiagnosticJson = z.object({ part: z.string(), ok: z.boolean(), text: z.string() });
