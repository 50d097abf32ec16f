// Measures hidden states and generation for batched inputs with a shared prefix, against one full forward pass per input.

import { range } from "es-toolkit";
import { LlamaSoftPromptModel } from "../../src/adapters/llama/index.ts";
import { CONTEXT_SIZES } from "../../src/adapters/llama/model-pool.ts";
import type { SoftPromptInput, SoftPromptModel } from "../../src/core/model/soft-prompt-model.ts";
import { SoftPromptSpace } from "../../src/core/numerics/soft-prompt-space.ts";
import { PAPER_PREFILL } from "../../src/core/search/meta-prompts.ts";
import type { ModelLoader } from "../../src/run/model-loader.ts";
import { formatNumber, type Measurement, measureSeconds, NEVER_ABORTED_SIGNAL } from "./measurement.ts";

const HIDDEN_STATE_BATCH_SIZE = 128;
const GENERATION_BATCH_SIZE = 32;
const SEQUENTIAL_INPUT_COUNT = 4;

export async function measureSoftPromptModel(models: ModelLoader, modelPath: string): Promise<Measurement[]> {
  const model = await loadUncachedModel(models, modelPath);
  const fullPassSeconds = await measureFullPassSeconds(model);
  const sharedPrefixInputs = createInputs(model, HIDDEN_STATE_BATCH_SIZE, "prefix");
  const computeBatch = (): Promise<unknown> => model.computeHiddenStates(sharedPrefixInputs, NEVER_ABORTED_SIGNAL);
  const generateBatch = (inputs: SoftPromptInput[]): Promise<unknown> =>
    model.generate(
      inputs.map((input) => ({ ...input, maxTokens: 16 })),
      NEVER_ABORTED_SIGNAL,
    );
  // The untimed calls are warm-up.
  await computeBatch();
  const hiddenStateSeconds = await measureSeconds(computeBatch);
  for (const count of [1, GENERATION_BATCH_SIZE]) await generateBatch(sharedPrefixInputs.slice(0, count));
  const sequentialSeconds = await measureSeconds(async () => {
    for (const input of createInputs(model, SEQUENTIAL_INPUT_COUNT, "suffix")) await generateBatch([input]);
  });
  const batchedSeconds = await measureSeconds(() => generateBatch(sharedPrefixInputs.slice(0, GENERATION_BATCH_SIZE)));
  return [
    ["Device", await (await models.llamaModels.loadModel(modelPath)).describeDevice()],
    [
      "A feature, against one full pass an arm (300 exemplar tokens)",
      formatSpeedup(hiddenStateSeconds / HIDDEN_STATE_BATCH_SIZE, fullPassSeconds),
    ],
    [
      "Writing up to 16 tokens, against one arm at a time",
      formatSpeedup(batchedSeconds / GENERATION_BATCH_SIZE, sequentialSeconds / SEQUENTIAL_INPUT_COUNT),
    ],
  ];
}

/** Unlike `ModelLoader.loadLocalModel`, bypasses the feature cache. */
export async function loadUncachedModel(models: ModelLoader, modelPath: string): Promise<SoftPromptModel> {
  const model = await models.llamaModels.loadModel(modelPath);
  return new LlamaSoftPromptModel(await model.createContext(CONTEXT_SIZES.softPrompt));
}

/** Returns the time per input with the paper's layout: the soft prompt precedes the examples, so no prefix is shared. */
export async function measureFullPassSeconds(model: SoftPromptModel): Promise<number> {
  const [warmUpInput, ...inputs] = createInputs(model, SEQUENTIAL_INPUT_COUNT + 1, "suffix");
  await model.computeHiddenStates([warmUpInput!], NEVER_ABORTED_SIGNAL);
  const totalSeconds = await measureSeconds(async () => {
    for (const input of inputs) await model.computeHiddenStates([input], NEVER_ABORTED_SIGNAL);
  });
  return totalSeconds / SEQUENTIAL_INPUT_COUNT;
}

/** Each input has its own soft prompt, and the same 300 tokens of examples in the meta-prompt's `examplesField`. */
function createInputs(model: SoftPromptModel, count: number, examplesField: "prefix" | "suffix"): SoftPromptInput[] {
  let examples = "";
  for (let operand = 11; model.countTokens(examples) < 300; operand += 7)
    examples += `Input: ${operand} ${operand + 4}\nOutput: ${2 * operand + 4}\n\n`;
  const space = new SoftPromptSpace({ size: count, dimension: 10, length: 5 * model.embeddingSize, seed: 1 });
  return range(count).map((index) => ({
    metaPrompt: { prefix: "", suffix: "", assistantPrefill: PAPER_PREFILL, [examplesField]: examples },
    softPrompt: space.getSoftPrompt(index),
  }));
}

function formatSpeedup(durationSeconds: number, referenceSeconds: number): string {
  const speedup = formatNumber(referenceSeconds / durationSeconds);
  return `${formatNumber(1000 * durationSeconds)} ms against ${formatNumber(1000 * referenceSeconds)} ms: ${speedup}×`;
}
