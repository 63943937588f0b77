// Endpoints as a list of free ones has them: far away, rationed, and some of them useless.
import { setTimeout as sleep } from "node:timers/promises";
import { RpcError } from "../tests/support/mocks/honest-answers.mjs";
import { freePort, serveHttp } from "../tests/support/loopback.mjs";
import { startNode } from "../tests/support/mocks/node.mjs";

/** @typedef {import("../tests/support/mocks/chain.mjs").Chain} Chain */
/** @typedef {{url: string, close: () => Promise<void>}} Endpoint */
/** @typedef {{latencyMs: number, callsPerSecond: number, maxRange: number}} Terms */

/**
 * A token bucket that holds one second's calls.
 * @param {number} perSecond
 * @returns {() => boolean}
 */
function ration(perSecond) {
  let [tokens, filledAt] = [perSecond, performance.now()];
  return () => {
    const now = performance.now();
    [tokens, filledAt] = [Math.min(perSecond, tokens + ((now - filledAt) / 1000) * perSecond), now];
    return tokens >= 1 && tokens-- > 0;
  };
}

/**
 * It states neither its rate nor, before it is met, its range limit.
 * @param {Chain} chain
 * @param {Terms} terms
 * @param {(result: any) => any} [distort] Changes each reply that has logs or receipts.
 * @returns {Promise<Endpoint>}
 */
export function limitedEndpoint(chain, { latencyMs, callsPerSecond, maxRange }, distort = (result) => result) {
  const allows = ration(callsPerSecond);
  return startNode(chain, {
    respond(call, honest) {
      if (!allows()) throw new RpcError(-32005, "rate limit exceeded");
      if (call.blocks?.[1] - call.blocks?.[0] >= maxRange) {
        throw new RpcError(-32602, `exceed maximum block range: ${maxRange}`);
      }
      return call.blocks ? distort(honest()) : honest();
    },
    deliver: (_, honest) => sleep(latencyMs).then(() => honest()),
  });
}

/**
 * Drops a receipt's logs, or gives a log of a list twice with different data.
 * @param {any[]} result
 * @returns {any[]}
 */
function lie([first, ...rest]) {
  if (!first) return [];
  return first.logs ? [{ ...first, logs: [] }, ...rest] : [first, { ...first, data: "0x00" }, ...rest];
}

/**
 * Twenty: four each that refuse connections, never answer, answer with an error page, are slow, and lie.
 * @param {Chain} chain
 * @param {Terms} terms
 * @returns {Promise<Endpoint[]>}
 */
export function uselessEndpoints(chain, terms) {
  /** @type {(() => Promise<Endpoint>)[]} */
  const kinds = [
    async () => ({ url: `http://127.0.0.1:${await freePort()}`, close: async () => {} }),
    () => serveHttp(() => {}),
    () => serveHttp((_, response) => response.writeHead(503).end("<html>Service Unavailable</html>")),
    () => limitedEndpoint(chain, { ...terms, latencyMs: 20 * terms.latencyMs }),
    () => limitedEndpoint(chain, terms, lie),
  ];
  return Promise.all(kinds.flatMap((start) => [start(), start(), start(), start()]));
}
