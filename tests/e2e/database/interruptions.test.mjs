import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { assertStatus } from "../../support/ethidx.mjs";
import { assertEventsEqual } from "../../support/events-table.mjs";
import { stallAt } from "../../support/mocks/manners.mjs";
import { postgres } from "../../support/postgres.mjs";
import { seededRandom } from "../../support/random.mjs";
import { setUp, tokenChain } from "../../support/rigs/rig.mjs";
import { assertIndexed, hasRows, hasTable, rangesIn } from "../../support/stored-state.mjs";
import { waitUntil } from "../../support/wait.mjs";

const LAST = 1500;
const WHOLE_RANGE = ["--from", 1, "--to", LAST];
const KILLS = 12;
const chain = tokenChain({ head: LAST + 100 });

const OTHER_SESSIONS = `from pg_stat_activity
  where datname = current_database() and backend_type = 'client backend' and pid <> pg_backend_pid()`;

/** Returns how many blocks are covered. */
async function assertRowsMatchCoverage(db) {
  // A killed client's last commit may still be on its way.
  await waitUntil(
    "its sessions end",
    async () => (await db.value(`select count(*) ${OTHER_SESSIONS}`)) === 0,
  );
  if (!(await hasTable(db, "coverage"))) return 0;
  const ranges = await rangesIn(db, "coverage");
  await assertEventsEqual(
    db,
    chain.chainId,
    ranges.flatMap(([from, to]) => chain.expectedLogs(from, to)),
  );
  return ranges.reduce((sum, [from, to]) => sum + to - from + 1, 0);
}

/** A run that has stored some blocks and waits for a reply. */
async function runInProgress(t) {
  const stall = stallAt(LAST - 10);
  const rig = await setUp(t, { chain, manners: stall });
  const running = rig.start(WHOLE_RANGE);
  await waitUntil("the run is under way", async () => stall.reached && (await hasRows(rig.db)));
  return { ...rig, running, release: stall.release };
}

test("after kill -9 at random moments the rows are those of the covered blocks", async (t) => {
  const { db, node, start, index, assertStored } = await setUp(t, { chain });
  const random = seededRandom("kills");
  const covered = [];
  chain.at(chain.head);
  for (let round = 0; round < KILLS; round++) {
    // The first rounds strike during start-up, the others after some blocks have been asked for.
    const blocksFirst = round < 3 ? 0 : 1 + random.below(LAST / 5);
    const blocksAsked = () => node.fetches().reduce((sum, { blocks: [from, to] }) => sum + to - from + 1, 0);
    node.calls.length = 0;
    const run = start(WHOLE_RANGE);
    await waitUntil("the moment comes", () => !run.running || blocksAsked() >= blocksFirst);
    await sleep(random.below(round < 3 ? 150 : 40));
    run.kill("SIGKILL");
    const result = await run.finished;
    if (result.signal !== "SIGKILL") assertStatus(result, 0);
    covered.push(await assertRowsMatchCoverage(db));
  }
  assert.ok(
    covered.some((blocks) => blocks > 0 && blocks < LAST),
    `no kill struck midway: ${covered}`,
  );
  await index(1, LAST);
  await assertStored(1, LAST);
  await assertIndexed(db);
});

for (const [signal, status] of [
  ["SIGINT", 130],
  ["SIGTERM", 143],
]) {
  test(`${signal} ends a run with ${status} while replies are due, and a rerun completes`, async (t) => {
    const { db, running, release, index, assertStored } = await runInProgress(t);
    running.kill(signal);
    assertStatus(await running.finished, status);
    assert.ok((await assertRowsMatchCoverage(db)) < LAST);
    assert.equal(await db.value("select count(*) from consumer_metrics where status = 'processing'"), 0);
    release();
    await index(1, LAST);
    await assertStored(1, LAST);
    await assertIndexed(db);
  });
}

for (const [what, end] of [
  ["crash", "crash"],
  ["restart", "stop"],
]) {
  test(`a run rides out a ${what} of PostgreSQL`, async (t) => {
    const { db, running, release, assertStored } = await runInProgress(t);
    const cluster = await postgres();
    await cluster[end]();
    try {
      release();
      const noticed = () => /warn.*(database|postgres)/i.test(running.stderr);
      await waitUntil("ethidx reports the outage", () => noticed() || !running.running);
    } finally {
      await cluster.start();
    }
    assertStatus(await running.finished, 0);
    await assertStored(1, LAST);
    await assertIndexed(db);
  });
}
