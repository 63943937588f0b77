import assert from "node:assert/strict";
import { test } from "node:test";
import pg from "pg";
import { assertComplaint, assertStatus } from "../../support/ethidx.mjs";
import { assertEventsEqual } from "../../support/events-table.mjs";
import * as flyway from "../../support/flyway.mjs";
import { setUp } from "../../support/rigs/rig.mjs";
import { hasTable } from "../../support/stored-state.mjs";
import { waitUntil } from "../../support/wait.mjs";

const FLYWAY_LOCK_OF_PUBLIC = 77433833903597;
const BASELINE = "<< Flyway Baseline >>";

const validatedPart = ({ version, description, type, script, checksum }) => ({
  version,
  description,
  type,
  script,
  checksum,
});

async function migrateAsFlyway(db) {
  await flyway.createHistory(db);
  await flyway.applyMigrations(db);
}

test("the tests' own checksum gives Flyway's known values", () => {
  const texts = [
    "alter table migrations.test_table\nadd added_column varchar(16);",
    "\ufeffSELECT 1;\r\n",
    "",
  ];
  assert.deepEqual(texts.map(flyway.checksum), [-604825677, 78787420, 0]);
});

test("migrate writes the history that Flyway would, once", async (t) => {
  const { db, succeed } = await setUp(t);
  await succeed(["migrate"]);
  const rows = await flyway.history(db);
  assert.deepEqual(rows.map(validatedPart), flyway.MIGRATIONS);
  assert.ok(rows.every((row, i) => row.success && row.installed_rank === i + 1));
  await succeed(["migrate"]);
  assert.deepEqual(await flyway.history(db), rows);
});

test("a database that Flyway migrated is adopted", async (t) => {
  const { db, index, assertStored } = await setUp(t);
  await migrateAsFlyway(db);
  const rows = await flyway.history(db);
  await index(1, 20);
  await assertStored(1, 20);
  assert.deepEqual(await flyway.history(db), rows);
});

test("a schema that Flyway created, with its SCHEMA row, is adopted", async (t) => {
  const { chain, db, index } = await setUp(t);
  await db.query("create schema idx");
  await flyway.createHistory(db, "idx");
  const created = { rank: 0, description: "<< Flyway Schema Creation >>", type: "SCHEMA", script: '"idx"' };
  await flyway.addHistoryRow(db, created, "idx");
  await flyway.applyMigrations(db, "idx");
  await index(1, 20, "--schema", "idx");
  await assertEventsEqual(db, chain.chainId, chain.expectedLogs(1, 20), { schema: "idx" });
});

for (const appliedBy of ["Flyway", "ethidx"]) {
  test(`a baseline at version 0 is adopted, with the migrations applied by ${appliedBy}`, async (t) => {
    const { db, index, assertStored } = await setUp(t);
    await db.query("create table invoices (id integer)");
    await flyway.createHistory(db);
    await flyway.addHistoryRow(db, {
      version: "0",
      description: BASELINE,
      type: "BASELINE",
      script: BASELINE,
    });
    if (appliedBy === "Flyway") await flyway.applyMigrations(db);
    await index(1, 20);
    await assertStored(1, 20);
    assert.deepEqual((await flyway.history(db)).slice(1).map(validatedPart), flyway.MIGRATIONS);
  });
}

test("migrate waits while Flyway holds its lock", async (t) => {
  const { db, start } = await setUp(t);
  const holder = new pg.Client(db.url);
  await holder.connect();
  t.after(() => holder.end());
  const { rows } = await holder.query("select pg_backend_pid() as pid, pg_advisory_lock($1)", [
    FLYWAY_LOCK_OF_PUBLIC,
  ]);
  const migrating = start(["migrate"]);
  const waiters =
    "select 1 from pg_stat_activity where query ~* 'advisory' and pid not in ($1, pg_backend_pid())";
  await waitUntil("ethidx asks for the lock", () => !migrating.running || db.value(waiters, [rows[0].pid]));
  assert.equal(await hasTable(db, "events"), false);
  await holder.query("select pg_advisory_unlock_all()");
  assertStatus(await migrating.finished, 0);
  assert.equal(await hasTable(db, "events"), true);
});

const FOREIGN_EVENTS = "create table events (id serial, title text); insert into events values (1, 'party')";
const afterFlyway = (change) => async (db) => {
  await migrateAsFlyway(db);
  await change(db);
};
const NEWER = { version: "999", description: "later", type: "SQL", script: "V999__later.sql", checksum: 1 };

const REFUSED = {
  "a changed checksum": {
    prepare: afterFlyway((db) => db.query("update flyway_schema_history set checksum = checksum # 1")),
    says: [/checksum/, /--schema|repair/],
  },
  "a failed migration": {
    prepare: afterFlyway((db) => db.query("update flyway_schema_history set success = false")),
    says: [/failed/, /--schema|repair/],
  },
  "a newer version": {
    prepare: afterFlyway((db) => flyway.addHistoryRow(db, NEWER)),
    says: [/newer/, /upgrade/i],
  },
  "another program's events table": {
    prepare: (db) => db.query(FOREIGN_EVENTS),
    says: [/events/, /--schema/],
  },
  "another program's history": {
    async prepare(db) {
      await db.query(FOREIGN_EVENTS);
      await flyway.createHistory(db);
      await flyway.addHistoryRow(db, { ...NEWER, version: "1", description: "init", script: "V1__init.sql" });
    },
    says: [/--schema/],
  },
};

for (const [what, { prepare, says }] of Object.entries(REFUSED)) {
  test(`a schema with ${what} is refused untouched, with the remedy`, async (t) => {
    const { db, run } = await setUp(t);
    await prepare(db);
    const before = flyway.dump(db);
    assertComplaint(await run(["migrate"]), 1, ...says);
    assertComplaint(await run(["--from", 1, "--to", 20]), 1, ...says);
    assert.equal(flyway.dump(db), before);
  });
}

test("--schema keeps ethidx apart from another program's tables", async (t) => {
  const { chain, db, index } = await setUp(t);
  await db.query(FOREIGN_EVENTS);
  await index(1, 20, "--schema", "ethidx");
  await assertEventsEqual(db, chain.chainId, chain.expectedLogs(1, 20), { schema: "ethidx" });
  assert.deepEqual(await db.column("select tablename from pg_tables where schemaname = 'public'"), [
    "events",
  ]);
  assert.deepEqual(await db.column("select title from public.events"), ["party"]);
});
