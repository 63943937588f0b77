import assert from "node:assert/strict";
import { test } from "node:test";
import pg from "pg";
import { startNode } from "../../support/mocks/node.mjs";
import { setUp, tokenChain } from "../../support/rigs/rig.mjs";
import { waitUntil } from "../../support/wait.mjs";

test("each run adds a row to system_metrics, and its workers' rows add up to it", async (t) => {
  const { chain, db, index } = await setUp(t);
  await index(1, 100);
  await index(51, 130);
  const totals = [
    [1, 100],
    [101, 130],
  ].map(([from, to]) => ({
    blocks: to - from + 1,
    events: chain.logsBetween(from, to).length,
  }));
  assert.deepEqual(await db.query("select blocks, events from system_metrics order by started_at"), totals);
  const timed = "duration > '0' and blocks_per_second > 0 and failed_workers = 0";
  assert.equal(await db.value(`select bool_and(${timed}) from system_metrics`), true);

  const sums = "sum(blocks)::bigint as blocks, sum(events)::bigint as events";
  assert.deepEqual(
    await db.query(`select ${sums} from consumer_metrics group by run_id order by run_id`),
    totals,
  );
  const unfinished =
    "status <> 'completed' or ended_at is null or ended_at < started_at or error is not null";
  assert.deepEqual(await db.query(`select * from consumer_metrics where ${unfinished}`), []);
});

test("rpcs holds each endpoint once, with its use, and coverage says which one served", async (t) => {
  const { chain, db, node, index } = await setUp(t);
  await index(1, 50);
  await index(51, 100);
  const [rpc, ...others] = await db.query("select * from rpcs");
  assert.deepEqual(others, []);
  assert.deepEqual([rpc.chain_id, rpc.active, rpc.blocks, rpc.errors], [chain.chainId, true, 100, 0]);
  assert.ok(rpc.url.startsWith(node.url), rpc.url);
  assert.ok(rpc.calls > 0 && rpc.latency_ms > 0 && rpc.last_block >= 100, JSON.stringify(rpc));
  assert.deepEqual(await db.column("select distinct rpc_id from coverage"), [rpc.id]);
});

test("two endpoints share the work", async (t) => {
  const { chain, db, node, index, assertStored } = await setUp(t, { chain: tokenChain({ head: 1100 }) });
  const second = await startNode(chain);
  t.after(second.close);
  await index(1, 1000, "--rpc", node.url, "--rpc", second.url);
  await assertStored(1, 1000);
  assert.equal(await db.value("select count(distinct rpc_id) from coverage"), 2);
});

test("chains and streams say what was asked for", async (t) => {
  const { db, index } = await setUp(t, { chain: tokenChain({ chainId: 1 }) });
  await index(1, 20);
  assert.deepEqual(await db.query("select chain_id, name, kind, head_block, finalized_block from chains"), [
    { chain_id: 1, name: "ethereum", kind: "evm", head_block: 200, finalized_block: 136 },
  ]);
  assert.deepEqual(await db.query("select chain_id, name from streams"), [{ chain_id: 1, name: "all" }]);
});

test("listeners are notified of every block that has rows", async (t) => {
  const { chain, db, index } = await setUp(t);
  const messages = [];
  const listener = new pg.Client(db.url).on("notification", ({ payload }) =>
    messages.push(JSON.parse(payload)),
  );
  await listener.connect();
  t.after(() => listener.end());
  await listener.query("listen ethidx");
  await index(1, 100);

  const announced = ({ blockNumber }) =>
    messages.some((message) => message.from_block <= blockNumber && blockNumber <= message.to_block);
  await waitUntil("every block is announced", () => chain.logsBetween(1, 100).every(announced));
  for (const { schema, chain_id, kind } of messages) {
    assert.deepEqual([schema, chain_id, kind], ["public", chain.chainId, "indexed"]);
  }
});
