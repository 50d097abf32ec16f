// Migrates version 1 journal records to version 2. Fields typed `unknown` are unchanged, and version 2 validates them.

import { z } from "zod";
import { CachedResponse } from "./caches.ts";
import { convertToModelConfig } from "./model-options.ts";
import { convertToSettings, SearchOptions } from "./options.ts";

const Variant = z
  .object({ instruction: z.string(), demonstrations: z.unknown() })
  .transform(({ instruction, demonstrations }) => ({ components: { instruction }, demonstrations }));

const V1Header = z.object({
  version: z.literal(1),
  revision: z.int().default(1),
  run: z.string(),
  kind: z.string(),
  time: z.number(),
  task: z.looseObject({
    parameters: z.looseObject({}),
    span: z.object({ section: z.int(), start: z.int(), end: z.int() }),
  }),
  // Version 1 stored the settings under their option names.
  settings: SearchOptions,
  boxes: z.object({
    blackBox: z.string(),
    baseUrl: z.string().optional(),
    whiteBox: z.string().optional(),
    price: z.object({ input: z.number(), output: z.number() }).optional(),
  }),
  plan: z.looseObject({ validationRows: z.int() }),
  earlier: z.object({ run: z.string(), best: Variant, leaders: z.array(Variant), seen: z.unknown() }).optional(),
  cache: z.boolean(),
});

const V1Event = z.looseObject({ type: z.string() });

export function migrateV1Header(record: unknown): unknown {
  const header = V1Header.parse(record);
  const { run, kind, time, revision, task, settings, boxes, plan, earlier, cache } = header;
  const { section: messageIndex, start, end } = task.span;
  return {
    runId: run,
    kind,
    startTime: time,
    searchRevision: revision,
    task: {
      prompt: task.prompt,
      components: [{ name: "instruction", span: { messageIndex, start, end }, text: task.instruction }],
      defaultRole: task.role,
      bindings: task.bindings,
      unboundInputs: task.loose,
      // Version 1 did not record whether the user set maxTokens.
      parameters: { ...task.parameters, isLimitRaisable: true },
      datasetPath: task.exemplars,
      metric: { name: task.metric, rubric: settings.rubric },
      hasReferenceOutputs: task.showsAnswers,
    },
    settings: convertToSettings(settings),
    models: convertToModelConfig(boxes),
    plan: {
      ...plan,
      validationRowCount: plan.validationRows,
      testRowCount: plan.testRows,
      searchCallCount: plan.searchCalls,
    },
    previousRun: earlier && {
      runId: earlier.run,
      best: earlier.best,
      topCandidates: earlier.leaders,
      usedRowIds: earlier.seen,
    },
    useCache: cache,
    isMaxCallsDefault: hasDefaultMaxCalls(header),
  };
}

/** Whether maxCalls equals the allowance that version 1 gave an evaluation. That allowance also counted excluded rows. */
function hasDefaultMaxCalls({ kind, task, settings, plan }: z.infer<typeof V1Header>): boolean {
  const { maxCalls, excludedLines, chainOfThought } = convertToSettings(settings);
  const callsPerRow = 1 + Number(task.metric === "judge") + Number(chainOfThought);
  const callCount = (plan.validationRows + excludedLines.length) * callsPerRow;
  return kind === "evaluate" && maxCalls === callCount + Math.max(8, Math.ceil(callCount / 4));
}

/** Version 1 had one chat model, so every call is attributed to the target. It recorded no parents. */
export function migrateV1Event(record: unknown): unknown[] {
  const event = V1Event.parse(record);
  const role = "target";
  const createChatEffect = (result: unknown): unknown => ({
    type: "effect",
    kind: "chat",
    key: `${role} ${z.string().parse(event.key)}`,
    result,
  });
  const { candidate: candidateId, row: rowId, text } = event;
  switch (event.type) {
    case "sent":
      return [{ type: "callStarted", role, reservedCost: event.cost }];
    case "settled":
      return [{ type: "callEnded", role, costCorrection: event.cost }];
    case "answered": {
      const response = CachedResponse.parse(event.reply);
      return [
        event.cached
          ? { type: "cacheHit", role }
          : { type: "callEnded", role, costCorrection: 0, usage: response.usage },
        createChatEffect({ response }),
      ];
    }
    case "refused":
      return [createChatEffect({ rejection: text })];
    case "limitRaised":
      return [{ ...event, role }];
    case "candidate":
      return [
        {
          type: "candidateAdded",
          candidate: { id: event.id, origin: event.origin, parentIds: [], ...Variant.parse(event) },
        },
      ];
    case "mapped":
      return [{ type: "projected", points: event.points }];
    case "scored": {
      const output = { text: event.answer, toolCalls: [], truncated: event.cutOff };
      return [
        { type: "scored", candidateId, rowId, result: { score: event.score, output, inputTokenCount: event.tokens } },
      ];
    }
    case "excluded":
      return [{ type: "rowExcluded", rowId, reason: text }];
    case "dropped":
      return [{ type: "candidateDropped", candidateId, reason: text }];
    case "leader":
      return [{ type: "incumbent", candidateId, step: event.step }];
    case "chosen":
      return [{ type: "selected", candidateId }];
    case "compared":
      return [{ type: "compared", candidateId }];
    case "distances":
      return [{ type: "distances", distances: event }];
    case "ended":
      return [
        { type: "ended", status: event.status, error: typeof text === "string" ? migrateError(text) : undefined },
      ];
    case "accepted":
      return [{ type: "accepted", candidateId, undoPatch: event.undo }];
    default:
      return [event];
  }
}

/** Version 1 stored only a message, and marked authentication failures by its first words. */
function migrateError(message: string): unknown {
  return { code: message.startsWith("The key") ? "authenticationFailed" : "requestFailed", message };
}
