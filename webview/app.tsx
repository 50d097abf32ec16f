// The panel's root component and layout.

import type { VNode } from "preact";
import type { PanelUpdate } from "../src/protocol/panel.ts";
import { CandidateDetail } from "./candidate-detail.tsx";
import { CandidateTable } from "./candidates.tsx";
import { HiddenStateChart, ScoreChart } from "./charts.tsx";
import { Header } from "./header.tsx";
import { LabelRecallTable } from "./label-recalls.tsx";
import { OutputTable } from "./outputs.tsx";

export function App(props: PanelUpdate): VNode {
  const { view } = props;
  const isSearch = view.kind === "optimize";
  return (
    <>
      <Header {...props} />
      <div class="candidate-grid">
        <CandidateTable view={view} />
        <CandidateDetail view={view} />
      </div>
      <div class="chart-grid">
        {isSearch && <ScoreChart view={view} />}
        {isSearch && <HiddenStateChart view={view} />}
        <LabelRecallTable view={view} />
      </div>
      <OutputTable view={view} />
    </>
  );
}
