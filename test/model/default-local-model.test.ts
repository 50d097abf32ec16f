// Tests which local model the CLI selects when the target is an endpoint and --white-box is omitted.

import { readFileSync } from "node:fs";
import path from "node:path";
import { beforeAll, expect, test } from "vitest";
import { TINY_SHAPE, writeRandomModel } from "../../scripts/models/random.ts";
import { readRun } from "../../src/adapters/store/runs.ts";
import { runCli } from "../support/cli.ts";
import { createTicketRows } from "../support/fakes.ts";
import { createTempDirectory } from "../support/files.ts";
import { MockChatServer } from "../support/mock-chat-server.ts";
import { startMockModelHub } from "../support/mock-model-hub.ts";

/** The name under which node-llama-cpp saves the default model for `--device cpu`. */
const DEFAULT_MODEL_FILE = "hf_HuggingFaceTB_SmolLM2-1.7B-Instruct.Q4_K_M.gguf";
const OPTIMIZE_ARGS =
  "optimize p.txt --exemplars rows.json --device cpu --method ape --max-calls 20 --validation-rows 2 --no-test --json".split(
    " ",
  );

let modelBytes: Buffer;
beforeAll(async () => {
  const file = path.join(createTempDirectory(), "tiny.gguf");
  await writeRandomModel(file, "llama", TINY_SHAPE);
  modelBytes = readFileSync(file);
});

test.each([
  { title: "the only GGUF file", fileNames: ["a.gguf.ipull", "b.gguf"], expected: "b.gguf" },
  { title: "the first GGUF file by name", fileNames: ["m.gguf", "b.gguf", "z.gguf"], expected: "b.gguf" },
  {
    title: "the downloaded default model, although it is not first by name",
    fileNames: ["b.gguf", DEFAULT_MODEL_FILE, "z.gguf"],
    expected: DEFAULT_MODEL_FILE,
  },
])("optimize loads and stores $title", async ({ fileNames, expected }) => {
  using server = await MockChatServer.start();
  using hub = await startMockModelHub(modelBytes);
  const modelDirectory = createTempDirectory(Object.fromEntries(fileNames.map((name) => [name, modelBytes])));
  const result = await runCli(
    createTempDirectory({ "p.txt": "Route the ticket.\n\n{{ticket}}", "rows.json": createTicketRows(20) }),
    [...OPTIMIZE_ARGS, "--black-box", "toy", "--base-url", server.url],
    { INSTINCT_MODELS: modelDirectory, HF_ENDPOINT: hub.url },
  );
  expect(result).toMatchObject({
    status: 0,
    stderr: expect.stringContaining(`${path.basename(expected, ".gguf")} on CPU`),
  });
  expect(readRun(result.json().run).state.header.models.local).toBe(path.join(modelDirectory, expected));
  expect(hub.requestCount).toBe(0);
});
