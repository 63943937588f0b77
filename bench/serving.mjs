// How fast a page of a table comes, and what hostile SQL costs a follower.
//   node bench/serving.mjs [--events N] [--requests N]
//
// One follower on the private cluster stores recorded mainnet blocks, unfiltered, and serves the API. Then it is given
// new blocks in rounds, of which half are beside four clients that send costly queries without a pause.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import pg from "pg";
import { ANY_PORT, apiOf, exchange } from "../tests/support/api.mjs";
import { assertStatus, runEthidx, startEthidx } from "../tests/support/ethidx.mjs";
import { seededRandom } from "../tests/support/random.mjs";
import { tempFolder } from "../tests/support/temp-folder.mjs";
import { waitUntil } from "../tests/support/wait.mjs";
import { ReplayedChain, startReplayNode } from "./mainnet-replay.mjs";
import { median, percentile } from "./statistics.mjs";

const { values: options } = parseArgs({
  options: { events: { type: "string", default: "5000000" }, requests: { type: "string", default: "200" } },
});
const AN_HOUR_MS = 3_600_000;
const RECORDED_BLOCKS = 37;
const HOSTILE = [
  "select count(*) from events a, events b",
  "select * from events order by md5(data::text) limit 1",
  "select length(string_agg(a.block_hash, b.block_hash)) from events a, events b",
  "with recursive n (i) as (select 1 union all select i + 1 from n) select max(i) from n",
];

const chain = new ReplayedChain({ chainId: 1, head: 0, blockSeconds: 12 });
for (let events = 0; events < Number(options.events); chain.head++) events += chain.next().mould.logCount;
const node = await startReplayNode(chain);
const place = ["--data-dir", tempFolder().path];
const flags = ["--from", 1, "--rpc", node.url, "--index", "erc20_transfer.to", ...place];
assertStatus(await runEthidx([...flags, "--to", chain.head], { timeLimitMs: AN_HOUR_MS }), 0);
const run = startEthidx([...flags, "--rpc", node.wsUrl, ...ANY_PORT], { timeLimitMs: AN_HOUR_MS });
const api = await apiOf(run);
const db = new pg.Client(assertStatus(await runEthidx(["sql", "--url", ...place]), 0).stdout.trim());
await db.connect();
assertStatus(await runEthidx(["sql", "--stop", ...place]), 0);
await db.query("vacuum analyze");
await db.query("checkpoint");

async function timePages() {
  const { rows } = await db.query(`select block_number, contract_address, transaction_hash, param_2 from events tablesample system (1)
                                   where event_name = 'Transfer' and topic_3 is null order by random() limit 1000`);
  const random = seededRandom(1);
  /** @type {Record<string, number[]>} */
  const times = {};
  /** @param {string} name @param {string} target */
  async function page(name, target) {
    const began = performance.now();
    const { status, text } = await exchange(`${api.url}/api/tables/${target}`);
    (times[name] ??= []).push(performance.now() - began);
    assert.equal(status, 200, text);
    assert.ok(JSON.parse(text).rows.length > 0, target);
    return JSON.parse(text).next ?? "";
  }
  for (let round = 0; round < Number(options.requests); round++) {
    const row = random.pick(rows);
    const ofContract = `events?contract_address=eq.${row.contract_address}&order=block_number.desc`;
    const next = await page("events of a contract", ofContract);
    await page("their second page", `${ofContract}&cursor=${next}`);
    await page("events of a transaction", `events?transaction_hash=eq.${row.transaction_hash}`);
    await page("events from a block on", `events?block_number=gte.${row.block_number}`);
    await page("erc20_transfer to an address", `erc20_transfer?to=eq.${row.param_2}&order=block_number.desc`);
  }
  /** @param {number[]} all */
  const figures = (all) => ({ "median ms": +median(all).toFixed(1), "p99 ms": +percentile(all, 0.99).toFixed(1) });
  console.table(Object.fromEntries(Object.entries(times).map(([name, all]) => [name, figures(all)])));
}

const awaited = new Set();
let wake = () => {};
db.on("notification", ({ payload }) => {
  const { kind, from_block, to_block } = JSON.parse(payload);
  for (let number = from_block; kind === "indexed" && number <= to_block; number++) awaited.delete(number);
  if (awaited.size === 0) wake();
});
await db.query("listen ethidx");

/**
 * Milliseconds from the announcement of that many blocks to their commit.
 * @param {number} count
 */
async function timeBlocks(count) {
  for (let i = 0; i < count; i++) {
    const block = chain.next();
    block.prepare();
    awaited.add(block.number);
    if (i < count - 1) chain.head++;
  }
  await sleep(60);
  const began = performance.now();
  const stored = new Promise((resolve) => (wake = () => resolve(undefined)));
  chain.mine();
  await stored;
  return performance.now() - began;
}

/** Returns the function that ends them. */
async function beginHostileQueries() {
  let isOver = false;
  const clients = HOSTILE.map(async (query) => {
    while (!isOver) await exchange(`${api.url}/api/sql`, { method: "POST", body: { query } });
  });
  const atWork = "from pg_stat_activity where usename = 'ethidx_api' and state = 'active'";
  await waitUntil("two queries run", async () => (await db.query(`select ${atWork}`)).rowCount === 2);
  return async () => {
    isOver = true;
    let hasEnded = false;
    Promise.all(clients).then(() => (hasEnded = true));
    await waitUntil("the queries have ended", async () => (await db.query(`select pg_cancel_backend(pid) ${atWork}`), hasEnded));
  };
}

async function timeFollower() {
  const times = { quiet: { one: [], many: [] }, hostile: { one: [], many: [] } };
  await timeBlocks(3);
  // A drift weighs on both kinds alike.
  for (const kind of ["quiet", "hostile", "hostile", "quiet", "quiet", "hostile", "hostile", "quiet"]) {
    const end = kind === "hostile" ? await beginHostileQueries() : async () => {};
    for (let i = 0; i < RECORDED_BLOCKS; i++) times[kind].one.push(await timeBlocks(1));
    for (let i = 0; i < 3; i++) times[kind].many.push(await timeBlocks(RECORDED_BLOCKS));
    await end();
  }
  /** @param {"one" | "many"} size */
  function figures(size) {
    const [quiet, hostile] = [median(times.quiet[size]), median(times.hostile[size])];
    return { "quiet ms": +quiet.toFixed(1), "hostile ms": +hostile.toFixed(1), ratio: +(hostile / quiet).toFixed(3) };
  }
  console.table({ "one block": figures("one"), [`${RECORDED_BLOCKS} blocks at once`]: figures("many") });
}

console.log(`${(await db.query("select count(*) from events")).rows[0].count} events`);
await timePages();
await timeFollower();
await db.end();
run.kill("SIGTERM");
assertStatus(await run.finished, 0);
process.exit(0);
