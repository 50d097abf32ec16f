// Formats benchmark results as a Markdown table.

export function formatMarkdownTable([header = [], ...rows]: string[][]): string {
  return [header, header.map(() => "---"), ...rows].map((row) => `| ${row.join(" | ")} |`).join("\n");
}
