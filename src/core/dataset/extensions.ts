// Dataset file names. This module has no imports, so the extension host can load it without the parsers.

export const DATASET_EXTENSIONS = ["json", "jsonl", "ndjson", "csv", "tsv", "yaml", "yml", "xlsx"];

/** A workbook's path may end with the name of a sheet, as in "rows.xlsx#Tickets". */
export function splitSheetName(reference: string): { file: string; sheetName: string | undefined } {
  const [, file = reference, sheetName] = /^(.+\.xlsx)#([^/\\]+)$/i.exec(reference) ?? [];
  return { file, sheetName };
}
