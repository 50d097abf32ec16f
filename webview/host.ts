// The webview's access to its host: messages to the extension, and persisted state.

import type { PanelMessage, PersistedState, ViewSelection } from "../src/protocol/panel.ts";

const vscodeApi = acquireVsCodeApi<PersistedState>();

export function sendMessage(message: PanelMessage): void {
  vscodeApi.postMessage(message);
}

export function getState(): PersistedState {
  return vscodeApi.getState() ?? { selection: {} };
}

export function updateState(changes: Partial<PersistedState>): void {
  vscodeApi.setState({ ...getState(), ...changes });
}

/** Persists the selection, and sends it to the extension, which responds with a `PanelUpdate`. */
export function updateSelection(changes: ViewSelection): void {
  const selection = { ...getState().selection, ...changes };
  updateState({ selection });
  sendMessage({ type: "select", selection });
}
