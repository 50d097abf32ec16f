// `instinct accept`

import path from "node:path";
import { createPatch } from "diff";
import { InputError } from "../../core/base/errors.ts";
import { BASELINE_ID } from "../../core/model/candidate.ts";
import { AcceptanceJson } from "../../formats/json-schema.ts";
import { acceptOnDisk } from "../../run/accept.ts";
import { resolveRunName } from "../../run/last-run.ts";
import type { OutputFlags } from "../options/definitions.ts";
import { printJson, writeStderr, writeStdout } from "../terminal/streams.ts";

const PATCH_HEADER_LINE_COUNT = 4;

export async function runAccept(
  runName: string,
  flags: OutputFlags & { candidate?: string; force?: boolean },
): Promise<void> {
  const runId = resolveRunName(runName, flags.candidate === undefined ? "search" : "candidates");
  const request = { candidateId: flags.candidate, force: flags.force };
  const { candidateId, file, previousText, text, hasOtherChanges } = await acceptOnDisk(runId, request).catch(
    (error: unknown) => {
      if (error instanceof InputError && error.code === "instructionChanged")
        error.message += " Add --force to replace it.";
      throw error;
    },
  );
  if (flags.json)
    return printJson(AcceptanceJson.parse({ candidate: candidateId, file, changed: text !== previousText }));
  if (text === previousText) {
    return writeStdout(
      candidateId === BASELINE_ID
        ? "No candidate is recommended, so nothing was changed. To write one anyway, add --candidate ID."
        : `${file} already contains ${candidateId}.`,
    );
  }
  writeStdout(
    createPatch(path.basename(file), previousText, text).split("\n").slice(PATCH_HEADER_LINE_COUNT).join("\n"),
  );
  writeStdout(`Wrote ${candidateId} into ${file}.`);
  if (hasOtherChanges)
    writeStderr("Note: the rest of the prompt has changed since the run started, so its score may differ.");
}
