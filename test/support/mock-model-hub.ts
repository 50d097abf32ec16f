// A loopback server that serves one model file at every path, with range requests, and can stall at a byte offset.

import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";

/** Set HF_ENDPOINT to the result's `url`. */
export async function startMockModelHub(fileBytes: Buffer) {
  const server = createServer((request, response) => {
    hub.requestCount++;
    const [, firstByte = 0, lastByte] = /bytes=(\d+)-(\d*)/.exec(request.headers.range ?? "") ?? [];
    const [start, end] = [Number(firstByte), Math.min(fileBytes.length, lastByte ? Number(lastByte) + 1 : Infinity)];
    const headers = {
      "accept-ranges": "bytes",
      "content-length": end - start,
      "content-range": `bytes ${start}-${end - 1}/${fileBytes.length}`,
    };
    response.writeHead(request.headers.range ? 206 : 200, headers);
    if (request.method === "HEAD") return void response.end();
    const body = fileBytes.subarray(start, Math.max(start, Math.min(end, hub.stallOffset)));
    if (request.headers.range) hub.sentByteCount += body.length;
    response.write(body);
    if (end > hub.stallOffset) hub.isStalled = true;
    else response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const hub = {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/`,
    requestCount: 0,
    /** Counts only the responses to range requests. */
    sentByteCount: 0,
    /** A response that reaches this byte offset stops there, and stays open. */
    stallOffset: Infinity,
    isStalled: false,
    [Symbol.dispose]: () => server.close().closeAllConnections(),
  };
  return hub;
}
