// Prefills prompts into a context's KV cache. Evaluates each shared prefix once, within a batch and across batches.

import { minBy, range } from "es-toolkit";
import { getCommonPrefixLength } from "../../core/base/collections.ts";
import type { InputToken } from "./chat-template.ts";
import type { BatchEntry, LlamaContext } from "./context.ts";

export interface SequenceRequest {
  prompt: InputToken[];
  /** The number of positions to reserve after `prompt`. */
  maxNewTokens: number;
}

/** A request whose prompt is in the KV cache, except for its last token. */
export interface PrefilledRequest<Request extends SequenceRequest> {
  request: Request;
  /** The last token of the prompt. The caller evaluates it to get the first output. */
  lastEntry: BatchEntry;
}

interface CachedSequence {
  id: number;
  tokens: InputToken[];
  /** Identifies the KV cell of each position. Sequences with a shared prefix have the same ids for it. */
  cellIds: number[];
  /** The number of positions that were evaluated for this sequence, not shared from another. */
  evaluatedTokenCount: number;
  /** GreedyDual priority: `#basePriority` at the last use, plus `evaluatedTokenCount`. The lowest is evicted first. */
  evictionPriority: number;
  /** Whether it belongs to the current batch. An active sequence is never evicted. */
  isActive: boolean;
  /** Whether its positions are in the KV cache, so that other sequences can share them. */
  isEvaluated: boolean;
}

interface PrefixMatch {
  /** Undefined if `length` is 0. */
  source?: CachedSequence;
  length: number;
}

/** An additional forward pass costs about as much as evaluating this many tokens again. */
const MIN_SHARED_PREFIX_TOKENS = 6;
/** The cost of attention grows with the number of used cells, so idle sequences are evicted above this number. */
const MAX_RETAINED_CELLS = 3072;

export class PrefixCache {
  readonly #context: LlamaContext;
  #sequences: CachedSequence[] = [];
  #nextCellId = 0;
  /** The priority of the most recently evicted sequence. */
  #basePriority = 0;

  constructor(context: LlamaContext) {
    this.#context = context;
  }

  clear(): void {
    this.#sequences = [];
    this.#context.clearSequences();
  }

  /**
   * Prefills `requests` in order, and calls `processBatch` for each batch that fits in the context. For each request,
   * `prompt.length + maxNewTokens` must not exceed the context size.
   */
  async processRequests<Request extends SequenceRequest>(
    requests: Request[],
    signal: AbortSignal,
    processBatch: (batch: PrefilledRequest<Request>[]) => Promise<void>,
  ): Promise<void> {
    try {
      for (let offset = 0; offset < requests.length;) {
        const batch = await this.#prefillBatch(requests.slice(offset, offset + this.#context.maxBatchSize), signal);
        await processBatch(batch);
        for (const sequence of this.#sequences.filter(({ isActive }) => isActive)) {
          this.#context.truncateSequence(sequence.id, sequence.tokens.length);
          sequence.isActive = false;
        }
        offset += batch.length;
      }
    } catch (error) {
      this.clear();
      throw error;
    }
  }

  /** Prefills as many of the leading `requests` as fit in the context. */
  async #prefillBatch<Request extends SequenceRequest>(
    requests: Request[],
    signal: AbortSignal,
  ): Promise<PrefilledRequest<Request>[]> {
    const batch: PrefilledRequest<Request>[] = [];
    let pendingEntries: BatchEntry[] = [];
    let reservedCellCount = 0;
    const evaluatePendingEntries = async (): Promise<void> => {
      await this.#context.evaluateEntries(pendingEntries, signal);
      pendingEntries = [];
      for (const sequence of this.#sequences) sequence.isEvaluated = true;
    };
    for (const request of requests) {
      const tokens = request.prompt.slice(0, -1);
      const pendingPrefixLength =
        findLongestPrefix(tokens, this.#sequences).length - this.#findEvaluatedPrefix(tokens).length;
      if (pendingPrefixLength > MIN_SHARED_PREFIX_TOKENS) await evaluatePendingEntries();
      // One cell is for the last token of the prompt.
      reservedCellCount += request.maxNewTokens + 1;
      const sequence = this.#allocateSequence(tokens, reservedCellCount);
      if (!sequence) break;
      const entries = request.prompt.map((token, position) => ({ sequenceId: sequence.id, position, token }));
      pendingEntries = pendingEntries.concat(entries.slice(tokens.length - sequence.evaluatedTokenCount, -1));
      batch.push({ request, lastEntry: entries.at(-1)! });
    }
    if (batch.length === 0) {
      const { prompt, maxNewTokens } = requests[0]!;
      throw new Error(
        `The prompt has ${prompt.length} tokens and maxNewTokens is ${maxNewTokens}, ` +
          `but the context size is ${this.#context.size}. Shorten the prompt.`,
      );
    }
    await evaluatePendingEntries();
    return batch;
  }

  /**
   * Creates an active sequence that shares the longest evaluated prefix of `tokens`, and evicts idle sequences as
   * needed. Returns undefined if fewer than `reservedCellCount` cells would remain free.
   */
  #allocateSequence(tokens: InputToken[], reservedCellCount: number): CachedSequence | undefined {
    const { size, maxSequenceCount } = this.#context;
    const { source, length } = this.#findEvaluatedPrefix(tokens);
    const evaluatedTokenCount = tokens.length - length;
    const sharedCellIds = source?.cellIds.slice(0, length) ?? [];
    if (source) source.evictionPriority = this.#basePriority + source.evaluatedTokenCount;
    while (this.#sequences.length >= maxSequenceCount && this.#evictSequence(source));
    const sequence: CachedSequence = {
      id: range(maxSequenceCount).find((id) => this.#sequences.every((other) => other.id !== id))!,
      tokens,
      cellIds: [...sharedCellIds, ...range(evaluatedTokenCount).map(() => this.#nextCellId++)],
      evaluatedTokenCount,
      evictionPriority: this.#basePriority + evaluatedTokenCount,
      isActive: true,
      isEvaluated: false,
    };
    if (source) this.#context.sharePrefix(source.id, sequence.id, length);
    this.#sequences.push(sequence);
    const maxCellCount = Math.min(size - reservedCellCount, MAX_RETAINED_CELLS);
    while (this.#countUsedCells() > maxCellCount && this.#evictSequence());
    if (this.#countUsedCells() + reservedCellCount <= size) return sequence;
    this.#removeSequence(sequence);
    return undefined;
  }

  #findEvaluatedPrefix(tokens: InputToken[]): PrefixMatch {
    const evaluatedSequences = this.#sequences.filter(({ isEvaluated }) => isEvaluated);
    return findLongestPrefix(tokens, evaluatedSequences);
  }

  #countUsedCells(): number {
    const cellIds = new Set<number>();
    for (const sequence of this.#sequences) for (const cellId of sequence.cellIds) cellIds.add(cellId);
    return cellIds.size;
  }

  /** Evicts the idle sequence with the lowest priority, other than `excluded`. Returns false if there is none. */
  #evictSequence(excluded?: CachedSequence): boolean {
    const idleSequences = this.#sequences.filter((sequence) => !sequence.isActive && sequence !== excluded);
    const victim = minBy(idleSequences, ({ evictionPriority }) => evictionPriority);
    if (!victim) return false;
    this.#basePriority = victim.evictionPriority;
    this.#removeSequence(victim);
    return true;
  }

  #removeSequence(sequence: CachedSequence): void {
    this.#context.truncateSequence(sequence.id, 0);
    this.#sequences = this.#sequences.filter((other) => other !== sequence);
  }
}

function findLongestPrefix(tokens: InputToken[], sequences: CachedSequence[]): PrefixMatch {
  let longestMatch: PrefixMatch = { length: 0 };
  for (const source of sequences) {
    const length = getCommonPrefixLength(source.tokens, tokens);
    if (length > longestMatch.length) longestMatch = { source, length };
  }
  return longestMatch;
}
