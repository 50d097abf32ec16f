// Normalizes the record formats of other tools to named fields: fine-tuning, evals, exports and instruction induction.

import { omit, uniq } from "es-toolkit";
import { z } from "zod";
import { InputError } from "../base/errors.ts";
import { type Message, MESSAGE_ROLES } from "../model/chat.ts";
import { isBlank, isRecord } from "../parsing/values.ts";
import { findColumn, hasExpectedName } from "./columns.ts";
import { type Fields, parseContainer } from "./fields.ts";

export interface NormalizedRecord {
  fields: Fields;
  /** The messages before the input, including the record's own system messages. */
  history?: Message[];
  /** The fields that the format identifies as inputs. */
  inputNames?: string[];
  /** Whether the format implies that no other field is an input. */
  hasNoOtherInputs?: boolean;
}

const MessageSchema = z.object({ role: z.enum(MESSAGE_ROLES), content: z.string() });
const TextPartsSchema = z.array(z.object({ type: z.enum(["text", "input_text", "output_text"]), text: z.string() }));
/** The fields in which instruction-induction tasks list alternative outputs. */
const ALTERNATIVE_OUTPUT_KEYS = ["possible_translations", "other_rhymes", "all_common_concepts"];

/** `variables` are the prompt's variable names. A field that one of them reads is not flattened or renamed. */
export function normalizeRecord(record: Fields, variables: readonly string[]): NormalizedRecord {
  const isVariable = (name: string): boolean => findColumn(variables, name) !== undefined;
  if (isRecord(record.item) && !isVariable("item"))
    return normalizeRecord({ ...omit(record, ["item", "sample"]), ...record.item }, variables);
  if ("preferred_output" in record && isRecord(record.input)) {
    const messages = [record.input.messages, record.preferred_output].flat();
    return normalizeConversation(messages, omit(record, ["input", "preferred_output"]), isVariable);
  }
  const messagesKey = ["messages", "input", "prompt"].find(
    (name) => isMessageList(record[name], name === "messages") && (name === "input" || !isVariable(name)),
  );
  if (messagesKey !== undefined) {
    const outputKey = ["completion", "output"].find((name) => isMessageList([record[name]].flat()));
    const keys = outputKey === undefined ? [messagesKey] : [messagesKey, outputKey];
    return normalizeConversation(
      keys.flatMap((key) => parseContainer(record[key])),
      omit(record, keys),
      isVariable,
    );
  }
  const alternativesKey = ALTERNATIVE_OUTPUT_KEYS.find((name) => name in record);
  if (alternativesKey !== undefined) {
    const input = Array.isArray(record.items) ? record.items.join(", ") : record.input;
    return { fields: { input, output: uniq([record.output ?? [], record[alternativesKey]].flat()) } };
  }
  if ("cause" in record && "effect" in record && !isVariable("effect") && !Object.keys(record).some(hasExpectedName))
    return { fields: { input: record.cause, output: record.effect, ...omit(record, ["cause", "effect"]) } };
  return flattenInputs(record, variables);
}

export function isSystemMessage({ role }: Message): boolean {
  return role === "system" || role === "developer";
}

/** `errorCode` is the code of the error for a malformed message. It depends on the file that contains `value`. */
export function parseMessage(value: unknown, errorCode: "invalidDataset" | "invalidPrompt"): Message {
  if (
    isRecord(value) &&
    (value.tool_calls || value.function_call || value.role === "tool" || value.role === "function")
  ) {
    throw new InputError(
      "unsupportedFeature",
      'tool calls are not supported. Remove messages that have "tool_calls", "function_call", or the role "tool" or "function".',
    );
  }
  if (isRecord(value) && Array.isArray(value.content)) {
    throw new InputError(
      "unsupportedFeature",
      'a message\'s "content" is an array, but content parts such as images are not supported. Use one string.',
    );
  }
  const parsed = MessageSchema.safeParse(value);
  if (parsed.success) return parsed.data;
  throw new InputError(
    errorCode,
    `a message must have a "role" (one of: ${MESSAGE_ROLES.join(", ")}) and a string "content".`,
  );
}

/** Under the key "messages", any array of objects is a message list, and so is a cell that contains one. */
function isMessageList(value: unknown, hasMessagesKey = false): boolean {
  const items = hasMessagesKey ? parseContainer(value) : value;
  return (
    Array.isArray(items) &&
    items.some((item) => isRecord(item) && (hasMessagesKey || ("role" in item && "content" in item)))
  );
}

/** The last user message is the input. An assistant message after it is the expected output; otherwise another field is. */
function normalizeConversation(
  items: unknown[],
  otherFields: Fields,
  isVariable: (name: string) => boolean,
): NormalizedRecord {
  const toolsKey = ["tools", "functions"].find((name) => [otherFields[name]].flat().some(isRecord));
  if (toolsKey !== undefined)
    throw new InputError("unsupportedFeature", `the row has "${toolsKey}", which are not supported. Remove them.`);
  const messages = items.map((item) => parseMessage(joinTextParts(item), "invalidDataset"));
  const turns = messages.filter((message) => !isSystemMessage(message));
  const output = turns.at(-1)?.role === "assistant" ? turns.pop() : undefined;
  const input = turns.pop();
  if (input?.role !== "user") {
    throw new InputError(
      "invalidDataset",
      "the messages must end with a user message, or with a user message and then an assistant message.",
    );
  }
  const systemText = messages
    .filter(isSystemMessage)
    .map(({ content }) => content)
    .join("\n\n");
  const bindsSystemText = systemText !== "" && isVariable("system");
  const history = bindsSystemText ? turns : messages.filter((message) => message !== input && message !== output);
  return {
    fields: {
      ...otherFields,
      ...(bindsSystemText && { system: systemText }),
      input: input.content,
      ...(output && { [isBlank(otherFields.output) ? "output" : "completion"]: output.content }),
    },
    history,
    inputNames: ["input"],
    hasNoOtherInputs: true,
  };
}

function joinTextParts(message: unknown): unknown {
  if (!isRecord(message) || !Array.isArray(message.content)) return message;
  const parts = TextPartsSchema.safeParse(message.content).data;
  return parts ? { ...message, content: parts.map(({ text }) => text).join("\n") } : message;
}

/** Moves the fields of an "inputs" or "input" object to the top level. One whose name is taken keeps its dotted path. */
function flattenInputs(record: Fields, variables: readonly string[]): NormalizedRecord {
  const getInputs = (name: string): unknown => (name === "inputs" ? parseContainer(record[name]) : record[name]);
  const key = ["inputs", "input"].find((name) => isRecord(getInputs(name)) && !variables.includes(name));
  const inputs = key === undefined ? undefined : getInputs(key);
  if (key === undefined || !isRecord(inputs)) return { fields: record };
  const otherFields = omit(record, [key]);
  const entries = Object.entries(inputs).map(
    ([name, value]) => [Object.hasOwn(otherFields, name) ? `${key}.${name}` : name, value] as const,
  );
  const fields = { ...Object.fromEntries(entries), ...otherFields };
  if (entries.length === 1 && isMessageList(inputs.messages)) return normalizeRecord(fields, variables);
  return { fields, inputNames: entries.map(([name]) => name), hasNoOtherInputs: "outputs" in otherFields };
}
