// `npm run bench`: runs the speed benchmarks. Run it on an otherwise idle machine.

import path from "node:path";
import { Option, program } from "commander";
import { buildDevelopmentModel } from "../../scripts/models/build.ts";
import { LARGE_SHAPE, writeRandomModel } from "../../scripts/models/random.ts";
import { loadBackend } from "../../src/adapters/llama/index.ts";
import { DEFAULT_RUNTIME_OPTIONS, DEVICES, type RuntimeOptions } from "../../src/core/model/runtime-options.ts";
import { ModelLoader } from "../../src/run/model-loader.ts";
import { createTempDirectory, removeTempDirectories } from "../../test/support/files.ts";
import { formatMarkdownTable } from "../markdown-table.ts";
import { measureChatModel } from "./chat-model.ts";
import { type Measurement, NEVER_ABORTED_SIGNAL } from "./measurement.ts";
import { measureCancellation, measureConcurrency, measureGrowth, measureLargeInputs } from "./scale.ts";
import { measureSearch } from "./search.ts";
import { measureSoftPromptModel } from "./soft-prompt-model.ts";
import { measureSurrogate } from "./surrogate.ts";

const BENCHMARKS: Record<string, (models: ModelLoader, modelPath: string) => Promise<Measurement[]>> = {
  "white-box": measureSoftPromptModel,
  surrogate: measureSurrogate,
  search: measureSearch,
  "black-box": measureChatModel,
  inputs: measureLargeInputs,
  concurrency: measureConcurrency,
  growth: measureGrowth,
  stop: (_models, file) => measureCancellation(file),
  editor: async () => (await import("./editor.ts")).measureEditor(),
};
const BENCHMARK_NAMES = Object.keys(BENCHMARKS);

const options = program
  .argument("[parts...]", `any of ${BENCHMARK_NAMES.join(", ")} (default: the first four)`)
  .option("--model <model>", 'a GGUF, or "random" for random weights in the shape of large (default: large)')
  .addOption(new Option("--device <name>").choices(DEVICES).default("auto"))
  .parse()
  .opts<{ model?: string; device: RuntimeOptions["device"] }>();

const selectedNames = program.args.length > 0 ? program.args : BENCHMARK_NAMES.slice(0, 4);
const unknownName = selectedNames.find((name) => !BENCHMARK_NAMES.includes(name));
if (unknownName !== undefined)
  program.error(`The part "${unknownName}" is unknown. Use any of: ${BENCHMARK_NAMES.join(", ")}.`);

process.env.INSTINCT_HOME = createTempDirectory();
const runtime = { ...DEFAULT_RUNTIME_OPTIONS, device: options.device };
await loadBackend(runtime);
const modelPath = await resolveModelPath(options.model);

const measurements: Measurement[] = [];
for (const name of selectedNames) {
  await using models = new ModelLoader({ runtime, signal: NEVER_ABORTED_SIGNAL });
  console.error(`Timing ${name}…`);
  measurements.push(...(await BENCHMARKS[name]!(models, modelPath)));
}
console.log(formatMarkdownTable([["What", "Measured"], ...measurements]));
removeTempDirectories();

async function resolveModelPath(model: string | undefined): Promise<string> {
  if (model !== "random") return model ?? buildDevelopmentModel("large");
  const file = path.join(createTempDirectory(), "random.gguf");
  await writeRandomModel(file, "qwen3", LARGE_SHAPE);
  return file;
}
