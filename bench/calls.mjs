// The calls that cross-checking adds to a filtered run, against the same run with --verify checked.
//   node bench/calls.mjs
import { assertStatus, runEthidx } from "../tests/support/ethidx.mjs";
import { assertEventsEqual } from "../tests/support/events-table.mjs";
import { rangeLimited } from "../tests/support/mocks/limited-node.mjs";
import { startNode } from "../tests/support/mocks/node.mjs";
import { BY_ADDRESS, rpcFlags, sparseChain } from "../tests/support/rigs/pool-rig.mjs";
import { postgres } from "../tests/support/postgres.mjs";
import { tokenChain } from "../tests/support/rigs/rig.mjs";
import { median, ROUNDS } from "./statistics.mjs";

const cluster = await postgres();
const busy = tokenChain({ chainId: 1, head: 5100 });
const narrow = () => rangeLimited(100);

/** @typedef {{chain: import("../tests/support/mocks/chain.mjs").Chain, last: number, manners?: () => object}} Job */
/** @type {Record<string, Job>} */
const JOBS = {
  "5,000 busy blocks": { chain: busy, last: 5000 },
  "the same, 100 blocks a search": { chain: busy, last: 5000, manners: narrow },
  "1,000 events in 10,000,000 blocks": { chain: sparseChain(10_000_000, 1000), last: 10_000_000 },
};

/**
 * @param {Job} job
 * @param {number} endpoints
 * @param {string} level
 * @returns {Promise<number>} The calls that all the endpoints got.
 */
async function countCalls({ chain, last, manners }, endpoints, level) {
  const db = await cluster.freshDatabase();
  const nodes = await Promise.all(Array.from({ length: endpoints }, () => startNode(chain, manners?.())));
  const flags = ["--from", 1, "--to", last, "--verify", level, "--db", db.url, ...BY_ADDRESS, ...rpcFlags(...nodes)];
  assertStatus(await runEthidx(flags), 0);
  await assertEventsEqual(db, chain.chainId, chain.expectedLogs(1, last));
  await Promise.all(nodes.map((node) => node.close()));
  return nodes.reduce((sum, { calls }) => sum + calls.length, 0);
}

const table = {};
for (const [name, job] of Object.entries(JOBS)) {
  for (const endpoints of [1, 2]) {
    const counts = { checked: [], auto: [] };
    for (let round = 0; round < ROUNDS; round++) {
      for (const level of Object.keys(counts)) counts[level].push(await countCalls(job, endpoints, level));
    }
    const [checked, auto] = Object.values(counts).map(median);
    table[`${name}; endpoints: ${endpoints}`] = { checked, auto, more: auto - checked, ratio: Number((auto / checked).toFixed(2)) };
  }
}
console.table(table);
process.exit(0);
