// Encodes messages with the model's chat template. Only the template produces control tokens, never message content.

import { Template } from "@huggingface/jinja";
import type { Role } from "../../core/model/chat.ts";
import type { Tokenizer } from "./tokenizer.ts";

/** The input at one position: a token id or an embedding. */
export type InputToken = number | Float32Array;

export interface InputMessage {
  role: Role;
  /** Text and embeddings, in order. */
  parts: (string | Float32Array)[];
}

/** A part of a rendered template: a control token, literal text, or the placeholder of a message. */
type Segment = { token: number } | { text: string } | { messageIndex: number };

/** A private-use character. The placeholder of a message is its index between two of these. */
const PLACEHOLDER_DELIMITER = "\u{E000}";

export class ChatTemplate {
  readonly #tokenizer: Tokenizer;
  readonly #template: Template | undefined;
  readonly #segmentsByRoles = new Map<string, Segment[]>();

  /** `source` is Jinja. Without it, as for a base model, each message is followed by a blank line. */
  constructor(tokenizer: Tokenizer, source: string | undefined) {
    this.#tokenizer = tokenizer;
    this.#template = source ? new Template(source) : undefined;
  }

  /** Returns the prompt for `messages`. It ends with the start of an assistant message and `assistantPrefill`. */
  encodeMessages(messages: InputMessage[], assistantPrefill = ""): InputToken[] {
    const tokens: InputToken[] = [];
    // Adjacent text is tokenized together, because a token can span the boundary of a segment.
    let pendingText = "";
    const flushText = (): void => {
      for (const token of this.#tokenizer.encode(pendingText)) tokens.push(token);
      pendingText = "";
    };
    const appendPart = (part: string | InputToken): void => {
      if (typeof part === "string") pendingText += part;
      else {
        flushText();
        tokens.push(part);
      }
    };
    for (const segment of this.#getSegments(messages.map(({ role }) => (role === "developer" ? "system" : role)))) {
      if ("messageIndex" in segment) messages[segment.messageIndex]!.parts.forEach(appendPart);
      else appendPart("token" in segment ? segment.token : segment.text);
    }
    appendPart(assistantPrefill);
    flushText();
    const { requiresBosToken, bosToken } = this.#tokenizer;
    return requiresBosToken && tokens[0] !== bosToken ? [bosToken, ...tokens] : tokens;
  }

  #getSegments(roles: Role[]): Segment[] {
    const key = roles.join();
    const segments = this.#segmentsByRoles.get(key) ?? this.#parseSegments(this.#renderPlaceholders(roles));
    this.#segmentsByRoles.set(key, segments);
    return segments;
  }

  /** Renders the template with a placeholder as the content of each message. */
  #renderPlaceholders(roles: Role[]): string {
    const placeholders = roles.map((role, index) => ({
      role,
      content: `${PLACEHOLDER_DELIMITER}${index}${PLACEHOLDER_DELIMITER}`,
    }));
    const template = this.#template;
    if (!template) return placeholders.map(({ content }) => `${content}\n\n`).join("");
    const renderMessages = (messages: typeof placeholders): string =>
      template.render({
        messages,
        add_generation_prompt: true,
        enable_thinking: false,
        bos_token: this.#tokenizer.decode([this.#tokenizer.bosToken], true),
        eos_token: this.#tokenizer.decode([this.#tokenizer.eosToken], true),
      });
    try {
      return renderMessages(placeholders);
    } catch (error) {
      // Some templates throw on the system role. For those, the system message is merged into the next message.
      const [system, user, ...rest] = placeholders;
      if (system?.role !== "system" || !user) throw error;
      return renderMessages([{ role: "user", content: `${system.content}\n\n${user.content}` }, ...rest]);
    }
  }

  #parseSegments(renderedText: string): Segment[] {
    const tokenizer = this.#tokenizer;
    const segments: Segment[] = [];
    let remainingText = renderedText;
    for (const token of tokenizer.encode(renderedText, true).filter((id) => tokenizer.isControlToken(id))) {
      const tokenText = tokenizer.decode([token], true);
      const offset = remainingText.indexOf(tokenText);
      segments.push(...splitAtPlaceholders(remainingText.slice(0, offset)), { token });
      remainingText = remainingText.slice(offset + tokenText.length);
    }
    return [...segments, ...splitAtPlaceholders(remainingText)];
  }
}

function splitAtPlaceholders(text: string): Segment[] {
  return text
    .split(PLACEHOLDER_DELIMITER)
    .map((part, index) => (index % 2 ? { messageIndex: Number(part) } : { text: part }));
}
