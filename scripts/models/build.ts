// Builds the development models from the publisher's safetensors, so that every machine has identical GGUF files.

import { createWriteStream, existsSync } from "node:fs";
import { mkdir, mkdtempDisposable } from "node:fs/promises";
import path from "node:path";
import { pipeline } from "node:stream/promises";
import { getModelDirectory } from "../../src/adapters/store/directories.ts";
import { TensorType } from "./gguf-writer.ts";
import { convertSmolLm, downloadSmolLm } from "./smollm.ts";

export const DEVELOPMENT_MODELS = {
  small: { name: "SmolLM2-360M-Instruct", quantization: "q8_0" },
  large: { name: "SmolLM2-1.7B-Instruct", quantization: "q4_0" },
  xlarge: { name: "SmolLM3-3B", quantization: "q4_0" },
} as const;

export type DevelopmentModelSize = keyof typeof DEVELOPMENT_MODELS;

/** Returns the path of the model in the model directory. Downloads and converts it first if it does not exist. */
export async function buildDevelopmentModel(size: DevelopmentModelSize): Promise<string> {
  const { name, quantization } = DEVELOPMENT_MODELS[size];
  const file = path.join(getModelDirectory(), `${name}-${quantization.toUpperCase()}.gguf`);
  if (existsSync(file)) return file;
  await mkdir(getModelDirectory(), { recursive: true });
  await using sourceDirectory = await mkdtempDisposable(`${file}.source-`);
  console.error(`Downloading ${name}…`);
  await downloadSmolLm(sourceDirectory.path, (fileName) =>
    downloadFile(`HuggingFaceTB/${name}`, fileName, sourceDirectory.path),
  );
  console.error(`Converting ${name} to ${quantization}…`);
  await convertSmolLm(sourceDirectory.path, file, TensorType[quantization]);
  return file;
}

async function downloadFile(repository: string, fileName: string, directory: string): Promise<void> {
  const url = `${process.env.HF_ENDPOINT ?? "https://huggingface.co"}/${repository}/resolve/main/${fileName}`;
  const response = await fetch(url);
  if (!response.ok || !response.body)
    throw new Error(`GET ${url} returned HTTP ${response.status}. Retry, or set HF_ENDPOINT to a mirror.`);
  await pipeline(response.body, createWriteStream(path.join(directory, fileName)));
}
