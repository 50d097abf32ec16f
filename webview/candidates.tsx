// The table of the baseline and the ranked candidates.

import type { VNode } from "preact";
import { type CandidateView, formatCount, formatPercent, type RunView } from "../src/protocol/panel.ts";
import { Pagination } from "./controls.tsx";
import { updateSelection } from "./host.ts";

export function CandidateTable({ view }: { view: RunView }): VNode {
  const { candidates, baseline } = view;
  const rows = [{ ...baseline, leakedLine: undefined }, ...candidates.items];
  return (
    <section aria-labelledby="candidates">
      <h2 id="candidates">
        Candidates <span class="secondary-text">{candidates.itemCount}</span>
      </h2>
      <div class="scrollable candidate-viewport">
        <table class="candidates" onKeyDown={handleArrowKey}>
          <thead>
            <tr>
              <th scope="col">Instruction</th>
              <th scope="col" title="The score, its row count and its 95% interval">
                Validation
              </th>
              <th scope="col" class="numeric">
                Test
              </th>
              <th scope="col" class="numeric" title="Input tokens per request">
                Tokens
              </th>
            </tr>
          </thead>
          <tbody>
            {rows.map((candidate) => (
              <CandidateRow key={candidate.id} candidate={candidate} view={view} />
            ))}
          </tbody>
        </table>
      </div>
      <Pagination
        page={candidates}
        itemLabel="candidates"
        onChange={(candidatePage) => updateSelection({ candidatePage })}
      />
    </section>
  );
}

function CandidateRow({ candidate, view }: { candidate: CandidateView; view: RunView }): VNode {
  const { id, instruction, demonstrations, validationScore, validationRowCount, interval } = candidate;
  const baselineInstruction = view.baseline.instruction;
  const isBaseline = id === view.baseline.id;
  const isSelected = id === view.selected.id;
  const isBest = id === view.best.id && view.kind === "optimize";
  const intervalText = `${formatPercent(interval.low)} to ${formatPercent(interval.high)}`;
  const abbreviatedInstruction =
    instruction === baselineInstruction ? "Your instruction" : instruction.replace(baselineInstruction, "…");
  return (
    <tr class={isSelected ? "selected" : undefined} onClick={() => updateSelection({ candidateId: id })}>
      <th scope="row">
        <button type="button" aria-pressed={isSelected} tabIndex={isSelected || isBaseline ? 0 : -1}>
          <span class="line-clamp">{isBaseline ? instruction : abbreviatedInstruction}</span>
          {isBest && <span class="tag primary">best</span>}
          {!isBest && id === view.challengerId && (
            <span class="tag" title="It led the search, but the evidence does not show that it is better">
              challenger
            </span>
          )}
          {id === view.acceptedId && <span class="tag primary">accepted</span>}
          {!isBest && id === view.bestWithoutDemonstrations.id && !isBaseline && (
            <span class="tag">best without demonstrations</span>
          )}
          {candidate.leakedLine !== undefined && <span class="tag warning">copies line {candidate.leakedLine}</span>}
          {candidate.dropReason && <span class="tag warning">dropped</span>}
          <span class="secondary-text">
            {id} · {candidate.origin}
            {demonstrations.length > 0 && ` · shows ${formatCount(demonstrations.length, "row")}`}
          </span>
        </button>
      </th>
      <td class="score">
        {formatPercent(validationScore)} <span class="secondary-text">of {validationRowCount}</span>
        {validationScore !== null && (
          <span class="interval" role="img" aria-label={`95% interval ${intervalText}`} title={intervalText}>
            <span style={{ left: formatPercent(interval.low), right: formatPercent(1 - interval.high) }} />
            <i style={{ left: formatPercent(validationScore) }} />
          </span>
        )}
      </td>
      <td class="numeric">{formatPercent(candidate.testScore)}</td>
      <td class="numeric">{candidate.tokenCount}</td>
    </tr>
  );
}

/** Moves the focus and the selection to the adjacent row. */
function handleArrowKey(event: KeyboardEvent): void {
  const row = event.target instanceof Element ? event.target.closest("tr") : null;
  const adjacentRow = { ArrowDown: row?.nextElementSibling, ArrowUp: row?.previousElementSibling }[event.key];
  const button = adjacentRow?.querySelector("button");
  if (!button) return;
  event.preventDefault();
  button.focus();
  button.click();
}
