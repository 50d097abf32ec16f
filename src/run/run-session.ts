// The one place that assembles a run: it connects a journal and its models to a recorder, a dispatcher and a controller.

import { setTimeout as sleep } from "node:timers/promises";
import { aborted } from "node:util";
import { createPatternTester } from "../adapters/files/pattern-tester.ts";
import { StoredResponseCache } from "../adapters/store/response-cache.ts";
import { getErrorCode, getErrorMessage, InputError, RunPausedError } from "../core/base/errors.ts";
import type { Caps } from "../core/execution/budget.ts";
import { withRecording } from "../core/execution/recorded-model.ts";
import { type DispatcherOptions, RequestDispatcher } from "../core/execution/request-dispatcher.ts";
import { RunRecorder } from "../core/execution/run-recorder.ts";
import type { Journal } from "../core/execution/run-state.ts";
import { BASELINE_ID, replaceInstruction } from "../core/model/candidate.ts";
import { MODEL_ROLES } from "../core/model/chat.ts";
import type { RuntimeOptions } from "../core/model/runtime-options.ts";
import type { Clock, KeyValueStore } from "../core/model/services.ts";
import { normalizeLineEndings } from "../core/parsing/text.ts";
import { FilePromptSource } from "../core/prompt/file-source.ts";
import { estimateAdditionalCalls, getConfirmationRows } from "../core/report/additional-calls.ts";
import { createCostMonitor } from "../core/report/estimate.ts";
import type { Optimizer } from "../core/search/context.ts";
import { RunController } from "../core/search/run-controller.ts";
import { getCandidate } from "./history.ts";
import type { ModelSource } from "./model-loader.ts";

export interface RunSessionOptions {
  journal: Journal;
  temporaryStore: KeyValueStore;
  models: ModelSource;
  runtime: RuntimeOptions;
  signal: AbortSignal;
  clock?: Clock;
  /** Default: the optimizer of the run's method. */
  optimizer?: Optimizer;
}

const SYSTEM_CLOCK: Clock = { now: Date.now, sleep: (durationMs, signal) => sleep(durationMs, undefined, { signal }) };

/** Executes one command on an open run. */
export class RunSession {
  readonly #options: RunSessionOptions;
  readonly #journal: Journal;
  readonly #recorder: RunRecorder;

  constructor(options: RunSessionOptions) {
    this.#options = options;
    this.#journal = options.journal;
    this.#recorder = new RunRecorder(options.journal, options.temporaryStore);
  }

  /** Always records an end event. Throws only for errors other than a pause or a cancellation. */
  async execute(): Promise<void> {
    const { journal, signal } = this.#options;
    const { kind, plan } = journal.state.header;
    try {
      journal.emit({ type: "phase", text: "Loading" });
      await this.#withController(async (controller) => {
        if (kind === "evaluate") return controller.evaluateBaseline();
        if (journal.state.selectedId === undefined) await this.#search(controller);
        return controller.runTest(plan.test.slice(0, plan.testRowCount));
      });
      journal.emit({ type: "ended", status: "finished" });
    } catch (error) {
      if (signal.aborted) return journal.emit({ type: "ended", status: "cancelled" });
      journal.emit({
        type: "ended",
        status: "paused",
        error: { code: getErrorCode(error), message: getErrorMessage(error) },
      });
      if (!(error instanceof RunPausedError)) throw error;
    }
  }

  /** If the run is finished, only stores `caps`, for a later `try` or `confirm`. */
  async resume(caps: Caps): Promise<void> {
    const { ended, header } = this.#journal.state;
    if (caps.maxCost !== undefined && !header.models.target.price)
      throw new InputError("invalidOption", `maxCost is ${caps.maxCost}, but the run has no price. Omit --max-cost.`);
    this.#recorder.budget.resume(caps);
    if (ended?.status !== "finished") await this.execute();
  }

  /** Scores `instruction` with the demonstrations of the candidate `parentId`. Returns the new candidate's id. */
  async tryInstruction(instruction: string, parentId = BASELINE_ID): Promise<string> {
    const { state } = this.#journal;
    const parent = getCandidate(state, parentId);
    const text = normalizeLineEndings(instruction).trim();
    if (text === "") throw new InputError("invalidCandidate", "The instruction is empty. Provide the text to score.");
    const content = { components: replaceInstruction(parent, text), demonstrations: parent.demonstrations };
    // Validates the candidate before the cap is raised.
    new FilePromptSource(state.header.task).compile(content);
    this.#recorder.budget.extend(estimateAdditionalCalls(state).tryCallCount);
    return this.#withController((controller) => controller.evaluateUserCandidate(content, parentId));
  }

  async confirm(): Promise<void> {
    const { state } = this.#journal;
    const rows = getConfirmationRows(state);
    if (rows.length === 0) {
      throw new InputError(
        "insufficientRows",
        `The run ${state.header.runId} has nothing to confirm: it selected no candidate, or no held-out row is left.`,
      );
    }
    this.#recorder.budget.extend(estimateAdditionalCalls(state).confirmCallCount);
    await this.#withController((controller) => controller.runTest(rows));
  }

  async #search(controller: RunController): Promise<void> {
    const { journal, models, runtime, signal, optimizer } = this.#options;
    const { header } = journal.state;
    // TensorFlow.js is imported only for a search.
    const [{ model, description }, { OPTIMIZERS }] = await raceWithAbort(
      Promise.all([
        models.loadLocalModel(header.models),
        import("../core/search/optimizers/registry.ts"),
        import("../adapters/tensor/backend.ts").then(({ loadTensorBackend }) =>
          loadTensorBackend(runtime.gpuPackageDirectory),
        ),
      ]),
      signal,
    );
    journal.emit({ type: "device", text: description });
    await controller.runSearch(
      optimizer ?? OPTIMIZERS[header.settings.method],
      withRecording(model, this.#recorder),
      signal,
    );
  }

  async #withController<Result>(use: (controller: RunController) => Promise<Result>): Promise<Result> {
    const { journal, runtime, signal, clock = SYSTEM_CLOCK } = this.#options;
    const recorder = this.#recorder;
    const bindings = await raceWithAbort(this.#loadChatModels(clock), signal);
    const dispatcher = new RequestDispatcher({
      bindings,
      journal,
      recorder,
      concurrency: runtime.concurrency,
      clock,
      signal,
    });
    const checkCost = createCostMonitor(journal);
    const controller = new RunController({
      journal,
      budget: recorder.budget,
      promptSource: new FilePromptSource(journal.state.header.task),
      testPattern: createPatternTester(signal),
      sendRequest: (role, request) => dispatcher.sendRequest(role, request).finally(checkCost),
      disableCacheReads: () => dispatcher.disableCacheReads(),
    });
    return use(controller).finally(() => dispatcher.close());
  }

  async #loadChatModels(clock: Clock): Promise<DispatcherOptions["bindings"]> {
    const { models } = this.#options;
    const { header } = this.#journal.state;
    const bindings: DispatcherOptions["bindings"] = {};
    for (const role of MODEL_ROLES) {
      const spec = header.models[role];
      if (!spec) continue;
      const model = await models.loadChatModel(role, spec);
      const cache = header.useCache ? new StoredResponseCache(models.responseStore, model.identity, clock) : undefined;
      bindings[role] = { model, cache };
    }
    return bindings;
  }
}

/** Loading a model cannot be cancelled, so an abort stops only the wait. */
async function raceWithAbort<Result>(promise: Promise<Result>, signal: AbortSignal): Promise<Result> {
  await Promise.race([promise, aborted(signal, promise)]);
  signal.throwIfAborted();
  return promise;
}
