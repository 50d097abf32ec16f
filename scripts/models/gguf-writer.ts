// Writes a GGUF file with ggml's writer and quantizer.

import { renameSync } from "node:fs";
import koffi from "koffi";
import { loadBackend } from "../../src/adapters/llama/backend.ts";

/** Values of `enum ggml_type`. */
export const TensorType = { f32: 0, q4_0: 2, q8_0: 8 } as const;
/** Values of `enum llama_token_type`. */
export const TokenType = { normal: 1, control: 3, userDefined: 4 } as const;

export interface Tensor {
  name: string;
  /** The `TensorType` to which `values` are quantized. */
  type: number;
  columnCount: number;
  /** Row-major. */
  values: Float32Array;
}

/** A bigint is stored as a uint32, and a number as a float32. */
export type Metadata = Record<string, string | bigint | number | boolean | string[] | Int32Array>;

const GGUF_TYPE_INT32 = 5;
const InitParams = koffi.struct({ mem_size: "size_t", mem_buffer: "void *", no_alloc: "bool" });

/** Writes `file` atomically. `maxTensorBytes` is an upper bound on the total size of the quantized tensors. */
export async function writeGguf(
  file: string,
  metadata: Metadata,
  tensors: Iterable<Tensor>,
  maxTensorBytes: number,
): Promise<void> {
  const ggml = koffi.load((await loadBackend({ device: "auto" })).ggmlPath);
  const gguf: unknown = ggml.func("void *gguf_init_empty()")();
  const arena: unknown = ggml.func("ggml_init", "void *", [InitParams])({
    mem_size: maxTensorBytes,
    mem_buffer: null,
    no_alloc: false,
  });
  for (const [key, value] of Object.entries(metadata)) {
    const setValue = (suffix: string, parameterTypes: string, ...args: unknown[]): void =>
      ggml.func(`void gguf_set_${suffix}(void *, const char *, ${parameterTypes})`)(gguf, key, ...args);
    if (typeof value === "string") setValue("val_str", "const char *", value);
    else if (typeof value === "bigint") setValue("val_u32", "uint32_t", value);
    else if (typeof value === "number") setValue("val_f32", "float", value);
    else if (typeof value === "boolean") setValue("val_bool", "bool", value);
    else if (Array.isArray(value)) setValue("arr_str", "const char **, size_t", value, value.length);
    else setValue("arr_data", "int, void *, size_t", GGUF_TYPE_INT32, value, value.length);
  }
  const createTensor = ggml.func("void *ggml_new_tensor_2d(void *, int, int64_t, int64_t)");
  const setName = ggml.func("void *ggml_set_name(void *, const char *)");
  const getData = ggml.func("void *ggml_get_data(void *)");
  const quantizeRows = ggml.func("size_t ggml_quantize_chunk(int, void *, void *, int64_t, int64_t, int64_t, void *)");
  const addTensor = ggml.func("void gguf_add_tensor(void *, void *)");
  for (const { name, type, columnCount, values } of tensors) {
    const rowCount = values.length / columnCount;
    const tensor: unknown = setName(createTensor(arena, type, columnCount, rowCount), name);
    quantizeRows(type, values, getData(tensor), 0, rowCount, columnCount, null);
    addTensor(gguf, tensor);
  }
  const tempFile = `${file}.${process.pid}.part`;
  const isWritten: boolean = ggml.func("bool gguf_write_to_file(void *, const char *, bool)")(gguf, tempFile, false);
  ggml.func("void gguf_free(void *)")(gguf);
  ggml.func("void ggml_free(void *)")(arena);
  if (!isWritten)
    throw new Error(`Could not write ${tempFile}. Check the directory's permissions and the free disk space.`);
  renameSync(tempFile, file);
}
