// Forks the built server, and speaks JSON-RPC to it as the extension does.

import { fork } from "node:child_process";
import { once } from "node:events";
import path from "node:path";
import { CancellationToken, createMessageConnection, IPCMessageReader, IPCMessageWriter } from "vscode-jsonrpc/node";
import {
  type Params,
  type Progress,
  PROGRESS_NOTIFICATION,
  type Requests,
  type Result,
} from "../../src/protocol/server.ts";
import { createTempDirectory, REPOSITORY_ROOT } from "./files.ts";

export type ServerClient = ReturnType<typeof startServer>;

/** The server shares the test's INSTINCT_HOME, and has an empty model directory. */
export function startServer() {
  const modelDirectory = createTempDirectory();
  const child = fork(path.join(REPOSITORY_ROOT, "dist/server.js"), {
    execArgv: [],
    env: { ...process.env, INSTINCT_MODELS: modelDirectory },
  });
  const connection = createMessageConnection(new IPCMessageReader(child), new IPCMessageWriter(child));
  const notifications: Progress[] = [];
  connection.onNotification(PROGRESS_NOTIFICATION, (progress: Progress) => void notifications.push(progress));
  connection.listen();
  // Disposal rejects the pending requests.
  const exit = once(child, "exit").finally(() => connection.dispose());
  /** Resolves when the server has exited. */
  const disconnect = async () => {
    if (child.connected) child.disconnect();
    await exit;
  };
  return {
    modelDirectory,
    notifications,
    sendRequest: <Name extends keyof Requests>(name: Name, params: Params<Name>, token = CancellationToken.None) =>
      connection.sendRequest<Result<Name>>(name, params, token),
    disconnect,
    [Symbol.asyncDispose]: disconnect,
  };
}
