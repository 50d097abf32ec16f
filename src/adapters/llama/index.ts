// The native adapter, as one module to import on first use.

export { loadBackend } from "./backend.ts";
export { LlamaChatModel } from "./chat-model.ts";
export { findDownloadedModel, resolveModel } from "./model-file.ts";
export { LlamaModel } from "./model.ts";
export { checkSoftPrompts } from "./self-check.ts";
export { LlamaSoftPromptModel } from "./soft-prompt-model.ts";
