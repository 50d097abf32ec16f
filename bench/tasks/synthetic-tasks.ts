// Two synthetic tasks, generated from model-written phrases. Each has two input variables, and an initial instruction
// with more rules than five demonstrations can cover.

import { uniqBy } from "es-toolkit";
import { Random } from "../../src/core/base/random.ts";
import type { DatasetRow } from "../../src/core/model/dataset-row.ts";

export type TaskExample = Pick<DatasetRow, "inputs" | "expected">;

export interface TaskDefinition {
  metricName: string;
  /** Sent as the system message. */
  initialInstruction: string;
  /** The template of the user message. */
  userTemplate: string;
  /** A correct, model-written instruction. Only the reference methods and `good-start` use it. */
  referenceInstruction: string;
  searchExamples: TaskExample[];
  testExamples: TaskExample[];
}

export const SYNTHETIC_TASKS: Record<string, () => TaskDefinition> = {
  policy_routing: createPolicyRoutingTask,
  order_extraction: createOrderExtractionTask,
};

const REQUESTS_BY_TOPIC = {
  payments: ["I was charged twice", "my card was declined", "the invoice total is wrong", "I need last month's receipt"],
  security: ["someone else logged in as me", "I got a phishing email in your name", "my API key leaked", "my account was hacked"],
  legal: ["erase my personal data", "we need a signed contract", "this page breaks our copyright", "our lawyer will write to you"],
  sales: ["we want 50 more seats", "can we get a demo", "send a quote for next year", "is there a volume discount"],
  outage: ["the app is down", "every page gives an error", "the dashboard will not load", "uploads keep crashing"],
  docs: ["how do I export a report", "where is the dark mode setting", "how can I rename a project", "how do I invite a colleague"],
};

function createPolicyRoutingTask(): TaskDefinition {
  const policy =
    "You route customer messages to a queue. Charges, cards and invoices go to payments. Break-ins, phishing and leaked keys go to security. " +
    "Contracts, copyright and personal data go to legal. Quotes, demos and seats go to sales. How-to questions go to docs. " +
    "Anything broken goes to oncall for enterprise customers, and to forum for everyone else.";
  const examples = Object.entries(REQUESTS_BY_TOPIC).flatMap(([topic, requests]) =>
    requests.flatMap((request) =>
      ["Hi, #.", "Urgent: #!", "#, thanks.", "Hello team, #."].flatMap((template) =>
        ["free", "enterprise"].map((plan) => ({
          inputs: { plan, message: template.replace("#", request) },
          expected: [topic === "outage" ? (plan === "enterprise" ? "oncall" : "forum") : topic],
        })),
      ),
    ),
  );
  return {
    metricName: "exact",
    initialInstruction: `${policy} Answer with the queue.`,
    referenceInstruction: `${policy} Reply with one word only: payments, security, legal, sales, docs, oncall or forum.`,
    userTemplate: "Plan: {{plan}}\nMessage: {{message}}",
    ...splitExamples(examples),
  };
}

function createOrderExtractionTask(): TaskDefinition {
  const rules =
    'Extract the order as JSON with the keys "item", "count" and "ship". The item is singular and in lower case. ' +
    "A pair is 2, half a dozen is 6 and a dozen is 12. " +
    'Ship is "pickup" when the customer will collect it, "express" when it is urgent or the tier is gold, and otherwise "post".';
  const random = new Random(1, "orders");
  const sampleOne = <T>(items: readonly T[]): T => items[random.nextInt(items.length)]!;
  const amounts = [["a pair of", 2], ["half a dozen", 6], ["a dozen", 12], ["three", 3], ["8", 8], ["twenty", 20]] as const;
  const suffixes = [["", "post"], [", no rush", "post"], [", urgently", "express"], [", I will collect them", "pickup"]] as const;
  const examples = Array.from({ length: 400 }, () => {
    const item = sampleOne(["mug", "lamp", "towel", "candle", "notebook", "chair", "cable", "plate"]);
    const [[amount, count], [suffix, ship], tier] = [sampleOne(amounts), sampleOne(suffixes), sampleOne(["basic", "basic", "gold"])];
    return {
      inputs: { tier, order: `${sampleOne(["I need", "Please order", "We want"])} ${amount} ${item}s${suffix}.` },
      expected: [JSON.stringify({ item, count, ship: ship === "post" && tier === "gold" ? "express" : ship })],
    };
  });
  return {
    metricName: "fields",
    initialInstruction: rules,
    referenceInstruction: `${rules} The count is a number. Reply with one line of JSON and nothing else, such as {"item":"pen","count":4,"ship":"post"}.`,
    userTemplate: "Tier: {{tier}}\nOrder: {{order}}",
    ...splitExamples(examples),
  };
}

function splitExamples(examples: TaskExample[]): Pick<TaskDefinition, "searchExamples" | "testExamples"> {
  const shuffled = new Random(1, "deal").sample(uniqBy(examples, ({ inputs }) => JSON.stringify(inputs)));
  return { searchExamples: shuffled.slice(0, 120), testExamples: shuffled.slice(120, 180) };
}
