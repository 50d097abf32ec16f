import { expect, test } from "vitest";
import { isLoopbackUrl } from "../../src/adapters/network/configure.ts";

test("loopback hosts are recognized in every spelling, and similar names are not", () => {
  const loopbackHosts = ["LOCALHOST", "a.localhost.", "127.9.8.7", "127.1", "0.0.0.0", "[0::1]", "[::ffff:127.0.0.1]"];
  const otherHosts = ["localhost.test", "notlocalhost", "127.0.0.1.test", "192.0.2.127", "[2001:db8::1]"];
  expect([...loopbackHosts, ...otherHosts].filter((host) => isLoopbackUrl(`http://${host}:80`))).toEqual(loopbackHosts);
});
