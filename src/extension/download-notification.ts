// A cancellable notification for a model download. It opens on the first progress report.

import * as vscode from "vscode";
import { formatPercent } from "../core/report/format.ts";
import type { DownloadProgress } from "../protocol/server.ts";

export class DownloadNotification {
  readonly #cancellation: vscode.CancellationTokenSource;
  readonly #closed = Promise.withResolvers<void>();
  #progress: vscode.Progress<{ message: string; increment: number }> | undefined;
  #reportedFraction: number | undefined;

  constructor(cancellation: vscode.CancellationTokenSource) {
    this.#cancellation = cancellation;
  }

  reportProgress({ downloadedBytes, totalBytes }: DownloadProgress): void {
    if (this.#reportedFraction === undefined) this.#open();
    const fraction = totalBytes > 0 ? downloadedBytes / totalBytes : 0;
    this.#progress?.report({
      message: `${formatPercent(fraction)} of ${(totalBytes / 1e9).toFixed(1)} GB`,
      increment: 100 * (fraction - (this.#reportedFraction ?? 0)),
    });
    this.#reportedFraction = fraction;
  }

  close(): void {
    this.#closed.resolve();
  }

  #open(): void {
    void vscode.window.withProgress(
      { location: vscode.ProgressLocation.Notification, title: "Downloading the model", cancellable: true },
      (progress, token) => {
        this.#progress = progress;
        token.onCancellationRequested(() => this.#cancellation.cancel());
        return this.#closed.promise;
      },
    );
  }
}
