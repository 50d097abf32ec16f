// Finds the final answer that a worked solution marks: `\boxed{72}`, `#### 72` or "The answer is 72".

const BOX_COMMAND = "\\boxed{";
/** A numbered heading or list after the marker is not an answer. */
const MARKER_PATTERN = /####(?! ?\d+\. \S)|\banswer(?: is\b|\*{0,2}:)(?![ :*]{0,8}\n\n?1\. )[\s:*]{0,8}/gi;
const CORRECTION_PATTERN = /\b(?:wait|actually|or rather|correction)\b/i;

/** Returns the argument of the last `\boxed`. */
export function findBoxedAnswer(text: string): string | undefined {
  const start = text.lastIndexOf(BOX_COMMAND);
  if (start < 0) return undefined;
  const rest = text.slice(start + BOX_COMMAND.length);
  let depth = 1;
  for (const { 0: brace, index } of rest.matchAll(/[{}]/g)) {
    depth += brace === "{" ? 1 : -1;
    if (depth === 0) return rest.slice(0, index).trim();
  }
  return undefined;
}

/** Returns the rest of the sentence after the last marker, and whether `text` ends with it. Omits a retracted answer. */
export function findMarkedAnswer(text: string): { answer: string; isAtEnd: boolean } | undefined {
  const marker = [...text.matchAll(MARKER_PATTERN)].at(-1);
  if (!marker) return undefined;
  const rest = text.slice(marker.index + marker[0].length).replaceAll("**", "");
  const [answer = ""] = rest.split(/\.(?:\s|$)|\n/, 1);
  if (answer.trim() === "" || CORRECTION_PATTERN.test(rest)) return undefined;
  return { answer: answer.trim(), isAtEnd: rest.slice(answer.length + 1).trim() === "" };
}

/** Returns the answer that `text` boxes, or that it marks at its end. */
export function findFinalAnswer(text: string): string | undefined {
  const marked = findMarkedAnswer(text);
  return findBoxedAnswer(text) ?? (marked?.isAtEnd ? marked.answer : undefined);
}
