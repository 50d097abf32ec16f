import { defineConfig } from "vitest/config";

const setupFiles = ["test/support/setup.ts"];
/** A model uses every core, so these files run one at a time. */
const slow = { setupFiles, fileParallelism: false, testTimeout: 300_000, hookTimeout: 600_000 };

export default defineConfig({
  test: {
    projects: [
      {
        test: {
          name: "quick",
          include: ["test/{unit,contract,golden,integration}/*.test.ts"],
          setupFiles,
          maxWorkers: "100%",
          testTimeout: 120_000,
        },
      },
      { test: { name: "model", include: ["test/model/*.test.ts"], ...slow, sequence: { groupOrder: 1 } } },
      { test: { name: "editor", include: ["test/editor/*.test.ts"], ...slow, sequence: { groupOrder: 2 } } },
    ],
  },
});
