// Projections that ask the chain: a call for each of 15,000 approvals at 200 ms, and hourly snapshots over 200,000 blocks.
//   node bench/contracts.mjs [--latency MS] [--rounds N]
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import pg from "pg";
import { assertStatus, runEthidx } from "../tests/support/ethidx.mjs";
import { Chain } from "../tests/support/mocks/chain.mjs";
import { APPROVAL, TOKENS, topicOf, word } from "../tests/support/mocks/logs.mjs";
import { startNode } from "../tests/support/mocks/node.mjs";
import { postgres } from "../tests/support/postgres.mjs";
import { writeProjection } from "../tests/support/projections.mjs";
import { tempFolder } from "../tests/support/temp-folder.mjs";
import { median } from "./statistics.mjs";

const { values: options } = parseArgs({
  options: { latency: { type: "string", default: "200" }, rounds: { type: "string", default: "3" } },
});
const [APPROVALS, PER_BLOCK, SNAPSHOT_BLOCKS] = [15_000, 10, 200_000];
const cluster = await postgres({ fsync: "on" });
const folder = tempFolder();

/**
 * A node whose every call answers with the last word of its input, and that has no Multicall3.
 * @param {Chain} chain
 * @param {number} latencyMs
 */
const startAnswering = (chain, latencyMs) =>
  startNode(chain, {
    respond({ method, params }, honest) {
      if (method === "eth_call") return word("0x" + params[0].data.slice(2).slice(-64));
      return method === "eth_getCode" ? (params[0] === TOKENS[0] ? "0x00" : "0x") : honest();
    },
    deliver: (_, send) => sleep(latencyMs).then(() => send()),
  });

/** @returns {Promise<{alone: number, whole: number}>} Events a second: of the projection over stored events, and of a whole run. */
async function allowances() {
  const blocks = APPROVALS / PER_BLOCK;
  const logs = (/** @type {number} */ number) =>
    Array.from({ length: number ? PER_BLOCK : 0 }, (_, i) => ({
      address: TOKENS[0],
      topics: [topicOf(APPROVAL), word(number), word(number * PER_BLOCK + i)],
      data: word(1),
    }));
  const chain = (allowances.chain ??= new Chain({ chainId: 1, head: blocks + 100, logs }));
  chain.at(chain.head);
  const node = await startAnswering(chain, Number(options.latency));
  const projection = writeProjection(folder, "allowances", {
    "tables.sql": "create table allowances (owner text, spender text, allowed numeric not null, primary key (owner, spender))",
    "Approval.sql": `-- event: ${APPROVAL}
      -- call: allowed = contract_address.allowance(address owner, address spender) returns (uint256)
      insert into allowances values (event.owner, event.spender, event.allowed)
      on conflict (owner, spender) do update set allowed = excluded.allowed`,
  });

  /** @param {boolean} isStored The time runs from the first request for logs, or else the first call, to the last commit. */
  async function rate(isStored) {
    const db = await cluster.freshDatabase();
    const flags = ["--db", db.url, "--rpc", node.url, "--from", 1, "--to", blocks, "--address", TOKENS[0]];
    if (isStored) assertStatus(await runEthidx(flags), 0);
    const listener = new pg.Client(db.url);
    const times = { began: 0, ended: 0 };
    listener.on("notification", ({ payload }) => JSON.parse(payload).kind === "projected" && (times.ended = performance.now()));
    await listener.connect().then(() => listener.query("listen ethidx"));
    const { respond } = node.manners;
    node.manners.respond = (call, honest) => {
      if (call.method === (isStored ? "eth_call" : "eth_getLogs")) times.began ||= performance.now();
      return respond(call, honest);
    };
    assertStatus(await runEthidx([...flags, "--projection", projection]), 0);
    node.manners.respond = respond;
    await listener.end();
    assert.equal(await db.value("select sum(allowed)::text from allowances"), String(((2 * PER_BLOCK + APPROVALS - 1) * APPROVALS) / 2));
    return APPROVALS / ((times.ended - times.began) / 1000);
  }
  const rates = { alone: await rate(true), whole: await rate(false) };
  await node.close();
  return rates;
}

/** One slot in a hundred is missed, as on Ethereum, so that no block's time can be worked out. */
async function snapshots() {
  const chain = new Chain({ head: SNAPSHOT_BLOCKS + 100, sparse: true, logs: new Map() });
  const times = [chain.genesisTime];
  for (let seed = 1; times.length <= chain.head; seed = (seed * 48_271) % 2_147_483_647) times.push(times.at(-1) + (seed % 100 ? 12 : 24));
  chain.timeOf = (/** @type {number} */ number) => times[number];
  const [node, db] = [await startAnswering(chain, 0), await cluster.freshDatabase()];
  const projection = writeProjection(folder, "supply", {
    "tables.sql": "create table supply (hour timestamptz primary key, block bigint, supply numeric not null)",
    "hourly.sql": `-- every: 1 hour
      -- call: supply = ${TOKENS[0]}.totalSupply() returns (uint256)
      insert into supply values (event.period_start, event.block_number, event.supply)`,
  });
  assertStatus(await runEthidx(["--db", db.url, "--rpc", node.url, "--from", 1, "--to", SNAPSHOT_BLOCKS, "--address", TOKENS[0], "--projection", projection]), 0);
  const ends = times.flatMap((time, block) => (block && block <= SNAPSHOT_BLOCKS && Math.floor(time / 3600) < Math.floor(times[block + 1] / 3600) ? [block] : []));
  assert.deepEqual(await db.column("select block::int from supply order by hour"), ends);
  console.log(`${ends.length} hourly snapshots over ${SNAPSHOT_BLOCKS} blocks: ${node.calls.length} calls in the whole run`);
  await node.close();
}

const rounds = [];
for (let round = 0; round < Number(options.rounds); round++) rounds.push(await allowances());
for (const [key, what] of Object.entries({ alone: "over stored events", whole: "with their backfill" })) {
  const rates = rounds.map((round) => Math.round(round[key]));
  console.log(`${APPROVALS} approvals with a call each, ${what}: ${median(rates)} a second (${rates.join(", ")})`);
}
await snapshots();
process.exit(0);
