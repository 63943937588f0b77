// A change of a projection's tables: readers go on during a backup, and what the user has added is kept.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { describe, test } from "node:test";
import pg from "pg";
import { assertStatus } from "../../support/ethidx.mjs";
import { postgresProgram } from "../../support/postgres.mjs";
import { holdLock, projected, statusOf, writeProjection } from "../../support/projections.mjs";
import { setUpFollower } from "../../support/rigs/follow-rig.mjs";

const WAITS = /cannot be changed until another transaction ends; counts is in use by pg_dump \(process \d+\)/;

const counting = ({ columns = "", tables = "", handler = "" } = {}) => ({
  "tables.sql": `create table counts (token text primary key, events bigint${columns}); ${tables}`,
  "erc20_transfer.batch.sql": `${handler} insert into counts select contract_address, count(*) from batch group by 1
    on conflict (token) do update set events = counts.events + excluded.events`,
});

async function setUp(t, first) {
  const rig = await setUpFollower(t);
  const { db } = rig;
  const define = (parts) => writeProjection(rig.folder, "counts", counting(parts));
  const args = ["--from", 1, "--to", 60, "--rpc", rig.node.url, "--projection", define(first)];
  assertStatus(await rig.run(args), 0);
  const total = await db.value("select sum(events) from counts");

  /** Nobody reads its output, so it stands still with its locks, as a long backup does. */
  async function startBackup() {
    await db.query("create table if not exists a_filler as select repeat('x', 1000) from generate_series(1, 5000)");
    const dump = spawn(postgresProgram("pg_dump"), [db.url], { stdio: ["ignore", "pipe", "ignore"] });
    t.after(() => dump.kill("SIGKILL"));
    // It locks all tables before it writes anything.
    await once(dump.stdout, "readable");
    return () => dump.kill("SIGKILL");
  }

  /** Reads for two seconds. A read fails if it has to wait for any lock at all. */
  async function assertReadable() {
    const reader = new pg.Client(db.url);
    await reader.connect();
    await reader.query("set lock_timeout = 1");
    try {
      for (const end = Date.now() + 2000; Date.now() < end; await reader.query("select pg_sleep(0.05)"))
        assert.equal((await reader.query("select sum(events) from counts")).rows[0].sum, total);
    } finally {
      await reader.end();
    }
  }

  async function assertWaits(run) {
    await rig.logged(run, WAITS);
    await rig.eventually(async () => {
      const { state, reason } = await statusOf(db, "counts");
      assert.equal(state, "waiting");
      assert.match(reason, WAITS);
    });
    await assertReadable();
    assert.ok(run.running);
  }

  return { ...rig, args, define, total, startBackup, assertReadable, assertWaits };
}

// They run one at a time, since a backup locks the tables of every test in the database.
describe("a change of a projection's tables", () => {
  test("a new column waits for a backup, says so, and holds up no reader", async (t) => {
    const rig = await setUp(t);
    const endBackup = await rig.startBackup();
    rig.define({ columns: ", note text default 'new'" });
    const run = rig.start(rig.args);
    await rig.assertWaits(run);
    assert.match(assertStatus(await rig.run(["status"]), 0).stdout, WAITS);
    endBackup();
    assertStatus(await run.finished, 0);
    assert.deepEqual(await rig.db.column("select distinct note from counts"), ["new"]);
    assert.equal((await statusOf(rig.db, "counts")).state, "current");
  });

  test("a rebuild of unchanged tables needs no TRUNCATE, and a drop waits for the backup", async (t) => {
    const rig = await setUp(t);
    const endBackup = await rig.startBackup();
    assert.doesNotMatch(assertStatus(await rig.run(["rebuild", "counts"]), 0).stderr, /waits/);
    const drop = rig.start(["drop", "--projection", "counts", "--yes"]);
    await rig.assertWaits(drop);
    endBackup();
    assertStatus(await drop.finished, 0);
    assert.equal(await rig.db.value("select to_regclass('counts')"), null);
  });

  test("a backup that began during a rebuild delays the swap, and no reader", async (t) => {
    const rig = await setUp(t);
    const release = await holdLock(t, rig.db, 77);
    rig.define({ handler: "select pg_advisory_xact_lock_shared(77) from batch;" });
    const run = rig.follow("--projection", rig.args.at(-1));
    await rig.eventually(async () => assert.ok((await statusOf(rig.db, "counts")).rebuilding));
    const endBackup = await rig.startBackup();
    await release();
    await rig.assertWaits(run);
    endBackup();
    await projected(rig, "counts", 60);
  });

  test("TRUNCATE in the SQL is refused", async (t) => {
    const rig = await setUp(t);
    rig.define({ handler: "truncate counts;" });
    assert.match(assertStatus(await rig.run(rig.args), 2).stderr, /batch.sql: TRUNCATE is not allowed.*use DELETE/);
  });

  test("the user's indexes, comments, views and grants are kept, or named if they do not fit", async (t) => {
    const rig = await setUp(t, { columns: ", old text, kept text", tables: "create index on counts (kept)" });
    const { db } = rig;
    await db.query(`
      create index by_events on counts (events desc) where events > 1; comment on index by_events is 'mine';
      create index by_old on counts (old);
      comment on table counts is 'it''s ours'; comment on column counts.events is 'how many';
      comment on column counts.old is 'gone'; comment on column counts.kept is 'outdated';
      grant select (token) on counts to public;
      create view busy with (security_barrier) as select token, events from counts;
      create view total as select sum(events) from busy;
      comment on view busy is 'a view'; grant select on busy to public`);
    rig.define({ columns: ", kept text, note text", tables: "comment on column counts.kept is 'newer'" });
    const { stderr } = assertStatus(await rig.run(rig.args), 0);
    assert.match(stderr, /does not keep the index `CREATE INDEX by_old .*column "old" does not exist/);
    assert.match(stderr, /does not keep the comment on counts.old: column "old"/);
    assert.equal(stderr.match(/does not keep/g).length, 2);

    const indexes = "select indexrelid::regclass::text from pg_index where indrelid = 'counts'::regclass order by 1";
    assert.deepEqual(await db.column(indexes), ["by_events", "counts_pkey"]);
    const comments = `select description from pg_description
      where objoid = any ('{counts, by_events, busy}'::regclass[]) order by description collate "C"`;
    assert.deepEqual(await db.column(comments), ["a view", "how many", "it's ours", "mine", "newer"]);
    assert.equal(await db.value("table total"), rig.total);
    assert.deepEqual(await db.value("select reloptions from pg_class where oid = 'busy'::regclass"), ["security_barrier=true"]);
    assert.ok(await db.value("select has_table_privilege('public', 'busy', 'select')"));
    assert.ok(await db.value("select has_column_privilege('public', 'counts', 'token', 'select')"));
  });

  test("row security shows no more rows after a change than before, even if a policy no longer fits", async (t) => {
    const rig = await setUp(t, { columns: ", old text" });
    const { db } = rig;
    const reader = `reader_${process.pid}`;
    const token = await db.value("select min(token) from counts");
    await db.query(`
      create role ${reader}; grant usage on schema ${await db.value("select current_schema")} to ${reader};
      grant select on counts to ${reader}; alter table counts enable row level security;
      create policy everyone on counts using (true) with check (events > 0);
      create policy one on counts as restrictive for select to ${reader} using (token = '${token}' and old is null)`);
    const visible = async () => {
      const client = new pg.Client(db.url);
      await client.connect();
      await client.query(`set role ${reader}`);
      const { rows } = await client.query("select token from counts").finally(() => client.end());
      return rows.map((row) => row.token);
    };
    const policies = () => db.query("select * from pg_policies where (schemaname, tablename) = (current_schema, 'counts') order by policyname");
    const before = await policies();
    assert.ok((await db.value("select count(*) from counts")) > 1);

    rig.define({ columns: ", old text, note text" });
    assert.doesNotMatch(assertStatus(await rig.run(rig.args), 0).stderr, /does not keep/);
    assert.deepEqual(await visible(), [token]);
    assert.deepEqual(await policies(), before);

    rig.define();
    assert.match(assertStatus(await rig.run(rig.args), 0).stderr, /does not keep any policy on counts, so row security hides all its rows: column "old"/);
    assert.deepEqual(await visible(), []);
  });

  test("a foreign key that refers to the table is named, and holds the new state back", async (t) => {
    const rig = await setUp(t);
    await rig.db.query("create table notes (token text references counts)");
    rig.define({ columns: ", note text" });
    assert.match(assertStatus(await rig.run(rig.args), 1).stderr, /the foreign key notes_token_fkey of notes cannot be kept .*drop it/);
    await rig.db.query("drop table notes");
    assertStatus(await rig.run(rig.args), 0);
  });

  test("a view that does not fit is never dropped, and holds the new state back", async (t) => {
    const rig = await setUp(t, { columns: ", old text" });
    await rig.db.query("create view mine as select old from counts");
    rig.define();
    const cause = /the view mine cannot be kept over the new tables: column counts.old does not exist; drop it/;
    assert.match(assertStatus(await rig.run(rig.args), 1).stderr, cause);
    assert.ok((await rig.db.query("table mine")).length > 0);
    await rig.db.query("drop view mine");
    assertStatus(await rig.run(rig.args), 0);
  });
});
