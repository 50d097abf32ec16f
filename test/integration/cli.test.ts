// The built command line: exit statuses, stored files, signals and network settings.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { createServer as createSecureServer } from "node:https";
import { type AddressInfo, connect } from "node:net";
import path from "node:path";
import { expect, test, vi } from "vitest";
import { CLI_PATH, runCli, startCli } from "../support/cli.ts";
import { createTicketRows, TICKET_PROMPT } from "../support/fakes.ts";
import { createTempDirectory } from "../support/files.ts";
import { MockChatServer, respondWithError } from "../support/mock-chat-server.ts";
import { executeTestRun } from "../support/runs.ts";

const IS_UNIX = process.platform !== "win32";
const TASK_FILES = { "p.json": TICKET_PROMPT, "rows.json": createTicketRows(40) };

function createTaskArgs(baseUrl: string) {
  return ["--exemplars", "rows.json", "--black-box", "toy", "--base-url", baseUrl];
}

function createEvaluateArgs(baseUrl: string, ...extraArgs: string[]) {
  return ["evaluate", "p.json", ...createTaskArgs(baseUrl), "--json", ...extraArgs];
}

test.each([
  [["optimize", "none.txt"], /none\.txt: .*no such file/],
  [["optimize", "p.json", "--exemplars", "broken.json"], /broken\.json, line 2/],
  [["optimize", "p.json", "--exemplars", "few.json"], /\b3 distinct rows.*\b6\b/],
  [["optimize", "p.json", "--exemplars", "latin.csv"], /latin\.csv: .*UTF-8/],
  [["optimize", "p.json", "--exemplars", "huge.json"], /huge\.json: .*64 MB/],
  [["optimize", "p.json", "--white-box", "rows.json"], /rows\.json.*GGUF/],
  [["optimize", "p.json", "--max-calls", "many"], /--max-calls.*many.*number/],
  [["evaluate", "p.json", "--max-cost", "1"], /maxCost is 1.*--price/],
])("%j exits with status 2 and sends no request", async ([command, prompt, ...extraArgs], expectedError) => {
  using server = await MockChatServer.start();
  const directory = createTempDirectory({
    ...TASK_FILES,
    "broken.json": "[\n{,}]",
    "few.json": createTicketRows(3),
    "latin.csv": Buffer.from("ticket,output\ncafé,a", "latin1"),
    "huge.json": "",
  });
  truncateSync(path.join(directory, "huge.json"), 2 ** 27);
  // Without --white-box, an input that is wrongly accepted would start a download of the default model.
  const modelArgs = command === "optimize" ? ["--white-box", "missing.gguf"] : [];
  const result = await runCli(directory, [
    command!,
    prompt!,
    ...createTaskArgs(server.url),
    ...modelArgs,
    ...extraArgs,
  ]);
  expect(result).toMatchObject({ status: 2, stdout: "", stderr: expect.stringMatching(expectedError) });
  expect(server.requests).toEqual([]);
});

test("inspect prints the request with --map and --set applied", async () => {
  const directory = createTempDirectory({
    "a.py": 'x = 1\nask(f"You work for {firm}.\\n\\n{message}")\n',
    "rows.csv": Buffer.from("\uFEFFticket\toutput\r\nhi\tbug\r\n", "utf16le"),
  });
  const args = "inspect a.py:2 --exemplars rows.csv --map message=ticket --set firm=us --json".split(" ");
  expect((await runCli(directory, args)).json()).toMatchObject({
    instruction: "You work for {{firm}}.\n\n{{message}}",
    rows: [{ inputs: { ticket: "hi" }, expected: ["bug"] }],
    metric: "exact",
    request: { messages: [{ role: "user", content: "You work for us.\n\nhi" }], temperature: 0 },
  });
});

test("evaluate scores every row, and exits with status 1 below --min-score", async () => {
  using server = await MockChatServer.start({ getOutput: () => "bug" });
  const directory = createTempDirectory(TASK_FILES);
  const passed = await runCli(directory, createEvaluateArgs(server.url, "--min-score", "0.25"));
  expect(passed.status).toBe(0);
  expect(passed.json()).toMatchObject({ score: 0.25, calls: 40, rows: { length: 40 } });
  expect(await runCli(directory, createEvaluateArgs(server.url, "--min-score", "0.3"))).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("--min-score"),
  });
  expect((await runCli(directory, ["runs", "--json"])).json()).toHaveLength(2);
});

test("a rejected API key pauses with status 3 and is never printed or stored, and a new key resumes", async () => {
  const apiKey = "sk-very-secret-1";
  using server = await MockChatServer.start({
    getFault: ({ sequenceNumber, headers }) =>
      sequenceNumber > 9 &&
      headers.authorization === `Bearer ${apiKey}` &&
      respondWithError(401, { message: `Bad key ${apiKey}` }),
  });
  const directory = createTempDirectory(TASK_FILES);
  const paused = await runCli(directory, createEvaluateArgs(server.url, "--concurrency", "2"), {
    OPENAI_API_KEY: apiKey,
  });
  expect(paused.status).toBe(3);
  expect(paused.json()).toMatchObject({ status: "paused", reason: expect.stringContaining("Bad key [key]") });
  const exported = await runCli(directory, ["export", "last", "--format", "json"]);
  const storedText = readdirSync(process.env.INSTINCT_HOME!, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => readFileSync(path.join(entry.parentPath, entry.name), "latin1"))
    .join();
  for (const text of [exported.stdout, storedText]) expect(text).toContain("Bad key [key]");
  expect([paused.stdout, paused.stderr, exported.stdout, storedText].join()).not.toContain(apiKey);
  expect(await runCli(directory, ["resume", "last"], { OPENAI_API_KEY: "sk-another" })).toMatchObject({
    status: 0,
    stdout: expect.stringContaining("on 40 rows"),
  });
  expect(server.requests.filter(({ isAnswered }) => isAnswered)).toHaveLength(40);
});

test.runIf(IS_UNIX).each([
  ["SIGKILL", "paused"],
  ["SIGINT", "cancelled"],
] as const)("after %s, the run is %s, and resume repeats only the calls in flight", async (signal, expectedStatus) => {
  using server = await MockChatServer.start({
    getFault: ({ sequenceNumber }) => sequenceNumber > 20 && sequenceNumber <= 24 && (() => {}),
  });
  const directory = createTempDirectory(TASK_FILES);
  const { child, result } = startCli(directory, createEvaluateArgs(server.url, "--concurrency", "4"));
  await vi.waitUntil(() => server.requests.length === 24, 60_000);
  expect(await runCli(directory, ["resume", "last"])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("in use"),
  });
  child.kill(signal);
  await result;
  expect((await runCli(directory, ["show", "last", "--json"])).json()).toMatchObject({
    status: expectedStatus,
    rows: { length: 20 },
  });
  expect((await runCli(directory, ["resume", "last", "--json"])).json()).toMatchObject({
    status: "finished",
    calls: 44,
    rows: { length: 40 },
  });
  expect(server.requests).toHaveLength(44);
});

test.runIf(IS_UNIX)("a failed journal write pauses the run, which resumes without repeating stored calls", async () => {
  using server = await MockChatServer.start();
  const directory = createTempDirectory({ ...TASK_FILES, "rows.json": createTicketRows(600) });
  const cliArgs = [CLI_PATH, ...createEvaluateArgs(server.url, "--no-cache")];
  const child = spawn("bash", ["-c", 'ulimit -f 160; exec "$@"', "-", process.execPath, ...cliArgs], {
    cwd: directory,
    stdio: "ignore",
  });
  expect(await once(child, "close")).toEqual([3, null]);
  // More than the default concurrency of 16, so that repeating every call would exceed the final bound.
  expect(server.requests.length).toBeGreaterThan(16);
  expect(server.requests.length).toBeLessThan(600);
  expect((await runCli(directory, ["resume", "last", "--json"])).json().rows).toHaveLength(600);
  expect(server.requests.length).toBeLessThanOrEqual(600 + 16);
});

test("concurrent processes share one data directory and its response cache", async () => {
  using server = await MockChatServer.start();
  const evaluateRows = async (rows: unknown[]) =>
    (await runCli(createTempDirectory({ ...TASK_FILES, "rows.json": rows }), createEvaluateArgs(server.url))).json();
  const reports = await Promise.all([0, 20, 40].map((firstNumber) => evaluateRows(createTicketRows(60, firstNumber))));
  expect(reports.map(({ rows }) => rows.length)).toEqual([60, 60, 60]);
  expect(await evaluateRows(createTicketRows(100))).toMatchObject({ calls: 0, rows: { length: 100 } });
});

test("control characters in a model's output are escaped on the terminal", async () => {
  using server = await MockChatServer.start({ getOutput: () => "\x1B[2J\x9B1m" });
  const { stdout } = await runCli(createTempDirectory(TASK_FILES), [
    "evaluate",
    "p.json",
    ...createTaskArgs(server.url),
  ]);
  expect(stdout).toContain(String.raw`\u001b[2J\u009b1m`);
  expect(stdout).not.toContain("\x1B");
});

test("accept preserves the encoding and line endings, and requires --force to replace an edit", async () => {
  using server = await MockChatServer.start();
  const originalText = "\uFEFFRoute it.\r\n\r\nTicket: {{ticket}}\r\n";
  const { runId, promptPath, best } = await executeTestRun(server, {
    prompt: ["p.txt", Buffer.from(originalText, "utf16le")],
    demonstrations: 0,
  });
  const runAccept = (...args: string[]) => runCli(path.dirname(promptPath), ["accept", runId, ...args]);
  expect(best.instruction).not.toBe("Route it.");
  expect((await runAccept()).status).toBe(0);
  expect(readFileSync(promptPath, "utf16le")).toBe(originalText.replace("Route it.", best.instruction));
  expect((await runAccept("--candidate", "baseline")).status).toBe(0);
  expect(readFileSync(promptPath, "utf16le")).toBe(originalText);

  const editedText = "Mine now.\n\nTicket: {{ticket}}\n";
  writeFileSync(promptPath, editedText);
  expect(await runAccept()).toMatchObject({ status: 2, stderr: expect.stringContaining("--force") });
  expect(readFileSync(promptPath, "utf8")).toBe(editedText);
  expect((await runAccept("--force")).status).toBe(0);
  expect(readFileSync(promptPath, "utf8")).toBe(editedText.replace("Mine now.", best.instruction));
});

test.runIf(IS_UNIX)("a mark cannot set baseUrl or refer to a file outside the workspace", async () => {
  using server = await MockChatServer.start();
  const outsideDirectory = createTempDirectory(TASK_FILES);
  const inspectMark = (fields: object) => {
    const directory = createTempDirectory({
      ...TASK_FILES,
      "instinct.json": { version: 1, marks: [{ prompt: "p.json", exemplars: "rows.json", ...fields }] },
    });
    symlinkSync(outsideDirectory, path.join(directory, "link"));
    return runCli(directory, ["inspect", "p.json", "--mark"]);
  };
  expect((await inspectMark({})).status).toBe(0);
  expect(await inspectMark({ baseUrl: server.url })).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("baseUrl"),
  });
  for (const exemplars of [
    path.join(outsideDirectory, "rows.json"),
    `../${path.basename(outsideDirectory)}/rows.json`,
    "link/rows.json",
  ]) {
    expect(await inspectMark({ exemplars })).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("outside the workspace"),
    });
  }
});

test.runIf(IS_UNIX)("https_proxy, NO_PROXY and NODE_EXTRA_CA_CERTS apply, and certificates are verified", async () => {
  // A loopback host bypasses the proxy. The proxy ignores this host name, and the child resolves it without DNS.
  const lookupStub = `const dns = require("node:dns"), { lookup } = dns;
    dns.lookup = (_hostname, ...args) => lookup("127.0.0.1", ...args);`;
  const directory = createTempDirectory({ ...TASK_FILES, "rows.json": createTicketRows(1), "lookup.cjs": lookupStub });
  const opensslArgs =
    "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out ca.pem -subj /CN=test -addext subjectAltName=DNS:endpoint.test";
  execFileSync("openssl", opensslArgs.split(" "), { cwd: directory, stdio: "ignore" });
  const [key, cert] = ["key.pem", "ca.pem"].map((name) => readFileSync(path.join(directory, name)));
  using server = await MockChatServer.start({}, (listener) => createSecureServer({ key, cert }, listener));
  let tunnelCount = 0;
  await using proxy = createServer().on("connect", (_, socket) => {
    tunnelCount++;
    const upstream = connect(Number(new URL(server.url).port), "127.0.0.1", () =>
      socket.write("HTTP/1.1 200 OK\r\n\r\n"),
    );
    socket.on("error", () => upstream.destroy()).pipe(upstream);
    upstream.on("error", () => socket.destroy()).pipe(socket);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  const evaluateWithEnv = (overrides: object) =>
    runCli(
      directory,
      createEvaluateArgs(server.url.replace("http://127.0.0.1", "https://endpoint.test"), "--no-cache"),
      {
        https_proxy: `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`,
        no_proxy: "",
        NO_PROXY: "",
        NODE_OPTIONS: "--require ./lookup.cjs",
        NODE_EXTRA_CA_CERTS: path.join(directory, "ca.pem"),
        ...overrides,
      },
    );
  expect([(await evaluateWithEnv({})).status, tunnelCount]).toEqual([0, 1]);
  expect([(await evaluateWithEnv({ no_proxy: undefined, NO_PROXY: "endpoint.test" })).status, tunnelCount]).toEqual([
    0, 1,
  ]);
  expect(await evaluateWithEnv({ NODE_EXTRA_CA_CERTS: undefined })).toMatchObject({
    status: 3,
    stderr: expect.stringContaining("NODE_EXTRA_CA_CERTS"),
  });
  expect(server.requests).toHaveLength(2);
});

test.each(["http", "socks5h", "socks4"])("a loopback request bypasses a proxy with the scheme %s", async (scheme) => {
  using server = await MockChatServer.start();
  using proxy = await MockChatServer.start();
  const proxyUrl = `${scheme}://${new URL(proxy.url).host}`;
  const directory = createTempDirectory({ ...TASK_FILES, "rows.json": createTicketRows(1) });
  const env = { http_proxy: proxyUrl, https_proxy: proxyUrl, no_proxy: "" };
  const { status } = await runCli(directory, createEvaluateArgs(server.url), env);
  expect([status, server.requests.length, proxy.requests.length]).toEqual([0, 1, 0]);
});
