// Caches a `SoftPromptModel`'s results per request, across runs.

import { zip } from "es-toolkit";
import { digest } from "../../core/base/digest.ts";
import type { KeyValueStore } from "../../core/model/services.ts";
import type { SoftPromptModel } from "../../core/model/soft-prompt-model.ts";
import { type FeatureFormat, GENERATION_FORMAT, HIDDEN_STATE_FORMAT, LIKELIHOOD_FORMAT } from "../../formats/caches.ts";

type BatchMethod<Request, Result> = (requests: Request[], signal: AbortSignal) => Promise<Result[]>;

export function withFeatureCache(model: SoftPromptModel, store: KeyValueStore): SoftPromptModel {
  const { identity, embeddingSize, contextSize } = model;
  const cacheMethod =
    <Request, Result>(
      format: FeatureFormat<Request, Result>,
      compute: BatchMethod<Request, Result>,
    ): BatchMethod<Request, Result> =>
    async (requests, signal) => {
      const entries = requests.map((request) => {
        const key = digest([identity, contextSize, format.kind, format.encodeRequest(request)]);
        return { request, key, result: format.schema.safeParse(store.get(key)).data };
      });
      const misses = entries.filter(({ result }) => result === undefined);
      const computed =
        misses.length > 0
          ? await compute(
              misses.map(({ request }) => request),
              signal,
            )
          : [];
      for (const [entry, result] of zip(misses, computed)) {
        entry.result = result;
        store.set(entry.key, format.encodeResult(result));
      }
      return entries.map(({ result }) => result!);
    };
  return {
    identity,
    embeddingSize,
    contextSize,
    countTokens: (text) => model.countTokens(text),
    generate: cacheMethod(GENERATION_FORMAT, model.generate.bind(model)),
    computeHiddenStates: cacheMethod(HIDDEN_STATE_FORMAT, model.computeHiddenStates.bind(model)),
    computeLikelihoods: cacheMethod(LIKELIHOOD_FORMAT, model.computeLikelihoods.bind(model)),
  };
}
