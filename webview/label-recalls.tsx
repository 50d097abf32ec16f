// For a classification task, the baseline's and the selected candidate's recall of each label.

import type { VNode } from "preact";
import { formatPercent, type RunView } from "../src/protocol/panel.ts";

export function LabelRecallTable({ view: { labelRecalls, selected, baseline } }: { view: RunView }): VNode | null {
  if (labelRecalls.length === 0) return null;
  const hasCandidateColumn = selected.id !== baseline.id;
  return (
    <section aria-labelledby="label-recalls">
      <h2 id="label-recalls">Recall by label</h2>
      <table>
        <thead>
          <tr>
            <th scope="col">Label</th>
            <th scope="col" class="numeric">
              Rows
            </th>
            <th scope="col" class="numeric">
              Your prompt
            </th>
            {hasCandidateColumn && (
              <th scope="col" class="numeric">
                {selected.id}
              </th>
            )}
          </tr>
        </thead>
        <tbody>
          {labelRecalls.map(({ label, rowCount, baselineRecall, candidateRecall }) => (
            <tr key={label}>
              <th scope="row">{label}</th>
              <td class="numeric">{rowCount}</td>
              <td class="numeric">{formatPercent(baselineRecall)}</td>
              {hasCandidateColumn && <td class="numeric">{formatPercent(candidateRecall)}</td>}
            </tr>
          ))}
        </tbody>
      </table>
    </section>
  );
}
