// Binds the subset of llama.cpp's C API that Instinct uses. The struct layouts match the pinned node-llama-cpp version.

import { promisify } from "node:util";
import koffi from "koffi";

export type Pointer = bigint;
export type Struct = Record<string, unknown>;
export type LlamaApi = ReturnType<typeof bindLlamaApi>;

const POINTER = "void *";

function declareFields(type: string, ...names: string[]): Record<string, string> {
  return Object.fromEntries(names.map((name) => [name, type]));
}

const ModelParams = koffi.struct({
  ...declareFields(POINTER, "devices", "tensor_buft_overrides"),
  ...declareFields("int32", "n_gpu_layers", "split_mode", "load_mode", "lazy_mode", "main_gpu"),
  ...declareFields(POINTER, "tensor_split", "progress_callback", "progress_callback_user_data", "kv_overrides"),
  ...declareFields("bool", "vocab_only", "check_tensors", "use_extra_bufts", "no_host", "no_alloc", "load_mtp"),
});

const ContextParams = koffi.struct({
  ...declareFields("uint32", "n_ctx", "n_batch", "n_ubatch", "n_seq_max", "n_rs_seq"),
  ...declareFields("uint32", "n_outputs_max", "n_outputs_max_per_seq"),
  ...declareFields("int32", "n_threads", "n_threads_batch"),
  ...declareFields("int32", "ctx_type", "rope_scaling_type", "pooling_type", "attention_type", "flash_attn_type"),
  ...declareFields("float", "rope_freq_base", "rope_freq_scale"),
  ...declareFields("float", "yarn_ext_factor", "yarn_attn_factor", "yarn_beta_fast", "yarn_beta_slow"),
  yarn_orig_ctx: "uint32",
  defrag_thold: "float",
  ...declareFields(POINTER, "cb_eval", "cb_eval_user_data"),
  ...declareFields("int32", "type_k", "type_v"),
  moe_cache_size: "size_t",
  ...declareFields(POINTER, "abort_callback", "abort_callback_data"),
  ...declareFields("bool", "embeddings", "offload_kqv", "no_perf", "op_offload", "swa_full", "kv_unified"),
  samplers: POINTER,
  n_samplers: "size_t",
  ctx_other: POINTER,
});

const Embedding = koffi.struct({ data: "const float *", n_rows: "size_t", n_embd: "size_t" });
const SamplerChainParams = koffi.struct({ no_perf: "bool" });

/** Default values from the start, middle and end of each struct. A changed field offset alters at least one. */
const EXPECTED_MODEL_DEFAULTS = { n_gpu_layers: -1, split_mode: 1, vocab_only: false, use_extra_bufts: true };
const EXPECTED_CONTEXT_DEFAULTS = {
  n_ctx: 512,
  n_batch: 2048,
  n_outputs_max_per_seq: 1,
  pooling_type: -1,
  defrag_thold: -1,
  type_v: 1,
  embeddings: false,
  offload_kqv: true,
  swa_full: true,
  kv_unified: false,
};

type NativeType = Parameters<typeof koffi.sizeof>[0];

// oxlint-disable-next-line typescript/explicit-function-return-type -- LlamaApi is inferred from the returned object
export function bindLlamaApi(file: string) {
  const library = koffi.load(file);
  const bindFunction = <Args extends unknown[], Result>(
    name: string,
    resultType: NativeType,
    ...parameterTypes: NativeType[]
  ): ((...args: Args) => Result) => library.func(`llama_${name}`, resultType, parameterTypes);
  /** The bound function runs on a worker thread, so the event loop can still handle an abort. */
  const bindAsyncFunction = <Args extends unknown[], Result>(
    name: string,
    resultType: NativeType,
    ...parameterTypes: NativeType[]
  ): ((...args: Args) => Promise<Result>) =>
    promisify<Result>(library.func(`llama_${name}`, resultType, parameterTypes).async);
  /** Binds a function whose only parameter is a pointer. */
  const bindUnary = <Result>(name: string, resultType: NativeType): ((pointer: Pointer) => Result) =>
    bindFunction(name, resultType, POINTER);

  const api = {
    getDefaultModelParams: bindFunction<[], Struct>("model_default_params", ModelParams),
    loadModel: bindAsyncFunction<[string, Struct], Pointer | null>("model_load_from_file", POINTER, "str", ModelParams),
    freeModel: bindUnary<void>("model_free", "void"),
    getVocabulary: bindUnary<Pointer>("model_get_vocab", POINTER),
    getInputEmbeddingSize: bindUnary<number>("model_n_embd_inp", "int32"),
    getOutputEmbeddingSize: bindUnary<number>("model_n_embd_out", "int32"),
    getRopeType: bindUnary<number>("model_rope_type", "int32"),
    isDiffusion: bindUnary<boolean>("model_is_diffusion", "bool"),
    isHybrid: bindUnary<boolean>("model_is_hybrid", "bool"),
    isRecurrent: bindUnary<boolean>("model_is_recurrent", "bool"),
    hasEncoder: bindUnary<boolean>("model_has_encoder", "bool"),

    getVocabularySize: bindUnary<number>("vocab_n_tokens", "int32"),
    requiresBosToken: bindUnary<boolean>("vocab_get_add_bos", "bool"),
    getBosToken: bindUnary<number>("vocab_bos", "int32"),
    getEosToken: bindUnary<number>("vocab_eos", "int32"),
    isEndToken: bindFunction<[Pointer, number], boolean>("vocab_is_eog", "bool", POINTER, "int32"),
    isControlToken: bindFunction<[Pointer, number], boolean>("vocab_is_control", "bool", POINTER, "int32"),
    tokenizeText: bindFunction<[Pointer, Buffer, number, Int32Array, number, boolean, boolean], number>(
      "tokenize",
      "int32",
      POINTER,
      POINTER,
      "int32",
      POINTER,
      "int32",
      "bool",
      "bool",
    ),
    decodeToken: bindFunction<[Pointer, number, Buffer, number, number, boolean], number>(
      "token_to_piece",
      "int32",
      POINTER,
      "int32",
      POINTER,
      "int32",
      "int32",
      "bool",
    ),

    getDefaultContextParams: bindFunction<[], Struct>("context_default_params", ContextParams),
    createContext: bindAsyncFunction<[Pointer, Struct], Pointer | null>(
      "init_from_model",
      POINTER,
      POINTER,
      ContextParams,
    ),
    freeContext: bindUnary<void>("free", "void"),
    getMemory: bindUnary<Pointer>("get_memory", POINTER),
    clearMemory: bindFunction<[Pointer, boolean], void>("memory_clear", "void", POINTER, "bool"),
    copySequence: bindFunction<[Pointer, number, number, number, number], void>(
      "memory_seq_cp",
      "void",
      POINTER,
      "int32",
      "int32",
      "int32",
      "int32",
    ),
    removeSequence: bindFunction<[Pointer, number, number, number], boolean>(
      "memory_seq_rm",
      "bool",
      POINTER,
      "int32",
      "int32",
      "int32",
    ),

    createBatch: bindUnary<Pointer>("batch_ext_init", POINTER),
    freeBatch: bindUnary<void>("batch_ext_free", "void"),
    clearBatch: bindUnary<void>("batch_ext_clear", "void"),
    addToken: bindFunction<[Pointer, number, number], number>(
      "batch_ext_add_token",
      "int32",
      POINTER,
      "int32",
      "int32",
    ),
    addEmbedding: bindFunction<[Pointer, number, Struct], number>(
      "batch_ext_add_embd",
      "int32",
      POINTER,
      "int32",
      Embedding,
    ),
    setPosition: bindFunction<[Pointer, number, Int32Array], boolean>(
      "batch_ext_set_pos",
      "bool",
      POINTER,
      "int32",
      POINTER,
    ),
    setOutputEnabled: bindFunction<[Pointer, number, boolean], boolean>(
      "batch_ext_set_output_logits",
      "bool",
      POINTER,
      "int32",
      "bool",
    ),
    setHiddenStatesEnabled: bindFunction<[Pointer, boolean], void>("set_embeddings", "void", POINTER, "bool"),
    processBatch: bindAsyncFunction<[Pointer, number, Pointer], number>("process", "int32", POINTER, "int32", POINTER),
    getLogits: bindFunction<[Pointer, number], Pointer>("get_logits_ith", POINTER, POINTER, "int32"),
    getHiddenState: bindFunction<[Pointer, number], Pointer>("get_embeddings_ith", POINTER, POINTER, "int32"),

    createSamplerChain: bindFunction<[Struct], Pointer>("sampler_chain_init", POINTER, SamplerChainParams),
    addSampler: bindFunction<[Pointer, Pointer], void>("sampler_chain_add", "void", POINTER, POINTER),
    freeSampler: bindUnary<void>("sampler_free", "void"),
    createGreedySampler: bindFunction<[], Pointer>("sampler_init_greedy", POINTER),
    createGrammarSampler: bindFunction<[Pointer, string, string], Pointer>(
      "sampler_init_grammar",
      POINTER,
      POINTER,
      "str",
      "str",
    ),
    createTopPSampler: bindFunction<[number, number], Pointer>("sampler_init_top_p", POINTER, "float", "size_t"),
    createTemperatureSampler: bindFunction<[number], Pointer>("sampler_init_temp", POINTER, "float"),
    createDistributionSampler: bindFunction<[number], Pointer>("sampler_init_dist", POINTER, "uint32"),
    sampleToken: bindFunction<[Pointer, Pointer, number], number>("sampler_sample", "int32", POINTER, POINTER, "int32"),
  };
  validateStructLayout(api.getDefaultModelParams(), EXPECTED_MODEL_DEFAULTS);
  validateStructLayout(api.getDefaultContextParams(), EXPECTED_CONTEXT_DEFAULTS);
  return api;
}

/** Copies `length` floats from native memory. Electron forbids external ArrayBuffers, so a view is not possible. */
export function copyFloats(pointer: Pointer, length: number): Float32Array<ArrayBuffer> {
  return koffi.decode(pointer, "float", length);
}

function validateStructLayout(actual: Struct, expected: Struct): void {
  const mismatches = Object.keys(expected)
    .filter((name) => actual[name] !== expected[name])
    .map((name) => `${name} is ${String(actual[name])}, expected ${String(expected[name])}`);
  if (mismatches.length > 0) {
    throw new Error(
      `The loaded llama.cpp build has an incompatible struct layout (${mismatches.join("; ")}). Reinstall Instinct.`,
    );
  }
}
