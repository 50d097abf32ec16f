// Records a pool: every candidate of one default search, with its outputs for more rows than that search scored.

import { mean, sortByDescending } from "../../src/core/base/collections.ts";
import { Random } from "../../src/core/base/random.ts";
import type { RunEvent, RunHeader } from "../../src/core/execution/events.ts";
import type { CandidateRecord, RunState } from "../../src/core/execution/run-state.ts";
import type { Candidate } from "../../src/core/model/candidate.ts";
import type { ChatRequest, ChatResponse } from "../../src/core/model/chat.ts";
import type { DatasetRow } from "../../src/core/model/dataset-row.ts";
import { getValidationRows } from "../../src/core/model/plan.ts";
import { FilePromptSource } from "../../src/core/prompt/file-source.ts";
import { MAX_PROBE_ROW_COUNT } from "../../src/core/search/selection/feature-extractor.ts";
import type { CommandOptions } from "../../src/run/execute-command.ts";
import { scoreText } from "../score-text.ts";

/** Increment it when `Pool` changes. A cached pool of another version is recorded again. */
export const POOL_VERSION = 2;

export interface Pool {
  version: typeof POOL_VERSION;
  header: RunHeader;
  /** Indexed by `ProposalContext.generation`. Excludes the baseline. */
  generations: Candidate[][];
  /** The last validation rows of every split, so that all replays request the same likelihoods. */
  probeRows: DatasetRow[];
  /** Rows that the recorded search did not use, so no candidate is fitted to them. */
  heldOutRows: DatasetRow[];
  /** Output text by candidate id, then by row id. Covers `probeRows`, `heldOutRows` and the rows that the search scored. */
  outputs: Record<string, Record<string, string>>;
}

export interface PoolSplit {
  /** The seed of the replayed search. */
  seed: number;
  validationRows: DatasetRow[];
  testRows: DatasetRow[];
}

const MAX_HELD_OUT_ROW_COUNT = 56;

/**
 * `runSearch` must run the default method with the exact metric, and pass `onOpen` to `executeCommand`.
 * `generate` calls the same target model, for the rows that the search did not score.
 */
export async function recordPool(
  runSearch: (onOpen: CommandOptions["onOpen"]) => Promise<RunState>,
  generate: (request: ChatRequest) => Promise<ChatResponse>,
): Promise<Pool> {
  const events: RunEvent[] = [];
  const { header, candidates } = await runSearch(({ listeners }) => void listeners.add((event) => events.push(event)));
  const { validation, validationRowCount } = header.plan;
  const probeRows = getValidationRows(header.plan).slice(-MAX_PROBE_ROW_COUNT);
  const heldOutRows = validation.slice(validationRowCount, validationRowCount + MAX_HELD_OUT_ROW_COUNT);
  const minRowCount = validationRowCount - probeRows.length + 1;
  if (heldOutRows.length < minRowCount) {
    throw new Error(
      `The pool has ${heldOutRows.length} held-out rows, but a split requires at least ${minRowCount}. Use a task with more rows.`,
    );
  }
  const promptSource = new FilePromptSource(header.task);
  const collectOutputs = async (candidate: CandidateRecord): Promise<Record<string, string>> => {
    const { renderRequest } = promptSource.compile(candidate);
    const unscoredRows = [...probeRows, ...heldOutRows].filter(({ id }) => !candidate.resultsByRowId.has(id));
    const generated = await Promise.all(
      unscoredRows.map(
        async (row) => [row.id, await generate({ ...renderRequest(row), maxTokens: getMaxOutputTokens(row) })] as const,
      ),
    );
    return Object.fromEntries(
      [...candidate.resultsByRowId, ...generated].map(([rowId, { output }]) => [rowId, output.text]),
    );
  };
  const outputs: Pool["outputs"] = {};
  for (const [id, candidate] of candidates) outputs[id] = await collectOutputs(candidate);
  return { version: POOL_VERSION, header, generations: groupByGeneration(events), probeRows, heldOutRows, outputs };
}

/** Shuffles the held-out rows. The leading ones join the probe rows as validation rows, and the others are test rows. */
export function splitPool({ header, probeRows, heldOutRows }: Pool, splitSeed: number): PoolSplit {
  const shuffledRows = new Random(splitSeed, "deal").sample(heldOutRows);
  const splitIndex = header.plan.validationRowCount - probeRows.length;
  return {
    seed: splitSeed,
    validationRows: [...shuffledRows.slice(0, splitIndex), ...probeRows],
    testRows: shuffledRows.slice(splitIndex),
  };
}

export function scorePoolOutputs(
  { header, outputs }: Pool,
  candidateId: string,
  rows: DatasetRow[],
): Promise<number[]> {
  return Promise.all(
    rows.map(({ id, expected }) => scoreText(header.task.metric.name, outputs[candidateId]![id]!, expected)),
  );
}

/** Returns the id of the candidate with the highest mean score on the held-out rows, which may be the baseline. */
export async function findBestCandidateId(pool: Pool): Promise<string> {
  const entries = await Promise.all(
    Object.keys(pool.outputs).map(async (id) => ({ id, scores: await scorePoolOutputs(pool, id, pool.heldOutRows) })),
  );
  return sortByDescending(entries, ({ scores }) => mean(scores))[0]!.id;
}

/** The search follows the `device` event, and starts each generation with one `phase` event. */
function groupByGeneration(events: RunEvent[]): Candidate[][] {
  const generations: Candidate[][] = [];
  for (const event of events.slice(events.findIndex(({ type }) => type === "device"))) {
    if (event.type === "phase") generations.push([]);
    else if (event.type === "candidateAdded") generations.at(-1)!.push(event.candidate);
  }
  return generations;
}

/** An output much longer than every expected value cannot match exactly. Assumes two characters or one digit per token. */
function getMaxOutputTokens({ expected }: DatasetRow): number {
  return 3 + Math.max(...expected.map((value) => Math.ceil(value.replaceAll(/\d/g, "00").length / 2)));
}
