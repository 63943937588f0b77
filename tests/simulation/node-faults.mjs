// Manners that an endpoint takes on for a while. Each is made from the seed's draws and the chain.
import { setTimeout as sleep } from "node:timers/promises";
import { RpcError } from "../support/mocks/honest-answers.mjs";
import * as lies from "../support/mocks/lies.mjs";
import { isSearch, limited, refusalSaying, widthOf } from "../support/mocks/limited-node.mjs";
import { word } from "../support/mocks/logs.mjs";

const sometimes = (random, misbehave) => ({
  deliver: (exchange, honest) => (random.below(3) === 0 ? honest() : misbehave(exchange, honest)),
});

/** An honest node has these too, so any endpoint may. */
export const TROUBLES = {
  "goes down": () => ({ deliver: ({ request }) => request.destroy() }),
  hangs: (random) => sometimes(random, (_, honest) => sleep(random.below(8000), null, { ref: false }).then(() => honest())),
  "is slow": (random) => ({ deliver: (_, honest) => sleep(random.below(300)).then(() => honest()) }),
  "answers 502": (random) => sometimes(random, ({ response }) => response.writeHead(502).end("<html>Bad Gateway</html>")),
  "cuts replies short": (random) =>
    sometimes(random, ({ response, reply }) => response.end(JSON.stringify(reply).slice(0, -1 - random.below(40)))),
  "limits the rate": (random) =>
    limited(refusalSaying("Too many requests", { code: 429, http_status: 429 }), () => random.below(2) === 0),
  "limits the range": () =>
    limited(refusalSaying("eth_getLogs is limited to a 10 blocks range"), (call) => widthOf(call) > 10),
  "limits the results": () =>
    limited(
      refusalSaying("query returned more than 50 results", { code: -32005 }),
      (call, { result }) => isSearch(call) && result?.length > 50,
    ),
  "fails on some blocks": (random) => {
    const remainder = random.below(17);
    return {
      respond(call, honest) {
        if (call.blocks?.[0] % 17 === remainder) throw new RpcError(-32603, "disk read error");
        return honest();
      },
    };
  },
  lags: (random, chain) =>
    lies.lagging(chain, chain.head - random.below(30), random.pick(Object.values(lies.BEYOND_HEAD))),
};

/** Lies that every level sees. */
export const PLAIN_LIES = {
  "lags and claims the head": (random, chain) => lies.claimingHead(lies.lagging(chain, chain.head - random.below(30))),
  "has pruned old logs": (_, chain) => lies.losingLogs((number) => number < chain.finalized >> 1),
  "repeats and reverses logs": () => lies.inSearches((logs) => [...logs, ...logs].reverse()),
  "truncates its streams": () => lies.truncatingStreams(25),
  "sends zero timestamps": () => lies.inAllLogs((logs) => logs.map((log) => ({ ...log, blockTimestamp: "0x0" }))),
};

const inSomeBlocks = (change) => lies.inAllLogs((logs) => (logs.length > 0 && lies.blockOf(logs[0]) % 3 === 0 ? change(logs) : logs));

/** Lies that only a proof or a second endpoint sees. */
export const SUBTLE_LIES = {
  "leaves out logs": () => inSomeBlocks((logs) => logs.slice(0, -1)),
  "alters data": () => inSomeBlocks((logs) => logs.map((log) => ({ ...log, data: word(1) }))),
  "loses the logs of some blocks": () => lies.losingLogs((number) => number % 7 === 0),
  "has a broken index": () => lies.inSearches((logs) => logs.filter((log) => Number(log.logIndex) % 5 !== 1)),
};
