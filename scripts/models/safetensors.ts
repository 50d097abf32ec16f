// Reads bfloat16 tensors from a safetensors file.

import { closeSync, openSync, readSync } from "node:fs";
import { z } from "zod";

export interface SourceTensor {
  name: string;
  shape: number[];
  values: Float32Array;
}

/** The file starts with the byte length of its JSON header, as a uint64. */
const HEADER_OFFSET = 8;

const TensorHeader = z.object({
  dtype: z.literal("BF16"),
  shape: z.array(z.int()),
  data_offsets: z.tuple([z.int(), z.int()]),
});

/** Yields the tensors in header order. Only the current tensor is in memory. */
export function* readSafetensors(file: string): Generator<SourceTensor> {
  const descriptor = openSync(file, "r");
  const readBytes = (start: number, end: number): Buffer => {
    const bytes = Buffer.alloc(end - start);
    if (readSync(descriptor, bytes, 0, bytes.length, start) < bytes.length)
      throw new Error(`${file} is truncated: it has fewer than ${end} bytes. Download it again.`);
    return bytes;
  };
  try {
    const dataOffset = HEADER_OFFSET + Number(readBytes(0, HEADER_OFFSET).readBigUInt64LE());
    for (const [name, header] of Object.entries(JSON.parse(readBytes(HEADER_OFFSET, dataOffset).toString()))) {
      if (name === "__metadata__") continue;
      const { shape, data_offsets: offsets } = TensorHeader.parse(header);
      const bytes = readBytes(dataOffset + offsets[0], dataOffset + offsets[1]);
      yield { name, shape, values: convertBfloat16ToFloat32(new Uint16Array(bytes.buffer)) };
    }
  } finally {
    closeSync(descriptor);
  }
}

/** A bfloat16 is the upper 16 bits of a float32. */
function convertBfloat16ToFloat32(values: Uint16Array): Float32Array {
  const bits = new Uint32Array(values.length);
  for (let i = 0; i < bits.length; i++) bits[i] = values[i]! << 16;
  return new Float32Array(bits.buffer);
}
