// status, drop and sql, on a database that is named.
import assert from "node:assert/strict";
import { test } from "node:test";
import { assertStatus } from "../../support/ethidx.mjs";
import { assertEventsEqual } from "../../support/events-table.mjs";
import { TOKENS } from "../../support/mocks/logs.mjs";
import { startNode } from "../../support/mocks/node.mjs";
import { setUp, tokenChain } from "../../support/rigs/rig.mjs";
import { rangesIn } from "../../support/stored-state.mjs";

test("status names what is covered, the gaps and the endpoints, as text and as JSON", async (t) => {
  const { db, node, index, succeed } = await setUp(t);
  await index(11, 57);
  await index(93, 120);
  await db.query("delete from coverage where from_block >= 93");
  const { stdout } = await succeed(["status"]);
  assert.match(stdout, /coverage +11-57\n +gaps +93-120\n/);
  assert.ok(stdout.includes(`127.0.0.1:${node.port}`), stdout);

  const [{ streams, endpoints, dead_tasks }] = JSON.parse(
    (await succeed(["status", "--json"])).stdout,
  ).chains;
  const pairs = (ranges) => ranges.map((range) => [range.from_block, range.to_block]);
  assert.deepEqual([pairs(streams[0].coverage), pairs(streams[0].gaps)], [[[11, 57]], [[93, 120]]]);
  assert.deepEqual([endpoints.map(({ active }) => active), dead_tasks], [[true], []]);
});

test("drop --from removes rows and coverage from there on, and a rerun fetches them again", async (t) => {
  const { chain, db, index, succeed, assertStored } = await setUp(t);
  await index(1, 100);
  await succeed(["drop", "--chain", chain.chainId, "--from", 61, "--yes"]);
  await assertStored(1, 60);
  assert.deepEqual(await rangesIn(db, "coverage"), [[1, 60]]);
  await index(1, 100);
  await assertStored(1, 100);
});

test("drop removes one chain and leaves the others", async (t) => {
  const { chain, db, index, succeed, assertStored } = await setUp(t);
  const mainnet = await startNode(tokenChain({ chainId: 1 }));
  t.after(mainnet.close);
  await index(1, 30);
  await index(1, 50, "--rpc", mainnet.url);
  await succeed(["drop", "--chain", "ethereum", "--yes"]);
  await assertStored(1, 30);
  assert.deepEqual(await db.column("select distinct chain_id from coverage"), [chain.chainId]);
});

test("drop without --yes removes nothing unless the answer is yes", async (t) => {
  const { chain, db, index, run, assertStored } = await setUp(t);
  await index(1, 30);
  const drop = (input) => run(["drop", "--chain", chain.chainId], { input });
  for (const input of ["", "n\n"]) {
    assert.notEqual((await drop(input)).status, 0);
    await assertStored(1, 30);
  }
  assertStatus(await drop("y\n"), 0);
  await assertEventsEqual(db, chain.chainId, []);
});

test("sql queries the schema in use, and fails when the query does", async (t) => {
  const { chain, index, run, succeed } = await setUp(t);
  await index(1, 30, "--schema", "idx");
  const pasted = "0x" + TOKENS[0].slice(2).toUpperCase();
  const query = `select 'rows=' || count(*) from events where contract_address = addr('${pasted}')`;
  const rows = chain.logsBetween(1, 30).filter((log) => log.address === TOKENS[0]).length;
  assert.match((await succeed(["sql", query, "--schema", "idx"])).stdout, new RegExp(`rows=${rows}\\b`));
  const { stderr } = assertStatus(await run(["sql", "select addr('0x12')", "--schema", "idx"]), 1);
  assert.match(stderr, /not an address/);
});
