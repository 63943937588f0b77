import { randomInt } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";

/** An HTTP server on a free loopback port. It never keeps the test process alive. */
export async function serveHttp(handle) {
  const server = createServer(handle);
  server.keepAliveTimeout = 120_000;
  await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
  const { port } = server.unref().address();
  const close = () =>
    new Promise((closed) => {
      server.close(closed);
      server.closeAllConnections();
    });
  return { url: `http://127.0.0.1:${port}`, port, close, server };
}

export async function freePort() {
  // Below the ports that the kernel hands out, which any connection could take before the server binds it.
  const port = randomInt(10_000, 32_768);
  const probe = createServer().listen(port, "127.0.0.1");
  const isFree = await once(probe, "listening").then(() => true, () => false);
  if (!isFree) return freePort();
  await new Promise((closed) => probe.close(closed));
  return port;
}

export function sendJson(response, value, status = 200) {
  const text = JSON.stringify(value);
  const headers = { "content-type": "application/json", "content-length": Buffer.byteLength(text) };
  response.writeHead(status, headers).end(text);
}

/** Begins a JSON reply that never ends, and counts its bytes in `poured`. */
export function pourSpaces(response, poured = { bytes: 0 }) {
  const spaces = Buffer.alloc(1 << 20, " ");
  function more() {
    do poured.bytes += spaces.length;
    while (response.write(spaces));
  }
  response.on("drain", more).write('{"jsonrpc":"2.0","result":[');
  more();
}
