// Sets INSTINCT_HOME to an empty directory before each test, and fixes the seed of property tests.

import * as fc from "fast-check";
import { afterAll, beforeEach } from "vitest";
import { createTempDirectory, removeTempDirectories } from "./files.ts";

fc.configureGlobal({ seed: 1, numRuns: 150 });
beforeEach(() => void (process.env.INSTINCT_HOME = createTempDirectory()));
afterAll(removeTempDirectories);
