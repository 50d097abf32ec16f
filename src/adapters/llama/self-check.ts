// Verifies soft prompts on a model: replacing tokens with their embeddings must not change the final hidden state.

import { open } from "node:fs/promises";
import koffi from "koffi";
import { computeCosine } from "../../core/numerics/vectors.ts";
import type { InputToken } from "./chat-template.ts";
import type { LlamaModel } from "./model.ts";
import type { LlamaSoftPromptModel } from "./soft-prompt-model.ts";

export interface SelfCheckResult {
  isPassed: boolean;
  /** The cosine similarity between the hidden state for the tokens and that for their embeddings. */
  similarity: number;
  /** The same similarity with the embeddings of different tokens. It must be lower than `similarity`. */
  controlSimilarity: number;
}

const MIN_SIMILARITY = 0.999;
const MIN_CONTROL_MARGIN = 0.001;
/** These architectures multiply token embeddings by √embeddingSize, but do not scale input embeddings. */
const SCALED_EMBEDDING_ARCHITECTURES = /^gemma[3-9]/;

export async function checkSoftPrompts(
  model: LlamaModel,
  softPromptModel: LlamaSoftPromptModel,
  signal: AbortSignal,
): Promise<SelfCheckResult> {
  const tokens = model.tokenizer.encode("The quick brown fox jumps over the lazy dog");
  const readEmbeddings = (tokenIds: number[]): Promise<Float32Array[]> =>
    Promise.all(tokenIds.map((token) => readTokenEmbedding(model, token)));
  const computeHiddenState = async (infix: InputToken[]): Promise<Float32Array> =>
    (await softPromptModel.computeLastHiddenStates([[tokens[0]!, ...infix, tokens.at(-1)!]], signal))[0]!;
  const innerTokens = tokens.slice(1, -1);
  const controlTokens = innerTokens.map((token) => token + 1);
  const expected = await computeHiddenState(innerTokens);
  const similarity = computeCosine(expected, await computeHiddenState(await readEmbeddings(innerTokens)));
  const controlSimilarity = computeCosine(expected, await computeHiddenState(await readEmbeddings(controlTokens)));
  return {
    isPassed: similarity > MIN_SIMILARITY && controlSimilarity < similarity - MIN_CONTROL_MARGIN,
    similarity,
    controlSimilarity,
  };
}

/** Reads and dequantizes the row of `token` in the GGUF file's embedding matrix. */
async function readTokenEmbedding({ backend, file, embeddingSize }: LlamaModel, token: number): Promise<Float32Array> {
  const tensor = file.info.tensorInfo?.find(({ name }) => name === "token_embd.weight");
  if (!tensor) {
    throw new Error(
      `${file.path} has no tensor "token_embd.weight", which the soft-prompt check reads. Use a GGUF file that is not split.`,
    );
  }
  const ggml = koffi.load(backend.ggmlPath);
  const rowByteCount = Number(ggml.func("size_t ggml_row_size(int, int64_t)")(tensor.ggmlType, embeddingSize));
  const bytes = new Uint8Array(rowByteCount);
  const handle = await open(file.path);
  await handle
    .read(bytes, 0, rowByteCount, Number(tensor.fileOffset) + token * rowByteCount)
    .finally(() => handle.close());
  const typeName: string = ggml.func("const char *ggml_type_name(int)")(tensor.ggmlType);
  const embedding = typeName === "f32" ? new Float32Array(bytes.buffer) : new Float32Array(embeddingSize);
  if (typeName !== "f32") {
    const functionName =
      { f16: "ggml_fp16_to_fp32_row", bf16: "ggml_bf16_to_fp32_row" }[typeName] ?? `dequantize_row_${typeName}`;
    ggml.func(functionName, "void", ["void *", "void *", "int64"])(bytes, embedding, embeddingSize);
  }
  return SCALED_EMBEDDING_ARCHITECTURES.test(file.info.metadata.general.architecture)
    ? embedding.map((value) => value * Math.sqrt(embeddingSize))
    : embedding;
}
