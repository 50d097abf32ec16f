// Makes every HTTP request of this process trust the system's certificates and, unless it is to a loopback host, follow
// the proxy variables.

import tls from "node:tls";
import { once } from "es-toolkit";
import { Agent, EnvHttpProxyAgent, setGlobalDispatcher } from "undici";

/** Each request has its own timeout, which may exceed the agent's default. */
const AGENT_OPTIONS = { headersTimeout: 0, bodyTimeout: 0 };
/** Matches a normalized `URL.hostname`. Servers often print the unspecified address, which also reaches this machine. */
const LOOPBACK_PATTERN = /^((.+\.)?localhost\.?|127(\.\d+){3}|0\.0\.0\.0|\[::1?\]|\[::ffff:7f[\da-f]{2}:[\da-f]+\])$/;

export const configureNetwork = once((): void => {
  tls.setDefaultCACertificates([...tls.getCACertificates("default"), ...tls.getCACertificates("system")]);
  // An unsupported proxy URL throws, so the agent is created only for a request that may need it.
  let proxyAgent: EnvHttpProxyAgent | undefined;
  setGlobalDispatcher(
    new Agent(AGENT_OPTIONS).compose((dispatchDirectly) => (options, handler) => {
      if (isLoopbackUrl(options.origin ?? "")) return dispatchDirectly(options, handler);
      proxyAgent ??= new EnvHttpProxyAgent({
        ...AGENT_OPTIONS,
        httpProxy: readProxyUrl("http_proxy"),
        httpsProxy: readProxyUrl("https_proxy"),
      });
      return proxyAgent.dispatch(options, handler);
    }),
  );
});

export function isLoopbackUrl(url: string | URL): boolean {
  return LOOPBACK_PATTERN.test(new URL(url).hostname);
}

/** undici's SOCKS5 client lets the proxy resolve host names, as `socks5h:` requires, but rejects that scheme. */
function readProxyUrl(variableName: string): string | undefined {
  return (process.env[variableName] ?? process.env[variableName.toUpperCase()])?.replace(/^socks5h:/i, "socks5:");
}
