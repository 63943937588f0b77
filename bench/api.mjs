// What an open dashboard costs a backfill, and how fast every route answers once the events are stored.
//   node bench/api.mjs [--events N] [--requests N]
//
// The backfill is of recorded mainnet blocks, unfiltered and proved by their receipts, with fsync on. Meanwhile a
// client asks for what the Overview does, in half of the three-second windows. The server is a process of its own,
// so that its CPU time can be told from the backfill's. No browser runs.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { Worker } from "node:worker_threads";
import pg from "pg";
import { A_YEAR_OF_FIGURES } from "../tests/support/aged-figures.mjs";
import { ANY_PORT, apiOf, exchange } from "../tests/support/api.mjs";
import { assertStatus, startEthidx } from "../tests/support/ethidx.mjs";
import { postgres } from "../tests/support/postgres.mjs";
import { seededRandom } from "../tests/support/random.mjs";
import { waitUntil } from "../tests/support/wait.mjs";
import { ReplayedChain, startReplayNode } from "./mainnet-replay.mjs";
import { percentile } from "./statistics.mjs";

/** @typedef {{open: boolean, rate: number, seconds: number, serverTicks: number, machineTicks: number}} Window */

const { values: options } = parseArgs({
  options: { events: { type: "string", default: "5000000" }, requests: { type: "string", default: "300" } },
});
const WINDOW_SECONDS = 3;
const UNHURRIED = { timeLimitMs: 3_600_000 };
const YEAR = 365 * 86400;

/** @param {number[]} values */
const sum = (values) => values.reduce((total, value) => total + value, 0);
/** @param {number[]} values */
const mean = (values) => sum(values) / values.length;
/** @param {number[]} values */
const varianceOfMean = (values) =>
  mean(values.map((value) => (value - mean(values)) ** 2)) / (values.length - 1);

const chain = new ReplayedChain({ chainId: 1, head: 0, blockSeconds: 12 });
const eventsUpTo = [0];
while (eventsUpTo.at(-1) < Number(options.events)) eventsUpTo.push(eventsUpTo.at(-1) + chain.next().mould.logCount);
const last = eventsUpTo.length - 1;
for (chain.head = last; chain.head < last + 100; chain.head++) chain.next();

const node = await startReplayNode(chain);
const db = await (await postgres({ fsync: "on" })).freshDatabase();
const watcher = new pg.Client(db.url);
await watcher.connect();
/** @param {(string | number)[]} args */
const start = (...args) => startEthidx([...args, "--db", db.url, "--rpc", node.url], UNHURRIED);
assertStatus(await start("migrate").finished, 0);
// Its sessions get the name that they have during a request, so that idle ones are found too.
const server = startEthidx(["serve", ...ANY_PORT, "--db", db.url], { ...UNHURRIED, env: { PGAPPNAME: "ethidx api" } });
const api = await apiOf(server);

/**
 * Milliseconds from connecting to the last byte.
 * @param {string} target
 * @param {{method?: string, body?: object}} [request]
 */
async function timed(target, request) {
  const began = performance.now();
  const { status, text } = await exchange(api.url + target, request);
  const ms = performance.now() - began;
  assert.ok(status < 300, `${target}: ${text}`);
  assert.ok(!text.includes('"note":"'), `${target} ran out of time`);
  return { ms, text };
}

/** By process. A session that the server has closed keeps its last count. @type {Map<number, number>} */
const ticksOfServer = new Map();

/** The events stored, and the CPU time of the server with its database sessions and of the whole machine. */
async function reading() {
  const { rows } = await watcher.query(`select
    array(select pid from pg_stat_activity where application_name = 'ethidx api') as pids,
    (select coalesce(json_agg(array[from_block, to_block]), '[]') from coverage) as ranges`);
  /** @param {string} path @param {number[]} fields */
  const ticks = (path, fields) => sum(fields.map((at) => Number(readFileSync(path, "utf8").split(/ +/)[at])));
  for (const pid of [server.pid, ...rows[0].pids]) ticksOfServer.set(pid, ticks(`/proc/${pid}/stat`, [13, 14]));
  return {
    at: performance.now() / 1000,
    events: sum(rows[0].ranges.map(([from, to]) => eventsUpTo[to] - eventsUpTo[from - 1])),
    serverTicks: sum([...ticksOfServer.values()]),
    machineTicks: ticks("/proc/stat", [1, 2, 3, 6, 7]),
  };
}

/** @type {number[]} */
const timesInBackfill = [];

/** @returns {Promise<Window[]>} */
async function backfillInWindows() {
  const run = start("--from", 1, "--to", last);
  await waitUntil("rows are stored", async () => (await reading()).events > 0);
  const page = new Worker(new URL("overview-client.mjs", import.meta.url), { workerData: api.url });
  page.on("message", (ms) => timesInBackfill.push(ms)).postMessage(true);
  // The first requests open the server's sessions.
  await waitUntil("the page has loaded", () => timesInBackfill.length >= 4);
  await reading();
  assert.ok(ticksOfServer.size > 1, "the server's sessions were not found");
  timesInBackfill.length = 0;
  const windows = [];
  for (let before = await reading(); run.running; ) {
    // Closed, open, open, closed: a drift in the rate weighs on both alike.
    const open = [1, 2].includes(windows.length % 4);
    page.postMessage(open);
    await sleep(1000 * WINDOW_SECONDS);
    const after = await reading();
    if (after.events === eventsUpTo[last]) break;
    const [seconds, events, serverTicks, machineTicks] = ["at", "events", "serverTicks", "machineTicks"].map(
      (key) => after[key] - before[key],
    );
    windows.push({ open, rate: events / seconds, seconds, serverTicks, machineTicks });
    before = after;
  }
  await page.terminate();
  assertStatus(await run.finished, 0);
  return windows;
}

/** @param {Window[]} windows */
function describeCost(windows) {
  if (windows.length < 4) return "The backfill was too short to show what a dashboard costs; give more --events.";
  const open = windows.filter((one) => one.open);
  const [watched, alone] = [open, windows.filter((one) => !one.open)].map((some) => some.map(({ rate }) => rate));
  const share = sum(open.map((one) => one.serverTicks)) / sum(open.map((one) => one.machineTicks));
  const error = Math.sqrt(varianceOfMean(watched) + varianceOfMean(alone)) / mean(alone);
  return [
    `An open Overview took ${(100 * share).toFixed(1)}% of the CPU time spent during the backfill.`,
    `The backfill stored ${Math.round(mean(watched))} events a second with it and ${Math.round(mean(alone))} without: ` +
      `a ratio of ${(mean(watched) / mean(alone)).toFixed(3)}, with a standard error of ${error.toFixed(3)} ` +
      `over ${windows.length} windows.`,
    `Meanwhile its requests took ${percentile(timesInBackfill, 0.5).toFixed(0)} ms at the median and ` +
      `${percentile(timesInBackfill, 0.99).toFixed(0)} ms at the 99th percentile.`,
  ].join("\n");
}

/** @returns {Promise<Map<string, number[]>>} */
async function timeRoutes() {
  const rows = await db.query(`select block_number, contract_address, event_signature, event_name, transaction_hash
                               from events tablesample system (1) where event_name is not null order by random() limit 1000`);
  const random = seededRandom(1);
  const times = new Map();
  /** @param {string} name @param {Parameters<typeof timed>} request */
  async function measure(name, ...request) {
    const { ms, text } = await timed(...request);
    times.set(name, [...(times.get(name) ?? []), ms]);
    return text;
  }
  const plain = ["/", "/healthz", "/readyz", "/metrics", "/api/openapi.json", "/api/status", "/api/coverage", "/api/history", `/api/history?seconds=${YEAR}`, "/api/workers", "/api/errors", "/api/rpcs", "/api/dead-tasks", "/api/events"];
  for (let round = 0; round < Number(options.requests); round++) {
    for (const target of plain) await measure(target, target);
    const row = random.pick(rows);
    const searches = {
      contract: `contract=${row.contract_address}`,
      event: `event=${row.event_name}`,
      "contract and event": `contract=${row.contract_address}&event=${row.event_signature}`,
      transaction: `transaction=${row.transaction_hash}`,
      block: `to_block=${row.block_number}`,
      "a contract with no events": `contract=0x${String(round).padStart(40, "e")}`,
    };
    for (const [name, query] of Object.entries(searches)) await measure(`/api/events by ${name}`, `/api/events?${query}`);
    const body = { url: `${node.url}/${round}` };
    const { id } = JSON.parse(await measure("POST /api/rpcs", "/api/rpcs", { method: "POST", body }));
    await measure("PATCH /api/rpcs/{id}", `/api/rpcs/${id}`, { method: "PATCH", body: { active: false } });
    await measure("DELETE /api/rpcs/{id}", `/api/rpcs/${id}`, { method: "DELETE" });
    await measure("POST /api/dead-tasks/retry", "/api/dead-tasks/retry", { method: "POST" });
  }
  return times;
}

const cost = describeCost(await backfillInWindows());
assert.equal(await db.value("select count(*) from events"), eventsUpTo[last]);
// The second run thins the figures, as one that had followed for a year would have.
await db.query(A_YEAR_OF_FIGURES);
assertStatus(await start("--from", 1, "--to", last).finished, 0);
// Otherwise autovacuum would write the new rows out again meanwhile, and the disk would be what is timed.
await db.query("vacuum analyze");
await db.query("checkpoint");

const times = await timeRoutes();
console.log(`${eventsUpTo[last]} events in ${last} blocks, and ${options.requests} requests for each row\n`);
console.log("| Route | Median, ms | 99th percentile, ms |\n|---|---|---|");
for (const [name, all] of times) {
  console.log(`| ${name} | ${percentile(all, 0.5).toFixed(1)} | ${percentile(all, 0.99).toFixed(1)} |`);
}
const [slowest] = [...times].sort(([, a], [, b]) => percentile(b, 0.99) - percentile(a, 0.99));
console.log(`\nThe slowest at the 99th percentile is ${slowest[0]}, at ${percentile(slowest[1], 0.99).toFixed(1)} ms.`);
console.log(cost);
server.kill("SIGTERM");
await server.finished;
process.exit(0);
