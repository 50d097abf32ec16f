// `npm run bench:replay`: measures ablations of the default search on recorded pools of the tuning tasks.

import { Option, program } from "commander";
import { range } from "es-toolkit";
import { z } from "zod";
import { buildDevelopmentModel } from "../../scripts/models/build.ts";
import { DEFAULT_RUNTIME_OPTIONS } from "../../src/core/model/runtime-options.ts";
import { isRecord } from "../../src/core/parsing/values.ts";
import { ModelLoader } from "../../src/run/model-loader.ts";
import { formatMarkdownTable } from "../markdown-table.ts";
import { runTrialSearch } from "../quality/instinct.ts";
import { startBenchmarkServer } from "../quality/server.ts";
import { loadTargetModel, openBenchmarkStore } from "../quality/target-model.ts";
import { loadBenchmarkTask, TASK_GROUPS } from "../quality/tasks.ts";
import { measureAblations, measureHarm } from "./measures.ts";
import { type Pool, POOL_VERSION, recordPool, splitPool } from "./pool.ts";
import { PoolReplayer } from "./replay.ts";

const OPTIONS_BY_MODE = { with: {}, without: { demonstrations: 0 } };
type DemonstrationMode = keyof typeof OPTIONS_BY_MODE;

const LOCAL_MODEL_SIZES = ["large", "small"] as const;

/** Only `getOrRecordPool` writes these entries, so the version determines their shape. */
const CachedPool = z.custom<Pool>((value) => isRecord(value) && value.version === POOL_VERSION);

const options = program
  .argument("<directory>", "the directory that contains the tasks")
  .option("--tasks <names...>", "the tasks to replay", TASK_GROUPS.tuning)
  .addOption(
    new Option("--modes <modes...>", "with or without demonstrations")
      .choices(Object.keys(OPTIONS_BY_MODE))
      .default(Object.keys(OPTIONS_BY_MODE)),
  )
  .option("--deals <count>", "replays per pool, each with another validation and test split", "20")
  .option("--record", "ignore cached pools, as is necessary after a proposer changes")
  .parse()
  .opts<{ tasks: string[]; modes: DemonstrationMode[]; deals: string; record?: true }>();

const targetModel = await loadTargetModel(await buildDevelopmentModel("large"));
const store = openBenchmarkStore();
await using models = new ModelLoader({ runtime: DEFAULT_RUNTIME_OPTIONS, signal: new AbortController().signal });

const splitSeeds = range(Number(options.deals));
const cellsByColumn = new Map<string, Map<string, string>>();
for (const mode of options.modes) {
  const pools: Pool[] = [];
  for (const taskName of options.tasks) pools.push(await getOrRecordPool(taskName, mode));
  for (const size of LOCAL_MODEL_SIZES) {
    const { model } = await models.loadLocalModel({ local: await buildDevelopmentModel(size) });
    const cases = pools.flatMap((pool) => {
      const replayer = new PoolReplayer(pool, model);
      return splitSeeds.map((splitSeed) => ({ replayer, split: splitPool(pool, splitSeed) }));
    });
    const cells = new Map([...(await measureAblations(cases)), ...(await measureHarm(cases))]);
    cellsByColumn.set(`${mode} demonstrations, ${size}`, cells);
  }
}
const rowLabels = new Set(cellsByColumn.values().flatMap((cells) => cells.keys()));
console.log(
  formatMarkdownTable([
    ["", ...cellsByColumn.keys()],
    ...Array.from(rowLabels, (label) => [label, ...cellsByColumn.values().map((cells) => cells.get(label) ?? "")]),
  ]),
);

async function getOrRecordPool(taskName: string, mode: DemonstrationMode): Promise<Pool> {
  const key = `pool ${taskName} ${mode}`;
  const cachedPool = CachedPool.safeParse(store.get(key)).data;
  if (cachedPool && !options.record) return cachedPool;
  const task = loadBenchmarkTask(program.args[0]!, taskName);
  if (task.metricName !== "exact")
    program.error(`The metric of the task "${taskName}" is "${task.metricName}", but a pool requires "exact".`);
  await using server = await startBenchmarkServer(targetModel, store);
  const pool = await recordPool(
    (onOpen) => runTrialSearch({ task, seed: 1, server }, OPTIONS_BY_MODE[mode], "large", onOpen),
    server.generate,
  );
  store.set(key, pool);
  return pool;
}
