// A run worth looking at: a made-up chain, and a pool of loopback nodes of which some misbehave.
import { setTimeout as sleep } from "node:timers/promises";
import { Chain } from "../../tests/support/chain.mjs";
import { assertStatus, startEthidx } from "../../tests/support/ethidx.mjs";
import { inEveryReceipt } from "../../tests/support/lies.mjs";
import { limited, refusalSaying } from "../../tests/support/limited-node.mjs";
import { tokenTraffic } from "../../tests/support/logs.mjs";
import { freePort } from "../../tests/support/loopback.mjs";
import { startNode } from "../../tests/support/node.mjs";
import { postgres } from "../../tests/support/postgres.mjs";
import { tempFolder } from "../../tests/support/temp-folder.mjs";

const LAST_BLOCK = 9000;

/**
 * A node that takes about so long for each request, and some more for each call in it.
 * @param {number} ms
 * @param {object} [manners]
 */
function distant(ms, { deliver = (_, honest) => honest(), ...manners } = {}) {
  return {
    ...manners,
    async deliver(exchange, honest) {
      await sleep(ms * (0.7 + 0.6 * Math.random()) * (1 + exchange.calls.length / 2));
      return deliver(exchange, honest);
    },
  };
}

const smallBatches = limited(refusalSaying("batch too large, max 10"), (_, { calls }) => calls.length > 10);
const dropsLogs = inEveryReceipt((receipt) => ({ ...receipt, logs: receipt.logs.slice(1) }));

/** Starts the run, after two earlier ones at weaker levels. */
export async function startScene() {
  const chain = new Chain({ head: LAST_BLOCK + 100, logs: tokenTraffic({ most: 12 }) });
  chain.at(chain.head);
  const nodes = {
    archive: await startNode(chain, distant(70)),
    provider: await startNode(chain, distant(120, smallBatches)),
    public: await startNode(chain, distant(260)),
    bargain: await startNode(chain, distant(90, dropsLogs)),
    backup: { url: `http://127.0.0.1:${await freePort()}` },
  };
  const db = await (await postgres()).freshDatabase();
  const folder = tempFolder();

  /** @type {(names: string[], ...flags: (string | number)[]) => ReturnType<typeof startEthidx>} */
  function start(names, ...flags) {
    const pool = JSON.stringify(names.map((name) => ({ name, url: nodes[name].url, slots: 2 })));
    return startEthidx([...flags, "--db", db.url, "--rpcs", folder.write("rpcs.json", pool)]);
  }
  assertStatus(await start(["archive"], "--from", 1, "--to", 700, "--verify", "checked").finished, 0);
  assertStatus(await start(["archive"], "--from", 701, "--to", 1100, "--verify", "bloom").finished, 0);
  return start(Object.keys(nodes), "--from", 1, "--to", LAST_BLOCK, "--listen", "127.0.0.1:0");
}
