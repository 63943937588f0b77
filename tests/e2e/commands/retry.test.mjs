import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { assertStatus } from "../../support/ethidx.mjs";
import { limited, refusalSaying } from "../../support/mocks/limited-node.mjs";
import { TOKENS } from "../../support/mocks/logs.mjs";
import { rpcFlags, setUpPool, SIDE_BY_SIDE } from "../../support/rigs/pool-rig.mjs";
import { rangesIn } from "../../support/stored-state.mjs";

// An empty variable names no pool, and keeps the harness from naming one.
const STORED_POOL = { env: { ETH_RPC_URL: "" } };

const prunedBefore = (oldest) =>
  limited(refusalSaying("pruned history unavailable"), (call) => call.blocks?.[0] < oldest);

/** Leaves blocks 1 to 40 dead, and 41 to 100 stored. */
async function setUpDead(t, ...flags) {
  const rig = await setUpPool(t);
  const node = await rig.addNode(prunedBefore(41));
  assertStatus(await rig.run(["--from", 1, "--to", 100, ...rpcFlags(node), ...flags]), 3);
  assert.deepEqual(await rangesIn(rig.db, "dead_tasks"), [[1, 40]]);
  async function assertMended(filter) {
    await rig.assertStored(1, 100, filter);
    for (const relation of ["dead_tasks", "gaps"]) assert.deepEqual(await rangesIn(rig.db, relation), []);
  }
  return { ...rig, node, assertMended };
}

describe("ethidx retry", SIDE_BY_SIDE, () => {
  test("runs dead tasks on the stored endpoints, and then has nothing to do", async (t) => {
    const { node, run, assertMended } = await setUpDead(t);
    node.manners = {};
    assertStatus(await run(["retry"], STORED_POOL), 0);
    await assertMended();
    const asked = node.httpRequests;
    assert.match(assertStatus(await run(["retry"], STORED_POOL), 0).stdout, /no dead tasks/);
    assert.equal(node.httpRequests, asked);
  });

  test("with --rpc asks only that endpoint, and only for the dead blocks", async (t) => {
    const { addNode, node, run, assertMended } = await setUpDead(t);
    const [archive, asked] = [await addNode(), node.httpRequests];
    assertStatus(await run(["retry", ...rpcFlags(archive)]), 0);
    await assertMended();
    assert.equal(node.httpRequests, asked);
    assert.equal(Math.max(...archive.fetches().map(({ blocks }) => blocks[1])), 40);
  });

  test("keeps the stream's filter and the level that was asked for", async (t) => {
    const flags = ["--address", TOKENS[1], "--verify", "receipts"];
    const { addNode, db, run, assertMended } = await setUpDead(t, ...flags);
    assertStatus(await run(["retry", ...rpcFlags(await addNode())]), 0);
    await assertMended({ address: TOKENS[1] });
    assert.deepEqual(await db.column("select distinct verification::text from coverage"), ["receipts"]);
  });

  test("exits 3 and leaves dead only what still fails", async (t) => {
    const { node, db, run, assertStored } = await setUpDead(t);
    node.manners = prunedBefore(16);
    assert.match(assertStatus(await run(["retry"], STORED_POOL), 3).stderr, /missing blocks 1\D{1,4}15;/);
    await assertStored(16, 100);
    assert.deepEqual(await rangesIn(db, "dead_tasks"), [[1, 15]]);
    assert.equal(await db.value("select sum(to_block - from_block + 1)::int from dead_tasks"), 15);
  });
});
