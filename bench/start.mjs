// The time from starting the process to its first request for logs, on a database with many coverage ranges.
//   node bench/start.mjs [--ranges N]
import assert from "node:assert/strict";
import { parseArgs } from "node:util";
import { assertStatus, runEthidx, startEthidx } from "../tests/support/ethidx.mjs";
import { startNode } from "../tests/support/mocks/node.mjs";
import { BY_ADDRESS, sparseChain } from "../tests/support/rigs/pool-rig.mjs";
import { postgres } from "../tests/support/postgres.mjs";
import { waitUntil } from "../tests/support/wait.mjs";
import { median, ROUNDS } from "./statistics.mjs";

const { values: options } = parseArgs({ options: { ranges: { type: "string", default: "100000" } } });
const RANGES = Number(options.ranges);
const RANGE_BLOCKS = 100;
const LAST = (RANGES + 1) * RANGE_BLOCKS;
// ethidx tries an endpoint with searches of its own, which name none of the run's contracts.
const WANTED_CONTRACT = BY_ADDRESS[1].toLowerCase();

let askedAt;
let fetchedAt;
const node = await startNode(sparseChain(LAST, 1), {
  respond(call, honest) {
    askedAt ??= performance.now();
    if (JSON.stringify(call.params).includes(WANTED_CONTRACT)) fetchedAt ??= performance.now();
    return honest();
  },
});
const cluster = await postgres({ fsync: "on" });

/**
 * @param {number} ranges
 * @param {number} gapBlocks After each range. Without one, the ranges differ in their level, so they stay apart.
 * @returns {Promise<{request: number, logs: number}>} Milliseconds to the first request, and to the first for logs.
 */
async function timeStart(ranges, gapBlocks) {
  const db = await cluster.freshDatabase();
  const flags = ["--rpc", node.url, "--db", db.url, ...BY_ADDRESS];
  assertStatus(await runEthidx(["--from", 0, "--to", RANGE_BLOCKS - 1, ...flags]), 0);
  await db.query(`
    insert into coverage (chain_id, stream_id, task, from_block, to_block, verification, rpc_id)
    select chain_id, stream_id, task, n * ${RANGE_BLOCKS}, (n + 1) * ${RANGE_BLOCKS} - 1 - ${gapBlocks},
           (enum_range(null::verification_level))[1 + n % 2], rpc_id
    from coverage, generate_series(1, ${ranges - 1}) as n`);
  await db.query("vacuum analyze coverage");
  assert.equal(await db.value("select count(*) from coverage"), ranges);

  askedAt = fetchedAt = undefined;
  const started = performance.now();
  const run = startEthidx(["--from", 0, "--to", LAST, ...flags]);
  await waitUntil("it asks for logs", () => fetchedAt);
  run.kill("SIGKILL");
  await run.finished;
  return { request: askedAt - started, logs: fetchedAt - started };
}

const table = {};
for (const [name, ranges, gapBlocks] of [
  ["1 range", 1, 0],
  [`${RANGES} that adjoin`, RANGES, 0],
  [`${RANGES} with a gap after each`, RANGES, 1],
]) {
  const times = [];
  while (times.length < ROUNDS) times.push(await timeStart(ranges, gapBlocks));
  const middle = (key) => Math.round(median(times.map((time) => time[key])));
  table[name] = { "ms to any request": middle("request"), "ms to the first for logs": middle("logs") };
}
console.table(table);
process.exit(0);
