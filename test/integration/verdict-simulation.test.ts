// The rates of false recommendations and false "better" verdicts of the default search, where all prompts are equally good.

import { range } from "es-toolkit";
import { expect, test } from "vitest";
import type { ChatModel } from "../../src/core/model/chat.ts";
import { estimateAdditionalCalls } from "../../src/core/report/additional-calls.ts";
import type { Report } from "../../src/core/report/report.ts";
import { createTicketRows, hashToUnitInterval } from "../support/fakes.ts";
import { createTempDirectory } from "../support/files.ts";
import { createStartCommand, executeTestCommand, type TestRunOptions } from "../support/runs.ts";

/** Per scenario. A larger value gives narrower estimates of the rates, which are then printed. */
const RUN_COUNT = Number(process.env.INSTINCT_SIMULATION_RUNS ?? 34);
const ACCURACY = 0.6;
const SPELLINGS = [
  (text) => text,
  (text) => text.toUpperCase(),
  (text) => `${text}!`,
  (text) => text.replace(" ", "  "),
];

interface Scenario {
  rows: { ticket: string; output: string }[];
  /** Whether a repeated request gets an independent output. */
  isNoisy?: boolean;
}

const SCENARIOS: Record<string, (seed: number) => Scenario> = {
  "independent rows": (seed) => ({ rows: createTicketRows(120, seed * 1000) }),
  "near-duplicate rows": (seed) => ({
    rows: createTicketRows(40, seed * 1000).flatMap((row) =>
      SPELLINGS.map((respell) => ({ ...row, ticket: respell(row.ticket) })),
    ),
  }),
  "a noisy endpoint": (seed) => ({ rows: createTicketRows(120, seed * 1000), isNoisy: true }),
};

/** It copies the output of a demonstration with the same ticket number, and is otherwise right at the rate ACCURACY. */
function createNullModel({ rows, isNoisy }: Scenario): ChatModel {
  const getNumber = (text: string) => /number\s+(\d+)/i.exec(text)?.[1];
  const labelsByNumber = new Map(rows.map(({ ticket, output }) => [getNumber(ticket), output]));
  let requestCount = 0;
  return {
    identity: "null model",
    generate: async ({ messages }) => {
      const [prompt, number] = [messages.slice(0, -1), getNumber(messages.at(-1)!.content)];
      const isDemonstrated = prompt.some(({ content }) => getNumber(content) === number);
      const isRight = isDemonstrated || hashToUnitInterval([prompt, number, isNoisy && requestCount++]) < ACCURACY;
      const text = isRight ? labelsByNumber.get(number)! : "It depends.";
      return { output: { text, toolCalls: [], truncated: false } };
    },
  };
}

async function simulateRun(scenario: Scenario, options: TestRunOptions) {
  process.env.INSTINCT_HOME = createTempDirectory();
  const chatModel = createNullModel(scenario);
  // `chatModel` replaces the endpoint, so this URL gets no request.
  const command = createStartCommand({ url: "http://unused.invalid/v1" }, { rows: scenario.rows, ...options });
  return { ...(await executeTestCommand(command, { chatModel })), chatModel };
}

function computeRates(name: string, runs: Report[][]) {
  const getRate = (isFalse: (report: Report) => boolean) =>
    runs.filter((reports) => reports.some(isFalse)).length / runs.length;
  const rates = {
    challenger: getRate(({ challengerId }) => challengerId !== undefined),
    recommended: getRate(({ best }) => best.id !== "baseline"),
    better: getRate(({ verdict }) => verdict === "better"),
  };
  if (process.env.INSTINCT_SIMULATION_RUNS) console.log(name, runs.length, rates);
  return rates;
}

test(
  'at most 10% of runs recommend a change, and at most 5% say "better"',
  { timeout: 10_000 * RUN_COUNT },
  async () => {
    const runs: Report[][] = [];
    for (const [name, createScenario] of Object.entries(SCENARIOS)) {
      for (const seed of range(RUN_COUNT)) runs.push([await simulateRun(createScenario(seed), { seed })]);
      // The search must often select a lucky candidate, or the rates below would be low for any rule.
      expect(computeRates(name, runs.slice(-RUN_COUNT)).challenger).toBeGreaterThan(0.25);
    }
    const { recommended, better } = computeRates("all scenarios", runs);
    expect(recommended).toBeLessThanOrEqual(0.1);
    expect(better).toBeLessThanOrEqual(0.05);
  },
);

test("the limits also hold for a user who confirms until no row is left", { timeout: 10_000 * RUN_COUNT }, async () => {
  const runs: Report[][] = [];
  for (const seed of range(RUN_COUNT)) {
    const run = await simulateRun({ rows: createTicketRows(600, seed * 1000) }, { seed, maxCalls: 120 });
    const reports = [{ ...run }];
    while (estimateAdditionalCalls(reports.at(-1)!.state).confirmCallCount > 0)
      reports.push({ ...run, ...(await executeTestCommand({ kind: "confirm", runId: run.runId }, run)) });
    runs.push(reports);
  }
  expect(Math.max(...runs.map(({ length }) => length))).toBeGreaterThanOrEqual(4);
  const { recommended, better } = computeRates("repeated confirmations", runs);
  expect(recommended).toBeLessThanOrEqual(0.1);
  expect(better).toBeLessThanOrEqual(0.05);
});
