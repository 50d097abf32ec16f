// Tests how the CLI handles truncated model files, interrupted downloads and unloadable GPU packages.

import { readFileSync } from "node:fs";
import path from "node:path";
import { delay } from "es-toolkit";
import { beforeAll, expect, test, vi } from "vitest";
import { TINY_SHAPE, writeRandomModel } from "../../scripts/models/random.ts";
import { runCli, startCli } from "../support/cli.ts";
import { createTempDirectory } from "../support/files.ts";
import { startMockModelHub } from "../support/mock-model-hub.ts";

const TASK_FILES = { "p.txt": "Say {{word}}", "rows.json": [{ word: "a", output: "b" }] };
/** Long enough for the downloader to write the received bytes and its progress to disk. */
const FLUSH_DELAY_MS = 1500;

let modelBytes: Buffer;
beforeAll(async () => {
  const file = path.join(createTempDirectory(), "tiny.gguf");
  await writeRandomModel(file, "llama", { ...TINY_SHAPE, vocabularySize: 60_000 });
  modelBytes = readFileSync(file);
});

function createEvaluateArgs(model: string) {
  return ["evaluate", "p.txt", "--exemplars", "rows.json", "--black-box", model];
}

test.each([0.001, 0.5, 0.9999])("a GGUF truncated to %d of its length is an input error", async (fraction) => {
  const truncatedBytes = modelBytes.subarray(0, Math.floor(fraction * modelBytes.length));
  const directory = createTempDirectory({ ...TASK_FILES, "model.gguf": truncatedBytes });
  expect(await runCli(directory, createEvaluateArgs("model.gguf"))).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/model\.gguf.* is truncated/),
  });
});

test("a download resumes from its partial file after SIGKILL", async () => {
  using hub = await startMockModelHub(modelBytes);
  const env = { HF_ENDPOINT: hub.url, INSTINCT_MODELS: createTempDirectory() };
  const args = createEvaluateArgs("hf:ours/tiny/tiny.gguf");
  hub.stallOffset = 0.75 * modelBytes.length;
  const { child, result } = startCli(createTempDirectory(TASK_FILES), args, env);
  await vi.waitUntil(() => hub.isStalled, 60_000);
  await delay(FLUSH_DELAY_MS);
  child.kill("SIGKILL");
  await result;

  hub.stallOffset = Infinity;
  hub.sentByteCount = 0;
  expect(await runCli(createTempDirectory(TASK_FILES), args, env)).toMatchObject({ status: 0 });
  expect(hub.sentByteCount).toBeGreaterThan(0);
  expect(hub.sentByteCount).toBeLessThan(modelBytes.length);
});

test("doctor polyfills util.isNullOrUndefined for tfjs-node-gpu, and reports the package's load error", async () => {
  const directory = createTempDirectory({
    "node_modules/@tensorflow/tfjs-node-gpu/index.js":
      'throw new Error(`no libtensorflow, and ${require("util").isNullOrUndefined(null)}`);',
  });
  const { stdout } = await runCli(directory, ["doctor", "--gpu-packages", directory, "--white-box", "none.gguf"]);
  expect(stdout).toMatch(/tfjs-node-gpu.*no libtensorflow, and true/);
});
