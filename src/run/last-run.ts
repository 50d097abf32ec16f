// Resolves the run name "last": the latest suitable run whose prompt is in the current project.

import { existsSync } from "node:fs";
import path from "node:path";
import { isOutside } from "../adapters/files/workspace-path.ts";
import { listRunEntries, type RunEntry } from "../adapters/store/runs.ts";
import { InputError } from "../core/base/errors.ts";

/**
 * - `any`: a run of either kind.
 * - `search`: a run of `optimize`.
 * - `candidates`: a search, or an evaluation to which `try` added a candidate.
 * - `resumable`: the latest search or the latest evaluation, preferring one that is unfinished.
 */
export type RunPurpose = "any" | "search" | "candidates" | "resumable";

/** Returns any other `runName` unchanged. Throws if the run that "last" refers to is corrupt. */
export function resolveRunName(runName: string, purpose: RunPurpose, workingDirectory = process.cwd()): string {
  if (runName !== "last") return runName;
  const project = findRepository(workingDirectory) ?? workingDirectory;
  // A run whose header is unreadable may belong to any project, and be of any kind.
  const entries = listRunEntries().filter(
    ({ promptPath }) => promptPath === undefined || !isOutside(project, promptPath),
  );
  const entry = selectEntry(entries, purpose);
  if (entry?.error) throw entry.error;
  if (entry) return entry.runId;
  const noun = purpose === "search" || purpose === "candidates" ? "optimize run" : "run";
  throw new InputError(
    "runNotFound",
    `There is no ${noun} of a prompt in ${project}. Give a run id from "instinct runs" instead of "last".`,
  );
}

function selectEntry(entries: RunEntry[], purpose: RunPurpose): RunEntry | undefined {
  if (purpose === "any") return entries[0];
  if (purpose === "resumable") {
    const isLatestOfKind = (entry: RunEntry): boolean => entries.find(({ kind }) => kind === entry.kind) === entry;
    return entries.find((entry) => entry.summary?.status !== "finished" && isLatestOfKind(entry)) ?? entries[0];
  }
  return entries.find(
    ({ kind, summary }) => kind !== "evaluate" || (purpose === "candidates" && summary?.hasCandidates !== false),
  );
}

function findRepository(directory: string): string | undefined {
  if (existsSync(path.join(directory, ".git"))) return directory;
  return path.dirname(directory) === directory ? undefined : findRepository(path.dirname(directory));
}
