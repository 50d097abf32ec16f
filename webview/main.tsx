// The webview's entry point. It renders each update that the extension sends.

import { render } from "preact";
import type { PanelUpdate } from "../src/protocol/panel.ts";
import { App } from "./app.tsx";
import { getState, updateSelection, updateState } from "./host.ts";

const rootElement = document.body.appendChild(document.createElement("main"));

window.addEventListener("message", ({ data: update }: MessageEvent<PanelUpdate>) => {
  const { view, candidateIdToSelect } = update;
  if (view.runId !== getState().runId) updateState({ runId: view.runId, selection: {}, draftInstruction: undefined });
  if (candidateIdToSelect !== undefined) {
    const selection = { ...getState().selection, candidateId: candidateIdToSelect };
    updateState({ selection, draftInstruction: undefined });
  }
  render(<App {...update} />, rootElement);
});
// The extension responds to the persisted selection with the first update.
updateSelection({});
