import assert from "node:assert/strict";
import { test } from "node:test";
import { assertStatus } from "../../support/ethidx.mjs";
import { stallAt } from "../../support/mocks/manners.mjs";
import { BY_ADDRESS, rpcFlags, setUpPool, sparseChain } from "../../support/rigs/pool-rig.mjs";
import { rangesIn } from "../../support/stored-state.mjs";
import { waitUntil } from "../../support/wait.mjs";

test("many rows of coverage are merged, and a lie withdraws those that the liar had a part in", async (t) => {
  const { addNode, start, index, db, rowOf, assertStored } = await setUpPool(t, sparseChain(30_000, 30));
  const nodes = [await addNode(), await addNode(), await addNode()];
  await index(1, 30_000, ...rpcFlags(...nodes), ...BY_ADDRESS);
  const [first, second, liar] = await Promise.all(nodes.map(async (node) => (await rowOf(node)).id));
  await db.query("update chains set partition_blocks = 250000");
  await db.query("delete from coverage");
  // Two blocks a row, with a gap, one stronger row, and the liar's only row in the second window.
  await db.query(
    `insert into coverage (chain_id, stream_id, task, from_block, to_block, verification, rpc_id)
     select chain_id, id, 'events', n, n + 1, case n when 101 then 'bloom' else 'checked' end::verification_level,
            case when n = 15001 then $3::integer when n % 4 = 1 then $1::integer else $2::integer end
     from streams, generate_series(1, 29999, 2) as n where n <> 25501`,
    [first, second, liar],
  );

  const manners = stallAt(25_501);
  for (const node of nodes) node.manners = manners;
  const run = start(["--from", 1, "--to", 30_000, ...rpcFlags(...nodes), ...BY_ADDRESS, "--verify", "checked"]);
  await waitUntil("they are merged", () => db.value("select count(*) < 100 from coverage"));
  const rows = await db.query("select from_block, to_block, verification, merged_from from coverage order by 1");
  assert.deepEqual(rows.map(Object.values), [
    [1, 100, "checked", [first, second]],
    [101, 102, "bloom", null],
    [103, 10_000, "checked", [first, second]],
    [10_001, 20_000, "checked", [first, second, liar]],
    [20_001, 25_500, "checked", [first, second]],
    [25_503, 30_000, "checked", [first, second]],
  ]);

  await db.query("update events set data = 'wrong' where block_number between 10001 and 20000");
  await db.query("update rpcs set doubted_up_to = 'bloom' where id = $1", [liar]);
  manners.release();
  // The liar may have served the two stalled blocks too.
  assert.match(assertStatus(await run.finished, 0).stderr, /fetching 10,00[02] blocks again/);
  assert.deepEqual(await rangesIn(db, "coverage"), [[1, 30_000]]);
  await assertStored(1, 30_000);
});
