// Builds a `TaskSpec` from the prompt argument, the options, and the prompt's mark.

import { existsSync } from "node:fs";
import path from "node:path";
import { mapValues, pick } from "es-toolkit";
import { InputError } from "../../core/base/errors.ts";
import { tryParseJson } from "../../core/parsing/json-text.ts";
import { MARKS_FILE } from "../../formats/mark-key.ts";
import type { Mark } from "../../formats/marks.ts";
import { DEFAULT_OPTIONS, Options } from "../../formats/options.ts";
import { readMarks, resolveMark } from "../../run/marks.ts";
import type { TaskSpec } from "../../run/sources.ts";
import { SCHEMA_OPTION_NAMES, type TaskFlags } from "./definitions.ts";

export async function parseTaskSpec(promptArgument: string, flags: TaskFlags): Promise<TaskSpec> {
  const { promptPath, literal } = parsePromptArgument(promptArgument);
  const markSpec = flags.mark ? await resolveMark(process.cwd(), await findMark(promptPath, literal)) : undefined;
  // Commander sets a negatable option to true when it is absent, and that must not override the mark.
  const explicitNames = SCHEMA_OPTION_NAMES.filter(
    (name) => flags[name] !== undefined && !(flags[name] === true && Reflect.get(DEFAULT_OPTIONS, name) === true),
  );
  const options = Options.parse({
    ...markSpec?.options,
    ...pick(flags, explicitNames),
    ...(literal && !markSpec && { literal }),
    ...(flags.span !== undefined && { span: { text: flags.span } }),
    variables: {
      ...markSpec?.options.variables,
      ...mapValues(flags.map ?? {}, (input) => ({ input })),
      ...mapValues(flags.set ?? {}, (value) => ({ value })),
    },
    parameters: {
      ...markSpec?.options.parameters,
      ...mapValues(flags.parameter ?? {}, (text) => tryParseJson(text) ?? text),
    },
  });
  return {
    promptPath,
    datasetPath: flags.exemplars ?? markSpec?.datasetPath,
    test: flags.test ?? markSpec?.test,
    options,
  };
}

/** Accepts FILE, FILE:LINE and FILE:NAME. */
function parsePromptArgument(argument: string): { promptPath: string; literal?: Mark["literal"] } {
  const [, promptPath, selector] = existsSync(argument) ? [] : (/^(.+\.\w+):([\w$.]+)$/.exec(argument) ?? []);
  if (promptPath === undefined || selector === undefined) return { promptPath: argument };
  return { promptPath, literal: /^\d+$/.test(selector) ? { line: Math.max(1, Number(selector)) } : { name: selector } };
}

async function findMark(promptPath: string, literal: Mark["literal"]): Promise<Mark> {
  const matchesLiteral = (mark: Mark): boolean =>
    !literal || (literal.name ? literal.name === mark.literal?.name : literal.line === mark.literal?.line);
  const marks = (await readMarks(process.cwd())).filter(
    (mark) => path.resolve(mark.prompt) === path.resolve(promptPath) && matchesLiteral(mark),
  );
  if (marks.length === 1) return marks[0]!;
  throw new InputError(
    "invalidOption",
    marks.length === 0
      ? `${MARKS_FILE} has no mark for ${promptPath}. Add one, or omit --mark.`
      : `${MARKS_FILE} has ${marks.length} marks for ${promptPath}. Select one as FILE:NAME.`,
  );
}
