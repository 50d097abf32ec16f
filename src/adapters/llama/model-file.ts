// Resolves, downloads and validates GGUF files before native code reads them.

import { stat } from "node:fs/promises";
import path from "node:path";
import { type GgufFileInfo, readGgufFileInfo, resolveModelFile } from "node-llama-cpp";
import { digest } from "../../core/base/digest.ts";
import { getErrorMessage, InputError } from "../../core/base/errors.ts";

export interface ModelFile {
  path: string;
  /** Cache namespace: a digest of the file's path, size and modification time. */
  identity: string;
  info: GgufFileInfo;
}

export interface DownloadOptions {
  directory: string;
  signal: AbortSignal;
  onProgress(downloadedBytes: number, totalBytes: number): void;
}

/** `source` is a path or an `hf:` URI. An interrupted download resumes from its partial file. */
export async function resolveModel(source: string, download: DownloadOptions): Promise<ModelFile> {
  const file = source.startsWith("hf:") ? await downloadModel(source, download) : path.resolve(source);
  const stats = await stat(file).catch(() => undefined);
  if (!stats?.isFile()) {
    throw new InputError(
      "fileNotFound",
      `The model file ${source} does not exist. Specify the path of a GGUF file, or an hf: URI.`,
    );
  }
  const info = await readGgufFileInfo(file, { sourceType: "filesystem", logWarnings: false }).catch(
    (error: unknown) => {
      throw new InputError(
        "invalidModel",
        `${source} is truncated or is not a GGUF file (${getErrorMessage(error)}). Download it again, or select another model.`,
      );
    },
  );
  const lastTensor = info.tensorInfo?.at(-1);
  if (!lastTensor || Number(lastTensor.fileOffset) >= stats.size) {
    throw new InputError(
      "invalidModel",
      `${source} is truncated: it has ${stats.size} bytes, and tensor data is missing. Download it again.`,
    );
  }
  return { path: file, identity: `gguf:${digest([file, stats.size, stats.mtimeMs])}`, info };
}

/** Returns the path of the `hf:` URI's file in `directory`, or undefined if it is not downloaded. */
export function findDownloadedModel(uri: string, directory: string): Promise<string | undefined> {
  return resolveModelFile(uri, { directory, cli: false, download: false }).catch(() => undefined);
}

async function downloadModel(uri: string, download: DownloadOptions): Promise<string> {
  try {
    return await resolveModelFile(uri, {
      directory: download.directory,
      cli: false,
      deleteTempFileOnCancel: false,
      signal: download.signal,
      onProgress: ({ downloadedSize, totalSize }) => download.onProgress(downloadedSize, totalSize),
    });
  } catch (error) {
    download.signal.throwIfAborted();
    throw new InputError(
      "requestFailed",
      `Could not download ${uri} (${getErrorMessage(error)}). Check the URI and the network connection, then retry.`,
    );
  }
}
