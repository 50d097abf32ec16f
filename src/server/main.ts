// The server's entry point. It speaks JSON-RPC over Node's IPC channel, and exits when its parent disconnects.

import {
  type CancellationToken,
  createMessageConnection,
  ErrorCodes,
  IPCMessageReader,
  IPCMessageWriter,
  ResponseError,
} from "vscode-jsonrpc/node";
import { getErrorMessage, InstinctError } from "../core/base/errors.ts";
import { QuestionError } from "../core/dataset/question.ts";
import { PROGRESS_NOTIFICATION, type RpcErrorData } from "../protocol/server.ts";
import { createHandlers } from "./handlers.ts";
import { RunManager } from "./run-manager.ts";

/** Time for cancelled runs to record their end. */
const SHUTDOWN_TIMEOUT_MS = 500;

const connection = createMessageConnection(new IPCMessageReader(process), new IPCMessageWriter(process));
const shutdown = new AbortController();
const runManager = new RunManager((progress) => {
  if (process.connected) connection.sendNotification(PROGRESS_NOTIFICATION, progress).catch(() => {});
});

for (const [name, handleRequest] of Object.entries(createHandlers(runManager))) {
  connection.onRequest(name, async (params: unknown, token: CancellationToken): Promise<unknown> => {
    const cancellation = new AbortController();
    if (token.isCancellationRequested) cancellation.abort();
    token.onCancellationRequested(() => cancellation.abort());
    try {
      // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- the only sender is the extension, which shares these types
      return await handleRequest(params as never, AbortSignal.any([cancellation.signal, shutdown.signal]));
    } catch (error) {
      throw new ResponseError(ErrorCodes.InternalError, getErrorMessage(error), getErrorData(error));
    }
  });
}

process.on("disconnect", () => {
  shutdown.abort();
  // `process.exit` would wait for a model that is still loading.
  setTimeout(() => process.kill(process.pid, "SIGKILL"), SHUTDOWN_TIMEOUT_MS).unref();
});
connection.listen();

function getErrorData(error: unknown): RpcErrorData {
  if (!(error instanceof InstinctError)) return { code: "internal" };
  const { code, file, line } = error;
  return { code, file, line, ...(error instanceof QuestionError && error.question) };
}
