// Provides read-only virtual documents: a request, a diagnostics report, or the proposed side of a diff.

import path from "node:path";
import * as vscode from "vscode";

const URI_SCHEME = "instinct";

export class PreviewProvider implements vscode.Disposable {
  readonly #textsByUri = new Map<string, string>();
  readonly #subscriptions = vscode.Disposable.from(
    vscode.workspace.registerTextDocumentContentProvider(URI_SCHEME, {
      provideTextDocumentContent: (uri) => this.#textsByUri.get(uri.toString()),
    }),
    vscode.workspace.onDidCloseTextDocument(({ uri }) => this.#textsByUri.delete(uri.toString())),
  );
  #documentCount = 0;
  #pendingConfirmation: PromiseWithResolvers<boolean> | undefined;

  createDocument(fileName: string, text: string): vscode.Uri {
    const uri = vscode.Uri.from({ scheme: URI_SCHEME, path: `/${++this.#documentCount}/${fileName}` });
    this.#textsByUri.set(uri.toString(), text);
    return uri;
  }

  /**
   * Shows a diff of `document` and `newText`, with `message` in a notification. Returns true if the user applies it
   * from the notification or the diff's toolbar, and false if the user cancels, closes it or opens another.
   */
  async confirmDiff(document: vscode.TextDocument, newText: string, label: string, message: string): Promise<boolean> {
    const fileName = path.basename(document.fileName);
    const modifiedUri = this.createDocument(fileName, newText);
    const isDiffTab = ({ input }: vscode.Tab): boolean =>
      input instanceof vscode.TabInputTextDiff && input.modified.toString() === modifiedUri.toString();
    const showOptions = { viewColumn: vscode.ViewColumn.One, preview: false };
    const confirmation = Promise.withResolvers<boolean>();
    this.resolveConfirmation(false);
    this.#pendingConfirmation = confirmation;
    await vscode.commands.executeCommand(
      "vscode.diff",
      document.uri,
      modifiedUri,
      `${fileName} ↔ ${label}`,
      showOptions,
    );
    const tabSubscription = vscode.window.tabGroups.onDidChangeTabs(
      ({ closed }) => closed.some(isDiffTab) && confirmation.resolve(false),
    );
    void vscode.window
      .showInformationMessage(message, "Apply", "Cancel")
      .then((choice) => choice && confirmation.resolve(choice === "Apply"));
    const isConfirmed = await confirmation.promise;
    tabSubscription.dispose();
    if (isConfirmed) await vscode.window.showTextDocument(document, showOptions);
    await vscode.window.tabGroups.close(vscode.window.tabGroups.all.flatMap(({ tabs }) => tabs.filter(isDiffTab)));
    return isConfirmed;
  }

  /** Sets the result of the pending `confirmDiff` call, if there is one. */
  resolveConfirmation(isConfirmed: boolean): void {
    this.#pendingConfirmation?.resolve(isConfirmed);
  }

  dispose(): void {
    this.#subscriptions.dispose();
  }
}
