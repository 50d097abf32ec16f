// Reads and writes users' text files, preserving their encoding.

import { access, constants, readFile, realpath, stat } from "node:fs/promises";
import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import writeFileAtomic from "write-file-atomic";
import { type ErrorCode, ignoreErrors, InputError } from "../../core/base/errors.ts";

export interface TextFile {
  text: string;
  /** Null if the file has no byte-order mark. */
  bomEncoding: ReturnType<typeof getBOMEncoding>;
}

const WRITE_PERMISSION_BITS = 0o222;

/** `name` identifies the file in messages. */
export async function readTextFile(file: string, name: string, maxBytes: number): Promise<TextFile> {
  const createError = (code: ErrorCode, message: string): InputError =>
    new InputError(code, `${name}: ${message}`, { file });
  const rethrow = (error: NodeJS.ErrnoException): never => {
    throw error.code === "ENOENT" || error.code === "ENOTDIR"
      ? createError("fileNotFound", "there is no such file. Check the path.")
      : createError("unreadableFile", `${error.message}.`);
  };
  const stats = await stat(file).catch(rethrow);
  if (!stats.isFile()) throw createError("unreadableFile", "it is not a regular file. Check the path.");
  assertFileSize(file, name, stats.size, maxBytes);
  const bytes = await readFile(file).catch(rethrow);
  const bomEncoding = getBOMEncoding(bytes);
  const text = ignoreErrors(() => new TextDecoder(bomEncoding ?? "utf-8", { fatal: true }).decode(bytes));
  if (text === undefined || text.includes("\0"))
    throw createError("invalidEncoding", "it is not UTF-8 text and has no byte-order mark. Save it as UTF-8.");
  return { text, bomEncoding };
}

export function assertFileSize(file: string, name: string, byteCount: number, maxBytes: number): void {
  if (byteCount <= maxBytes) return;
  const size = Math.ceil(byteCount / 2 ** 20);
  throw new InputError(
    "limitExceeded",
    `${name}: it is larger than ${maxBytes / 2 ** 20} MB (${size} MB). Use a smaller file.`,
    { file },
  );
}

/** Replaces the file atomically, preserving its permissions and any symlink to it. */
export async function writeTextFile(file: string, { text, bomEncoding }: TextFile): Promise<void> {
  const bytes = Buffer.from(
    (bomEncoding ? "\uFEFF" : "") + text,
    bomEncoding?.startsWith("utf-16") ? "utf16le" : "utf8",
  );
  await assertWritable(file);
  await writeFileAtomic(await realpath(file).catch(() => file), bomEncoding === "utf-16be" ? bytes.swap16() : bytes);
}

/** An atomic write replaces the file, which needs permission only on its directory. A missing file is writable. */
export async function assertWritable(file: string): Promise<void> {
  const stats = await stat(file).catch(() => undefined);
  if (!stats) return;
  const accessError: unknown = await access(file, constants.W_OK).catch((error: unknown) => error);
  // access() always succeeds for root.
  if (accessError || (stats.mode & WRITE_PERMISSION_BITS) === 0)
    throw new InputError("readOnlyFile", `${file} is read-only, so it was not changed. Make it writable first.`, {
      file,
    });
}
