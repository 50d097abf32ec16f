// Parsers for option values.

import { InvalidArgumentError } from "commander";
import type { Price } from "../../core/model/model-config.ts";

export function parseNumber(text: string): number {
  if (text.trim() === "" || !Number.isFinite(Number(text))) throw new InvalidArgumentError("It must be a number.");
  return Number(text);
}

export function createRangeParser(min: number, max: number): (text: string) => number {
  return (text) => {
    const value = parseNumber(text);
    if (value < min || value > max) throw new InvalidArgumentError(`It must be from ${min} to ${max}.`);
    return value;
  };
}

export function parsePrice(text: string): Price {
  const [input, output, ...rest] = text.split(",").map(createRangeParser(0, Infinity));
  if (input === undefined || output === undefined || rest.length > 0)
    throw new InvalidArgumentError("It must be an input and an output price, such as 0.15,0.6.");
  return { input, output };
}

/** Adds one NAME=VALUE pair to those of earlier occurrences of the option. */
export function parsePair(text: string, previous: Record<string, string> | undefined): Record<string, string> {
  const [, name, value] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
  if (name === undefined || value === undefined) throw new InvalidArgumentError("It must be NAME=VALUE.");
  return { ...previous, [name]: value };
}
