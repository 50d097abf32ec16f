// Removes the reasoning block that precedes a model's output.

const REASONING_PATTERN = /^[\s\S]*<\/(think|thinking)>/i;

/** The opening tag is optional, because some chat templates prefill it. Returns "" if the block is unterminated. */
export function stripReasoning(content: string): string {
  const output = content.replace(REASONING_PATTERN, "");
  return /^\s*<(think|thinking)>/i.test(output) ? "" : output.trim();
}

/** Whether `text` ends inside a reasoning block. */
export function isInsideReasoning(text: string): boolean {
  return /<(think|thinking)>/i.test(text.replace(REASONING_PATTERN, ""));
}

/** Whether `prompt` ends with the opening tag of a reasoning block. */
export function opensReasoning(prompt: string): boolean {
  return /<(think|thinking)>\s*$/i.test(prompt);
}
