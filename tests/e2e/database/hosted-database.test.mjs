// Databases as hosting services set them up: default grants, publications and several hosts.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:net";
import { test } from "node:test";
import { gunzipSync } from "node:zlib";
import { setUpScenario } from "../../released/scenario.mjs";
import { database, postgres, runScript } from "../../support/postgres.mjs";
import { setUp } from "../../support/rigs/rig.mjs";

const RELEASED = gunzipSync(readFileSync(new URL("../../released/0.1.0.sql.gz", import.meta.url)));
const restoreRelease = (db) => runScript(db, ["-f", "-"], RELEASED);

for (const [role, prepare] of Object.entries({ of_new: () => {}, of_upgraded: restoreRelease })) {
  test(`default grants, and later ones, show the role ${role} no endpoint's key`, async (t) => {
    const { db, node, succeed } = await setUp(t);
    await db.query(`create user ${role}; alter default privileges in schema public grant all on tables to ${role}, public`);
    prepare(db);
    await succeed(["--from", 1, "--to", 5, "--rpc", `${node.url}/SECRETKEY`]);
    const anonymous = database(db.url.replace("//postgres@", `//${role}@`));
    assert.ok((await anonymous.value("select count(*) from events")) > 0);
    await assert.rejects(anonymous.query("table rpc_secrets"), /permission denied/);
    await db.query(`grant select on all tables in schema public to ${role}`);
    assert.deepEqual(await anonymous.query("table rpc_secrets"), []);
  });
}

test("under a publication of all tables, a release's database migrates and every table can change", async (t) => {
  const { db, chain, index } = await setUpScenario(t);
  restoreRelease(db);
  await db.query("create publication everything for all tables");
  chain.reorg(chain.head - 5, chain.head + 10);
  await index();
  const tables = await db.query(`
    select relname, relreplident = 'f' or exists (
             select from pg_index where indrelid = c.oid and (indisreplident or indisprimary and relreplident = 'd')
           ) as has_identity
    from pg_publication_tables join pg_class c on c.oid = format('%I.%I', schemaname, tablename)::regclass`);
  assert.ok(tables.some(({ relname }) => relname === "erc20_balances"));
  assert.deepEqual(tables.filter((table) => !table.has_identity), []);
});

test("a silent first host is given up for the second, and not tried for every connection", async (t) => {
  const { db, index, assertStored } = await setUp(t);
  const sockets = [];
  const silent = createServer((socket) => sockets.push(socket.on("error", () => {}))).listen(0, "127.0.0.1");
  await once(silent, "listening");
  t.after(() => (sockets.forEach((socket) => socket.destroy()), silent.close()));
  await index(1, 20, "--db", db.url.replace("@", `@127.0.0.1:${silent.address().port},`) + "?connect_timeout=2");
  await assertStored(1, 20);
  assert.ok(sockets.length >= 1 && sockets.length <= 3, `the silent host was tried ${sockets.length} times`);
});

test("sql --url has nothing percent-encoded where SQLAlchemy would not decode it", async (t) => {
  const { db, succeed } = await setUp(t);
  await db.query(`create database "my db"`);
  const [folder, { port }] = [await db.value("show unix_socket_directories"), await postgres()];
  const urlFor = async (location) => (await succeed(["sql", "--url", "--db", location])).stdout.trim();
  assert.equal(await urlFor(db.url), db.url);
  const url = new URL(await urlFor(`host=${folder} port=${port} user=postgres dbname='my db'`));
  assert.equal(url.host + url.pathname, "/");
  assert.deepEqual(Object.fromEntries(url.searchParams), { host: folder, port: `${port}`, user: "postgres", dbname: "my db" });
  assert.match((await succeed(["sql", "select current_database()", "--db", url.href])).stdout, /my db/);
});

test("units() is exact, and an upgrade leaves a function of the user's with that name", async (t) => {
  const [fresh, upgraded] = [await setUp(t), await setUp(t)];
  await fresh.succeed(["migrate"]);
  const most = String(2n ** 256n - 1n);
  const AMOUNTS = [
    ["12345678901234567890123", 18, "12345.678901234567890123"],
    [most, 77, `${most[0]}.${most.slice(1)}`],
    ["-1", 255, `-0.${"0".repeat(254)}1`],
    ["1500000", 6, "1.5"],
    ["1200", 0, "1200"],
    ["1", null, null],
  ];
  for (const [amount, decimals, whole] of AMOUNTS)
    assert.equal(await fresh.db.value("select units($1, $2)", [amount, decimals]), whole);

  restoreRelease(upgraded.db);
  await upgraded.db.query("create function units(numeric, integer) returns numeric return 7");
  await upgraded.succeed(["migrate"]);
  assert.equal(await upgraded.db.value("select units(1, 1)"), "7");
});

test("an upgrade masks the keys in host names that were stored", async (t) => {
  const { db, succeed } = await setUp(t);
  restoreRelease(db);
  await db.query(`update rpcs set name = '5f0c1e7a9b3d4c28.eth-mainnet.example';
    update rpcs set url = 'https://' || name, last_error = 'Could not resolve host: ' || name`);
  await succeed(["migrate"]);
  assert.deepEqual(await db.column("select distinct concat_ws(' ', name, url, last_error) from rpcs"), [
    "***.eth-mainnet.example https://***.eth-mainnet.example Could not resolve host: ***.eth-mainnet.example",
  ]);
});
