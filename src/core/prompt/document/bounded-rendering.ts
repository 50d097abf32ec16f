// Renders Jinja and Handlebars templates within `LIMITS.templateStepCount` and `LIMITS.renderedLength`.

import * as jinja from "@huggingface/jinja";
import { range, sumBy } from "es-toolkit";
import Handlebars from "handlebars";
import { InputError } from "../../base/errors.ts";
import { LIMITS } from "../../base/limits.ts";
import { isRecord, RawNumber } from "../../parsing/values.ts";

export type RenderTemplate = (values: Record<string, unknown>) => string;

interface JinjaNode {
  type: string;
  value?: unknown;
  body?: JinjaNode[];
  operator?: { value: string };
  left?: JinjaNode;
  right?: JinjaNode;
}

interface JinjaValue {
  value: unknown;
  toString(): string;
}

interface JinjaEnvironment {
  /** Converts `value`, and declares it. */
  set(name: string, value: unknown): JinjaValue;
  setVariable(name: string, value: JinjaValue): JinjaValue;
}

// The package's declarations of these classes do not resolve with Node's module resolution.
const Environment: new () => JinjaEnvironment = jinja.Environment;
const Interpreter: new () => { evaluate(node: JinjaNode | undefined, environment: JinjaEnvironment): JinjaValue } =
  jinja.Interpreter;

const JINJA_CONSTANTS = { true: true, false: false, none: null, True: true, False: false, None: null };
/** Computing a value of this size counts as one step. */
const SIZE_PER_STEP = 100;

export function compileJinja(text: string): RenderTemplate {
  const { parsed } = new jinja.Template(text);
  wrapBlocks(parsed);
  return (values) => {
    const budget = new StepBudget();
    const environment = new Environment();
    for (const [name, value] of Object.entries(JINJA_CONSTANTS)) environment.set(name, value);
    environment.set("range", (first: number, second?: number, step = 1): number[] => {
      const [start, end] = second === undefined ? [0, first] : [first, second];
      budget.spend(Math.max(0, (end - start) / step));
      return range(start, end, step);
    });
    for (const [name, value] of Object.entries(values))
      environment.setVariable(name, restoreNumbers(new Environment().set(name, value), value));
    return new BoundedInterpreter(budget).evaluate(parsed, environment).toString();
  };
}

export function compileHandlebars(text: string, helpers: Record<string, Handlebars.HelperDelegate>): RenderTemplate {
  const handlebars = Handlebars.create();
  const renderEach = handlebars.helpers.each!;
  let budget = new StepBudget();
  handlebars.registerHelper({
    ...helpers,
    // Every loop calls this helper, including a Mustache section.
    each(this: unknown, items: unknown, options: Handlebars.HelperOptions): unknown {
      let length = 0;
      const renderItem: Handlebars.TemplateDelegate = (item, itemOptions) => {
        const output = options.fn(item, itemOptions);
        budget.spend(1);
        assertRenderedLength((length += output.length));
        return output;
      };
      return Reflect.apply(renderEach, this, [items, { ...options, fn: renderItem }]);
    },
  });
  const render = handlebars.compile(text, { noEscape: true, compat: true });
  return (values) => {
    budget = new StepBudget();
    const output = render(values);
    assertRenderedLength(output.length);
    return output;
  };
}

export function assertRenderedLength(length: number): void {
  if (length <= LIMITS.renderedLength) return;
  throw new InputError(
    "limitExceeded",
    `the template's output exceeds the limit of ${LIMITS.renderedLength / 2 ** 20} MB. Shorten its loops or the row.`,
  );
}

class StepBudget {
  #stepCount = 0;

  spend(stepCount: number): void {
    if ((this.#stepCount += stepCount) <= LIMITS.templateStepCount) return;
    throw new InputError(
      "limitExceeded",
      `the template's step count exceeds the limit of ${LIMITS.templateStepCount}. Shorten its loops and ranges.`,
    );
  }
}

class BoundedInterpreter extends Interpreter {
  readonly #budget: StepBudget;
  readonly #sizes = new WeakMap<object, number>();

  constructor(budget: StepBudget) {
    super();
    this.#budget = budget;
  }

  override evaluate(node: JinjaNode | undefined, environment: JinjaEnvironment): JinjaValue {
    this.#budget.spend(1 + (node?.body?.length ?? 0));
    const result =
      node?.operator?.value === "*" ? this.#multiply(node, environment) : super.evaluate(node, environment);
    if (node?.type === "Identifier" || node?.type === "MemberExpression") return result;
    const size = this.#measure(result.value);
    assertRenderedLength(size);
    this.#budget.spend(size / SIZE_PER_STEP);
    return result;
  }

  /** Adds string repetition, which the library lacks. */
  #multiply(node: JinjaNode, environment: JinjaEnvironment): JinjaValue {
    const operands = new Environment();
    const [text, count] = (["left", "right"] as const)
      .map((side) => operands.setVariable(side, this.evaluate(node[side], environment)).value)
      .toSorted((a, b) => Number(typeof b === "string") - Number(typeof a === "string"));
    if (typeof text === "string" && typeof count === "number") {
      assertRenderedLength(text.length * count);
      return operands.set("product", text.repeat(Math.max(0, count)));
    }
    const [left, right] = ["left", "right"].map((value) => ({ type: "Identifier", value }));
    return super.evaluate({ ...node, left, right }, operands);
  }

  /** The characters and items that printing `value` would produce. A shared item counts each time it occurs. */
  #measure(value: unknown): number {
    if (typeof value === "string") return value.length;
    if (!Array.isArray(value) && !(value instanceof Map)) return 0;
    const size =
      this.#sizes.get(value) ?? sumBy([...value.values()], (item: JinjaValue) => 1 + this.#measure(item.value));
    this.#sizes.set(value, size);
    return size;
  }
}

/** The interpreter renders loops without calling `evaluate`, so each loop's body becomes a node that requires the call. */
function wrapBlocks(node: unknown): void {
  if (typeof node !== "object" || node === null) return;
  for (const child of Object.values(node)) wrapBlocks(child);
  if (isRecord(node) && node.type === "For") node.body = [{ type: "Program", body: node.body }];
}

/** `converted` is the interpreter's form of `value`. Each `RawNumber` in it becomes a number that prints as written. */
function restoreNumbers(converted: JinjaValue, value: unknown): JinjaValue {
  if (value instanceof RawNumber) {
    const { sourceText } = value;
    // A string keeps every digit of a long identifier, also through filters.
    const number = new Environment().set("value", /^-?\d{16,}$/.test(sourceText) ? sourceText : Number(sourceText));
    return Object.assign(number, { toString: () => sourceText });
  }
  const items: unknown = converted.value;
  if (Array.isArray(items) && Array.isArray(value))
    value.forEach((item, index) => (items[index] = restoreNumbers(items[index], item)));
  if (items instanceof Map && isRecord(value))
    for (const [key, item] of Object.entries(value)) items.set(key, restoreNumbers(items.get(key), item));
  return converted;
}
