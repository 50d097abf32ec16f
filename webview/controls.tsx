// Controls in the editor's style. Only this module imports @vscode/webview-ui-toolkit, which is unmaintained.

import {
  provideVSCodeDesignSystem,
  vsCodeButton,
  vsCodeProgressRing,
  vsCodeTextArea,
} from "@vscode/webview-ui-toolkit";
import { type ComponentChildren, h, type JSX, type VNode } from "preact";
import type { Page } from "../src/protocol/panel.ts";

provideVSCodeDesignSystem().register(vsCodeButton(), vsCodeProgressRing(), vsCodeTextArea());

interface ButtonProps {
  onClick: () => void;
  primary?: boolean;
  disabled?: boolean;
  children: ComponentChildren;
}

export function Button({ primary, children, onClick, disabled = false }: ButtonProps): JSX.Element {
  return h(
    "vscode-button",
    { appearance: primary ? "primary" : "secondary", disabled, onClick: () => disabled || onClick() },
    children,
  );
}

export function Spinner(): JSX.Element {
  return h("vscode-progress-ring", { "aria-hidden": true });
}

interface TextAreaProps {
  label: string;
  value: string;
  onInput: (text: string) => void;
}

export function TextArea({ label, value, onInput }: TextAreaProps): JSX.Element {
  return h(
    "vscode-text-area",
    {
      value,
      rows: 5,
      resize: "vertical",
      onInput: (event: { target: { value: string } }) => onInput(event.target.value),
    },
    label,
  );
}

interface PaginationProps {
  page: Page<unknown>;
  /** A plural noun for the accessible name. */
  itemLabel: string;
  onChange: (pageIndex: number) => void;
}

export function Pagination({ page: { index, pageCount }, itemLabel, onChange }: PaginationProps): VNode | null {
  if (pageCount === 1) return null;
  return (
    <nav class="actions" aria-label={`Pages of ${itemLabel}`}>
      <Button disabled={index === 0} onClick={() => onChange(index - 1)}>
        Previous
      </Button>
      <Button disabled={index === pageCount - 1} onClick={() => onChange(index + 1)}>
        Next
      </Button>
      <span class="secondary-text">
        Page {index + 1} of {pageCount}
      </span>
    </nav>
  );
}
