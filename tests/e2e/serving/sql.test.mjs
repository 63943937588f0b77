// POST /api/sql, with each known way out of a read-only transaction.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { ANY_PORT, apiOf } from "../../support/api.mjs";
import { assertStatus, REPOSITORY, runEthidx, startEthidx } from "../../support/ethidx.mjs";
import { startNode } from "../../support/mocks/node.mjs";
import { database } from "../../support/postgres.mjs";
import { setUp, tokenChain } from "../../support/rigs/rig.mjs";
import { tempFolder } from "../../support/temp-folder.mjs";
import { waitUntil } from "../../support/wait.mjs";

const ENDLESS = "select count(*) from events a, events b, events c, events d, events e";
const asking = (api) => (query, params) => api.expect(200, "POST", "/api/sql", { query, params });

describe("SQL over HTTP", () => {
  const endings = [];
  let rig, api, sql;
  const refuses = (cause, query, params) => api.refuses(400, cause, "POST", "/api/sql", { query, params });
  const atWork = () => rig.db.value("select count(*) from pg_stat_activity where usename = 'web' and state <> 'idle'");
  before(async () => {
    rig = await setUp({ after: (end) => endings.push(end) });
    await rig.index(1, 60, "--projection", "erc20", "--partial");
    const reader = (await rig.succeed(["reader", "web"])).stdout.trim();
    api = await apiOf(rig.start(["serve", ...ANY_PORT, "--reader-db", reader]));
    sql = asking(api);
  });
  after(() => Promise.all(endings.map((end) => end())));

  test("gives columns and rows, with exact numbers", async () => {
    const query = `select 2::numeric ^ 255 as n, 1 as n, '\\xab'::bytea, array[1.5], '{"a": [true]}'::jsonb, null,
                          to_timestamp(0), $1::text, $2::bigint + 1, 2 = any($3), $4::boolean; -- the end`;
    const { columns, rows, truncated } = await sql(query, ["it's", 41, [1, 2], null]);
    assert.deepEqual(columns.slice(0, 3), [{ name: "n", type: "numeric" }, { name: "n", type: "integer" }, { name: "bytea", type: "bytea" }]);
    assert.match(rows[0][0], new RegExp(`^${2n ** 255n}(\\.0+)?$`));
    assert.deepEqual(rows[0].slice(1), [1, "0xab", ["1.5"], { a: [true] }, null, "1970-01-01T00:00:00+00:00", "it's", 42, true, null]);
    assert.equal(truncated, false);
  });

  for (const query of [
    "select t.holder, units(sum(t.balance), 6)::text from erc20_balances t group by 1 order by 2, 1",
    `select extract(day from block_timestamp)::int, "to" like '0x%', substring("from" from 3 for 4), trim(' a '),
            (rank() over (order by value))::int from decoded.erc20_transfer order by block_number desc, log_index -- end`,
    "with recursive n (i) as (values (1) union all select i + 1 from n where i < 5) table n",
    "select c.name, s.name as stream from chains c join streams s using (chain_id) where not exists (select from gaps)",
  ]) {
    test(`gives what PostgreSQL does: ${query.slice(0, 50)}`, async () => {
      const expected = await rig.db.query(query);
      assert.ok(expected.length > 0);
      assert.deepEqual((await sql(query)).rows, expected.map(Object.values));
    });
  }

  test("every recipe passes the guard", async () => {
    const recipes = [...readFileSync(join(REPOSITORY, "docs/guides/recipes.md"), "utf8").matchAll(/```sql\n([^`]*)```/g)];
    assert.ok(recipes.length > 3);
    for (const [, query] of recipes) {
      const { status, body } = await api.send("POST", "/api/sql", { query });
      if (status !== 200) assert.match(body.error.message, /^relation "(decoded.uniswap\w+|sales)" does not exist/);
    }
  });

  for (const [query, cause] of [
    ["select set_config('role', 'postgres', false), query_to_xml('select * from rpc_secrets', true, true, '')", /set_config is not allowed/],
    ["select query_to_xml('select 1', true, true, '')", /query_to_xml is not allowed/],
    ["select * from ts_stat('select pg_advisory_lock(1)::text::tsvector')", /ts_stat is not allowed/],
    ["commit; set default_transaction_read_only = off", /one statement/],
    ["select 1; delete from events", /one statement/],
    ["select 1) as own; delete from events; --", /syntax error/],
    ["select '\\'; delete from events; --'", /one statement/],
    ["with gone as (delete from events returning 1) select * from gone", /only a SELECT/],
    ["select * into copied from events", /only a SELECT/],
    ["select * from events for share", /may not lock/],
    ["lock events", /only a SELECT/],
    ["explain analyze select 1", /only a SELECT/],
    ["do $$ begin end $$", /only a SELECT/],
    ["copy events to program 'true'", /only a SELECT/],
    ["notify ethidx", /only a SELECT/],
    ["set work_mem = '100GB'", /only a SELECT/],
    ["select set_config('statement_timeout', '0', false)", /set_config is not allowed/],
    ["select pg_catalog.set_config('work_mem', '100GB', false)", /set_config is not allowed/],
    ["select\n\npg_advisory_lock(1)", /pg_advisory_lock is not allowed \(line 3\)/],
    ['select U&"pg\\005fadvisory_lock"(1)', /pg_advisory_lock is not allowed/],
    ["select (1::bigint).pg_advisory_lock", /pg_advisory_lock is not allowed/],
    ["select n.pg_advisory_lock from generate_series(1::bigint, 1) n", /pg_advisory_lock is not allowed/],
    ["select ('data_directory'::text).current_setting", /current_setting is not allowed/],
    ["select 1 order by (select sum(1) filter (where pg_try_advisory_lock(1)))", /pg_try_advisory_lock is not allowed/],
    ["select lo_create(0)", /lo_create is not allowed/],
    ["select pg_logical_emit_message(false, 'a', 'b')", /not allowed/],
    ["select pg_notify('ethidx', 'x')", /pg_notify is not allowed/],
    ["select pg_terminate_backend(1)", /not allowed/],
    ["select other.count(1)", /other.count is not allowed/],
    ["select * from xmltable('/' passing '<a/>' columns a text)", /construct RangeTableFunc/],
    ["select query from pg_stat_activity", /system tables/],
    ["select * from information_schema.tables", /system tables/],
    ["select * from rpc_secrets", /permission denied/],
    ["select * from rpcs", /permission denied/],
    ["select message from failures", /permission denied/],
    ["select follow_reason from chains", /permission denied/],
    ["select files from projections", /permission denied/],
    ["", /one statement/],
    ["select 1\u0000; x", /NUL/],
    ["select 'éééééé',\nfrom events", /syntax error.*\(line 2\)/],
    ["select 1,\n\n absent from events", /"absent" does not exist \(line 3\)/],
    ["select 1 / 0", /division by zero/],
    ["select $1::int", /requires 1/],
    [`select 1${"+1".repeat(9990)}`, /nested too deeply/],
    [`select 1${" ".repeat(20_000)}`, /over 20,000 bytes/],
  ]) {
    test(`refuses ${JSON.stringify(query.slice(0, 70))}`, async () => {
      await refuses(cause, query);
      const held = "select count(*) from pg_locks join pg_stat_activity using (pid) where usename = 'web'";
      await waitUntil("no lock is left", async () => (await rig.db.value(held)) === 0);
    });
  }

  test("refuses a body of another shape", async () => {
    for (const body of ["select 1", [], { sql: "select 1" }, { query: "select 1", params: 1 }, { query: "select 1", limit: 1 }]) {
      await api.refuses(400, /the body must be JSON like/, "POST", "/api/sql", body);
    }
    await api.refuses(400, /send it as a string/, "POST", "/api/sql", '{"query": "select $1", "params": [100000000000000000001]}');
  });

  test("rows and bytes are bounded", async () => {
    const sizeOf = async (query) => sql(query).then(({ rows, truncated }) => [rows.length, truncated]);
    assert.deepEqual(await sizeOf("select generate_series(1, 10000)"), [10000, false]);
    assert.deepEqual(await sizeOf("select generate_series(1, 1000000000)"), [10000, true]);
    assert.deepEqual(await sizeOf("select repeat('x', 1000000) from generate_series(1, 100)"), [8, true]);
    assert.deepEqual(await sizeOf("select repeat('x', n) from unnest('{1, 20000000, 1}'::int[]) n"), [1, true]);
    assert.deepEqual(await sizeOf("select from chains"), [1, false]);
  });

  test("two run at once, each for ten seconds, while the rest of the API and indexing go on", async () => {
    const slow = [1, 2].map(() => api.refuses(503, /time limit/, "POST", "/api/sql", { query: ENDLESS }));
    await waitUntil("both run", async () => (await atWork()) === 2);
    await api.refuses(503, /2 slow requests/, "POST", "/api/sql", { query: "select 1" });
    assert.equal((await api.get("/api/tables/chains")).rows.length, 1);
    assert.equal((await api.chain()).chain_id, 31337);
    await Promise.all([rig.index(61, 80), ...slow]);
    await waitUntil("both have ended", async () => (await atWork()) === 0);
  });

  test("the login itself can read no secret and write nothing", async () => {
    const own = database(rig.db.url.replace("postgres@", "web@"));
    await assert.rejects(own.query("select set_config('role', 'postgres', false)"), /permission denied/);
    await assert.rejects(own.query("select query_to_xml('select * from rpc_secrets', true, true, '')"), /permission denied/);
    await assert.rejects(own.query("set default_transaction_read_only = off; commit; delete from events"), /permission denied/);
    await assert.rejects(own.query("set temp_file_limit = -1"), /permission denied/);
    assert.equal(await own.value("show temp_file_limit"), "1GB");
  });

  test("with no login, or one that can do more than read, no SQL runs", async () => {
    await rig.db.query("create role nosy login; grant select on rpcs to nosy; create role joiner login in role pg_monitor");
    const as = (role) => ["--reader-db", rig.db.url.replace("postgres@", `${role}@`)];
    for (const [flags, cause] of [
      [[], /make one with `ethidx reader NAME`/],
      [as("postgres"), /is a superuser/],
      [as("nosy"), /can read rpcs/],
      [as("joiner"), /is a member of pg_monitor/],
      [["--reader-db", rig.db.url.replace("postgres@", "web@").replace(/\w+$/, "postgres")], /does not see ethidx's tables/],
    ]) {
      const other = await apiOf(rig.start(["serve", ...ANY_PORT, ...flags]));
      await other.refuses(503, cause, "POST", "/api/sql", { query: "select 1" });
    }
  });
});

test("the private cluster needs no login, and a query cannot take its memory", async (t) => {
  const [node, place] = [await startNode(tokenChain()), ["--data-dir", tempFolder().path]];
  const run = startEthidx(["--from", 1, "--rpc", node.url, ...place, ...ANY_PORT]);
  t.after(() => (run.kill("SIGTERM"), run.finished));
  const api = await apiOf(run);
  const sql = asking(api);
  assert.deepEqual((await sql("select current_user")).rows, [["ethidx_api"]]);
  const count = { query: "select count(*) > 0 from decoded.erc20_transfer" };
  await waitUntil("a view that is made later can be read", async () => (await api.send("POST", "/api/sql", count)).body.rows?.[0][0]);
  await api.refuses(400, /out of memory/, "POST", "/api/sql", { query: "select length(repeat('x', 900000000))" });
  await sql("select 1");
  const own = "copy (select pid from pg_stat_activity where usename = 'ethidx_api' order by backend_start desc limit 1) to stdout";
  const pid = assertStatus(await runEthidx(["sql", own, ...place]), 0).stdout.trim();
  const NICE = 16;
  assert.equal(readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ")[NICE], "19");
  assert.match(readFileSync(`/proc/${pid}/status`, "utf8"), /^Cpus_allowed_list:\s+\d+$/m);
  assert.doesNotMatch(run.stderr, /warning|error/);
});
