// The only route to a paid or non-deterministic effect. A resumed run replays each recorded result instead of executing it.

import type { z } from "zod";
import type { KeyValueStore } from "../model/services.ts";
import { Budget } from "./budget.ts";
import { getEffectId, type Journal } from "./run-state.ts";

export interface Effect<Result> {
  kind: string;
  /** Identifies the effect's input among the effects of its kind. */
  key: string;
  /** A recorded result that fails this schema is treated as missing. */
  resultSchema: z.ZodType<Result>;
  /** For bulky results that only a resumed search reads. They bypass the journal, and are deleted after the search. */
  isTemporary?: boolean;
}

export class RunRecorder {
  readonly budget: Budget;
  readonly #journal: Journal;
  readonly #temporaryStore: KeyValueStore;
  readonly #pending = new Map<string, Promise<unknown>>();

  constructor(journal: Journal, temporaryStore: KeyValueStore) {
    this.budget = new Budget(journal);
    this.#journal = journal;
    this.#temporaryStore = temporaryStore;
  }

  /** Returns the recorded result of `effect`, or calls `execute` and records its result. Concurrent calls share one execution. */
  async recordOnce<Result>(effect: Effect<Result>, execute: () => Promise<Result>): Promise<Result> {
    const { kind, key, resultSchema, isTemporary } = effect;
    const id = getEffectId(effect);
    const pending = this.#pending.get(id);
    if (pending) return resultSchema.parse(await pending);
    const stored = (isTemporary ? this.#temporaryStore : this.#journal.state.effectResults).get(id);
    const recorded = stored === undefined ? undefined : resultSchema.safeParse(stored);
    if (recorded?.success) return recorded.data;
    const execution = execute()
      .then((result) => {
        if (isTemporary) this.#temporaryStore.set(id, result);
        else this.#journal.emit({ type: "effect", kind, key, result });
        return result;
      })
      .finally(() => this.#pending.delete(id));
    this.#pending.set(id, execution);
    return execution;
  }
}
