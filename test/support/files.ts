// Temporary directories. `setup.ts` removes them after each test file.

import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";

export const REPOSITORY_ROOT = path.join(import.meta.dirname, "../..");

const tempDirectories: string[] = [];

/** `files` maps relative paths to contents. A content that is not a string or bytes is written as JSON. */
export function createTempDirectory(files: Record<string, unknown> = {}) {
  const directory = realpathSync(mkdtempSync(path.join(tmpdir(), "instinct-test-")));
  tempDirectories.push(directory);
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(path.dirname(path.join(directory, name)), { recursive: true });
    writeFileSync(
      path.join(directory, name),
      typeof content === "string" || content instanceof Uint8Array ? content : JSON.stringify(content, null, 2),
    );
  }
  return directory;
}

export function removeTempDirectories() {
  for (const directory of tempDirectories.splice(0)) rmSync(directory, { recursive: true, force: true, maxRetries: 3 });
}
