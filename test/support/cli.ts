// Runs the built command line in a child process.

import { spawn } from "node:child_process";
import { once } from "node:events";
import path from "node:path";
import { text } from "node:stream/consumers";
import { REPOSITORY_ROOT } from "./files.ts";

/** INSTINCT_CLI overrides the path, to test an installed copy. */
export const CLI_PATH = process.env.INSTINCT_CLI ?? path.join(REPOSITORY_ROOT, "dist/cli.js");

export function startCli(directory: string, args: string[], env = {}) {
  const child = spawn(process.execPath, [CLI_PATH, ...args], {
    cwd: directory,
    env: { ...process.env, OPENAI_API_KEY: "", ...env },
  });
  const result = Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]).then(
    ([stdout, stderr, [status]]) => ({
      status: status as number | null,
      stdout,
      stderr,
      json: () => JSON.parse(stdout),
    }),
  );
  return { child, result };
}

export function runCli(directory: string, args: string[], env = {}) {
  return startCli(directory, args, env).result;
}
