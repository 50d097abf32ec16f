// The only owner of a run's budget. Enforces maxCalls and maxCost, and tracks the calls that a search plans with.

import { sum } from "es-toolkit";
import { BudgetExceededError } from "../base/errors.ts";
import type { ModelRole, Usage } from "../model/chat.ts";
import { type Price, resolveRole } from "../model/model-config.ts";
import { addRetryAllowance, getCallsPerRow } from "../task/plan.ts";
import { computeCost } from "./cost.ts";
import type { Journal } from "./run-state.ts";

export interface Caps {
  maxCalls?: number;
  maxCost?: number;
}

/** The token counts to reserve for a call. If maxCost cannot cover `output`, as few as `minOutput` are reserved. */
export interface TokenDemand extends Usage {
  minOutput: number;
}

/** One paid call. If it is disposed without `settle`, its whole reserved cost stays charged. */
export interface Reservation extends Disposable {
  /** The reserved token counts. */
  tokens: Usage;
  /** Charges `usage`, or `assumedUsage` if the provider reported none. */
  settle(usage: Usage | undefined, assumedUsage: Usage): void;
}

/** Concurrent calls may reserve this fraction of the remaining cost, because reasoning can exceed a reservation. */
const MAX_CONCURRENT_COST_FRACTION = 0.25;

export class Budget {
  readonly #journal: Journal;
  /** The reserved cost of each call in flight. */
  readonly #inFlightCosts = new Map<Reservation, number>();
  #nextCallEnd = Promise.withResolvers<void>();
  #endedCallCount = 0;
  #usedCallCount = 0;
  /** Defined only during the search. */
  #withheldCallCount: number | undefined;

  constructor(journal: Journal) {
    this.#journal = journal;
  }

  /**
   * The responses requested so far, whether paid for, retried, cached or replayed. Searches plan with this count, not
   * with `RunState.callCount`, so retries and resumes never change their choices.
   */
  get usedCallCount(): number {
    return this.#usedCallCount;
  }

  countCalls(count: number): void {
    this.#usedCallCount += count;
  }

  /** Until the result is disposed, keeps the test's calls from being spent. */
  withholdTestCalls(): Disposable {
    const { settings, plan } = this.#journal.state.header;
    this.#withheldCallCount = settings.maxCalls - plan.searchCallCount;
    return { [Symbol.dispose]: () => void (this.#withheldCallCount = undefined) };
  }

  /** Allows `callCount` more calls. An unfinished run also keeps the calls that it had left. */
  extend(callCount: number): void {
    const { state } = this.#journal;
    const maxCalls = callCount + (state.ended?.status === "finished" ? state.callCount : state.maxCalls);
    this.#journal.emit({ type: "extended", maxCalls });
  }

  /** Omitted caps keep their values. A finished run stays finished. */
  resume(caps: Caps): void {
    const { state } = this.#journal;
    const { maxCalls = state.maxCalls, maxCost = state.maxCost } = caps;
    if (state.ended?.status !== "finished")
      this.#journal.emit({ type: "resumed", maxCalls, maxCost, hasUserMaxCalls: caps.maxCalls !== undefined });
    else if (maxCalls !== state.maxCalls || maxCost !== state.maxCost)
      this.#journal.emit({ type: "extended", maxCalls, maxCost });
  }

  /**
   * Returns undefined if `demand` may be reserved now, or else a promise for the end of a call in flight. Under maxCost,
   * the concurrency also starts at 1 and doubles, so that the first responses size the later reservations.
   */
  waitForCapacity(role: ModelRole, demand: TokenDemand): Promise<void> | undefined {
    const { maxCost, cost } = this.#journal.state;
    if (maxCost === undefined || this.#inFlightCosts.size === 0) return undefined;
    const inFlightCost = sum([...this.#inFlightCosts.values()]);
    const maxInFlightCost = MAX_CONCURRENT_COST_FRACTION * (maxCost - cost + inFlightCost);
    const hasCapacity =
      this.#inFlightCosts.size < this.#endedCallCount &&
      inFlightCost + computeCost(demand, this.#getPrice(role)) <= maxInFlightCost;
    return hasCapacity ? undefined : this.#nextCallEnd.promise;
  }

  /** Charges one call and its reserved cost, or throws `BudgetExceededError`. Call it before the request is sent. */
  reserveCall(role: ModelRole, demand: TokenDemand): Reservation {
    const price = this.#getPrice(role);
    const tokens = this.#getAffordableTokens(demand, price);
    this.#ensureCallIsLeft();
    const reservedCost = computeCost(tokens, price);
    this.#journal.emit({ type: "callStarted", role, reservedCost });
    const reservation: Reservation = {
      tokens,
      settle: (usage, assumedUsage) => {
        const costCorrection = computeCost(usage ?? assumedUsage, price) - reservedCost;
        this.#journal.emit({ type: "callEnded", role, costCorrection, usage });
      },
      [Symbol.dispose]: () => {
        this.#inFlightCosts.delete(reservation);
        this.#endedCallCount++;
        this.#nextCallEnd.resolve();
        this.#nextCallEnd = Promise.withResolvers();
      },
    };
    this.#inFlightCosts.set(reservation, reservedCost);
    return reservation;
  }

  #getPrice(role: ModelRole): Price | undefined {
    const { models } = this.#journal.state.header;
    return models[resolveRole(models, role)]?.price;
  }

  #getAffordableTokens({ input, output, minOutput }: TokenDemand, price: Price | undefined): Usage {
    const { maxCost = Infinity, cost } = this.#journal.state;
    const outputBudget = maxCost - cost - computeCost({ input, output: 0 }, price);
    const tokenCost = computeCost({ input: 0, output: 1 }, price);
    if (outputBudget < minOutput * tokenCost)
      throw this.#createError("maxCostReached", `maxCost is ${maxCost}, and the next request could exceed it.`);
    return { input, output: tokenCost > 0 ? Math.min(output, Math.floor(outputBudget / tokenCost)) : output };
  }

  /** A default allowance can always grow, because an evaluation that makes no progress pauses on its failed requests. */
  #ensureCallIsLeft(): void {
    const { callCount, maxCalls, isMaxCallsDefault, header, baseline } = this.#journal.state;
    if (callCount + (this.#withheldCallCount ?? 0) < maxCalls) return;
    if (isMaxCallsDefault) {
      const remainingRowCount = header.plan.validationRowCount - baseline.resultsByRowId.size;
      return this.extend(addRetryAllowance(remainingRowCount * getCallsPerRow(header.task, header.settings)));
    }
    const purpose = this.#withheldCallCount === undefined ? "" : " for the search";
    throw this.#createError("maxCallsReached", `maxCalls is ${maxCalls}, and no call is left${purpose}.`);
  }

  #createError(code: "maxCallsReached" | "maxCostReached", reason: string): BudgetExceededError {
    const { header, ended } = this.#journal.state;
    // `try` and `confirm` set their own maxCalls, and `resume` does not repeat them.
    const command = `"instinct resume ${header.runId} ${code === "maxCostReached" ? "--max-cost" : "--max-calls"} N"`;
    const advice = !ended
      ? `To continue with a higher cap, use ${command}, or Resume in the panel.`
      : code === "maxCostReached"
        ? `Raise it with ${command}, then repeat this command.`
        : "Repeat this command to continue.";
    return new BudgetExceededError(code, `${reason} ${advice}`);
  }
}
