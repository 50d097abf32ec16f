// Removes the Markdown or LaTeX that encloses a model's output.

const WRAPPER_PATTERNS = [
  /^(\*{1,3}|_{1,3}|`|\${1,2}|")(?<content>.+?)\1[.。]?$/s,
  /^\\(?:boxed|text|textbf|mathrm)\{(?<content>.+)\}\.?$/s,
  /^\\[([](?<content>.+)\\[)\]]\.?$/s,
  /^#{1,6} (?<content>.+)$/,
];
const MAX_WRAPPER_DEPTH = 4;

/** Returns the trimmed content of `text` if it is one Markdown code block, and otherwise the trimmed `text`. */
export function stripCodeFence(text: string): string {
  const trimmed = text.trim();
  return /^```(?:[\w+#-]*[ \t]*\r?\n|json)?(.*)```$/is.exec(trimmed)?.[1]?.trim() ?? trimmed;
}

/** Returns `text`, and then its content after each wrapper is removed. Any of them may be the intended value. */
export function listUnwrappedTexts(text: string): string[] {
  const texts = [text.trim(), stripCodeFence(text)];
  for (let depth = 0; depth < MAX_WRAPPER_DEPTH; depth++) {
    const content = WRAPPER_PATTERNS.map((pattern) => pattern.exec(texts.at(-1)!)?.groups?.content).find(Boolean);
    if (content === undefined) break;
    texts.push(content.trim());
  }
  return [...new Set(texts)];
}

/** Replaces LaTeX font commands such as `\text{kg}` with their argument. */
export function stripFontCommands(text: string): string {
  return text.replaceAll(/\\(?:text|math)[a-z]{0,6}\{([^{}]*)\}/g, "$1");
}
