// Tests prefix reuse and eviction against a real KV cache, on a tiny random model.

import path from "node:path";
import { range, sumBy } from "es-toolkit";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { TINY_SHAPE, writeRandomModel } from "../../scripts/models/random.ts";
import { type BatchEntry, LlamaContext } from "../../src/adapters/llama/context.ts";
import { LlamaModelPool } from "../../src/adapters/llama/model-pool.ts";
import type { LlamaModel } from "../../src/adapters/llama/model.ts";
import { PrefixCache } from "../../src/adapters/llama/prefix-cache.ts";
import { Random } from "../../src/core/base/random.ts";
import { DEFAULT_RUNTIME_OPTIONS } from "../../src/core/model/runtime-options.ts";
import { computeCosine } from "../../src/core/numerics/vectors.ts";
import { createTempDirectory } from "../support/files.ts";

/** llama.cpp rounds a context size up to a multiple of 256, so at this size a leaked cell causes a real overflow. */
const SMALL_CONTEXT_SIZE = 256;
const LARGE_CONTEXT_SIZE = 4096;
const MAX_BATCH_SIZE = 4;
/** Evaluated after each prompt, in place of generated tokens. */
const CONTINUATION = [40, 41, 42];
/** Results are not bit-identical, because the layout of the KV cache affects floating-point rounding. */
const MIN_SIMILARITY = 0.995;

const { signal } = new AbortController();

let pool: LlamaModelPool;
let model: LlamaModel;
beforeAll(async () => {
  const directory = createTempDirectory();
  const file = path.join(directory, "tiny.gguf");
  await writeRandomModel(file, "llama", TINY_SHAPE);
  pool = new LlamaModelPool(DEFAULT_RUNTIME_OPTIONS, { directory, signal, onProgress: () => {} });
  model = await pool.loadModel(file);
});
afterAll(() => pool[Symbol.asyncDispose]());

async function createTestCache(contextSize: number) {
  const context = (await LlamaContext.create(model, contextSize, MAX_BATCH_SIZE))!;
  onTestFinished(() => context.dispose());
  const cache = new PrefixCache(context);
  const evaluateEntries = vi.spyOn(context, "evaluateEntries");

  /** Returns the hidden state after each prompt's continuation, and the number of positions that were prefilled. */
  async function evaluatePrompts(...prompts: number[][]) {
    evaluateEntries.mockClear();
    const hiddenStates: Float32Array[] = [];
    const requests = prompts.map((prompt) => ({ prompt, maxNewTokens: CONTINUATION.length }));
    await cache.processRequests(requests, signal, (batch) => {
      const entries = batch.flatMap(({ lastEntry }) =>
        [lastEntry.token, ...CONTINUATION].map((token, index): BatchEntry => ({
          sequenceId: lastEntry.sequenceId,
          position: lastEntry.position + index,
          token,
          onOutput: index === CONTINUATION.length ? (output) => hiddenStates.push(output.getHiddenState()) : undefined,
        })),
      );
      return context.evaluateEntries(entries, signal, true);
    });
    const evaluatedCount = sumBy(evaluateEntries.mock.calls, ([entries]) => entries.length);
    return { hiddenStates, prefilledCount: evaluatedCount - prompts.length * (1 + CONTINUATION.length) };
  }

  const countPrefilledTokens = async (...prompts: number[][]) => (await evaluatePrompts(...prompts)).prefilledCount;
  return { context, cache, evaluatePrompts, countPrefilledTokens };
}

function createTokens(random: Random, length: number) {
  return range(length).map(() => random.nextInt(TINY_SHAPE.vocabularySize));
}

/** Returns a prompt with `prefillLength` tokens before its last. Prompts with different ids share no prefix. */
function createPrompt(id: number, prefillLength: number) {
  return [id, ...createTokens(new Random(id, "prompt"), prefillLength)];
}

test("a shared prefix is evaluated once, within a batch and across batches", async () => {
  const { countPrefilledTokens } = await createTestCache(SMALL_CONTEXT_SIZE);
  const prefix = createTokens(new Random(1, "prefix"), 60);
  const prompts = range(4).map((id) => [...prefix, ...createPrompt(id, 10)]);
  expect(await countPrefilledTokens(...prompts.slice(0, 3))).toBe(60 + 3 * 10);
  expect(await countPrefilledTokens(prompts[3]!)).toBe(10);
  expect(await countPrefilledTokens(...prompts)).toBe(0);
});

test("when the context is full, the sequence that is cheapest to evaluate again is evicted", async () => {
  const { countPrefilledTokens } = await createTestCache(SMALL_CONTEXT_SIZE);
  const [longPrompt, shortPrompt] = [createPrompt(1, 120), createPrompt(2, 60)];
  expect(await countPrefilledTokens(longPrompt, shortPrompt)).toBe(180);
  expect(await countPrefilledTokens(createPrompt(3, 100))).toBe(100);
  expect(await countPrefilledTokens(longPrompt)).toBe(0);
  expect(await countPrefilledTokens(shortPrompt)).toBe(60);
});

test("at the sequence limit, the sequence whose prefix is being shared is not the one evicted", async () => {
  const { context, evaluatePrompts, countPrefilledTokens } = await createTestCache(LARGE_CONTEXT_SIZE);
  // The first prompt is the shortest, so it has the lowest eviction priority.
  const prompts = range(context.maxSequenceCount).map((id) => createPrompt(id, id === 0 ? 10 : 20));
  const initial = await evaluatePrompts(...prompts);
  const repeated = await evaluatePrompts(prompts[0]!);
  expect(repeated.prefilledCount).toBe(0);
  expect(computeCosine(repeated.hiddenStates[0]!, initial.hiddenStates[0]!)).toBeGreaterThan(MIN_SIMILARITY);
  expect(await countPrefilledTokens(prompts[1]!)).toBe(20);
});

test.each([
  { limit: "context size", contextSize: SMALL_CONTEXT_SIZE },
  { limit: "sequence limit", contextSize: LARGE_CONTEXT_SIZE },
])("hidden states after evictions at the $limit equal those from an empty cache", async ({ contextSize }) => {
  const { evaluatePrompts } = await createTestCache(contextSize);
  const reference = await createTestCache(LARGE_CONTEXT_SIZE);
  const random = new Random(1, "prompts");
  const prefixes = range(6).map(() => createTokens(random, 70));
  const createOverlappingPrompt = () => [
    ...prefixes[random.nextInt(prefixes.length)]!.slice(0, 10 + random.nextInt(60)),
    ...createTokens(random, 2 + random.nextInt(12)),
  ];
  const promptGroups = range(40).map(() => range(1 + random.nextInt(6)).map(createOverlappingPrompt));

  /** Evaluates every group, checks each hidden state, and returns the number of prefilled positions. */
  async function verifyPromptGroups() {
    let totalPrefilledCount = 0;
    for (const prompts of promptGroups) {
      const { hiddenStates, prefilledCount } = await evaluatePrompts(...prompts);
      totalPrefilledCount += prefilledCount;
      for (const [index, prompt] of prompts.entries()) {
        reference.cache.clear();
        const [expected] = (await reference.evaluatePrompts(prompt)).hiddenStates;
        expect(computeCosine(hiddenStates[index]!, expected!)).toBeGreaterThan(MIN_SIMILARITY);
      }
    }
    return totalPrefilledCount;
  }

  const uncachedCount = sumBy(promptGroups.flat(), (prompt) => prompt.length - 1);
  expect(await verifyPromptGroups()).toBeLessThan(0.8 * uncachedCount);
  // Without evictions, a second pass over the same prompts would prefill nothing.
  expect(await verifyPromptGroups()).toBeGreaterThan(0);
});
