// A database that any release made opens whole, and a run goes on from it.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { gunzipSync } from "node:zlib";
import { DUMPED_BLOCKS, setUpScenario } from "../../released/scenario.mjs";
import { assertEventsEqual } from "../../support/events-table.mjs";
import { TOKENS } from "../../support/mocks/logs.mjs";
import { fetchesBlock } from "../../support/mocks/manners.mjs";
import { marketLines } from "../../support/marketplace.mjs";
import { runScript } from "../../support/postgres.mjs";
import { assertTrail, balancesAfter, storedBalances } from "../../support/projections.mjs";
import { assertTransactionsStored } from "../../support/transactions-table.mjs";

const FOLDER = new URL("../../released/", import.meta.url);
const DUMPS = readdirSync(FOLDER).filter((name) => name.endsWith(".sql.gz"));
const USERS_READ = `chains streams coverage events transactions aptos_events cursors erc20_balances orders sales trail
  decoded.erc20_transfer`.split(/\s+/);

const restore = (db, name) => runScript(db, ["-f", "-"], gunzipSync(readFileSync(new URL(name, FOLDER))));

/** Returns a function that reads the columns that the relation has now, whatever is added later. */
async function readerOf(db, relation) {
  const [row] = await db.query(`table ${relation}`);
  assert.ok(row, `the dump has no row of ${relation}`);
  const columns = Object.keys(row).map((name) => `"${name}"`);
  return () => db.column(`select row(${columns})::text from ${relation} order by 1`);
}

async function assertEqualToChains({ db, chain, assertStored, gaps }, orders) {
  const logs = chain.expectedLogs(1, chain.head);
  const ofTokens = logs.filter((log) => TOKENS.includes(log.address));
  await assertEventsEqual(db, chain.chainId, logs);
  await assertTransactionsStored({ db, chain }, 1, chain.head);
  await assertStored();
  assert.deepEqual(await gaps(), []);
  await assertTrail(db, ofTokens);
  assert.deepEqual(await storedBalances(db), balancesAfter(ofTokens));
  assert.deepEqual(await marketLines(db, "orders", "id, status"), orders);
}

test("the first release has its dump", () => assert.ok(DUMPS.includes("0.1.0.sql.gz")));

for (const name of DUMPS) {
  test(`${name} keeps its rows when migrated, and a run goes on from it through a reorg`, async (t) => {
    const rig = await setUpScenario(t);
    const { db, chain, node } = rig;
    restore(db, name);
    const readers = await Promise.all(USERS_READ.map((relation) => readerOf(db, relation)));
    const readAll = () => Promise.all(readers.map((read) => read()));
    const released = await readAll();
    await rig.succeed(["migrate"]);
    assert.deepEqual(await readAll(), released);
    await assertEqualToChains(rig, ["1 sold", "2 sold", "3 listing"]);

    chain.reorg(DUMPED_BLOCKS - 5, DUMPED_BLOCKS + 10);
    rig.trade();
    await rig.index();
    await assertEqualToChains(rig, ["1 sold", "2 listing", "3 sold"]);
    assert.deepEqual(await db.column("select note from decoded.ping_ping order by block_number"), ["señal", "later"]);
    assert.ok(!node.calls.some((call) => fetchesBlock(call, 20)), "a stored block was fetched again");
  });
}
