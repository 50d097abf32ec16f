// Measures the built CLI and server: large datasets, high concurrency, memory growth and cancellation latency.

import { execFileSync, fork } from "node:child_process";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { createMessageConnection, IPCMessageReader, IPCMessageWriter } from "vscode-jsonrpc/node";
import { TINY_SHAPE, writeRandomModel } from "../../scripts/models/random.ts";
import type { ModelConfig } from "../../src/core/model/model-config.ts";
import { DEFAULT_RUNTIME_OPTIONS } from "../../src/core/model/runtime-options.ts";
import { convertToModelConfig } from "../../src/formats/model-options.ts";
import type { Params } from "../../src/protocol/server.ts";
import { runCli, startCli } from "../../test/support/cli.ts";
import { createTicketRows, TICKET_PROMPT } from "../../test/support/fakes.ts";
import { createTempDirectory, REPOSITORY_ROOT } from "../../test/support/files.ts";
import { MockChatServer } from "../../test/support/mock-chat-server.ts";
import { formatNumber, type Measurement, measureSeconds } from "./measurement.ts";

const TASK_ARGUMENTS = ["p.json", "--exemplars", "rows.json", "--json"];
const LATENCY_MS = 500;
/** Makes a process print its peak resident set size, in KiB, to stderr when it exits. */
const PEAK_MEMORY_ENV = {
  NODE_OPTIONS: "--import=data:text/javascript,process.on('exit',()=>console.error(process.resourceUsage().maxRSS))",
};

export async function measureLargeInputs(): Promise<Measurement[]> {
  const rows = createTicketRows(100_000);
  const directory = createTempDirectory({
    "p.json": TICKET_PROMPT,
    "small.json": rows.slice(0, 60),
    "rows.json": rows,
    "rows.csv": `ticket,output\n${rows.map(({ ticket, output }) => `${ticket},${output}\n`).join("")}`,
  });
  const profileInspect = (file: string): Promise<string> =>
    profileCommand(directory, ["inspect", "p.json", "--exemplars", file, "--json"]);
  return [
    ["`inspect`, 60 rows", await profileInspect("small.json")],
    ["`inspect`, 100,000 rows of JSON", await profileInspect("rows.json")],
    ["`inspect`, 100,000 rows of CSV", await profileInspect("rows.csv")],
  ];
}

export async function measureConcurrency(): Promise<Measurement[]> {
  const throughputs: number[] = [];
  for (const concurrency of [1, 4, 16, 64, 256]) {
    using server = await MockChatServer.start({ getLatencyMs: () => LATENCY_MS });
    await profileCommand(createTaskDirectory(1 + 12 * concurrency), [
      "evaluate",
      ...TASK_ARGUMENTS,
      ...getEndpointArguments(server),
      "--concurrency",
      String(concurrency),
    ]);
    // Excludes the first request, because the others wait for its response.
    const requests = server.requests.slice(1);
    throughputs.push((1000 * requests.length) / (requests.at(-1)!.time + LATENCY_MS - requests[0]!.time));
  }
  return [
    [
      "`evaluate`'s rows a second at 500 ms, with 1, 4, 16, 64 and 256 in flight",
      throughputs.map(formatNumber).join(", "),
    ],
  ];
}

/** Uses a tiny local model, so that inference does not dominate the time or the memory. */
export async function measureGrowth(): Promise<Measurement[]> {
  using server = await MockChatServer.start();
  const localModelPath = path.join(createTempDirectory(), "tiny.gguf");
  await writeRandomModel(localModelPath, "llama", TINY_SHAPE);
  const profileOptimize = (scaleFactor: number): Promise<string> =>
    profileCommand(createTaskDirectory(200 * scaleFactor), [
      "optimize",
      ...TASK_ARGUMENTS,
      ...getEndpointArguments(server),
      "--white-box",
      localModelPath,
      "--max-calls",
      String(300 * scaleFactor),
    ]);
  const profiles = [await profileOptimize(1), await profileOptimize(10)];
  const memorySamples = await sampleServerMemory(
    convertToModelConfig({ blackBox: "toy", baseUrl: server.url, whiteBox: localModelPath }),
  );
  return [
    ["`optimize`, 200 rows and 300 calls; then ten times both", profiles.join("; ")],
    ["The server's memory after 5, 10, 15 and 20 runs, collecting garbage each second", memorySamples.join(", ")],
  ];
}

export async function measureCancellation(modelPath: string): Promise<Measurement[]> {
  const latencies: string[] = [];
  for (const delayMs of [2000, 12_000, 20_000]) {
    const { child, result } = startCli(createTaskDirectory(200), [
      "optimize",
      ...TASK_ARGUMENTS,
      "--black-box",
      modelPath,
      "--seed",
      String(delayMs),
      "--no-cache",
    ]);
    await sleep(delayMs);
    const wasRunning = child.kill("SIGINT");
    latencies.push(wasRunning ? `${formatNumber(await measureSeconds(() => result))} s` : "exited before the signal");
  }
  return [["From Ctrl-C to exit, 2, 12 and 20 s into a run", latencies.join(", ")]];
}

/** Executes 20 runs in one server process, and returns its resident set size after every fifth. */
async function sampleServerMemory(models: ModelConfig): Promise<string[]> {
  const child = fork(path.join(REPOSITORY_ROOT, "dist/server.js"), {
    execArgv: ["--expose-gc", "--import=data:text/javascript,setInterval(gc,1000).unref()"],
  });
  const connection = createMessageConnection(new IPCMessageReader(child), new IPCMessageWriter(child));
  connection.listen();
  const samples: string[] = [];
  for (let seed = 1; seed <= 20; seed++) {
    const mark = { prompt: "p.json", exemplars: "rows.json", seed };
    await connection.sendRequest("executeCommand", {
      command: { kind: "optimize", snapshot: { root: createTaskDirectory(200), mark, unsavedFiles: {} }, models },
      runtime: DEFAULT_RUNTIME_OPTIONS,
      progressToken: seed,
    } satisfies Params<"executeCommand">);
    if (seed % 5 === 0) samples.push(formatMemory(Number(execFileSync("ps", ["-o", "rss=", "-p", String(child.pid)]))));
  }
  child.disconnect();
  return samples;
}

/** Runs the CLI in `directory`, and returns its wall time and peak memory as text. */
async function profileCommand(directory: string, args: string[]): Promise<string> {
  const result = runCli(directory, args, PEAK_MEMORY_ENV);
  const durationSeconds = await measureSeconds(() => result);
  const { status, stderr } = await result;
  if (status !== 0) throw new Error(`"instinct ${args.join(" ")}" exited with status ${status}. stderr: ${stderr}`);
  return `${formatNumber(durationSeconds)} s, ${formatMemory(Number(stderr.trim().split("\n").at(-1)))}`;
}

function createTaskDirectory(rowCount: number): string {
  return createTempDirectory({ "p.json": TICKET_PROMPT, "rows.json": createTicketRows(rowCount) });
}

function getEndpointArguments({ url }: MockChatServer): string[] {
  return ["--black-box", "toy", "--base-url", url, "--no-cache"];
}

function formatMemory(kibibytes: number): string {
  return `${formatNumber(kibibytes / 1024)} MB`;
}
