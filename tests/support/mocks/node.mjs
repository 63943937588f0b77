// A JSON-RPC node for a Chain. It is honest until a test changes its manners.
import { json } from "node:stream/consumers";
import { serveHeads } from "./head-socket.mjs";
import { blocksFetchedBy, honestAnswer, RpcError } from "./honest-answers.mjs";
import { sendJson, serveHttp } from "../loopback.mjs";

/**
 * Both hooks may be async, and may be replaced in `node.manners` at any time.
 *
 * respond(call, honest) gives the result of one call, or throws an RpcError. `call.blocks` is the [from, to]
 * whose logs or receipts it asks for, if any. `honest()` gives the true result, and `honest(otherChain)` that
 * of a node that lags or is on another fork.
 *
 * deliver({request, response, calls, reply}, honest) writes one HTTP reply. `reply` is the JSON value, an
 * array for a batch. `honest()` sends it, and `honest(other, status)` sends something else.
 *
 * `node.wsUrl` announces new heads, and `node.ws` controls it: see head-socket.mjs.
 */
export async function startNode(chain, manners = {}) {
  const node = {
    chain,
    manners,
    calls: [],
    httpRequests: 0,
    count: (method) => node.calls.filter((call) => call.method === method).length,
    /** The calls that asked for logs or receipts. */
    fetches: () => node.calls.filter((call) => call.blocks),
  };

  async function envelope(call) {
    const { respond = (_, honest) => honest() } = node.manners;
    const head = { jsonrpc: "2.0", id: call.id ?? null };
    try {
      return { ...head, result: await respond(call, (from = chain) => honestAnswer(from, call)) };
    } catch (error) {
      if (!(error instanceof RpcError)) throw error;
      return { ...head, error: { code: error.code, message: error.message, data: error.data } };
    }
  }

  async function handle(request, response) {
    node.httpRequests++;
    // A client that is killed leaves its request cut off.
    const body = await json(request).catch(() => undefined);
    if (!body) return response.destroy();
    const calls = [body].flat().map((call) => ({ ...call, blocks: blocksFetchedBy(chain, call) }));
    node.calls.push(...calls);
    const envelopes = await Promise.all(calls.map(envelope));
    const reply = Array.isArray(body) ? envelopes : envelopes[0];
    const { deliver = (_, honest) => honest() } = node.manners;
    await deliver({ request, response, calls, reply }, (value = reply, status) => {
      sendJson(response, value, status);
    });
  }

  const { server, url, port, close } = await serveHttp(handle);
  const ws = serveHeads(server, chain);
  return Object.assign(node, {
    ...{ url, port, ws },
    wsUrl: url.replace("http", "ws"),
    close() {
      ws.end();
      return close();
    },
  });
}
