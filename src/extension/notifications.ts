// Shows errors and untrusted text in the editor's notifications and pickers.

import * as vscode from "vscode";
import { getErrorMessage } from "../core/base/errors.ts";

/** Disables Markdown links, which can execute a command, and `$(icon)` syntax in text from a file or a model. */
export function escapeMarkup(text: string): string {
  return text.replaceAll("](", "] (").replaceAll("$(", "$ (");
}

/** Calls `action`. If it throws, logs the error and shows it in a notification. */
export async function withErrorNotification(log: vscode.LogOutputChannel, action: () => unknown): Promise<void> {
  try {
    await action();
  } catch (error) {
    log.error(getErrorMessage(error));
    void vscode.window.showErrorMessage(escapeMarkup(getErrorMessage(error)));
  }
}
