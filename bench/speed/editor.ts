// Measures extension activation, and the panel's latency with 2,000 candidates, in a real workbench.

import path from "node:path";
import { range } from "es-toolkit";
import { median } from "simple-statistics";
import { BASELINE_ID, INSTRUCTION } from "../../src/core/model/candidate.ts";
import { convertToModelConfig } from "../../src/formats/model-options.ts";
import { startRun } from "../../src/run/start-run.ts";
import { openWorkbench } from "../../test/editor/workbench.ts";
import { createTicketRows, hashToUnitInterval, TICKET_PROMPT } from "../../test/support/fakes.ts";
import { createTempDirectory } from "../../test/support/files.ts";
import { formatNumber, type Measurement, measureSeconds } from "./measurement.ts";

const CANDIDATE_COUNT = 2000;
const PAGE_SIZE = 25;

export async function measureEditor(): Promise<Measurement[]> {
  const directory = createTempDirectory({
    "p.json": TICKET_PROMPT,
    "rows.json": createTicketRows(200),
    "instinct.json": { version: 1, marks: [{ prompt: "p.json", exemplars: "rows.json" }] },
  });
  await storeSyntheticRun(directory);
  await using editor = await openWorkbench(directory);
  const { page, panel } = editor;
  await editor.openFile("p.json");
  await editor.getCodeLens("Last score").click();
  const openSeconds = await measureSeconds(() => panel.getByText(`of ${CANDIDATE_COUNT / PAGE_SIZE}`).waitFor());
  const selectionDurationsMs: number[] = [];
  for (const index of range(9)) {
    // Measured inside the page, from the click until the row is rendered as selected.
    const durationMs = await panel
      .locator(".candidates tbody tr")
      .nth(index + 2)
      .evaluate(async (row) => {
        const startTime = Date.now();
        row.click();
        while (row.className !== "selected") await new Promise((resolve) => setTimeout(resolve, 1));
        return Date.now() - startTime;
      });
    selectionDurationsMs.push(durationMs);
  }
  await editor.runCommand("Developer: Show Running Extensions");
  const activationText = await page
    .locator(".runtime-extensions-editor .extension", { hasText: "Instinct" })
    .locator(".activation-time")
    .innerText();
  return [
    ["Activation, as the editor reports it", activationText.replace(/\D+(\d+).*/, "$1 ms")],
    [
      "The panel with 2,000 candidates: opening it, and selecting one",
      `${formatNumber(openSeconds)} s, ${formatNumber(median(selectionDurationsMs))} ms`,
    ],
  ];
}

/** Writes the journal of a finished run with `CANDIDATE_COUNT` candidates. It executes no search and loads no model. */
async function storeSyntheticRun(directory: string): Promise<void> {
  const taskSpec = {
    promptPath: path.join(directory, "p.json"),
    datasetPath: path.join(directory, "rows.json"),
    options: {},
  };
  using run = await startRun(
    { kind: "optimize", taskSpec, models: convertToModelConfig({ blackBox: "none.gguf" }), useCache: false },
    { resolveConfig: async (config) => config },
  );
  const { journal } = run;
  const candidateIds = range(CANDIDATE_COUNT).map((index) => `c${index + 1}`);
  for (const id of candidateIds) {
    const components = { [INSTRUCTION]: `Route it, in the manner of ${id}.` };
    journal.emit({
      type: "candidateAdded",
      candidate: { id, origin: "soft prompt", parentIds: [BASELINE_ID], components, demonstrations: [] },
    });
  }
  const output = { text: "bug", toolCalls: [], truncated: false };
  for (const candidateId of [BASELINE_ID, ...candidateIds]) {
    for (const { id: rowId } of journal.state.header.plan.validation.slice(0, 12)) {
      const score = Math.round(hashToUnitInterval([candidateId, rowId]));
      journal.emit({ type: "scored", candidateId, rowId, result: { score, output } });
    }
  }
  journal.emit({
    type: "projected",
    points: Object.fromEntries(candidateIds.map((id) => [id, [hashToUnitInterval(id), hashToUnitInterval([id])]])),
  });
  journal.emit({ type: "ended", status: "finished" });
}
