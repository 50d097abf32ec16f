// `npm run bench:quality`: runs each trial that has no stored result.

import { program } from "commander";
import pLimit from "p-limit";
import { buildDevelopmentModel } from "../../scripts/models/build.ts";
import { mean } from "../../src/core/base/collections.ts";
import { BASELINE_METHODS } from "./baselines.ts";
import { CONTROL_METHODS } from "./controls.ts";
import { INSTINCT_METHODS } from "./instinct.ts";
import { appendResult, DEFAULT_RESULTS_DIRECTORY, readResults } from "./results.ts";
import { startBenchmarkServer } from "./server.ts";
import { loadTargetModel, openBenchmarkStore } from "./target-model.ts";
import { loadBenchmarkTask, TASK_GROUPS } from "./tasks.ts";

const METHODS = { ...CONTROL_METHODS, ...BASELINE_METHODS, ...INSTINCT_METHODS };

const options = program
  .argument("<directory>", "the directory that contains the tasks")
  .option("--contenders <names...>", "the methods to run", Object.keys(METHODS))
  .option("--tasks <names...>", "the tasks to run", Object.values(TASK_GROUPS).flat())
  .option("--seeds <numbers...>", "the seeds to run", ["1"])
  .option("--parallel <count>", "concurrent trials, whose requests a local target model can batch", "1")
  .option("--results <directory>", "the directory that stores the results", DEFAULT_RESULTS_DIRECTORY)
  .option("--black-box <model>", "the target model: a GGUF, or a model at --base-url (default: large)")
  .option("--base-url <url>", "an OpenAI-compatible endpoint")
  .parse()
  .opts<{
    contenders: string[];
    tasks: string[];
    seeds: string[];
    parallel: string;
    results: string;
    blackBox?: string;
    baseUrl?: string;
  }>();

if (options.blackBox && program.getOptionValueSource("results") === "default")
  program.error(
    '--black-box requires --results, because the default directory stores the results of the model "large".',
  );
const unknownName = options.contenders.find((name) => !Object.hasOwn(METHODS, name));
if (unknownName !== undefined)
  program.error(
    `--contenders contains "${unknownName}", which is unknown. Use any of: ${Object.keys(METHODS).join(", ")}.`,
  );

const targetModel = await loadTargetModel(options.blackBox ?? (await buildDevelopmentModel("large")), options.baseUrl);
const store = openBenchmarkStore();

const trials = options.contenders.flatMap((methodName) =>
  options.seeds.map(Number).flatMap((seed) => options.tasks.map((taskName) => ({ methodName, seed, taskName }))),
);
await pLimit(Number(options.parallel)).map(trials, async ({ methodName, seed, taskName }) => {
  if (readResults(options.results, methodName).some((result) => result.task === taskName && result.seed === seed))
    return;
  const startTime = performance.now();
  await using server = await startBenchmarkServer(targetModel, store);
  const curve = await METHODS[methodName]!({ task: loadBenchmarkTask(program.args[0]!, taskName), seed, server });
  const { callCount, tokenCount } = server.usage;
  appendResult(options.results, {
    contender: methodName,
    task: taskName,
    seed,
    calls: callCount,
    tokens: tokenCount,
    curve,
  });
  const meanScores = curve.map(({ scores }) => mean(scores).toFixed(2)).join(" ");
  const elapsedSeconds = Math.round((performance.now() - startTime) / 1000);
  console.log(`${methodName} ${taskName} ${seed}: ${meanScores} (${callCount} calls, ${elapsedSeconds} s)`);
});
