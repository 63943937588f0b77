// What 100,000 addresses cost, and how close --dry-run comes to the run.
//   node bench/costs.mjs
import { readFileSync } from "node:fs";
import { assertStatus, runEthidx, startEthidx } from "../tests/support/ethidx.mjs";
import { assertEventsEqual } from "../tests/support/events-table.mjs";
import { TRANSFER } from "../tests/support/mocks/logs.mjs";
import { startNode } from "../tests/support/mocks/node.mjs";
import { postgres } from "../tests/support/postgres.mjs";
import { FROM_CONFIG, toml } from "../tests/support/rigs/follow-rig.mjs";
import { BY_ADDRESS, sparseChain } from "../tests/support/rigs/pool-rig.mjs";
import { tempFolder } from "../tests/support/temp-folder.mjs";
import { ReplayedChain, startReplayNode } from "./mainnet-replay.mjs";
import { median, ROUNDS } from "./statistics.mjs";

/** @typedef {Record<string, number>} Figures */

const cluster = await postgres();
const mainnet = new ReplayedChain({ chainId: 1, head: 600, blockSeconds: 12 });

/**
 * @param {() => Promise<Figures>} measure
 * @returns {Promise<Figures>}
 */
async function medianOf(measure) {
  const rounds = [];
  for (let round = 0; round < ROUNDS; round++) rounds.push(await measure());
  return Object.fromEntries(Object.keys(rounds[0]).map((name) => [name, +median(rounds.map((one) => one[name])).toPrecision(3)]));
}

/**
 * @param {number} from The first of 60 blocks.
 * @returns {Promise<Figures>}
 */
async function withManyAddresses(from) {
  const [node, db] = [await startReplayNode(mainnet), await cluster.freshDatabase()];
  const logs = mainnet.expectedLogs(from, from + 59);
  const busy = new Set(logs.slice(0, 500).map(({ address }) => address));
  const silent = Array.from({ length: 100_000 - busy.size }, (_, i) => `0x${i.toString(16).padStart(40, "7")}`);
  const streams = { many: { chain: "ethereum", from, to: from + 59, address: [...busy, ...silent] } };
  const config = tempFolder().write("ethidx.toml", toml({ chains: { ethereum: { rpc: [node.url] } }, streams }));
  const run = startEthidx(["--config", config, "--db", db.url], FROM_CONFIG);
  let peakKb = 0;
  const watching = setInterval(() => {
    if (run.running) peakKb = Number(readFileSync(`/proc/${run.pid}/status`, "utf8").match(/VmHWM:\s+(\d+)/)?.[1] ?? peakKb);
  }, 10);
  assertStatus(await run.finished.finally(() => clearInterval(watching)), 0);
  await assertEventsEqual(db, 1, logs.filter(({ address }) => busy.has(address)));
  await node.close();
  return { calls: node.calls.length, "peak MB": peakKb / 1024 };
}

/**
 * @param {import("../tests/support/mocks/chain.mjs").Chain} chain
 * @param {(string | number)[]} flags
 * @returns {Promise<Figures>} Each estimate over what the run then took.
 */
async function dryRunAgainstRun(chain, flags) {
  const [node, db] = [await (chain === mainnet ? startReplayNode : startNode)(chain), await cluster.freshDatabase()];
  const words = ["--from", 1, ...flags, "--rpc", node.url, "--db", db.url];
  const estimate = JSON.parse(assertStatus(await runEthidx([...words, "--dry-run", "--json"]), 0).stdout);
  const sampled = node.calls.length;
  assertStatus(await runEthidx(words), 0);
  await node.close();
  const bytes = await db.value("select sum(pg_total_relation_size(relid))::bigint from pg_partition_tree('events')");
  return {
    "calls of the dry run": sampled,
    calls: Object.values(estimate.calls).reduce((sum, count) => sum + count) / (node.calls.length - sampled),
    rows: estimate.rows / (await db.value("select count(*) from events")),
    bytes: estimate.bytes / bytes,
  };
}

console.table({
  "100,000 addresses, 60 final blocks": await medianOf(() => withManyAddresses(1)),
  "the same, the last 60 blocks": await medianOf(() => withManyAddresses(541)),
});
const sparse = sparseChain(10_000_000, 1000);
console.table({
  "every log of 500 mainnet blocks": await medianOf(() => dryRunAgainstRun(mainnet, ["--to", 500])),
  "their transfers": await medianOf(() => dryRunAgainstRun(mainnet, ["--to", 500, "--event", TRANSFER])),
  "1,000 events in 10,000,000 blocks": await medianOf(() => dryRunAgainstRun(sparse, ["--to", 10_000_000, ...BY_ADDRESS])),
});
process.exit(0);
