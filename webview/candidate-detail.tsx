// The selected candidate: its diff against the baseline, its demonstrations, and an editor for scoring a variant.

import type { VNode } from "preact";
import { useReducer } from "preact/hooks";
import { formatCount, type RunView } from "../src/protocol/panel.ts";
import { Button, TextArea } from "./controls.tsx";
import { getState, sendMessage, updateSelection, updateState } from "./host.ts";

export function CandidateDetail({ view }: { view: RunView }): VNode {
  const { selected, diff } = view;
  return (
    <section aria-labelledby="candidate-detail">
      <h2 id="candidate-detail">
        {selected.id === view.baseline.id ? (
          "Your instruction"
        ) : (
          <>
            {selected.id} <span class="secondary-text">against your instruction</span>
          </>
        )}
      </h2>
      <p class="instruction-diff">
        {diff.map(({ value, added, removed }) => (added ? <ins>{value}</ins> : removed ? <del>{value}</del> : value))}
      </p>
      {selected.dropReason && <p class="warning">{selected.dropReason}</p>}
      {selected.leakedLine !== undefined && (
        <p class="warning">It contains text from the exemplar on line {selected.leakedLine}.</p>
      )}
      <DemonstrationTable view={view} />
      <CandidateActions view={view} />
    </section>
  );
}

function DemonstrationTable({ view: { selected, baseline } }: { view: RunView }): VNode | null {
  const { demonstrations } = selected;
  const ownCount = baseline.demonstrations.length;
  if (demonstrations.length === 0)
    return ownCount > 0 ? <p>Accepting removes your prompt's {formatCount(ownCount, "demonstration")}.</p> : null;
  const effect =
    JSON.stringify(demonstrations) === JSON.stringify(baseline.demonstrations)
      ? "which your prompt already has"
      : `which accepting copies from your rows into the prompt${ownCount > 0 ? `, in place of its ${ownCount}` : ""}`;
  return (
    <details open>
      <summary>
        {formatCount(demonstrations.length, "demonstration")}, {effect}
      </summary>
      <table class="demonstrations">
        <tbody>
          {demonstrations.map(({ inputs, expected }) => (
            <tr>
              <td>
                <span class="line-clamp">{Object.values(inputs).join(" · ")}</span>
              </td>
              <td>
                <span class="line-clamp">{expected[0]}</span>
              </td>
            </tr>
          ))}
        </tbody>
      </table>
    </details>
  );
}

function CandidateActions({ view }: { view: RunView }): VNode {
  const { id: candidateId, instruction } = view.selected;
  // The draft is stored in the persisted state, which Preact does not observe.
  const [, forceRender] = useReducer((renderCount: number) => renderCount + 1, 0);
  const { draftInstruction } = getState();
  const setDraft = (text: string | undefined): void => {
    updateState({ draftInstruction: text });
    forceRender(undefined);
  };
  const startEditing = (): void => {
    updateSelection({ candidateId });
    setDraft(instruction);
  };
  return draftInstruction === undefined ? (
    <div class="actions">
      {candidateId !== view.baseline.id && (
        <Button onClick={() => sendMessage({ type: "accept", candidateId })}>Accept {candidateId}</Button>
      )}
      <Button onClick={startEditing}>Edit</Button>
      <Button onClick={() => sendMessage({ type: "copy", candidateId })}>Copy</Button>
    </div>
  ) : (
    <>
      <TextArea label="An instruction to score" value={draftInstruction} onInput={setDraft} />
      <div class="actions">
        <Button
          primary
          disabled={view.status === "running" || draftInstruction.trim() === ""}
          onClick={() => sendMessage({ type: "try", instruction: draftInstruction, parentId: candidateId })}
        >
          Score it (at most {view.callEstimates.tryCallCount} calls)
        </Button>
        <Button onClick={() => setDraft(undefined)}>Cancel</Button>
      </div>
    </>
  );
}
