// Converts between journal lines and the internal header and events. The types differ only if a conversion is added here.

import type { z } from "zod";
import { InputError } from "../core/base/errors.ts";
import type { RunEvent, RunHeader } from "../core/execution/events.ts";
import { isRecord } from "../core/parsing/values.ts";
import { JOURNAL_VERSION, StoredEvent, StoredHeader } from "./journal-schema.ts";
import { migrateV1Event, migrateV1Header } from "./journal-v1.ts";

export interface JournalDecoder {
  header: RunHeader;
  /** Whether the journal must be rewritten in the current version before events are appended. */
  isOutdated: boolean;
  /** Throws if `line` is not a valid record. */
  decodeEvents: (line: string) => RunEvent[];
}

export function createJournalDecoder(headerLine: string): JournalDecoder {
  const record: unknown = JSON.parse(headerLine);
  const version = isRecord(record) ? Number(record.version) : NaN;
  if (version > JOURNAL_VERSION) {
    throw new InputError(
      "unsupportedVersion",
      `The journal's version is ${version}, but this release reads versions up to ${JOURNAL_VERSION}. Update Instinct.`,
    );
  }
  const isOutdated = version !== JOURNAL_VERSION;
  return {
    isOutdated,
    header: StoredHeader.parse(isOutdated ? migrateV1Header(record) : record),
    decodeEvents: (line) => {
      const event: unknown = JSON.parse(line);
      return (isOutdated ? migrateV1Event(event) : [event]).map((each) => StoredEvent.parse(each));
    },
  };
}

export function encodeHeader(header: RunHeader): string {
  return `${JSON.stringify({ version: JOURNAL_VERSION, ...(header satisfies z.input<typeof StoredHeader>) })}\n`;
}

export function encodeEvent(event: RunEvent): string {
  return `${JSON.stringify(event satisfies z.input<typeof StoredEvent>)}\n`;
}
