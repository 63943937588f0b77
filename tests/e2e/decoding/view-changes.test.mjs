import assert from "node:assert/strict";
import { test } from "node:test";
import pg from "pg";
import { Chain } from "../../support/mocks/chain.mjs";
import { assertStatus } from "../../support/ethidx.mjs";
import { eventLog, HOLDERS, TOKENS } from "../../support/mocks/logs.mjs";
import { stallAt } from "../../support/mocks/manners.mjs";
import { setUp, tokenChain } from "../../support/rigs/rig.mjs";
import { holdOpen, parameterColumns, viewsIn } from "../../support/views.mjs";
import { waitUntil } from "../../support/wait.mjs";

const [POOL] = TOKENS;
const [ALICE, BOB] = HOLDERS;
const RIGHT = "Linked(address indexed source, address target)";
const WRONG = "Linked(address a, address indexed b)";

async function setUpPool(t) {
  const logs = new Map([[3, [eventLog(POOL, RIGHT, [ALICE, BOB]), eventLog(BOB, RIGHT, [BOB, BOB])]]]);
  const rig = await setUp(t, { chain: new Chain({ logs }) });
  const indexWith = (...events) =>
    rig.index(1, 5, "--address", POOL, "--abi", rig.folder.write("pool.txt", events.join("\n")));
  const columns = async (view) => (await parameterColumns(rig.db, `decoded.${view}`)).map(([name]) => name);
  return { ...rig, indexWith, columns };
}

test("a corrected ABI replaces its views, which keep their names and grants", async (t) => {
  const { db, indexWith, columns } = await setUpPool(t);
  await indexWith(WRONG, "Fee(uint8 low)", "Fee(uint8 low, uint8 high)", "Typed(uint8 n)", "Gone()");
  await db.query("create role analyst; grant usage on schema decoded to analyst");
  await db.query("grant select on decoded.pool_linked to analyst");

  await indexWith("Fee(uint8 low, uint8 high)", "Typed(bool yes)", RIGHT, "GONE(bool other)");
  assert.deepEqual(await viewsIn(db), ["pool_fee_2", "pool_gone_2", "pool_linked", "pool_typed"]);
  assert.deepEqual(await columns("pool_fee_2"), ["low", "high"]);
  assert.deepEqual(await columns("pool_typed"), ["yes"]);
  const asAnalyst = new pg.Client(db.url);
  await asAnalyst.connect();
  t.after(() => asAnalyst.end());
  await asAnalyst.query("set role analyst");
  const { rows } = await asAnalyst.query("select source, target from decoded.pool_linked");
  assert.deepEqual(rows, [{ source: ALICE, target: BOB }]);
});

test("the user's own relations are never dropped", async (t) => {
  const { db, folder, index, indexWith, succeed, columns } = await setUpPool(t);
  await db.query("create schema decoded; create view decoded.pool_mine as select 7 as mine");
  const first = await indexWith(WRONG, "Mine(uint8 n)", "Gone()");
  assert.match(first.stderr, /decoded\.pool_mine is not ethidx's.*Mine of the ABI pool/);
  await db.query(`create view report as select a from decoded.pool_linked;
                  create view other_report as select * from decoded.pool_gone`);

  const { stderr } = await indexWith(RIGHT);
  assert.match(stderr, /decoded\.pool_linked no longer matches its ABI.*view report depends/);
  assert.match(stderr, /decoded\.pool_gone no longer matches its ABI.*view other_report depends/);
  assert.deepEqual(await viewsIn(db), ["pool_gone", "pool_linked", "pool_mine"]);
  assert.equal(await db.value("select mine from decoded.pool_mine"), 7);

  await db.query("drop view report, other_report");
  await succeed(["redecode"]);
  assert.deepEqual(await viewsIn(db), ["pool_linked", "pool_mine"]);
  assert.deepEqual(await columns("pool_linked"), ["source", "target"]);

  // A change that keeps the columns goes through beneath a view of the user's.
  await db.query("create view report as select source from decoded.pool_linked");
  await index(1, 5, "--address", BOB, "--abi", folder.write("pool.txt", RIGHT));
  assert.deepEqual(await db.column("select source from report order by 1"), [ALICE, BOB].sort());
});

test("a long reader delays only the view that it reads", async (t) => {
  const { db, indexWith, succeed, columns } = await setUpPool(t);
  await indexWith(WRONG);
  const release = await holdOpen(t, db, "select from decoded.pool_linked");
  assert.match((await indexWith(RIGHT, "Added()")).stderr, /decoded\.pool_linked is out of date/);
  assert.deepEqual(await viewsIn(db), ["pool_added", "pool_linked"]);
  await release();
  await succeed(["redecode"]);
  assert.deepEqual(await columns("pool_linked"), ["source", "target"]);
});

test("a role that cannot create the schema gets one warning, and its rows", async (t) => {
  const { db, index, assertStored } = await setUp(t);
  await db.query("create role modest login; grant create on schema public to modest");
  const asModest = ["--db", db.url.replace("postgres@", "modest@")];
  const { stdout, stderr } = await index(1, 20, ...asModest);
  assert.equal(stderr.match(/cannot make the typed views \(permission denied.*"decoded"/g).length, 1);
  assert.match(stdout, /select .* from events where/);
  await assertStored(1, 20);

  await db.query("create schema decoded; grant usage, create on schema decoded to modest");
  await index(1, 20, ...asModest);
  assert.deepEqual(await viewsIn(db), ["erc20_approval", "erc20_transfer"]);
});

test("views appear while a run goes on", async (t) => {
  const stall = stallAt(990);
  const { db, start } = await setUp(t, { chain: tokenChain({ head: 1100 }), manners: stall });
  const run = start(["--from", 1, "--to", 1000]);
  await waitUntil("the views are there", async () => (await viewsIn(db)).length === 2);
  assert.ok(run.running);
  stall.release();
  assertStatus(await run.finished, 0);
});
