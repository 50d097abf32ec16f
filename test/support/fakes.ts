// A synthetic ticket-routing task, and deterministic fake models for it.

import { range } from "es-toolkit";
import { digest, digestFloats } from "../../src/core/base/digest.ts";
import type { Message } from "../../src/core/model/chat.ts";
import type { SoftPromptModel } from "../../src/core/model/soft-prompt-model.ts";

const LABELS_BY_TOPIC: Record<string, string> = {
  invoice: "billing",
  crash: "bug",
  password: "account",
  wish: "feature",
};
const TICKET_PATTERN = /\b(invoice|crash|password|wish) number \d+/g;

export function createTicketRows(rowCount = 80, firstNumber = 0) {
  return range(rowCount).map((index) => {
    const [topic, output] = Object.entries(LABELS_BY_TOPIC)[index % 4]!;
    return { ticket: `About ${topic} number ${firstNumber + index}`, output };
  });
}

export const TICKET_PROMPT = [
  { role: "system", content: "Route the ticket." },
  { role: "user", content: "{{ticket}}" },
];

/** Maps `value` deterministically to [0, 1). */
export function hashToUnitInterval(value: unknown) {
  return Number.parseInt(digest(value).slice(0, 8), 16) / 2 ** 32;
}

/** Accuracy is 0.15, plus 0.4 with demonstrations, 0.25 with a list of labels, and up to 0.15 by a hash of the prompt. */
export function getFakeOutput(messages: Message[]) {
  const text = messages.map(({ content }) => content).join("\n");
  if (text.includes("Improve the instruction")) return "Name the team for the ticket.";
  const tickets = [...text.matchAll(TICKET_PATTERN)];
  const [query, topic] = tickets.at(-1) ?? [];
  const accuracy =
    0.15 +
    (tickets.length > 1 ? 0.4 : 0) +
    (text.includes("only one of") ? 0.25 : 0) +
    0.15 * hashToUnitInterval(text.replace(query ?? "", ""));
  return topic && hashToUnitInterval(query) < accuracy ? LABELS_BY_TOPIC[topic]! : "It depends.";
}

export function createFakeSoftPromptModel(): SoftPromptModel {
  const hashToVector = (value: unknown) => Float32Array.from(range(8), (index) => hashToUnitInterval([value, index]));
  const hashToWord = (value: unknown) =>
    ["team", "queue", "desk", "group", "unit", "owner", "area", "topic"][Math.floor(8 * hashToUnitInterval(value))];
  return {
    identity: "toy",
    embeddingSize: 8,
    contextSize: 4096,
    countTokens: (text) => Math.ceil(text.length / 4),
    generate: async (requests) =>
      requests.map(({ softPrompt, metaPrompt: { prefix, suffix, assistantPrefill }, sampling }) => {
        const seed = [softPrompt && digestFloats(softPrompt), prefix, suffix, assistantPrefill, sampling?.seed];
        return { text: ` the ${hashToWord(seed)} of the right ${hashToWord([seed])}. More text.`, truncated: false };
      }),
    computeHiddenStates: async (inputs) => inputs.map(({ softPrompt }) => hashToVector(digestFloats(softPrompt!))),
    computeLikelihoods: async (requests) =>
      requests.map(({ messages }) => ({
        hiddenState: hashToVector(messages),
        likelihood: messages.length > 2 ? 0.6 : 0.3,
      })),
  };
}
