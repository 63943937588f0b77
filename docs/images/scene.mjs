// A run worth looking at: two made-up chains, and a pool of loopback nodes of which some misbehave.
import { setTimeout as sleep } from "node:timers/promises";
import { Chain } from "../../tests/support/mocks/chain.mjs";
import { assertStatus, startEthidx } from "../../tests/support/ethidx.mjs";
import { FROM_CONFIG, toml } from "../../tests/support/rigs/follow-rig.mjs";
import { inEveryReceipt } from "../../tests/support/mocks/lies.mjs";
import { limited, refusalSaying } from "../../tests/support/mocks/limited-node.mjs";
import { TOKENS, tokenTraffic } from "../../tests/support/mocks/logs.mjs";
import { freePort } from "../../tests/support/loopback.mjs";
import { failAt } from "../../tests/support/mocks/manners.mjs";
import { startNode } from "../../tests/support/mocks/node.mjs";
import { postgres } from "../../tests/support/postgres.mjs";
import { tempFolder } from "../../tests/support/temp-folder.mjs";

const DEVNET_HEAD = 9000;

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

/** @param {{head: number, blockSeconds: number}} options  Those of a Chain, whose head is then of about now. */
function growingChain(options) {
  const genesisTime = Math.floor(Date.now() / 1000) - options.head * options.blockSeconds;
  const chain = new Chain({ ...options, genesisTime });
  chain.at(chain.head);
  setInterval(() => chain.mine(), 1000 * options.blockSeconds).unref();
  return chain;
}

/** Starts a follower of two chains. One has a long backfill, after two earlier runs at weaker levels. */
export async function startScene() {
  const devnet = growingChain({ head: DEVNET_HEAD, logs: tokenTraffic({ most: 12 }), blockSeconds: 12 });
  const rollup = growingChain({ chainId: 31338, head: 400, logs: tokenTraffic(), blockSeconds: 1 });
  const nodes = {
    archive: await startNode(devnet, distant(70)),
    provider: await startNode(devnet, distant(120, smallBatches)),
    public: await startNode(devnet, distant(260)),
    bargain: await startNode(devnet, distant(90, dropsLogs)),
    backup: { url: `http://127.0.0.1:${await freePort()}` },
    sequencer: await startNode(rollup, distant(15, failAt(150))),
  };
  const db = await (await postgres()).freshDatabase();
  const folder = tempFolder();

  /** @param {string[]} names */
  const pool = (...names) => names.map((name) => ({ name, url: nodes[name].url, slots: 2 }));
  /** @type {(config: object, ...flags: string[]) => ReturnType<typeof startEthidx>} */
  const start = (config, ...flags) =>
    startEthidx(["--config", folder.write("ethidx.toml", toml(config)), "--db", db.url, ...flags], {
      ...FROM_CONFIG,
      timeLimitMs: 600_000,
    });
  for (const [from, to, verify] of [
    [1, 700, "checked"],
    [701, 1100, "bloom"],
  ]) {
    const chains = { devnet: { id: devnet.chainId, rpc: pool("archive") } };
    assertStatus(await start({ chains, streams: { all: { chain: "devnet", from, to, verify } } }).finished, 0);
  }
  const chains = {
    devnet: { id: devnet.chainId, rpc: pool("archive", "provider", "public", "bargain", "backup") },
    rollup: { id: rollup.chainId, rpc: pool("sequencer") },
  };
  const streams = { all: { chain: "devnet", from: 1 }, tokens: { chain: "rollup", from: 1, address: TOKENS } };
  return start({ chains, streams }, "--listen", "127.0.0.1:0");
}
