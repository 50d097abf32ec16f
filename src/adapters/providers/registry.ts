// One line per provider. Each is imported on first use, because SDKs and native code load slowly.

import { InputError } from "../../core/base/errors.ts";
import type { Provider } from "./provider.ts";

const PROVIDERS: Record<string, () => Promise<Provider>> = {
  gguf: () => import("./gguf.ts"),
  "openai-chat": () => import("./openai-chat.ts"),
};

export function loadProvider(name: string): Promise<Provider> {
  if (Object.hasOwn(PROVIDERS, name)) return PROVIDERS[name]!();
  throw new InputError(
    "invalidModel",
    `provider "${name}" is unknown. Use one of: ${Object.keys(PROVIDERS).join(", ")}.`,
  );
}
