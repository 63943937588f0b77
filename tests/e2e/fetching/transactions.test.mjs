// The transactions task against honest nodes.
import assert from "node:assert/strict";
import { test } from "node:test";
import { withoutReceipts } from "../../support/mocks/lies.mjs";
import { FILTERED, knownChain, levelsIn } from "../../support/rigs/lies-rig.mjs";
import { TOKENS } from "../../support/mocks/logs.mjs";
import {
  consecutiveRanges,
  NEEDS_RECORDINGS,
  RECORDED_CHAINS,
  recordedBlocks,
  recordedChain,
} from "../../support/recordings.mjs";
import { setUp } from "../../support/rigs/rig.mjs";
import { rangesIn } from "../../support/stored-state.mjs";
import { assertTransactionsEqual, assertTransactionsStored } from "../../support/transactions-table.mjs";

const TASK = ["--tasks", "transactions", "--library", "off"];
const withBodies = (t, manners) => setUp(t, { chain: knownChain({ bodies: true }), manners });
const bodiesAskedOf = (node) =>
  node.calls.filter(({ params }) => params[1] === true).map(({ params }) => Number(params[0]));

// The recordings of Base list only hashes.
for (const name of RECORDED_CHAINS.filter((chain) => chain !== "base")) {
  test(`the recorded transactions of ${name} are proved and stored`, NEEDS_RECORDINGS, async (t) => {
    const blocks = recordedBlocks(`blocks/${name}`).filter(({ transactions }) => transactions?.length > 0);
    const { chain, db, index } = await setUp(t, { chain: recordedChain(blocks) });
    for (const [from, to] of consecutiveRanges(blocks)) await index(from, to, ...TASK, "--verify", "receipts");
    await assertTransactionsEqual(db, chain.chainId, blocks);
  });
}

test("both tasks fill their tables, a rerun fetches nothing, and a reorg replaces rows", async (t) => {
  const rig = await withBodies(t);
  const { chain, db, node, index } = rig;
  const both = ["--tasks", "events,transactions"];
  await index(100, 200, ...both);
  await assertTransactionsStored(rig, 100, 200);
  await rig.assertStored(100, 200);
  assert.deepEqual(await levelsIn(db), ["receipts"]);

  node.calls.length = 0;
  await index(100, 200, ...both);
  assert.deepEqual([...bodiesAskedOf(node), ...node.fetches()], []);

  chain.reorg(190);
  await index(100, 200, ...both);
  await assertTransactionsStored(rig, 100, 200);
  assert.equal(Math.min(...bodiesAskedOf(node)), 190);
  assert.deepEqual(await rangesIn(db, "changes where kind = 'reorg'"), [[190, 200]]);
});

for (const level of ["checked", "bloom", "receipts"]) {
  test(`at ${level}, a filter stores its events' transactions and asks only for their blocks`, async (t) => {
    const rig = await withBodies(t);
    await rig.index(110, 160, ...TASK, ...FILTERED.flags, "--verify", level);
    await assertTransactionsStored(rig, 110, 160, FILTERED.filter);
    assert.deepEqual(
      bodiesAskedOf(rig.node).sort(),
      await rig.db.column("select distinct block_number from transactions order by 1"),
    );
    assert.deepEqual(await levelsIn(rig.db), [level]);
    assert.equal(await rig.db.value("select count(*) from events"), 0);
  });
}

test("streams that overlap share their rows", async (t) => {
  const rig = await withBodies(t);
  await rig.index(1, 40, ...TASK, "--address", TOKENS[0], "--verify", "receipts");
  await rig.index(1, 40, ...TASK, "--address", TOKENS[1]);
  await assertTransactionsStored(rig, 1, 40, { address: TOKENS.slice(0, 2) });
  assert.ok(await rig.db.value("select bool_or(cardinality(stream_ids) = 2) from transactions"));
  await rig.index(1, 40, ...TASK);
  await assertTransactionsStored(rig, 1, 40);
  assert.equal(await rig.db.value("select count(*) from changes"), 0);
});

test("without eth_getBlockReceipts, receipts are asked for one by one, and only those needed", async (t) => {
  const rig = await withBodies(t, withoutReceipts());
  await rig.index(1, 30, ...TASK);
  await assertTransactionsStored(rig, 1, 30);
  assert.deepEqual(await levelsIn(rig.db), ["bloom"]);

  const filtered = await withBodies(t, withoutReceipts());
  await filtered.index(1, 30, ...TASK, ...FILTERED.flags);
  await assertTransactionsStored(filtered, 1, 30, FILTERED.filter);
  const asked = filtered.node.calls.filter(({ method }) => method === "eth_getTransactionReceipt");
  assert.deepEqual(
    asked.map(({ params }) => params[0]).sort(),
    await filtered.db.column("select transaction_hash from transactions order by 1"),
  );
});
