// Datasets that require file access: workbooks, referenced files, and files at the size limits.

import { symlinkSync } from "node:fs";
import path from "node:path";
import { range } from "es-toolkit";
import { strToU8, zipSync } from "fflate";
import { describe, expect, test } from "vitest";
import type { Mark } from "../../src/formats/marks.ts";
import { loadTask } from "../../src/run/sources.ts";
import { resolveSnapshot } from "../../src/server/run-manager.ts";
import { runCli } from "../support/cli.ts";
import { createTempDirectory } from "../support/files.ts";
import { startServer } from "../support/server-client.ts";

/** A cell is text, or the XML that follows its address. A missing row is blank. */
type SheetRows = Record<number, (string | { xml: string })[]>;

function createWorkbook(sheets: Record<string, SheetRows | string>) {
  const formatRows = (rows: SheetRows) =>
    Object.entries(rows).map(([row, cells]) => {
      const elements = cells.map((cell, index) => {
        const xml = typeof cell === "string" ? `t="inlineStr"><is><t>${cell}</t></is>` : cell.xml;
        return `<c r="${"ABCDEF"[index]}${row}" ${xml}</c>`;
      });
      return `<row r="${row}">${elements.join("")}</row>`;
    });
  const names = Object.keys(sheets);
  const namespace = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
  const parts = {
    "xl/workbook.xml": `<workbook xmlns:r="${namespace}"><sheets>${names.map((name) => `<sheet name="${name}" r:id="${name}"/>`).join("")}</sheets></workbook>`,
    "xl/_rels/workbook.xml.rels": `<Relationships>${names.map((name) => `<Relationship Id="${name}" Type="${namespace}/worksheet" Target="${name}.xml"/>`).join("")}</Relationships>`,
    "xl/styles.xml": '<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="22"/></cellXfs></styleSheet>',
    ...Object.fromEntries(
      Object.entries(sheets).map(([name, rows]) => [
        `xl/${name}.xml`,
        `<worksheet><sheetData>${typeof rows === "string" ? rows : formatRows(rows).join("")}</sheetData></worksheet>`,
      ]),
    ),
  };
  return zipSync(Object.fromEntries(Object.entries(parts).map(([name, xml]) => [name, strToU8(xml)])));
}

function createSnapshot(files: Record<string, unknown>, mark: Partial<Mark>) {
  return {
    root: createTempDirectory({ "p.txt": "Answer.", ...files }),
    mark: { prompt: "p.txt", ...mark },
    unsavedFiles: {},
  };
}

async function loadMark(files: Record<string, unknown>, mark: Partial<Mark>) {
  return loadTask(await resolveSnapshot(createSnapshot(files, mark)));
}

const TWO_SHEETS = {
  First: { 1: ["input", "output"], 2: ["hot", "cold"] },
  Second: { 1: ["input", "output"], 2: ["up", "down"] },
};

describe("a workbook", () => {
  test("gives each cell as text, with its sheet row as the line", async () => {
    const workbook = createWorkbook({
      About: { 1: ["Read me"] },
      Rows: {
        1: ["Title"],
        3: ["input", "output"],
        4: ["formula", { xml: "><f>0.1+0.2</f><v>0.30000000000000004</v>" }],
        5: ["text", "00420"],
        6: ["date", { xml: 's="1"><v>46023</v>' }],
        7: ["date and time", { xml: 's="1"><v>46023.75</v>' }],
        8: ["time", { xml: 's="1"><v>0.5</v>' }],
        10: ["boolean", { xml: 't="b"><v>1</v>' }],
        11: ["error", { xml: 't="e"><v>#N/A</v>' }],
      },
    });
    const { rows, problems } = await loadMark({ "a.xlsx": workbook }, { exemplars: "a.xlsx" });
    expect(rows.map(({ line, expected }) => [line, ...expected])).toEqual([
      [4, "0.3"],
      [5, "00420"],
      [6, "2026-01-01"],
      [7, "2026-01-01 18:00:00"],
      [8, "12:00:00"],
      [10, "TRUE"],
    ]);
    expect(problems).toMatchObject([{ line: 11, kind: "broken" }]);
  });

  test("with several tables is read by sheet name", async () => {
    const files = { "a.xlsx": createWorkbook(TWO_SHEETS) };
    expect(await loadMark(files, { exemplars: "a.xlsx#First", test: "a.xlsx#Second" })).toMatchObject({
      rows: [{ expected: ["cold"] }],
      testRows: [{ expected: ["down"] }],
    });
    await expect(loadMark(files, { exemplars: "a.xlsx#Third" })).rejects.toMatchObject({ code: "invalidOption" });
  });

  test.for<[description: string, code: string, create: () => unknown]>([
    ["is not a ZIP archive", "unreadableFile", () => "input,output"],
    ["expands beyond the limit", "limitExceeded", () => createWorkbook({ A: " ".repeat(65 * 2 ** 20) })],
    [
      "has a distant cell",
      "limitExceeded",
      () => createWorkbook({ A: '<row r="900000"><c r="ZZ900000"><v>1</v></c></row>' }),
    ],
    ["has a distant row", "limitExceeded", () => createWorkbook({ A: '<row r="2000000000"/>' })],
  ])("that %s is rejected as %s", async ([, code, create]) => {
    await expect(loadMark({ "a.xlsx": create() }, { exemplars: "a.xlsx" })).rejects.toMatchObject({ code });
  });
});

describe("a file:// variable", () => {
  const createTests = (reference: string) => [
    { vars: { text: `file://${reference}` }, assert: [{ type: "equals", value: "a" }] },
  ];

  test("is read relative to the dataset", async () => {
    const files = { "evals/a.yaml": createTests("../note.md"), "note.md": "Hello\n" };
    expect((await loadMark(files, { exemplars: "evals/a.yaml" })).rows[0]!.inputs).toEqual({ text: "Hello" });
  });

  test("must be inside the workspace, also through a symlink or with --mark", async () => {
    const outsideFile = path.join(createTempDirectory({ "private.txt": "private" }), "private.txt");
    await expect(loadMark({ "a.yaml": createTests(outsideFile) }, { exemplars: "a.yaml" })).rejects.toMatchObject({
      code: "outsideWorkspace",
    });
    const marks = { version: 1, marks: [{ prompt: "p.txt", exemplars: "a.yaml" }] };
    const { root } = createSnapshot({ "a.yaml": createTests("link.txt"), "instinct.json": marks }, {});
    symlinkSync(outsideFile, path.join(root, "link.txt"));
    expect(await runCli(root, ["inspect", "p.txt", "--mark"])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("outside the workspace"),
    });
  });
});

test("the server returns the choices of each question", async () => {
  await using client = startServer();
  const getQuestion = (exemplars: string, content: unknown) =>
    client
      .sendRequest("previewTask", {
        snapshot: createSnapshot({ [exemplars]: content }, { exemplars }),
        maxCallValues: [],
      })
      .catch((error: { data: unknown }) => error.data);
  expect(await getQuestion("a.xlsx", createWorkbook(TWO_SHEETS))).toMatchObject({ sheetNames: ["First", "Second"] });
  expect(await getQuestion("a.csv", "title,notes,label\na,b,c\n")).toMatchObject({
    columnNames: ["title", "notes"],
    inputColumnNames: ["title"],
  });
  const rows = [
    { input: "a", output: ["x", "y"] },
    { input: "b", output: ["x"] },
  ];
  expect(await getQuestion("a.json", rows)).toMatchObject({ metricNames: ["set", "exact"] });
});

test.for<[description: string, fileName: string, create: () => string]>([
  ["a 60 MB row of commas", "a.csv", () => ",".repeat(6e7)],
  ["60 MB of quotes", "a.csv", () => `input,output\n${'"'.repeat(6e7)}`],
  ["60 MB of line feeds", "a.jsonl", () => `{}${"\n".repeat(6e7)}`],
  ["1,000 columns and 30,000 rows", "a.csv", () => `${range(1000).join()}\n${`${"x,".repeat(999)}x\n`.repeat(30_000)}`],
  ["a 60 MB string of escapes", "a.json", () => `["${"\\n".repeat(3e7)}"]`],
  ["millions of arrays", "a.jsonl", () => `{"input":[${"[],".repeat(999)}1]}\n`.repeat(15_000)],
  ["a range of a billion", "p.j2", () => "{% for i in range(1000000000) %}x{% endfor %}"],
])("%s is rejected with its limit, under a 512 MB heap", async ([, fileName, create]) => {
  const directory = createTempDirectory({ "p.j2": "Answer.", "a.csv": "input,output\na,b\n", [fileName]: create() });
  const args = ["inspect", "p.j2", "--exemplars", fileName === "p.j2" ? "a.csv" : fileName];
  expect(await runCli(directory, args, { NODE_OPTIONS: "--max-old-space-size=512" })).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/exceeds the limit of \d/),
  });
});
