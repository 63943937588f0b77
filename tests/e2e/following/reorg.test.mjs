// Reorgs that happen between two bounded runs.
import assert from "node:assert/strict";
import { test } from "node:test";
import { TOKENS, tokenTraffic } from "../../support/mocks/logs.mjs";
import { setUp, tokenChain } from "../../support/rigs/rig.mjs";
import { rangesIn } from "../../support/stored-state.mjs";

const reorgsIn = (db) => rangesIn(db, "changes where kind = 'reorg'");

test("a rerun after a reorg leaves only canonical rows, and records the change", async (t) => {
  const { chain, db, node, index, assertStored } = await setUp(t);
  await index(100, 200);
  chain.reorg(190);
  chain.mine(5);
  node.calls.length = 0;
  await index(100, 205);
  await assertStored(100, 205);
  assert.deepEqual(await reorgsIn(db), [[190, 200]]);
  assert.deepEqual(
    node.fetches().filter(({ blocks: [from, to] }) => from < 190 && to >= 100),
    [],
  );
});

test("a reorg is found even when the replaced blocks have since become final", async (t) => {
  const { chain, db, index, assertStored } = await setUp(t);
  await index(150, 200);
  chain.reorg(198);
  chain.mine(300);
  await index(150, 200);
  await assertStored(150, 200);
  assert.deepEqual(await reorgsIn(db), [[198, 200]]);
});

test("a reorg that puts logs into blocks that had none is found by a filtered run", async (t) => {
  const logs = (number, fork) => (number < 180 || fork ? tokenTraffic()(number, fork) : []);
  const { chain, index, assertStored } = await setUp(t, { chain: tokenChain({ logs }) });
  await index(150, 200, "--address", TOKENS[0]);
  chain.reorg(185);
  await index(150, 200, "--address", TOKENS[0]);
  await assertStored(150, 200, { address: TOKENS[0] });
});

test("a run over other blocks also removes orphaned rows, and leaves their blocks as a gap", async (t) => {
  const { chain, db, index, assertStored } = await setUp(t);
  await index(150, 200);
  chain.reorg(190);
  await index(100, 149);
  await assertStored(100, 189);
  assert.deepEqual(await rangesIn(db, "gaps"), [[190, 200]]);
});

test("a chain that only grew is no reorg", async (t) => {
  const { chain, db, index, assertStored } = await setUp(t);
  await index(150, 200);
  chain.mine(20);
  await index(150, 220);
  await assertStored(150, 220);
  assert.deepEqual(await reorgsIn(db), []);
});
