// What the database must hold once the faults have ended.
import assert from "node:assert/strict";
import { decodedEvents } from "../support/events-table.mjs";
import { matches } from "../support/honest-answers.mjs";
import { addressIn, assertTrail, balancesAfter, cursorsOf, storedBalances } from "../support/projections.mjs";
import { rangesIn } from "../support/stored-state.mjs";
import { searchOf } from "./scenario.mjs";

const wants = (stream) => (log) => Number(log.blockNumber) >= stream.from && matches(log, searchOf(stream));

async function assertCoverage({ rig: { db }, streams, scenario }, last) {
  const first = Math.min(...Object.values(streams).map(({ from }) => from));
  assert.deepEqual(await rangesIn(db, "coverage"), [[first, last]], "coverage");
  for (const [name, { from }] of Object.entries(streams)) {
    const wanted = await db.value("select wanted::text from streams where name = $1", [name]);
    assert.equal(wanted, `{[${from},${last + 1})}`, `the blocks that ${name} wants`);
  }
  assert.deepEqual(await db.query("table gaps"), []);
  assert.deepEqual(await db.query("table dead_tasks"), []);
  if (scenario.verify === "receipts")
    assert.deepEqual(await db.column("select distinct verification::text from coverage"), ["receipts"]);
}

async function assertEvents({ rig, streams }, logs) {
  const wanted = logs.filter((log) => Object.values(streams).some((stream) => wants(stream)(log)));
  await rig.assertLogs(wanted);
  assert.deepEqual(
    (await decodedEvents(rig.db)).map(({ params }) => params),
    wanted.map(({ topics, data }) => [addressIn(topics[1]), addressIn(topics[2]), String(BigInt(data))]),
  );
}

async function assertProjections({ rig: { db }, streams }, logs, last) {
  for (const name of ["balances", "trail"]) assert.deepEqual(await cursorsOf(db, name), { main: last }, name);
  const applied = logs.filter(wants(streams.main));
  assert.deepEqual(await storedBalances(db, "balances"), balancesAfter(applied));
  await assertTrail(db, applied);
}

export async function assertTruth(world) {
  const last = world.scenario.follows ? world.chain.head : world.scenario.chain.head;
  const logs = world.chain.expectedLogs(1, last);
  await assertCoverage(world, last);
  await assertEvents(world, logs);
  await assertProjections(world, logs, last);
}
