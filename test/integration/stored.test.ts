import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import path from "node:path";
import { DatabaseSync } from "node:sqlite";
import { range } from "es-toolkit";
import { expect, test, vi } from "vitest";
import { DiskCache } from "../../src/adapters/store/disk-cache.ts";
import { readRun } from "../../src/run/history.ts";
import { readMarks, saveMark } from "../../src/run/marks.ts";
import { createTempDirectory } from "../support/files.ts";
import { MockChatServer } from "../support/mock-chat-server.ts";
import { executeTestRun } from "../support/runs.ts";

const getHomePath = (...segments: string[]) => path.join(process.env.INSTINCT_HOME!, ...segments);

test("a journal restores the whole state, and a finished search leaves no temporary results", async () => {
  using server = await MockChatServer.start();
  const first = await executeTestRun(server, { maxCalls: 60 });
  const options = {
    maxCalls: 60,
    previousRunId: first.runId,
    metric: "set",
    target: { price: { input: 1, output: 2 } },
  };
  const { runId, state } = await executeTestRun(server, options);
  expect(readRun(runId).state).toEqual(state);
  expect(readdirSync(getHomePath("runs", runId)).toSorted()).toEqual(["journal.jsonl", "lock"]);
});

test.each([
  ["a later version", (text) => text.replace('"version":2', '"version":3'), { code: "unsupportedVersion" }],
  ["a corrupt record", (text) => text.replace('"Loading"', "1"), { code: "corruptJournal", line: 2 }],
  ["a corrupt response", (text) => text.replace('"response":{"output"', '"response":{"x"'), { code: "corruptJournal" }],
  ["no header", () => "", { code: "corruptJournal" }],
])("a journal with %s is rejected", async (_, corrupt, expected) => {
  using server = await MockChatServer.start();
  const { runId } = await executeTestRun(server, { kind: "evaluate" });
  const file = getHomePath("runs", runId, "journal.jsonl");
  writeFileSync(file, corrupt(readFileSync(file, "utf8")));
  expect(() => readRun(runId)).toThrow(expect.objectContaining(expected));
});

test.each([
  ['{"version": 2}', { code: "unsupportedVersion" }],
  ['{"version": 1, "marks": [\n{"prompt": "a"},\n{"prompt": 1}]}', { code: "invalidMarks", line: 3 }],
])("the marks file %j is rejected", async (text, expected) => {
  const root = createTempDirectory({ "instinct.json": text });
  await expect(readMarks(root)).rejects.toMatchObject({ ...expected, file: path.join(root, "instinct.json") });
});

test("saving a mark keeps the other marks and their comments", async () => {
  const root = createTempDirectory({
    "instinct.json": '{"version": 1, "marks": [\n// A comment.\n{"prompt": "a.md", "pin": [2]}\n]}',
  });
  await saveMark(root, "b.md", { prompt: "b.md" });
  expect(await readMarks(root)).toEqual([{ prompt: "a.md", pin: [2] }, { prompt: "b.md" }]);
  expect(readFileSync(path.join(root, "instinct.json"), "utf8")).toContain("// A comment.");
});

test("a cache stays within its size and age limits, and a corrupt file is replaced", () => {
  const directory = createTempDirectory({ "test-v1.sqlite": "not a database at all".repeat(99) });
  {
    using cache = new DiskCache(directory, "test", { maxBytes: 1e6, maxAgeDays: 1 });
    for (const index of range(3000)) cache.set(`key ${index}`, "x".repeat(2000));
    expect([cache.get("key 0"), cache.get("key 2999")]).toEqual([undefined, "x".repeat(2000)]);
    using _now = vi.spyOn(Date, "now").mockReturnValue(Date.now() + 2 * 86_400_000);
    expect(cache.get("key 2999")).toBeUndefined();
  }
  expect(statSync(path.join(directory, "test-v1.sqlite")).size).toBeLessThan(1.1e6);
});

test.each(["{not JSON", '{"text": 1}'])("a cache entry of %j is a miss", async (value) => {
  using server = await MockChatServer.start();
  const expected = await executeTestRun(server, { kind: "evaluate", useCache: true });
  {
    using database = new DatabaseSync(getHomePath("caches", "answers-v1.sqlite"));
    database.prepare("UPDATE entries SET value = ? WHERE key NOT LIKE 'served %'").run(Buffer.from(value));
  }
  const { callCount, baseline } = await executeTestRun(server, { kind: "evaluate", useCache: true });
  expect([callCount, baseline]).toEqual([expected.callCount, expected.baseline]);
});
