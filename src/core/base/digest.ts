// Stable digests for cache keys, row ids and seeds.

import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex, utf8ToBytes } from "@noble/hashes/utils.js";

/** Returns the first 128 bits of the SHA-256 of `value` as JSON, in hexadecimal. Stored keys depend on this algorithm. */
export function digest(value: unknown): string {
  return hashBytes(utf8ToBytes(JSON.stringify(value)));
}

export function digestFloats(values: Float32Array): string {
  return hashBytes(new Uint8Array(values.buffer, values.byteOffset, values.byteLength));
}

function hashBytes(bytes: Uint8Array): string {
  return bytesToHex(sha256(bytes).subarray(0, 16));
}
