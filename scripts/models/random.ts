// Writes a GGUF with seeded random weights. It has the computation and cost of a trained model of the same shape.

import { range } from "es-toolkit";
import { Random } from "../../src/core/base/random.ts";
import { type Metadata, type Tensor, TensorType, TokenType, writeGguf } from "./gguf-writer.ts";

export type Architecture = "llama" | "qwen3" | "gemma3";

export interface ModelShape {
  layerCount: number;
  embeddingSize: number;
  headCount: number;
  feedForwardSize: number;
  /** The number of tokens. */
  vocabularySize: number;
}

export const TINY_SHAPE: ModelShape = {
  layerCount: 2,
  embeddingSize: 128,
  headCount: 2,
  feedForwardSize: 256,
  vocabularySize: 320,
};
/** The shape of SmolLM2-1.7B. */
export const LARGE_SHAPE: ModelShape = {
  layerCount: 24,
  embeddingSize: 2048,
  headCount: 32,
  feedForwardSize: 8192,
  vocabularySize: 49_152,
};

const CONTROL_TOKENS = ["<|end|>", "<|start|>"];
const CHAT_TEMPLATE =
  "{% for m in messages %}<|start|>{{ m.role }}\n{{ m.content }}<|end|>{% endfor %}{% if add_generation_prompt %}<|start|>assistant\n{% endif %}";
/** Each matrix is a cyclic slice of this many normal samples, which is much faster than sampling every weight. */
const SAMPLE_COUNT = 1_000_003;

export function writeRandomModel(file: string, architecture: Architecture, shape: ModelShape): Promise<void> {
  const { layerCount, embeddingSize, feedForwardSize, vocabularySize } = shape;
  const maxTensorBytes =
    2 ** 20 + embeddingSize * (2 * vocabularySize + layerCount * (4 * embeddingSize + 3 * feedForwardSize));
  return writeGguf(file, createMetadata(architecture, shape), generateTensors(architecture, shape), maxTensorBytes);
}

function createMetadata(architecture: Architecture, shape: ModelShape): Metadata {
  const tokens = [...CONTROL_TOKENS, ...createByteTokens(), "Ġt"];
  while (tokens.length < shape.vocabularySize) tokens.push(`Ġw${tokens.length}`);
  const sizes = {
    block_count: shape.layerCount,
    context_length: 8192,
    embedding_length: shape.embeddingSize,
    feed_forward_length: shape.feedForwardSize,
    "attention.head_count": shape.headCount,
    "attention.head_count_kv": shape.headCount,
  };
  return {
    "general.architecture": architecture,
    ...Object.fromEntries(Object.entries(sizes).map(([name, size]) => [`${architecture}.${name}`, BigInt(size)])),
    [`${architecture}.attention.layer_norm_rms_epsilon`]: 1e-6,
    "tokenizer.chat_template": CHAT_TEMPLATE,
    "tokenizer.ggml.model": "gpt2",
    "tokenizer.ggml.pre": "gpt-2",
    "tokenizer.ggml.tokens": tokens,
    "tokenizer.ggml.token_type": Int32Array.from(tokens, (_, id) =>
      id < CONTROL_TOKENS.length ? TokenType.control : TokenType.normal,
    ),
    "tokenizer.ggml.merges": ["Ġ t"],
    "tokenizer.ggml.bos_token_id": 1n,
    "tokenizer.ggml.eos_token_id": 0n,
  };
}

function* generateTensors(architecture: Architecture, shape: ModelShape): Generator<Tensor> {
  const { layerCount, embeddingSize, headCount, feedForwardSize, vocabularySize } = shape;
  const random = new Random(1, architecture);
  const samples = new Float32Array(SAMPLE_COUNT).map(() => random.nextNormal());
  const createMatrix = (
    name: string,
    columnCount: number,
    rowCount: number,
    type: number = TensorType.q4_0,
  ): Tensor => {
    const offset = random.nextInt(SAMPLE_COUNT);
    const values = new Float32Array(columnCount * rowCount);
    for (let i = 0; i < values.length; i++) values[i] = samples[(offset + i) % SAMPLE_COUNT]! / Math.sqrt(columnCount);
    return { name: `${name}.weight`, type, columnCount, values };
  };
  const createNorm = (name: string, columnCount = embeddingSize): Tensor => ({
    name: `${name}.weight`,
    type: TensorType.f32,
    columnCount,
    values: new Float32Array(columnCount).fill(1),
  });
  yield createMatrix("token_embd", embeddingSize, vocabularySize, TensorType.q8_0);
  yield createNorm("output_norm");
  for (const prefix of range(layerCount).map((layerIndex) => `blk.${layerIndex}.`)) {
    for (const name of ["attn_q", "attn_k", "attn_v", "attn_output"])
      yield createMatrix(prefix + name, embeddingSize, embeddingSize);
    for (const name of ["ffn_gate", "ffn_up"]) yield createMatrix(prefix + name, embeddingSize, feedForwardSize);
    yield createMatrix(`${prefix}ffn_down`, feedForwardSize, embeddingSize);
    for (const name of ["attn_norm", "ffn_norm"]) yield createNorm(prefix + name);
    if (architecture !== "llama")
      for (const name of ["attn_q_norm", "attn_k_norm"]) yield createNorm(prefix + name, embeddingSize / headCount);
    if (architecture === "gemma3")
      for (const name of ["post_attention_norm", "post_ffw_norm"]) yield createNorm(prefix + name);
  }
}

/** GPT-2's byte-level alphabet: a printable byte maps to the same code point, and the others to U+0100 onward. */
function createByteTokens(): string[] {
  let nextCodePoint = 256;
  return range(256).map((byte) =>
    String.fromCodePoint((byte > 32 && byte < 127) || (byte > 160 && byte !== 173) ? byte : nextCodePoint++),
  );
}
