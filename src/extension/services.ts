// The long-lived objects that command handlers depend on.

import type * as vscode from "vscode";
import type { MarkStore } from "./mark-store.ts";
import type { PreviewProvider } from "./preview-provider.ts";
import type { RunExecutor } from "./run-executor.ts";
import type { ServerClient } from "./server-client.ts";

export interface Services {
  context: vscode.ExtensionContext;
  log: vscode.LogOutputChannel;
  server: ServerClient;
  markStore: MarkStore;
  executor: RunExecutor;
  previews: PreviewProvider;
}
