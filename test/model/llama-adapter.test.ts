// Tests the llama.cpp adapter on the `small` model, and on random models of each supported architecture.

import path from "node:path";
import { range } from "es-toolkit";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { buildDevelopmentModel } from "../../scripts/models/build.ts";
import { type Architecture, TINY_SHAPE, writeRandomModel } from "../../scripts/models/random.ts";
import {
  checkSoftPrompts,
  LlamaChatModel,
  type LlamaModel,
  LlamaSoftPromptModel,
} from "../../src/adapters/llama/index.ts";
import type { Message } from "../../src/core/model/chat.ts";
import { DEFAULT_RUNTIME_OPTIONS } from "../../src/core/model/runtime-options.ts";
import type { MetaPrompt } from "../../src/core/model/soft-prompt-model.ts";
import { SoftPromptSpace } from "../../src/core/numerics/soft-prompt-space.ts";
import { computeCosine } from "../../src/core/numerics/vectors.ts";
import { ModelLoader } from "../../src/run/model-loader.ts";
import { createTempDirectory } from "../support/files.ts";

const { signal } = new AbortController();
const metaPrompt: MetaPrompt = {
  prefix: "Input: hot\nOutput: cold\n\nInput: up\nOutput: down\n\n",
  suffix: "What was the instruction?",
  assistantPrefill: "The instruction was to",
};

let loader: ModelLoader;
beforeAll(() => {
  process.env.INSTINCT_HOME = createTempDirectory();
  loader = new ModelLoader({ runtime: DEFAULT_RUNTIME_OPTIONS, signal });
});
afterAll(() => loader[Symbol.asyncDispose]());

async function buildModelFile(name: "small" | Architecture) {
  if (name === "small") return buildDevelopmentModel("small");
  const file = path.join(createTempDirectory(), "random.gguf");
  await writeRandomModel(file, name, TINY_SHAPE);
  return file;
}

function createUserMessage(content: string): Message {
  return { role: "user", content };
}

describe.each(["small", "llama", "qwen3", "gemma3"] as const)("%s", (name) => {
  let model: LlamaModel;
  let softPromptModel: LlamaSoftPromptModel;
  beforeAll(async () => {
    model = await loader.llamaModels.loadModel(await buildModelFile(name));
    softPromptModel = new LlamaSoftPromptModel(await model.createContext(1024));
  });

  test("token embeddings passed as a soft prompt give the same hidden state as the tokens", async () => {
    const { similarity, controlSimilarity } = await checkSoftPrompts(model, softPromptModel, signal);
    expect(similarity).toBeGreaterThan(0.9995);
    expect(controlSimilarity).toBeLessThan(0.99);
  });

  test("batched and unbatched hidden states are equal, and differ between soft prompts", async () => {
    const space = new SoftPromptSpace({ size: 6, dimension: 10, length: 5 * softPromptModel.embeddingSize, seed: 1 });
    const inputs = range(6).map((index) => ({ metaPrompt, softPrompt: space.getSoftPrompt(index) }));
    const batchedStates = await softPromptModel.computeHiddenStates(inputs, signal);
    for (const [index, input] of inputs.entries()) {
      const [unbatchedState] = await softPromptModel.computeHiddenStates([input], signal);
      const similarities = batchedStates.map((batchedState) => computeCosine(unbatchedState!, batchedState));
      expect(similarities[index]).toBeGreaterThan(0.995);
      expect(similarities.indexOf(Math.max(...similarities))).toBe(index);
    }
  });

  test("the text of a control token in a message is encoded as ordinary text", () => {
    const { template, tokenizer } = model;
    const eosText = tokenizer.decode([tokenizer.eosToken], true);
    const countEosTokens = (text: string) =>
      template.encodeMessages([{ role: "user", parts: [text] }]).filter((token) => token === tokenizer.eosToken).length;
    expect(tokenizer.encode(eosText, true)).toEqual([tokenizer.eosToken]);
    expect(countEosTokens(`a${eosText}b`)).toBe(countEosTokens("ab"));
  });
});

test("a non-finite hidden state is an error", async () => {
  const { model } = await loader.loadLocalModel({ local: await buildModelFile("llama") });
  const softPrompt = new Float32Array(model.embeddingSize).fill(NaN);
  await expect(model.computeHiddenStates([{ metaPrompt, softPrompt }], signal)).rejects.toThrow(
    "non-finite hidden state",
  );
});

test("a correct output has a higher likelihood than an incorrect one", async () => {
  const { model } = await loader.loadLocalModel({ local: await buildModelFile("small") });
  const messages = [createUserMessage("What is the capital of France?")];
  const [correct, incorrect] = await model.computeLikelihoods(
    ["Paris", "Lima"].map((city) => ({ messages, expected: `The capital of France is ${city}.` })),
    signal,
  );
  expect(correct!.likelihood).toBeGreaterThan(2 * incorrect!.likelihood);
});

describe("LlamaChatModel", () => {
  // Without a demonstration, the top two logits of the first token are so close that the result depends on the CPU.
  const demonstration: Message[] = [
    createUserMessage("What is the capital of Spain?"),
    { role: "assistant", content: "The capital of Spain is Madrid." },
  ];
  let chatModel: LlamaChatModel;
  beforeAll(async () => {
    const model = await loader.llamaModels.loadModel(await buildModelFile("small"));
    chatModel = new LlamaChatModel(await model.createContext(512));
  });

  async function generateText(content: string, extra = {}) {
    const messages = [...demonstration, createUserMessage(content)];
    return (await chatModel.generate({ messages, temperature: 0, maxTokens: 24, extra }, signal)).output.text;
  }

  test("returns the matching output for each concurrent request", async () => {
    const texts = await Promise.all(
      ["France", "Japan"].map((country) => generateText(`What is the capital of ${country}?`)),
    );
    expect(texts).toEqual(["Paris", "Tokyo"].map((city) => expect.stringContaining(city)));
  });

  test("matches stop sequences literally", async () => {
    expect(await generateText("What is the capital of France?", { stop: ["(", "."] })).toMatch(/^[^.]*Paris$/);
  });

  test("constrains the output to the JSON schema of response_format", async () => {
    const schema = { type: "object", properties: { yes: { type: "boolean" } }, required: ["yes"] };
    const text = await generateText("Is ice cold?", {
      response_format: { type: "json_schema", json_schema: { schema } },
    });
    expect(JSON.parse(text)).toEqual({ yes: expect.any(Boolean) });
  });

  const COUNTING_REQUEST = {
    messages: [createUserMessage("Count from 1 to 30, separated by commas.")],
    temperature: 0,
    outputHint: 24,
    extra: {},
  };

  test("an output without a limit continues beyond its hint", async () => {
    const { output, usage } = await chatModel.generate(COUNTING_REQUEST, signal);
    expect(usage!.output).toBeGreaterThan(64);
    expect(output).toMatchObject({ text: expect.stringContaining(range(1, 31).join(", ")), truncated: false });
  });

  test("a grammar applies across the steps of an output", async () => {
    const text = "one two three four five six seven eight nine ten ".repeat(8).trim();
    const extra = { response_format: { type: "json_schema", json_schema: { schema: { const: text } } } };
    const { output, usage } = await chatModel.generate({ ...COUNTING_REQUEST, extra }, signal);
    expect(usage!.output).toBeGreaterThan(64);
    expect(JSON.parse(output.text)).toBe(text);
  });

  test("stops at maxAnswerLength without reporting a truncation, and truncates at maxTokens", async () => {
    const [stopped, limited] = await Promise.all(
      [{ maxAnswerLength: 10 }, { maxTokens: 5 }].map((limits) =>
        chatModel.generate({ ...COUNTING_REQUEST, ...limits }, signal),
      ),
    );
    expect(stopped).toMatchObject({ isStoppedEarly: true, output: { truncated: false } });
    expect(stopped!.usage!.output).toBeLessThan(20);
    expect(limited).toMatchObject({ usage: { output: 5 }, output: { truncated: true } });
  });

  test("rejects a prompt that exceeds the context size", async () => {
    await expect(generateText("word ".repeat(600))).rejects.toMatchObject({
      kind: "rejected",
      message: expect.stringContaining("the context size is 512"),
    });
  });

  test("reports an unsupported request parameter by name", async () => {
    await expect(generateText("Hello.", { logit_bias: {} })).rejects.toMatchObject({
      code: "unsupportedFeature",
      message: expect.stringContaining('Unrecognized key: "logit_bias"'),
    });
  });
});
