// The table of outputs by row and candidate, with each score's change from the baseline.

import { compact } from "es-toolkit";
import type { VNode } from "preact";
import { formatPercent, type OutputCell, type RunView } from "../src/protocol/panel.ts";
import { Pagination } from "./controls.tsx";
import { updateSelection } from "./host.ts";

export function OutputTable({ view: { rows, columnIds } }: { view: RunView }): VNode {
  return (
    <section aria-labelledby="outputs">
      <h2 id="outputs">Answers</h2>
      <div class="scrollable" tabIndex={0} role="group" aria-label="Answers by row">
        <table class="outputs">
          <thead>
            <tr>
              {["Input", "Expected", ...columnIds].map((heading) => (
                <th scope="col" key={heading}>
                  {heading}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.items.map(({ line, isTest, input, expected, cells }) => (
              <tr>
                <th scope="row" title={input}>
                  <span class="line-clamp">{input}</span>
                  <span class="secondary-text">
                    line {line}
                    {isTest && ", test"}
                  </span>
                </th>
                <td title={expected}>
                  <span class="line-clamp">{expected}</span>
                </td>
                {cells.map((cell) => (cell ? <OutputTableCell {...cell} /> : <td />))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      <Pagination page={rows} itemLabel="answers" onChange={(rowPage) => updateSelection({ rowPage })} />
    </section>
  );
}

function OutputTableCell({ output, score, change, truncated }: OutputCell): VNode {
  return (
    <td class={change} title={output}>
      <span class="line-clamp">
        <ScoreIcon score={score} /> {output}
      </span>
      <span class="secondary-text">{compact([change, truncated && "truncated"]).join(", ")}</span>
    </td>
  );
}

function ScoreIcon({ score }: { score: number }): VNode {
  const result = score === 1 ? "correct" : score === 0 ? "incorrect" : undefined;
  return (
    <span class={result} role="img" aria-label={result ?? `score ${formatPercent(score)}`}>
      {result ? { correct: "✓", incorrect: "✗" }[result] : formatPercent(score)}
    </span>
  );
}
