// `npm run demo`: optimizes the example prompt, with the `large` model as both the target and the local model.

import { spawnSync } from "node:child_process";
import path from "node:path";
import { buildDevelopmentModel } from "./models/build.ts";

const rootDirectory = path.join(import.meta.dirname, "..");
const args = [
  path.join(rootDirectory, "dist/cli.js"),
  "optimize",
  "route-ticket.json",
  "--mark",
  "--black-box",
  await buildDevelopmentModel("large"),
];
process.exitCode =
  spawnSync(process.execPath, [...args, ...process.argv.slice(2)], {
    cwd: path.join(rootDirectory, "examples"),
    stdio: "inherit",
  }).status ?? 1;
