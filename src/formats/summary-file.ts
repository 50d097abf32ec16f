// The schema of summary.json. The file is derived from the journal, and is rebuilt whenever it fails this schema.

import { z } from "zod";
import type { RunSummary } from "../core/report/summary.ts";

export const SummaryFile: z.ZodType<{ journalByteCount: number; summary: RunSummary }> = z.object({
  journalByteCount: z.int(),
  summary: z.object({
    runId: z.string(),
    kind: z.enum(["optimize", "evaluate"]),
    status: z.enum(["finished", "paused", "cancelled"]),
    promptPath: z.string(),
    callCount: z.int(),
    verdict: z.enum(["better", "unclear", "worse"]),
    startTime: z.number(),
    literal: z.object({ line: z.int().optional(), name: z.string().optional() }).optional(),
    baselineScore: z.number().nullable(),
    bestScore: z.number().nullable(),
    acceptedId: z.string().optional(),
    hasCandidates: z.boolean(),
    trainedGroupIds: z.array(z.string()),
    testedRowIds: z.array(z.string()),
  }),
});
