import assert from "node:assert/strict";
import { test } from "node:test";
import { Chain } from "../../support/mocks/chain.mjs";
import { tokenTraffic } from "../../support/mocks/logs.mjs";
import { stallAt } from "../../support/mocks/manners.mjs";
import { setUp, tokenChain } from "../../support/rigs/rig.mjs";
import { assertIndexed, hasRows } from "../../support/stored-state.mjs";
import { waitUntil } from "../../support/wait.mjs";

const indexOn = (db, column) =>
  db.value(
    `select indexrelid::regclass::text from pg_index join pg_partition_tree('events') on relid = indrelid
     where isleaf and pg_get_indexdef(indexrelid, 1, true) = $1`,
    [column],
  );

test("a run across a partition's edge leaves both partitions indexed", async (t) => {
  const edge = 250_000;
  const numbers = Array.from({ length: 21 }, (_, i) => edge - 10 + i);
  const logs = new Map(numbers.map((number) => [number, tokenTraffic()(number, 0)]));
  const chain = new Chain({ chainId: 1, head: 300_000, sparse: true, logs });
  for (const number of numbers) chain.at(number);
  const { db, index, assertStored } = await setUp(t, { chain });
  await index(edge - 10, edge + 10);
  await assertStored(edge - 10, edge + 10);
  assert.equal(await db.value("select count(distinct tableoid) from events"), 2);
  await assertIndexed(db);
});

test("the rerun of a killed run builds the indexes that were put off", async (t) => {
  const stall = stallAt(990);
  const { db, start, index } = await setUp(t, { chain: tokenChain({ head: 1100 }), manners: stall });
  const run = start(["--from", 1, "--to", 1000]);
  await waitUntil("the run is under way", () => stall.reached && hasRows(db));
  run.kill("SIGKILL");
  assert.equal((await run.finished).signal, "SIGKILL");
  stall.release();
  await index(1, 1000);
  await assertIndexed(db);
});

test("a run with nothing to fetch mends a missing and an invalid index", async (t) => {
  const { db, index } = await setUp(t);
  await index(1, 50);
  await db.query(`drop index ${await indexOn(db, "transaction_hash")}`);
  const invalid = await indexOn(db, "contract_address");
  await db.query("update pg_index set indisvalid = false where indexrelid = $1::regclass", [invalid]);
  await assert.rejects(assertIndexed(db));
  await index(1, 50);
  await assertIndexed(db);
});
