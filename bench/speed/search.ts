// Measures a default run of the example task, against a mock endpoint with a latency of 500 ms.

import path from "node:path";
import * as tf from "@tensorflow/tfjs-core";
import rows from "../../examples/tickets.json" with { type: "json" };
import { loadTensorBackend } from "../../src/adapters/tensor/backend.ts";
import { Random } from "../../src/core/base/random.ts";
import { BASELINE_ID } from "../../src/core/model/candidate.ts";
import type { Message } from "../../src/core/model/chat.ts";
import { DEFAULT_RUNTIME_OPTIONS } from "../../src/core/model/runtime-options.ts";
import type { SoftPromptModel } from "../../src/core/model/soft-prompt-model.ts";
import { Network } from "../../src/core/numerics/network.ts";
import { convertToModelConfig } from "../../src/formats/model-options.ts";
import { executeCommand } from "../../src/run/execute-command.ts";
import { ModelLoader } from "../../src/run/model-loader.ts";
import type { StartRunCommand } from "../../src/run/start-run.ts";
import { hashToUnitInterval } from "../../test/support/fakes.ts";
import { REPOSITORY_ROOT } from "../../test/support/files.ts";
import { MockChatServer } from "../../test/support/mock-chat-server.ts";
import { assertRunFinished } from "../run-search.ts";
import { formatNumber, type Measurement, measureSeconds, NEVER_ABORTED_SIGNAL } from "./measurement.ts";
import { loadUncachedModel, measureFullPassSeconds } from "./soft-prompt-model.ts";

const LATENCY_MS = 500;
/** The fraction of requests for which the mock endpoint returns the expected output. */
const MOCK_ACCURACY = 0.6;

export async function measureSearch(models: ModelLoader, modelPath: string): Promise<Measurement[]> {
  const localModel = await loadUncachedModel(models, modelPath);
  let inferenceSeconds = 0;
  const timedModel = withTiming(localModel, (durationSeconds) => (inferenceSeconds += durationSeconds));
  using server = await MockChatServer.start({ getLatencyMs: () => LATENCY_MS, getOutput: getMockOutput });
  const { totalSeconds, firstScoreSeconds } = await measureRun(createCommand(server.url, modelPath), timedModel);
  const networkSeconds = (Math.ceil(server.requests.length / DEFAULT_RUNTIME_OPTIONS.concurrency) * LATENCY_MS) / 1000;
  // The paper makes 10,000 forward passes, and retrains 125 times for 1,000 steps each.
  const paperSeconds =
    10_000 * (await measureFullPassSeconds(localModel)) +
    125 * 1000 * (await measureTrainingStepSeconds(localModel.embeddingSize));
  return [
    ["The first scored candidate, after the model has loaded", `${formatNumber(firstScoreSeconds)} s`],
    [
      "A default run, against the paper's 10,000 passes and 125 retrainings",
      `${formatNumber(totalSeconds)} s against ${formatNumber(paperSeconds)} s: ${formatNumber(paperSeconds / totalSeconds)}×`,
    ],
    [
      `That run, over the longer of its white-box time (${formatNumber(inferenceSeconds)} s) and its network time (${formatNumber(networkSeconds)} s)`,
      `${formatNumber(totalSeconds / Math.max(inferenceSeconds, networkSeconds))}×`,
    ],
  ];
}

/** Both durations start once the run is stored. `firstScoreSeconds` ignores the baseline's scores. */
async function measureRun(
  command: StartRunCommand,
  localModel: SoftPromptModel,
): Promise<{ totalSeconds: number; firstScoreSeconds: number }> {
  let startTime = 0;
  let firstScoreSeconds: number | undefined;
  const getElapsedSeconds = (): number => (performance.now() - startTime) / 1000;
  const { state } = await executeCommand(command, {
    runtime: DEFAULT_RUNTIME_OPTIONS,
    signal: NEVER_ABORTED_SIGNAL,
    createModelLoader: (options) =>
      Object.assign(new ModelLoader(options), {
        loadLocalModel: async () => ({ model: localModel, description: "preloaded" }),
      }),
    onOpen: ({ listeners }) => {
      startTime = performance.now();
      listeners.add((event) => {
        if (event.type === "scored" && event.candidateId !== BASELINE_ID) firstScoreSeconds ??= getElapsedSeconds();
      });
      return undefined;
    },
  });
  assertRunFinished(state);
  return { totalSeconds: getElapsedSeconds(), firstScoreSeconds: firstScoreSeconds! };
}

function createCommand(baseUrl: string, modelPath: string): StartRunCommand {
  const taskSpec = {
    promptPath: path.join(REPOSITORY_ROOT, "examples/route-ticket.json"),
    datasetPath: path.join(REPOSITORY_ROOT, "examples/tickets.json"),
    options: {},
  };
  const models = convertToModelConfig({ blackBox: "timed", baseUrl, whiteBox: modelPath });
  return { kind: "optimize", taskSpec, models, useCache: false };
}

function getMockOutput(messages: Message[]): string {
  const row = rows.find(({ ticket }) => ticket === messages.at(-1)!.content);
  return row && hashToUnitInterval(messages) < MOCK_ACCURACY ? row.output : "unknown";
}

/** Calls `onComplete` with the duration of each inference call. */
function withTiming(model: SoftPromptModel, onComplete: (durationSeconds: number) => void): SoftPromptModel {
  const { identity, embeddingSize, contextSize } = model;
  const reportDuration = async <Result>(result: Promise<Result>): Promise<Result> => {
    onComplete(await measureSeconds(() => result));
    return result;
  };
  return {
    identity,
    embeddingSize,
    contextSize,
    countTokens: (text) => model.countTokens(text),
    generate: (...args) => reportDuration(model.generate(...args)),
    computeHiddenStates: (...args) => reportDuration(model.computeHiddenStates(...args)),
    computeLikelihoods: (...args) => reportDuration(model.computeLikelihoods(...args)),
  };
}

/** Trains on unprojected hidden states, with the 102 observations of the paper's median round. */
async function measureTrainingStepSeconds(embeddingSize: number): Promise<number> {
  const [observationCount, stepCount] = [102, 50];
  await loadTensorBackend();
  const network = new Network(embeddingSize, new Random(1, "recipe"));
  const inputs = tf.randomNormal([observationCount, embeddingSize]);
  const batch = {
    inputs,
    transposedInputs: tf.transpose(inputs),
    targets: tf.randomUniform([observationCount, 1]),
    sampleWeights: tf.ones([observationCount, 1]),
  };
  return (await measureSeconds(() => network.train(batch, 0.1, stepCount))) / stepCount;
}
