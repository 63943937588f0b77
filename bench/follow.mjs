// The time from a block's announcement until a listener has read its rows.
//   node bench/follow.mjs [--blocks N] [--backfill BLOCKS]
//
// The blocks are recorded mainnet ones since the Merge, unfiltered and proved by their receipts, and PostgreSQL
// has fsync on. The clock starts as the node makes a block its head, and stops when a client that waits on LISTEN
// has counted all of the block's rows. Only the making of that block's JSON is done before the clock starts. The
// node shares this process, so the time that it spends on replies, the backfill's too, is counted.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import pg from "pg";
import { assertStatus, startEthidx } from "../tests/support/ethidx.mjs";
import { postgres } from "../tests/support/postgres.mjs";
import { seededRandom } from "../tests/support/random.mjs";
import { ReplayedChain, startReplayNode } from "./mainnet-replay.mjs";
import { percentile } from "./statistics.mjs";

/** @typedef {{ms: number, rows: number}} Sample */
/** @typedef {{name: string, chainId: number, blockSeconds: number, socket: boolean, backfill?: number}} Scene */

// There are 37 recorded blocks, so by default each is measured once.
const { values: options } = parseArgs({
  options: { blocks: { type: "string", default: "37" }, backfill: { type: "string", default: "4000" } },
});
const WARM_UP_BLOCKS = 3;
const ETHEREUM = { chainId: 1, blockSeconds: 12 };
const SCENES = [
  { name: "newHeads, idle", ...ETHEREUM, socket: true },
  { name: "newHeads, in a backfill", ...ETHEREUM, socket: true, backfill: Number(options.backfill) },
  // Ethereum's own pace would give five samples a minute.
  { name: "polling at BSC's pace", chainId: 56, blockSeconds: 0.45, socket: false },
];

/**
 * @param {string} url
 * @param {Promise<never>} failure Rejects if ethidx ends.
 */
async function listenTo(url, failure) {
  const client = new pg.Client(url);
  /** @type {{from_block: number, to_block: number}[]} */
  const indexed = [];
  let wake = () => {};
  client.on("notification", ({ payload }) => {
    const message = JSON.parse(payload);
    if (message.kind === "indexed") indexed.push(message);
    wake();
  });
  await client.connect();
  await client.query("listen ethidx");
  return {
    client,
    blocksIndexed: () => indexed.reduce((sum, range) => sum + range.to_block - range.from_block + 1, 0),
    /** @param {number} number */
    heardOf: (number) => indexed.some((range) => range.from_block <= number && number <= range.to_block),
    /** @param {() => boolean} condition */
    async until(condition) {
      while (!condition()) await Promise.race([new Promise((resolve) => (wake = resolve)), failure]);
    },
  };
}

/**
 * @param {Scene} scene
 * @returns {Promise<object>} A row of the table.
 */
async function measure({ name, socket, backfill = 0, ...kind }) {
  const chain = new ReplayedChain({ ...kind, head: backfill + 100 });
  const node = await startReplayNode(chain);
  const db = await (await postgres({ fsync: "on" })).freshDatabase();
  let fail;
  const listener = await listenTo(db.url, new Promise((_, reject) => (fail = reject)));
  const endpoints = ["--rpc", node.url, ...(socket ? ["--rpc", node.wsUrl] : [])];
  const run = startEthidx(["--from", backfill ? 1 : chain.head, "--db", db.url, ...endpoints]);
  run.finished.then(({ stderr }) => fail(new Error(`ethidx ended:\n${stderr}`)));
  await listener.until(() => listener.blocksIndexed() > (backfill && 100));
  const random = seededRandom(name);

  /** @returns {Promise<Sample>} */
  async function sample() {
    const block = chain.next();
    block.prepare();
    // Uneven, so that blocks fall anywhere between two polls.
    await sleep(socket ? 50 + random.below(100) : random.below(2000 * kind.blockSeconds));
    const announced = performance.now();
    chain.mine();
    await listener.until(() => listener.heardOf(block.number));
    const count = "select count(*) from events where chain_id = $1 and block_number = $2";
    const rows = (await listener.client.query(count, [chain.chainId, block.number])).rows[0].count;
    const ms = performance.now() - announced;
    assert.equal(rows, block.mould.logCount);
    return { ms, rows };
  }

  for (let i = 0; i < WARM_UP_BLOCKS; i++) await sample();
  const before = { at: performance.now(), blocks: listener.blocksIndexed() };
  /** @type {Sample[]} */
  const samples = [];
  const isBackfilling = () => listener.blocksIndexed() < backfill;
  while (samples.length < Number(options.blocks) && (!backfill || isBackfilling()))
    samples.push(await sample());
  const seconds = (performance.now() - before.at) / 1000;
  const backfilled = listener.blocksIndexed() - before.blocks - samples.length;
  assert.ok(samples.length > 0, "the backfill ended before the first sample; raise --backfill");

  run.kill("SIGTERM");
  assertStatus(await run.finished, 0);
  assert.deepEqual(await db.column("select distinct verification::text from coverage"), ["receipts"]);
  await Promise.all([listener.client.end(), node.close()]);

  const times = samples.map(({ ms }) => ms);
  /** @param {number} share */
  const quantile = (share) => +percentile(times, share).toFixed(1);
  return {
    blocks: samples.length,
    "rows a block": Math.round(samples.reduce((sum, { rows }) => sum + rows, 0) / samples.length),
    "median ms": quantile(0.5),
    "p95 ms": quantile(0.95),
    ...(backfill && { "backfill blocks/s": Math.round(backfilled / seconds) }),
  };
}

const table = {};
for (const scene of SCENES) table[scene.name] = await measure(scene);
console.table(table);
process.exit(0);
