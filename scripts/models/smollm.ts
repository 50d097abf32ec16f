// Downloads the configuration, tokenizer and safetensors of a SmolLM2 or SmolLM3 model, and converts them to GGUF.

import { readFileSync, statSync } from "node:fs";
import path from "node:path";
import { sumBy, uniq } from "es-toolkit";
import { z } from "zod";
import { type Metadata, type Tensor, TensorType, TokenType, writeGguf } from "./gguf-writer.ts";
import { readSafetensors } from "./safetensors.ts";

const SHARD_INDEX_FILE = "model.safetensors.index.json";
const TEMPLATE_FILE = "chat_template.jinja";

/** Keyed by `model_type` in config.json, which is also the GGUF architecture. SmolLM2 is `llama`. */
const ARCHITECTURES = {
  llama: { preTokenizer: "smollm", isSharded: false, hasTemplateFile: false },
  smollm3: { preTokenizer: "smaug-bpe", isSharded: true, hasTemplateFile: true },
};

/** Replaces the current date in SmolLM3's system message, so that outputs do not change from one day to the next. */
const TEMPLATE_DATE = "08 July 2025";

const TENSOR_NAMES: Record<string, string> = {
  embed_tokens: "token_embd",
  norm: "output_norm",
  input_layernorm: "attn_norm",
  q_proj: "attn_q",
  k_proj: "attn_k",
  v_proj: "attn_v",
  o_proj: "attn_output",
  post_attention_layernorm: "ffn_norm",
  gate_proj: "ffn_gate",
  up_proj: "ffn_up",
  down_proj: "ffn_down",
};

/** `Metadata` represents a uint32 as a bigint. */
const Uint32 = z.int().transform(BigInt);
const ModelConfig = z.object({
  model_type: z.enum(["llama", "smollm3"]),
  num_hidden_layers: Uint32,
  max_position_embeddings: Uint32,
  hidden_size: Uint32,
  intermediate_size: Uint32,
  num_attention_heads: Uint32,
  num_key_value_heads: Uint32,
  bos_token_id: Uint32,
  eos_token_id: Uint32,
  rope_theta: z.number(),
  rms_norm_eps: z.number(),
});
type ModelConfig = z.infer<typeof ModelConfig>;

const TokenizerFile = z.object({
  added_tokens: z.array(z.object({ id: z.int(), content: z.string(), special: z.boolean() })),
  model: z.object({
    vocab: z.record(z.string(), z.int()),
    merges: z.array(z.union([z.string(), z.array(z.string())])),
  }),
});
const TokenizerConfig = z.object({ chat_template: z.string() });
/** A shard name is used as a local file name, so it must not contain a path separator. */
const ShardIndex = z.object({ weight_map: z.record(z.string(), z.string().regex(/^[\w.-]+\.safetensors$/)) });

/** Calls `downloadFile` for each file that `convertSmolLm` reads. `downloadFile` must save it in `directory`. */
export async function downloadSmolLm(
  directory: string,
  downloadFile: (fileName: string) => Promise<void>,
): Promise<void> {
  await downloadFile("config.json");
  const config = readJson(directory, "config.json", ModelConfig);
  const { isSharded, hasTemplateFile } = ARCHITECTURES[config.model_type];
  await downloadFile("tokenizer.json");
  await downloadFile(hasTemplateFile ? TEMPLATE_FILE : "tokenizer_config.json");
  if (isSharded) await downloadFile(SHARD_INDEX_FILE);
  for (const shardName of listShardNames(directory, config)) await downloadFile(shardName);
}

/** `layerType` is the `TensorType` of the layers' matrices. Token embeddings are always Q8_0, and norms F32. */
export async function convertSmolLm(sourceDirectory: string, outputFile: string, layerType: number): Promise<void> {
  const config = readJson(sourceDirectory, "config.json", ModelConfig);
  const architecture = config.model_type;
  const headSize = config.hidden_size / config.num_attention_heads;
  const metadata: Metadata = {
    "general.architecture": architecture,
    [`${architecture}.block_count`]: config.num_hidden_layers,
    [`${architecture}.context_length`]: config.max_position_embeddings,
    [`${architecture}.embedding_length`]: config.hidden_size,
    [`${architecture}.feed_forward_length`]: config.intermediate_size,
    [`${architecture}.attention.head_count`]: config.num_attention_heads,
    [`${architecture}.attention.head_count_kv`]: config.num_key_value_heads,
    [`${architecture}.attention.layer_norm_rms_epsilon`]: config.rms_norm_eps,
    [`${architecture}.rope.dimension_count`]: headSize,
    [`${architecture}.rope.freq_base`]: config.rope_theta,
    ...readTokenizerMetadata(sourceDirectory, config),
  };
  const shardFiles = listShardNames(sourceDirectory, config).map((name) => path.join(sourceDirectory, name));
  const sourceBytes = sumBy(shardFiles, (file) => statSync(file).size);
  await writeGguf(outputFile, metadata, convertTensors(shardFiles, layerType, Number(headSize)), sourceBytes);
}

function readJson<T>(directory: string, fileName: string, schema: z.ZodType<T>): T {
  return schema.parse(JSON.parse(readFileSync(path.join(directory, fileName), "utf8")));
}

function listShardNames(directory: string, config: ModelConfig): string[] {
  if (!ARCHITECTURES[config.model_type].isSharded) return ["model.safetensors"];
  return uniq(Object.values(readJson(directory, SHARD_INDEX_FILE, ShardIndex).weight_map)).toSorted();
}

function readTokenizerMetadata(directory: string, config: ModelConfig): Metadata {
  const { added_tokens: addedTokens, model } = readJson(directory, "tokenizer.json", TokenizerFile);
  const tokens: { text: string; type: number }[] = [];
  for (const [text, id] of Object.entries(model.vocab)) tokens[id] = { text, type: TokenType.normal };
  // SmolLM2 also lists its added tokens in model.vocab. SmolLM3 does not.
  for (const { id, content, special } of addedTokens)
    tokens[id] = { text: content, type: special ? TokenType.control : TokenType.userDefined };
  return {
    "tokenizer.chat_template": readChatTemplate(directory, config),
    "tokenizer.ggml.model": "gpt2",
    "tokenizer.ggml.pre": ARCHITECTURES[config.model_type].preTokenizer,
    "tokenizer.ggml.tokens": tokens.map(({ text }) => text),
    "tokenizer.ggml.token_type": Int32Array.from(tokens, ({ type }) => type),
    "tokenizer.ggml.merges": model.merges.map((merge) => (typeof merge === "string" ? merge : merge.join(" "))),
    "tokenizer.ggml.bos_token_id": config.bos_token_id,
    "tokenizer.ggml.eos_token_id": config.eos_token_id,
    "tokenizer.ggml.add_bos_token": false,
  };
}

function readChatTemplate(directory: string, config: ModelConfig): string {
  const template = ARCHITECTURES[config.model_type].hasTemplateFile
    ? readFileSync(path.join(directory, TEMPLATE_FILE), "utf8")
    : readJson(directory, "tokenizer_config.json", TokenizerConfig).chat_template;
  return template.replaceAll(/strftime_now\([^)]*\)/g, JSON.stringify(TEMPLATE_DATE));
}

function* convertTensors(shardFiles: string[], layerType: number, headSize: number): Generator<Tensor> {
  for (const file of shardFiles) {
    for (const { name, shape, values } of readSafetensors(file)) {
      const [, layerIndex, moduleName] = /^model\.(?:layers\.(\d+)\.)?(?:\w+\.)?(\w+)\.weight$/.exec(name) ?? [];
      if (moduleName === undefined) continue;
      const columnCount = shape.at(-1)!;
      const isRotary = moduleName === "q_proj" || moduleName === "k_proj";
      yield {
        name: `${layerIndex === undefined ? "" : `blk.${layerIndex}.`}${TENSOR_NAMES[moduleName]}.weight`,
        type: shape.length === 1 ? TensorType.f32 : layerIndex === undefined ? TensorType.q8_0 : layerType,
        columnCount,
        values: isRotary ? permuteRotaryRows(values, columnCount, headSize) : values,
      };
    }
  }
}

/** RoPE pairs row i of a head with row i + headSize / 2 in Transformers, and row 2i with row 2i + 1 in llama.cpp. */
function permuteRotaryRows(values: Float32Array, columnCount: number, headSize: number): Float32Array {
  const permuted = new Float32Array(values.length);
  const pairCount = headSize / 2;
  for (let row = 0; row < values.length / columnCount; row++) {
    const rowInHead = row % headSize;
    const targetRow = row - rowInHead + 2 * (rowInHead % pairCount) + Math.floor(rowInHead / pairCount);
    permuted.set(values.subarray(row * columnCount, (row + 1) * columnCount), targetRow * columnCount);
  }
  return permuted;
}
