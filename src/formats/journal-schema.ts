// The records of a version 2 journal. The first is the header, and each later one is an event.
// Adding an optional field or an effect kind is compatible. Any other change requires a new version and a migration.

import { z } from "zod";
import type { ErrorCode } from "../core/base/errors.ts";
import type { ChatResult } from "../core/execution/chat-effect.ts";

export const JOURNAL_VERSION = 2;

const ModelRole = z.enum(["target", "teacher", "judge"]);
const Message = z.object({ role: z.enum(["system", "developer", "user", "assistant"]), content: z.string() });
const Usage = z.object({ input: z.number(), output: z.number() });
const Output = z.object({
  text: z.string(),
  toolCalls: z.array(z.object({ name: z.string(), arguments: z.string() })),
  truncated: z.boolean(),
});
const Row = z.object({
  inputs: z.record(z.string(), z.string()),
  expected: z.array(z.string()),
  history: z.array(Message).optional(),
  split: z.enum(["training", "validation", "test"]).optional(),
  assertion: z.enum(["equals", "contains", "icontains"]).optional(),
  line: z.int(),
  id: z.string(),
});
const CandidateContent = z.object({ components: z.record(z.string(), z.string()), demonstrations: z.array(Row) });

const Task = z.object({
  prompt: z.object({
    path: z.string(),
    text: z.string(),
    literal: z.object({ line: z.int().optional(), name: z.string().optional() }).optional(),
    placeholders: z.array(z.string()).optional(),
  }),
  components: z.array(
    z.object({
      name: z.string(),
      span: z.object({ messageIndex: z.int(), start: z.int(), end: z.int() }),
      text: z.string(),
    }),
  ),
  promptDemonstrations: z.array(Row).optional(),
  defaultRole: z.enum(["system", "user"]),
  bindings: z.record(
    z.string(),
    z.union([z.object({ value: z.string() }), z.object({ input: z.string(), path: z.array(z.string()).optional() })]),
  ),
  unboundInputs: z.array(z.string()),
  parameters: z.object({
    temperature: z.number(),
    maxTokens: z.int().optional(),
    isLimitRaisable: z.boolean().optional(),
    outputHint: z.int().optional(),
    extra: z.record(z.string(), z.unknown()),
  }),
  datasetPath: z.string(),
  metric: z.object({
    name: z.string(),
    rubric: z.string().optional(),
    options: z.record(z.string(), z.unknown()).optional(),
  }),
  hasReferenceOutputs: z.boolean(),
});

const Settings = z.object({
  maxCalls: z.int(),
  maxCost: z.number().optional(),
  method: z.enum(["instinct", "paper", "ape", "instructzero"]),
  maxDemonstrations: z.int(),
  pinnedLines: z.array(z.int()),
  excludedLines: z.array(z.int()),
  seed: z.int(),
  poolSize: z.int(),
  dimension: z.int().optional(),
  softTokenCount: z.int(),
  proposerExampleCount: z.int(),
  validationRowCount: z.int().optional(),
  nu: z.number(),
  lambda: z.number(),
  initialArmCount: z.int(),
  maxRounds: z.int(),
  sampledArmCount: z.int().optional(),
  oneShot: z.enum(["off", "search", "test"]),
  rephrase: z.boolean(),
  grid: z.boolean(),
  useHiddenState: z.boolean(),
  chainOfThought: z.boolean(),
  ablations: z.array(
    z.enum(["surrogate", "likelihood", "racing", "format", "proposals", "failures", "edits", "rewrites"]),
  ),
});

const ChatModelSpec = z.object({
  provider: z.string(),
  model: z.string(),
  baseUrl: z.string().optional(),
  price: z.object({ input: z.number(), output: z.number() }).optional(),
});

export const StoredHeader = z.object({
  runId: z.string(),
  kind: z.enum(["optimize", "evaluate"]),
  startTime: z.number(),
  searchRevision: z.int(),
  task: Task,
  settings: Settings,
  models: z.object({
    target: ChatModelSpec,
    teacher: ChatModelSpec.optional(),
    judge: ChatModelSpec.optional(),
    local: z.string().optional(),
  }),
  plan: z.object({
    training: z.array(Row),
    validation: z.array(Row),
    test: z.array(Row),
    validationRowCount: z.int(),
    testRowCount: z.int(),
    searchCallCount: z.int(),
  }),
  previousRun: z
    .object({
      runId: z.string(),
      best: CandidateContent,
      topCandidates: z.array(CandidateContent),
      usedRowIds: z.array(z.string()),
    })
    .optional(),
  useCache: z.boolean(),
  minScore: z.number().optional(),
  isMaxCallsDefault: z.boolean().optional(),
});

const StoredChatResult: z.ZodType<ChatResult> = z.union([
  z.object({
    response: z.object({
      output: Output,
      usage: Usage.optional(),
      responseModelId: z.string().optional(),
      omittedParameters: z.array(z.string()).optional(),
      isStoppedEarly: z.boolean().optional(),
    }),
  }),
  z.object({ rejection: z.string() }),
]);
const DistancePair = z.object({ same: z.number(), different: z.number() });

export const StoredEvent = z.discriminatedUnion("type", [
  z.object({
    type: z.literal("resumed"),
    maxCalls: z.int(),
    maxCost: z.number().optional(),
    hasUserMaxCalls: z.boolean().optional(),
  }),
  z.object({ type: z.literal("extended"), maxCalls: z.int(), maxCost: z.number().optional() }),
  z.object({ type: z.enum(["device", "phase", "notice", "costWarning"]), text: z.string() }),
  z.object({ type: z.literal("callStarted"), role: ModelRole, reservedCost: z.number() }),
  z.object({ type: z.literal("callEnded"), role: ModelRole, costCorrection: z.number(), usage: Usage.optional() }),
  z.object({ type: z.literal("cacheHit"), role: ModelRole }),
  z
    .object({ type: z.literal("effect"), kind: z.string(), key: z.string(), result: z.unknown() })
    .refine(({ kind, result }) => kind !== "chat" || StoredChatResult.safeParse(result).success),
  z.object({ type: z.literal("limitRaised"), role: ModelRole, maxTokens: z.int() }),
  z.object({
    type: z.literal("candidateAdded"),
    candidate: CandidateContent.extend({ id: z.string(), origin: z.string(), parentIds: z.array(z.string()) }),
  }),
  z.object({ type: z.literal("candidateDropped"), candidateId: z.string(), reason: z.string() }),
  z.object({ type: z.literal("projected"), points: z.record(z.string(), z.tuple([z.number(), z.number()])) }),
  z.object({
    type: z.literal("scored"),
    candidateId: z.string(),
    rowId: z.string(),
    result: z.object({
      score: z.number(),
      feedback: z.string().optional(),
      output: Output,
      inputTokenCount: z.number().optional(),
      isRejected: z.boolean().optional(),
    }),
  }),
  z.object({ type: z.literal("rowExcluded"), rowId: z.string(), reason: z.string() }),
  z.object({ type: z.literal("incumbent"), candidateId: z.string(), step: z.int() }),
  z.object({ type: z.enum(["selected", "compared"]), candidateId: z.string() }),
  z.object({
    type: z.literal("distances"),
    distances: z.object({ softPrompts: DistancePair, hiddenStates: DistancePair, pairs: DistancePair }),
  }),
  z.object({
    type: z.literal("ended"),
    status: z.enum(["finished", "paused", "cancelled"]),
    error: z.object({ code: z.custom<ErrorCode>((code) => typeof code === "string"), message: z.string() }).optional(),
  }),
  z.object({ type: z.literal("accepted"), candidateId: z.string(), undoPatch: z.string() }),
]);
