// Executes runs in this process, with real files, a real journal and real HTTP. The local model and the clock are fakes.

import path from "node:path";
import type { ChatModel } from "../../src/core/model/chat.ts";
import type { ModelConfig } from "../../src/core/model/model-config.ts";
import { DEFAULT_RUNTIME_OPTIONS, type RuntimeOptions } from "../../src/core/model/runtime-options.ts";
import type { Clock } from "../../src/core/model/services.ts";
import type { SoftPromptModel } from "../../src/core/model/soft-prompt-model.ts";
import { buildReport, type Report } from "../../src/core/report/report.ts";
import { convertToModelConfig, type ModelOptions } from "../../src/formats/model-options.ts";
import type { Options } from "../../src/formats/options.ts";
import { type CommandOptions, executeCommand, type RunCommand } from "../../src/run/execute-command.ts";
import { ModelLoader } from "../../src/run/model-loader.ts";
import type { StartRunCommand } from "../../src/run/start-run.ts";
import { createFakeSoftPromptModel, createTicketRows, TICKET_PROMPT } from "./fakes.ts";
import { createTempDirectory } from "./files.ts";
import type { MockChatServer } from "./mock-chat-server.ts";

export interface TestExecutionOptions extends Pick<CommandOptions, "onOpen"> {
  runtime?: Partial<RuntimeOptions>;
  signal?: AbortSignal;
  localModel?: SoftPromptModel;
  /** Replaces the HTTP endpoint in every role, which is faster. */
  chatModel?: ChatModel;
}

export interface TestRunOptions extends Options, TestExecutionOptions {
  kind?: "optimize" | "evaluate";
  prompt?: [name: string, content: unknown];
  rows?: unknown[];
  /** The rows of `--test FILE`, or false for `--no-test`. */
  test?: unknown[] | false;
  target?: ModelOptions;
  otherModels?: Pick<ModelConfig, "teacher" | "judge">;
  previousRunId?: string;
  useCache?: boolean;
  minScore?: number;
}

/** `sleep` advances the time and returns immediately. */
export function createVirtualClock(): Clock & { sleepDurations: number[] } {
  let offsetMs = 0;
  const sleepDurations: number[] = [];
  return {
    sleepDurations,
    now: () => Date.now() + offsetMs,
    sleep: async (durationMs) => {
      sleepDurations.push(durationMs);
      offsetMs += durationMs;
    },
  };
}

export function createStartCommand(
  server: Pick<MockChatServer, "url">,
  testOptions: TestRunOptions = {},
): StartRunCommand {
  const {
    kind = "optimize",
    prompt = ["prompt.json", TICKET_PROMPT],
    rows = createTicketRows(),
    ...rest
  } = testOptions;
  const {
    test,
    target,
    otherModels,
    previousRunId,
    useCache = false,
    minScore,
    chatModel: _chatModel,
    ...remaining
  } = rest;
  const { runtime: _runtime, signal: _signal, localModel: _localModel, onOpen: _onOpen, ...options } = remaining;
  const directory = createTempDirectory({
    [prompt[0]]: prompt[1],
    "rows.json": rows,
    ...(test && { "test.json": test }),
  });
  const taskSpec = {
    promptPath: path.join(directory, prompt[0]),
    datasetPath: path.join(directory, "rows.json"),
    test: test && path.join(directory, "test.json"),
    options,
  };
  const models = { ...convertToModelConfig({ blackBox: "toy", baseUrl: server.url, ...target }), ...otherModels };
  return { kind, taskSpec, models, previousRunId, useCache, minScore };
}

export async function executeTestCommand(command: RunCommand, options: TestExecutionOptions = {}) {
  const {
    signal = new AbortController().signal,
    localModel = createFakeSoftPromptModel(),
    chatModel,
    onOpen,
  } = options;
  const clock = createVirtualClock();
  const { state, candidateId } = await executeCommand(command, {
    runtime: { ...DEFAULT_RUNTIME_OPTIONS, ...options.runtime },
    signal,
    clock,
    onOpen,
    createModelLoader: (loaderOptions) =>
      Object.assign(new ModelLoader(loaderOptions), {
        resolveLocalModel: async () => "fake.gguf",
        loadLocalModel: async () => ({ model: localModel, description: "toy" }),
        ...(chatModel && { loadChatModel: async () => chatModel }),
      }),
  });
  return { ...buildReport(state, false), state, candidateId, sleepDurations: clock.sleepDurations };
}

export function executeTestRun(server: MockChatServer, options: TestRunOptions = {}) {
  return executeTestCommand(createStartCommand(server, options), options);
}

export function resumeTestRun(runId: string, options: TestRunOptions = {}) {
  return executeTestCommand({ kind: "resume", runId, maxCalls: options.maxCalls, maxCost: options.maxCost }, options);
}

/** The part of a report that does not depend on timing or retries. */
export function getDeterministicResult({ best, baseline, candidates }: Report) {
  return { best, baseline, candidates };
}
