// What the database must hold once the faults have ended.
import assert from "node:assert/strict";
import { decodedEvents } from "../support/events-table.mjs";
import { matches } from "../support/mocks/honest-answers.mjs";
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

/** An edit leaves the rows of the stream as it was, in the blocks that it had stored. */
async function retiredRanges(db) {
  const rows = await db.query("select * from streams s join coverage on stream_id = s.id where retired");
  return rows.map(({ from_block, to_block, addresses, topics_0, topics_1 }) => (log) => {
    const number = Number(log.blockNumber);
    return from_block <= number && number <= to_block && matches(log, { address: addresses, topics: [topics_0, topics_1] });
  });
}

async function assertEvents({ rig, streams }, logs) {
  const takers = [...Object.values(streams).map(wants), ...(await retiredRanges(rig.db))];
  const wanted = logs.filter((log) => takers.some((takes) => takes(log)));
  await rig.assertLogs(wanted);
  assert.deepEqual(
    (await decodedEvents(rig.db)).map(({ params }) => params),
    wanted.map(({ topics, data }) => [addressIn(topics[1]), addressIn(topics[2]), String(BigInt(data))]),
  );
}

async function assertProjections({ rig: { db }, streams }, logs, last) {
  assert.deepEqual(await cursorsOf(db, "trail"), { main: last });
  assert.deepEqual(await cursorsOf(db, "balances"), { main: last, ...(streams.main.event && { "main:deposits": last }) });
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

/** The next write of a block deletes its stream's rows first, so what a reorg leaves must be seen at once. */
export async function watchReorgs(db) {
  await db.query(`
    create table left_by_reorgs (block_number bigint);
    create function note_rows_left() returns trigger language plpgsql set search_path from current as $$ begin
      insert into left_by_reorgs select distinct block_number from events where block_number between new.from_block and new.to_block;
      return null;
    end $$;
    create trigger rows_left after insert on changes for each row when (new.kind = 'reorg') execute function note_rows_left()`);
}

/** Faults that the run has made up for, so that the rows do not show them. */
export async function assertNothingAmiss({ rig, nodes, scenario, hasForkedDeeply, hasStuck, hasLied }) {
  assert.deepEqual(await rig.db.column("table left_by_reorgs"), [], "blocks whose rows a reorg left");
  // An answer from before a deep fork cannot be told from a lie.
  if (hasForkedDeeply || hasStuck) return;
  for (const [index, node] of nodes.entries()) {
    if (index === scenario.liar && hasLied) continue;
    const { lies, last_error } = await rig.rowOf(node);
    assert.equal(lies, 0, `node ${index} is honest, and was blamed: ${last_error}`);
  }
}
