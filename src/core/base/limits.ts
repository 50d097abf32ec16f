// Input size limits. Larger input is rejected before any request is sent.

const MEGABYTE = 1024 * 1024;

export const LIMITS = {
  promptBytes: 2 * MEGABYTE,
  datasetBytes: 64 * MEGABYTE,
  /** Parsing YAML takes far more time and memory per byte than the other formats. */
  yamlBytes: 4 * MEGABYTE,
  /** Line endings, commas, brackets and dashes in a YAML file: an upper bound on its value count. */
  yamlSeparatorCount: 200_000,
  rowCount: 250_000,
  lineCount: 4_000_000,
  /** The JSON values or table cells of one file. */
  valueCount: 4_000_000,
  /** Characters in one row of a CSV or TSV file, or in one JSON string. */
  valueLength: 2 * MEGABYTE,
  columnCount: 1000,
  nestingDepth: 64,
  /** Characters in one rendered message, and in each value that its template computes. */
  renderedLength: 4 * MEGABYTE,
  /** Expressions and loop iterations in one rendering of a template. */
  templateStepCount: 1_000_000,
};
