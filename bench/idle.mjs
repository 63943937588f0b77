// The calls an hour of a filtered Ethereum follower, over two of the chain's epochs. It takes 23 minutes.
//   node bench/idle.mjs
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { startEthidx } from "../tests/support/ethidx.mjs";
import { Chain } from "../tests/support/mocks/chain.mjs";
import { startNode } from "../tests/support/mocks/node.mjs";
import { postgres } from "../tests/support/postgres.mjs";
import { madeUpAddress } from "../tests/support/random.mjs";
import { BY_ADDRESS, transfers } from "../tests/support/rigs/pool-rig.mjs";
import { median, ROUNDS } from "./statistics.mjs";

const [BLOCK_MS, EPOCH, START] = [12_000, 32, 320];
const BLOCKS = 2 * EPOCH;
const FILTERS = { "no block matches": ["--address", madeUpAddress("silent", 1)], "every block matches": BY_ADDRESS };
const cluster = await postgres();

/**
 * @param {string} head
 * @param {string[]} filter
 * @returns {Promise<number>}
 */
async function callsAnHour(head, filter) {
  const tags = { finalized: START - 2 * EPOCH };
  const genesisTime = Math.floor((Date.now() - START * BLOCK_MS) / 1000);
  const chain = new Chain({ chainId: 1, head: START, tags, genesisTime, logs: (number) => transfers(2, number) });
  const [node, db] = [await startNode(chain), await cluster.freshDatabase()];
  // With some history, the sample that checks a lone endpoint is proved at the start.
  const flags = ["--from", 1, "--head", head, "--rpc", node.url, "--db", db.url, ...filter];
  const run = startEthidx(flags, { timeLimitMs: 2 * BLOCKS * BLOCK_MS });
  async function nextBlock() {
    await sleep((genesisTime + 12 * (chain.head + 1) + 1) * 1000 - Date.now());
    chain.mine();
    if (chain.head % EPOCH === 0) chain.tags.finalized = chain.head - 2 * EPOCH;
  }
  // The start is left out, up to the first step of finality. Half an epoch is time enough to find a step.
  for (let block = 0; block < 1.5 * EPOCH; block++) await nextBlock();
  const before = node.calls.length;
  for (let block = 0; block < BLOCKS; block++) await nextBlock();
  const calls = node.calls.length - before;
  const stored = await db.value("select max(to_block) from coverage");
  assert.ok(stored >= (head === "latest" ? chain.head - 1 : chain.tags.finalized), `${head} fell behind`);
  run.kill("SIGTERM");
  return Math.round((calls * 3_600_000) / (BLOCKS * BLOCK_MS));
}

const table = {};
await Promise.all(
  Object.entries(FILTERS).flatMap(([name, filter]) =>
    ["latest", "finalized"].map(async (head) => {
      const counts = await Promise.all(Array.from({ length: ROUNDS }, () => callsAnHour(head, filter)));
      (table[name] ??= {})[head] = median(counts);
    }),
  ),
);
console.table(table);
process.exit(0);
