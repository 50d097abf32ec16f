// The JSON-RPC client of the server. It forks the server on the first request, and on the first request after an exit.

import { type ChildProcess, fork } from "node:child_process";
import * as vscode from "vscode";
import {
  createMessageConnection,
  IPCMessageReader,
  IPCMessageWriter,
  type MessageConnection,
  ResponseError,
} from "vscode-jsonrpc/node";
import { suppressUnhandledRejection } from "../core/base/promises.ts";
import {
  type Params,
  PROGRESS_NOTIFICATION,
  type Progress,
  type Requests,
  type Result,
  type RpcErrorData,
} from "../protocol/server.ts";
import { readProxyEnvironment } from "./settings.ts";

/** The server exited before it responded to a request. */
export class ServerCrashedError extends Error {}

interface ServerProcess {
  child: ChildProcess;
  connection: MessageConnection;
  /** Rejects with a `ServerCrashedError` when the process exits. */
  exited: Promise<never>;
  pendingRequestCount: number;
}

const MAX_OUTPUT_TAIL_LENGTH = 2000;
const MAX_ERROR_LINE_LENGTH = 200;

export class ServerClient implements vscode.Disposable {
  readonly #progressEmitter = new vscode.EventEmitter<Progress>();
  readonly onProgress = this.#progressEmitter.event;
  readonly #scriptPath: string;
  readonly #log: vscode.LogOutputChannel;
  #currentProcess: ServerProcess | undefined;

  constructor(scriptPath: string, log: vscode.LogOutputChannel) {
    this.#scriptPath = scriptPath;
    this.#log = log;
  }

  async sendRequest<Name extends keyof Requests>(
    name: Name,
    params: Params<Name>,
    token?: vscode.CancellationToken,
  ): Promise<Result<Name>> {
    const serverProcess = (this.#currentProcess ??= this.#startProcess());
    serverProcess.pendingRequestCount++;
    try {
      return await serverProcess.connection.sendRequest<Result<Name>>(name, params, ...(token ? [token] : []));
    } catch (error) {
      if (getErrorData(error)) throw error;
      // Every error response has data, so any other error means that the connection closed.
      return serverProcess.exited;
    } finally {
      serverProcess.pendingRequestCount--;
      if (serverProcess !== this.#currentProcess) disconnectIfIdle(serverProcess);
    }
  }

  /** The next request starts a new process. The current one exits after it responds to its pending requests. */
  restart(): void {
    if (this.#currentProcess) disconnectIfIdle(this.#currentProcess);
    this.#currentProcess = undefined;
  }

  /** On disconnect, the server cancels its runs and exits. */
  dispose(): void {
    if (this.#currentProcess?.child.connected) this.#currentProcess.child.disconnect();
  }

  #startProcess(): ServerProcess {
    const child = fork(this.#scriptPath, {
      silent: true,
      execArgv: ["--no-warnings"],
      env: { ...process.env, ...readProxyEnvironment() },
    });
    const connection = createMessageConnection(new IPCMessageReader(child), new IPCMessageWriter(child));
    let outputTail = "";
    for (const stream of [child.stdout!, child.stderr!]) {
      stream.setEncoding("utf8").on("data", (text: string) => {
        outputTail = (outputTail + text).slice(-MAX_OUTPUT_TAIL_LENGTH);
        this.#log.warn(text.trimEnd());
      });
    }
    const exited = new Promise<never>((_, reject) => {
      const handleExit = (reason: string): void => {
        if (this.#currentProcess?.child === child) this.#currentProcess = undefined;
        this.#log.info(`Server ${child.pid} ended: ${reason}.`);
        reject(new ServerCrashedError(`Instinct's background process ended: ${reason}.`));
        connection.dispose();
      };
      child
        .on("close", (exitCode, signal) => handleExit(formatExitReason(exitCode, signal, outputTail)))
        .on("error", ({ message }) => handleExit(message));
    });
    connection.onNotification(PROGRESS_NOTIFICATION, (progress: Progress) => this.#progressEmitter.fire(progress));
    connection.listen();
    this.#log.info(`Server ${child.pid} started.`);
    return { child, connection, exited: suppressUnhandledRejection(exited), pendingRequestCount: 0 };
  }
}

/** Returns undefined unless `error` is an error response from the server. */
export function getErrorData(error: unknown): RpcErrorData | undefined {
  return error instanceof ResponseError ? error.data : undefined;
}

function disconnectIfIdle({ child, pendingRequestCount }: ServerProcess): void {
  if (pendingRequestCount === 0 && child.connected) child.disconnect();
}

/** A native crash has no error code, so its cause is inferred from `signal` and from the process's last output. */
function formatExitReason(exitCode: number | null, signal: NodeJS.Signals | null, outputTail: string): string {
  if (/out of (device )?memory|OutOfDeviceMemory|bad_alloc/i.test(outputTail)) return "it ran out of memory";
  if (signal === "SIGKILL") return "it received SIGKILL, which the operating system sends when memory runs out";
  const reason = signal ? `it crashed in native code (${signal})` : `it exited with status ${exitCode}`;
  const errorLine = outputTail.split("\n").findLast((line) => /error|assert|abort/i.test(line));
  return errorLine ? `${reason}, after "${errorLine.trim().slice(0, MAX_ERROR_LINE_LENGTH)}"` : reason;
}
