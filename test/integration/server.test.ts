// Every request of the JSON-RPC protocol, sent to the built server without an editor.

import { existsSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { describe, expect, test, vi } from "vitest";
import { CancellationTokenSource } from "vscode-jsonrpc/node";
import { TINY_SHAPE, writeRandomModel } from "../../scripts/models/random.ts";
import { METRIC_NAMES } from "../../src/core/metrics/registry.ts";
import type { ModelConfig } from "../../src/core/model/model-config.ts";
import { DEFAULT_RUNTIME_OPTIONS, type RuntimeOptions } from "../../src/core/model/runtime-options.ts";
import type { Mark } from "../../src/formats/marks.ts";
import type { EditorCommand, MarkSnapshot, Params, RpcErrorData, RunProgress } from "../../src/protocol/server.ts";
import { createTicketRows, TICKET_PROMPT } from "../support/fakes.ts";
import { createTempDirectory } from "../support/files.ts";
import { MockChatServer, respondWith, respondWithError } from "../support/mock-chat-server.ts";
import { executeTestRun } from "../support/runs.ts";
import { type ServerClient, startServer } from "../support/server-client.ts";

const RUNTIME: RuntimeOptions = { ...DEFAULT_RUNTIME_OPTIONS, concurrency: 4, device: "cpu" };
const MARK: Mark = { prompt: "p.json", exemplars: "rows.json" };
const WAIT_TIMEOUT_MS = 60_000;

function createSnapshot(files: Record<string, unknown> = {}, mark: Partial<Mark> = {}): MarkSnapshot {
  const root = createTempDirectory({ "p.json": TICKET_PROMPT, "rows.json": createTicketRows(40), ...files });
  return { root, mark: { ...MARK, ...mark }, unsavedFiles: {} };
}

function createModelConfig({ url }: MockChatServer): ModelConfig {
  return { target: { provider: "openai-chat", model: "toy", baseUrl: url } };
}

function createCommandParams(command: EditorCommand, runtime = RUNTIME): Params<"executeCommand"> {
  return { command, runtime, progressToken: 7 };
}

function createEvaluateParams(chatServer: MockChatServer, snapshot = createSnapshot(), runtime = RUNTIME) {
  return createCommandParams({ kind: "evaluate", snapshot, models: createModelConfig(chatServer) }, runtime);
}

function getView(client: ServerClient, runId: string, selection: Params<"getView">["selection"] = {}) {
  return client.sendRequest("getView", { runId, selection });
}

/** Returns the `data` of the error response to `request`. */
function getErrorData(request: Promise<unknown>): Promise<RpcErrorData> {
  return request.then(
    () => expect.unreachable("The request succeeded."),
    (error: { data: RpcErrorData }) => error.data,
  );
}

describe("marks", () => {
  test("saveMark adds, replaces and removes a mark, and readMarks returns the current ones", async () => {
    await using client = startServer();
    const root = createTempDirectory();
    const readMarks = () => client.sendRequest("readMarks", { root });
    const codeMark = { prompt: "a.py", literal: { name: "PROMPT" } };
    await client.sendRequest("saveMark", { root, key: "p.json" });
    expect(existsSync(path.join(root, "instinct.json"))).toBe(false);
    expect(await readMarks()).toEqual([]);
    await client.sendRequest("saveMark", { root, key: "p.json", mark: MARK });
    await client.sendRequest("saveMark", { root, key: "a.py:PROMPT", mark: codeMark });
    await client.sendRequest("saveMark", { root, key: "p.json", mark: { ...MARK, maxCalls: 50 } });
    expect(await readMarks()).toEqual([{ ...MARK, maxCalls: 50 }, codeMark]);
    await client.sendRequest("saveMark", { root, key: "p.json" });
    expect(await readMarks()).toEqual([codeMark]);
    expect(JSON.parse(readFileSync(path.join(root, "instinct.json"), "utf8"))).toEqual({
      version: 1,
      marks: [codeMark],
    });
  });

  test("saveMark preserves comments, and rejects a file outside the workspace", async () => {
    await using client = startServer();
    const text = '// Reviewed weekly.\n{ "version": 1, "marks": [] }\n';
    const root = createTempDirectory({ "instinct.json": text });
    const readMarksText = () => readFileSync(path.join(root, "instinct.json"), "utf8");
    const mark = { ...MARK, exemplars: "../rows.json" };
    expect(await getErrorData(client.sendRequest("saveMark", { root, key: "p.json", mark }))).toEqual({
      code: "outsideWorkspace",
    });
    expect(readMarksText()).toBe(text);
    await client.sendRequest("saveMark", { root, key: "p.json", mark: MARK });
    expect(readMarksText()).toMatch(/^\/\/ Reviewed weekly\.\n[^]*"rows\.json"/);
  });

  test("readMarks fails with the file and line of an invalid mark", async () => {
    await using client = startServer();
    const root = createTempDirectory({
      "instinct.json": '{ "version": 1, "marks": [\n{ "prompt": "a.txt" },\n{ "prompt": 1 }\n] }',
    });
    expect(await getErrorData(client.sendRequest("readMarks", { root }))).toEqual({
      code: "invalidMarks",
      file: path.join(root, "instinct.json"),
      line: 3,
    });
  });

  test("locatePrompt converts a cursor or a selection to mark fields", async () => {
    await using client = startServer();
    const root = createTempDirectory();
    const locatePrompt = (name: string, text: string, selectedText = "", start = text.indexOf(selectedText)) =>
      client.sendRequest("locatePrompt", {
        path: path.join(root, name),
        text,
        start,
        end: start + selectedText.length,
      });
    const code = 'OTHER = "Summarize the text."\nPROMPT = "Be brief. Route the ticket. Be kind."\n';
    expect(await locatePrompt("a.py", code, "", code.indexOf("Route"))).toEqual({
      literal: { name: "PROMPT", line: 2 },
      hasEmbeddedRows: false,
    });
    expect(await locatePrompt("a.py", code, "Route the ticket.")).toMatchObject({
      literal: { name: "PROMPT" },
      span: { text: "Route the ticket.", before: "Be brief. ", after: " Be kind." },
    });
    const yaml =
      "messages:\n  - role: system\n    content: Route.\n  - role: user\n    content: Go now.\ntestData: []\n";
    expect(await locatePrompt("a.prompt.yml", yaml)).toEqual({ hasEmbeddedRows: true });
    expect(
      await getErrorData(locatePrompt("a.prompt.yml", yaml, yaml.slice(yaml.indexOf("ute."), yaml.indexOf(" now")))),
    ).toEqual({
      code: "invalidOption",
      file: path.join(root, "a.prompt.yml"),
    });
  });
});

describe("checkMark", () => {
  test("returns the instruction's line, and each problem with the path of its file", async () => {
    await using client = startServer();
    const snapshot = createSnapshot(
      {
        "train/rows.csv": "ticket,output\na,bug\nb,\na,bug\n",
        "test/rows.csv": "ticket,output\nc,bug\nd,bug\ne,bug\nf,\n",
      },
      { exemplars: "train/rows.csv", test: "test/rows.csv" },
    );
    const [datasetFile, testFile] = ["train", "test"].map((name) => path.join(snapshot.root, name, "rows.csv"));
    expect(await client.sendRequest("checkMark", snapshot)).toEqual({
      line: 4,
      problems: [
        { file: datasetFile, line: 3, isError: true, message: expect.stringContaining('"output"') },
        { file: datasetFile, line: 4, isError: false, message: expect.stringContaining("line 2") },
        { file: testFile, line: 5, isError: true, message: expect.stringContaining('"output"') },
      ],
    });
  });

  test("reads unsaved text, and locates a syntax error among files with the same base name", async () => {
    await using client = startServer();
    const files = { "a/x.json": TICKET_PROMPT, "b/x.json": createTicketRows(8), "c/x.json": createTicketRows(8, 8) };
    const snapshot = createSnapshot(files, { prompt: "a/x.json", exemplars: "b/x.json", test: "c/x.json" });
    expect((await client.sendRequest("checkMark", snapshot)).problems).toEqual([]);
    for (const file of Object.keys(files).map((name) => path.join(snapshot.root, name))) {
      const { problems } = await client.sendRequest("checkMark", {
        ...snapshot,
        unsavedFiles: { [file]: "[\n\n{,}]" },
      });
      expect(problems).toMatchObject([{ file, line: 3, isError: true }]);
    }
  });

  test("reports a missing exemplar file on the prompt file", async () => {
    await using client = startServer();
    const snapshot = createSnapshot({}, { exemplars: "missing.csv" });
    expect((await client.sendRequest("checkMark", snapshot)).problems).toEqual([
      {
        file: path.join(snapshot.root, "p.json"),
        line: 1,
        isError: true,
        message: expect.stringContaining("missing.csv"),
      },
    ]);
  });
});

describe("previewTask", () => {
  test("returns the first request and rows, and an estimate or a reason for each maxCalls", async () => {
    await using client = startServer();
    const snapshot = createSnapshot({ "rows.json": createTicketRows(2001) });
    const price = { input: 1e6, output: 1e6 };
    const preview = await client.sendRequest("previewTask", { snapshot, maxCallValues: [5, 300], price });
    const tokenCount = (preview.estimates[1] as { tokenCount: number }).tokenCount;
    expect(tokenCount).toBeGreaterThan(300);
    expect(preview).toMatchObject({
      instruction: "Route the ticket.",
      metric: "exact",
      request: { messages: [TICKET_PROMPT[0], { role: "user", content: "About invoice number 0" }] },
      rowCount: 2001,
      rows: { length: 2000 },
      estimates: [
        expect.stringContaining("maxCalls is 5"),
        { callCount: 300, testRowCount: 50, cost: expect.closeTo(tokenCount, 0) },
      ],
    });
  });

  test("fails with the candidate columns if the expected column is ambiguous, and with a broken row's line", async () => {
    await using client = startServer();
    const snapshot = createSnapshot({ "rows.csv": "ticket,team,priority\na,bug,1\nb,,2\n" }, { exemplars: "rows.csv" });
    const file = path.join(snapshot.root, "rows.csv");
    const previewTask = (expected?: string) =>
      client.sendRequest("previewTask", {
        snapshot: { ...snapshot, mark: { ...snapshot.mark, expected } },
        maxCallValues: [],
      });
    expect(await getErrorData(previewTask())).toEqual({
      code: "ambiguousColumns",
      file,
      columnNames: ["team", "priority"],
    });
    expect(await getErrorData(previewTask("team"))).toEqual({ code: "invalidDataset", file, line: 3 });
    expect((await previewTask("priority")).rows.map(({ expected }) => expected)).toEqual([["1"], ["2"]]);
  });

  test("listMetrics describes every metric", async () => {
    await using client = startServer();
    expect(await client.sendRequest("listMetrics", {})).toEqual(
      METRIC_NAMES.map((name) => ({ name, description: expect.stringMatching(/\w/) })),
    );
  });
});

describe("executeCommand", () => {
  /** Starts an evaluation of 40 rows, and waits until 20 calls have ended and the next 4 are unanswered. */
  async function startStalledRun(client: ServerClient, chatServer: MockChatServer) {
    chatServer.getFault = ({ sequenceNumber }) => sequenceNumber > 20 && sequenceNumber <= 24 && (() => {});
    const cancellation = new CancellationTokenSource();
    const response = client.sendRequest("executeCommand", createEvaluateParams(chatServer), cancellation.token);
    const progress = await vi.waitUntil(
      () => (client.notifications as RunProgress[]).find(({ callCount }) => callCount === 24),
      WAIT_TIMEOUT_MS,
    );
    await vi.waitUntil(() => chatServer.requests.length === 24, WAIT_TIMEOUT_MS);
    return { response, cancellation, progress, runId: progress.runId };
  }

  test("evaluate scores the unsaved prompt with the API key, stores the run, and caches its responses", async () => {
    await using client = startServer();
    using chatServer = await MockChatServer.start({ getOutput: () => "bug" });
    const snapshot = createSnapshot();
    const promptPath = path.join(snapshot.root, "p.json");
    snapshot.unsavedFiles[promptPath] = JSON.stringify(TICKET_PROMPT).replace("Route", "Classify");
    expect(await client.sendRequest("listRuns", {})).toEqual([]);
    const params = createEvaluateParams(chatServer, snapshot, { ...RUNTIME, apiKeys: { target: "editor-key" } });
    const { runId } = await client.sendRequest("executeCommand", params);
    expect(chatServer.requests).toHaveLength(40);
    expect(chatServer.requests[0]).toMatchObject({
      headers: { authorization: "Bearer editor-key" },
      body: { messages: [{ content: "Classify the ticket." }, { role: "user" }] },
    });
    expect(await client.sendRequest("listRuns", {})).toMatchObject([
      { runId, kind: "evaluate", status: "finished", promptPath, callCount: 40, baselineScore: 0.25 },
    ]);
    expect(await client.sendRequest("getModelConfig", { runId })).toEqual(createModelConfig(chatServer));
    const cachedRun = await client.sendRequest("executeCommand", params);
    expect(await getView(client, cachedRun.runId)).toMatchObject({ callCount: 0, cacheHitCount: 40 });
  });

  test("a running command reports progress and locks its run, and can be cancelled and resumed", async () => {
    await using client = startServer();
    using chatServer = await MockChatServer.start();
    const { response, cancellation, progress, runId } = await startStalledRun(client, chatServer);
    expect(client.notifications[0]).toMatchObject({ progressToken: 7, runId, callCount: 0 });
    expect(progress).toEqual({
      progressToken: 7,
      runId,
      phase: "Scoring your prompt",
      callCount: 24,
      maxCalls: 50,
      remainingSeconds: expect.any(Number),
    });
    expect(await getView(client, runId)).toMatchObject({ status: "running", baseline: { validationRowCount: 20 } });
    const resume = () => client.sendRequest("executeCommand", createCommandParams({ kind: "resume", runId }));
    expect(await getErrorData(resume())).toEqual({ code: "runLocked" });
    await client.sendRequest("recordAcceptance", { runId, candidateId: "baseline", undoPatch: "" });

    cancellation.cancel();
    expect(await response).toEqual({ runId });
    expect(await getView(client, runId)).toMatchObject({ status: "cancelled", callCount: 24, acceptedId: "baseline" });
    expect(await resume()).toEqual({ runId });
    expect(await getView(client, runId)).toMatchObject({ status: "finished", baseline: { validationRowCount: 40 } });
    expect(chatServer.requests).toHaveLength(44);
  });

  test("when the client disconnects, the server exits, and another one resumes the run", async () => {
    await using client = startServer();
    using chatServer = await MockChatServer.start();
    const { response, runId } = await startStalledRun(client, chatServer);
    await Promise.all([expect(response).rejects.toThrow(), client.disconnect()]);
    await using nextClient = startServer();
    await nextClient.sendRequest("executeCommand", createCommandParams({ kind: "resume", runId }));
    expect(await getView(nextClient, runId)).toMatchObject({ status: "finished", callCount: 44 });
  });

  test("a rejected API key pauses the run, and invalid input is an error response", async () => {
    await using client = startServer();
    using chatServer = await MockChatServer.start({ getFault: () => respondWithError(401) });
    const invalidSnapshot = createSnapshot({ "rows.json": "[\n{,}]" });
    expect(
      await getErrorData(client.sendRequest("executeCommand", createEvaluateParams(chatServer, invalidSnapshot))),
    ).toEqual({ code: "syntaxError", file: path.join(invalidSnapshot.root, "rows.json"), line: 2 });
    expect(await client.sendRequest("listRuns", {})).toEqual([]);
    const { runId } = await client.sendRequest("executeCommand", createEvaluateParams(chatServer));
    expect(await getView(client, runId)).toMatchObject({
      status: "paused",
      pauseCode: "authenticationFailed",
      callCount: 1,
    });
  });

  test("try scores an instruction with its parent's demonstrations, and confirm adds test rows", async () => {
    await using client = startServer();
    using chatServer = await MockChatServer.start();
    const { runId, best, baseline, scoreDelta } = await executeTestRun(chatServer, { maxCalls: 80 });
    const execute = (command: EditorCommand) => client.sendRequest("executeCommand", createCommandParams(command));
    const instruction = "Pick only one of the teams.";
    const { candidateId } = await execute({ kind: "try", runId, instruction, parentId: best.id });
    expect(best.demonstrations).not.toEqual([]);
    expect((await getView(client, runId, { candidateId })).selected).toMatchObject({
      id: candidateId,
      instruction,
      demonstrations: best.demonstrations,
      validationRowCount: baseline.validationRowCount,
    });
    expect(await getErrorData(execute({ kind: "try", runId, instruction: " " }))).toEqual({ code: "invalidCandidate" });
    await execute({ kind: "confirm", runId });
    const view = await getView(client, runId);
    expect(view.scoreDelta!.rowCount).toBeGreaterThan(scoreDelta!.rowCount);
    expect(view).toMatchObject({ callCount: chatServer.requests.length, callEstimates: { confirmCallCount: 0 } });
  });
});

describe("stored runs", () => {
  test("getView returns the selected candidate and page, and exportRun returns each format", async () => {
    await using client = startServer();
    using chatServer = await MockChatServer.start();
    const { runId, best, baseline, candidates } = await executeTestRun(chatServer, { maxCalls: 120 });
    expect(await getView(client, runId)).toMatchObject({
      status: "finished",
      targetName: `toy at ${new URL(chatServer.url).host}`,
      selected: { id: best.id, instruction: best.instruction },
      candidates: { itemCount: candidates.length },
      rows: { index: 0, items: { length: 20 }, itemCount: baseline.validationRowCount + baseline.testRowCount! },
    });
    const candidateId = candidates.at(-1)!.id;
    const view = await getView(client, runId, { candidateId, rowPage: 1 });
    expect(view).toMatchObject({ selected: { id: candidateId }, rows: { index: 1 } });
    expect(view.columnIds.slice(0, 2)).toEqual(["baseline", candidateId]);

    const exportRun = (format: Params<"exportRun">["format"]) => client.sendRequest("exportRun", { runId, format });
    const exported = JSON.parse(await exportRun("json"));
    expect(exported).toMatchObject({ run: runId, status: "finished", best: { id: best.id } });
    expect(await exportRun("md")).toContain(`## ${best.id} (best)\n\n\`\`\`text\n${best.instruction}\n`);
    expect((await exportRun("csv")).trim().split("\n")).toHaveLength(1 + exported.answers.length);
    expect(await getErrorData(getView(client, "20200101-000000-0000"))).toEqual({ code: "runNotFound" });
  });

  test("getPromptPath fails unless a workspace directory contains the prompt", async () => {
    await using client = startServer();
    using chatServer = await MockChatServer.start();
    const { runId, promptPath } = await executeTestRun(chatServer, { kind: "evaluate", rows: createTicketRows(1) });
    const getPromptPath = (roots: string[]) => client.sendRequest("getPromptPath", { runId, roots });
    const otherRoot = createTempDirectory();
    expect(await getPromptPath([otherRoot, path.dirname(promptPath)])).toBe(promptPath);
    for (const roots of [[otherRoot], []])
      expect(await getErrorData(getPromptPath(roots))).toEqual({ code: "outsideWorkspace" });
  });

  test("planAcceptance edits the current text without writing, and recordAcceptance makes that reversible", async () => {
    await using client = startServer();
    using chatServer = await MockChatServer.start();
    const originalText = "Route it.\n\nTicket: {{ticket}}\n";
    const { runId, promptPath, best } = await executeTestRun(chatServer, {
      prompt: ["p.txt", originalText],
      maxCalls: 80,
    });
    const planAcceptance = (candidateId: string, currentText: string, force = false) =>
      client.sendRequest("planAcceptance", { runId, candidateId, currentText, force });
    const editedText = originalText.replace("Route it.", "My own text.");
    expect(await getErrorData(planAcceptance(best.id, editedText))).toEqual({
      code: "instructionChanged",
      file: promptPath,
    });
    expect(await getErrorData(planAcceptance("c999", originalText))).toEqual({ code: "candidateNotFound" });
    const { text, undoPatch, hasOtherChanges } = await planAcceptance(best.id, originalText);
    expect(hasOtherChanges).toBe(false);
    expect(text).toContain(best.instruction.split("\n")[0]);
    expect(text).toContain(best.demonstrations[0]!.inputs.ticket);
    expect((await planAcceptance(best.id, editedText, true)).text).toBe(text);
    expect(readFileSync(promptPath, "utf8")).toBe(originalText);

    expect((await getErrorData(planAcceptance("baseline", text))).code).toBe("instructionChanged");
    await client.sendRequest("recordAcceptance", { runId, candidateId: best.id, undoPatch });
    expect((await planAcceptance("baseline", text)).text).toBe(originalText);
    expect((await getView(client, runId)).acceptedId).toBe(best.id);
    expect(await client.sendRequest("listRuns", {})).toMatchObject([{ runId, acceptedId: best.id }]);
  });
});

describe("models", () => {
  test("listEndpointModels returns sorted names, and distinguishes a rejected key from other errors", async () => {
    await using client = startServer();
    using chatServer = await MockChatServer.start({
      getModelListFault: ({ authorization }) =>
        authorization === "Bearer valid-key"
          ? respondWith(200, { data: [{ id: "b" }, { id: "a" }] })
          : respondWithError(401, { message: `Invalid: ${authorization}` }),
    });
    const listModels = (apiKey?: string, baseUrl = chatServer.url) =>
      client.sendRequest("listEndpointModels", { baseUrl, apiKey });
    expect(await listModels("valid-key")).toEqual(["a", "b"]);
    expect(await getErrorData(listModels())).toEqual({ code: "authenticationFailed" });
    await expect(listModels("revoked-key")).rejects.toMatchObject({
      message: expect.stringContaining("Invalid: Bearer [key]"),
      data: { code: "authenticationFailed" },
    });
    expect(await getErrorData(listModels("valid-key", `${chatServer.url}?key=1`))).toEqual({ code: "invalidUrl" });
    chatServer.getModelListFault = () => respondWithError(500);
    expect(await getErrorData(listModels("valid-key"))).toEqual({ code: "requestFailed" });
  });

  test("findLocalModel prefers the configured model, a GGUF target, the default model, then the first file", async () => {
    await using client = startServer();
    using chatServer = await MockChatServer.start();
    const findLocalModel = (overrides: Partial<ModelConfig> = {}) =>
      client.sendRequest("findLocalModel", {
        models: { ...createModelConfig(chatServer), ...overrides },
        runtime: RUNTIME,
      });
    const addFile = (name: string) => {
      const file = path.join(client.modelDirectory, name);
      writeFileSync(file, "");
      return file;
    };
    addFile("notes.txt");
    expect(await findLocalModel()).toBeNull();
    const [secondFile, firstFile] = [addFile("b.gguf"), addFile("a.gguf")];
    expect(await client.sendRequest("listLocalModels", {})).toEqual([firstFile, secondFile]);
    expect(await findLocalModel()).toBe(firstFile);

    expect(await client.sendRequest("getDefaultModel", { runtime: RUNTIME })).toEqual({
      uri: "hf:HuggingFaceTB/SmolLM2-1.7B-Instruct-GGUF:Q4_K_M",
      gigabytes: 1.1,
    });
    const defaultFile = addFile("hf_HuggingFaceTB_SmolLM2-1.7B-Instruct.Q4_K_M.gguf");
    expect(await findLocalModel()).toBe(defaultFile);
    const target = { provider: "gguf", model: secondFile };
    expect(await findLocalModel({ target })).toBe(secondFile);
    expect(await findLocalModel({ target, local: firstFile })).toBe(firstFile);
  });

  test("runDiagnostics checks the local model and the endpoint, and reports each failure separately", async () => {
    await using client = startServer();
    using chatServer = await MockChatServer.start();
    await writeRandomModel(path.join(client.modelDirectory, "tiny.gguf"), "llama", TINY_SHAPE);
    const runDiagnostics = () =>
      client.sendRequest("runDiagnostics", { options: { blackBox: "toy", baseUrl: chatServer.url }, runtime: RUNTIME });
    expect(await runDiagnostics()).toEqual([
      { part: "Storage", ok: true, text: expect.stringContaining(client.modelDirectory) },
      { part: "Device", ok: true, text: expect.stringContaining("CPU") },
      { part: "Surrogate", ok: true, text: expect.any(String) },
      { part: "White box", ok: true, text: expect.stringContaining("tiny.gguf") },
      { part: "Black box", ok: true, text: expect.stringContaining('including "toy"') },
    ]);
    chatServer.getModelListFault = () => respondWithError(401);
    expect((await runDiagnostics()).filter(({ ok }) => !ok)).toEqual([
      { part: "Black box", ok: false, text: expect.stringContaining("401") },
    ]);
    expect(chatServer.requests).toEqual([]);
  });
});
