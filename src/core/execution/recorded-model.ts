// Routes every computation of a `SoftPromptModel` through the recorder. Its results vary with the processor and the batch.

import { z } from "zod";
import { digest, digestFloats } from "../base/digest.ts";
import type { GenerationRequest, SoftPromptModel } from "../model/soft-prompt-model.ts";
import type { RunRecorder } from "./run-recorder.ts";

const Vector = z.custom<Float32Array>((value) => value instanceof Float32Array);
const Generations = z.array(z.object({ text: z.string(), truncated: z.boolean() }));
const HiddenStates = z.array(Vector);
const Likelihoods = z.array(z.object({ hiddenState: Vector, likelihood: z.number() }));

export function withRecording(model: SoftPromptModel, recorder: RunRecorder): SoftPromptModel {
  const { identity, embeddingSize, contextSize } = model;
  // The key omits `identity`, so that a run replays after its model file is moved or downloaded again.
  const record = <Result>(
    kind: string,
    batch: unknown[],
    resultSchema: z.ZodType<Result>,
    execute: () => Promise<Result>,
  ): Promise<Result> =>
    recorder.recordOnce({ kind, key: digest([embeddingSize, batch]), resultSchema, isTemporary: true }, execute);
  return {
    identity,
    embeddingSize,
    contextSize,
    countTokens: (text) => model.countTokens(text),
    generate: (requests, signal) =>
      record("generation", requests.map(serializeInput), Generations, () => model.generate(requests, signal)),
    computeHiddenStates: (inputs, signal) =>
      record("hiddenStates", inputs.map(serializeInput), HiddenStates, () => model.computeHiddenStates(inputs, signal)),
    computeLikelihoods: (requests, signal) =>
      record("likelihoods", requests, Likelihoods, () => model.computeLikelihoods(requests, signal)),
  };
}

function serializeInput({ softPrompt, ...input }: Partial<GenerationRequest>): unknown {
  return [input, softPrompt && digestFloats(softPrompt)];
}
