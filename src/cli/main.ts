#!/usr/bin/env node
// The command line's entry point. Runs one command, and maps its outcome to an exit status.

import { CommanderError } from "commander";
import { getErrorMessage, InputError, RunPausedError } from "../core/base/errors.ts";
import { createProgram } from "./program.ts";
import { EXIT_STATUS } from "./terminal/exit-status.ts";
import { writeStderr } from "./terminal/streams.ts";

// EPIPE, as from `instinct runs | head`, is not a failure.
process.stdout.on("error", (error: NodeJS.ErrnoException) =>
  process.exit(error.code === "EPIPE" ? undefined : EXIT_STATUS.failed),
);

try {
  await createProgram().parseAsync();
} catch (error) {
  if (!(error instanceof CommanderError)) writeStderr(`Error: ${getErrorMessage(error)}`);
  process.exitCode = getExitStatus(error);
}

function getExitStatus(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : EXIT_STATUS.badInput;
  if (error instanceof InputError) return EXIT_STATUS.badInput;
  return error instanceof RunPausedError ? EXIT_STATUS.paused : EXIT_STATUS.failed;
}
