// A user of the earlier block processor keeps its database, its variables and its rpcs.json.
// With POSTGRES_BIN set to another server's folder of programs, it runs on that one.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { assertComplaint, assertStatus, runEthidx } from "../../support/ethidx.mjs";
import { assertEventsEqual } from "../../support/events-table.mjs";
import { addHistoryRow, createHistory, dump } from "../../support/flyway.mjs";
import { freePort } from "../../support/loopback.mjs";
import { startNode } from "../../support/mocks/node.mjs";
import { database, postgres } from "../../support/postgres.mjs";
import { rabbitmq } from "../../support/rabbitmq.mjs";
import { tokenChain } from "../../support/rigs/rig.mjs";
import { tempFolder } from "../../support/temp-folder.mjs";
import { waitUntil } from "../../support/wait.mjs";

const PASSWORD = "mi_contraseña";
const PARAMS = Array.from({ length: 20 }, (_, i) => `param_${i + 1} text`);

// Its tables have four of ethidx's names, with other columns.
const EARLIER_TABLES = `
  create table rpcs (id serial primary key, name text, url text unique, active boolean, last_block bigint);
  create table events (id serial primary key, block_number bigint, transaction_hash text, event_name text, ${PARAMS});
  create table consumer_metrics (id serial primary key, rpc_id integer references rpcs, status text);
  create table system_metrics (id serial primary key, blocks bigint);
  insert into rpcs (name, url, active) values ('old', 'https://old.example', true);
  insert into events (block_number, event_name, param_1) select n, 'Unknown', '0x01' from generate_series(1, 50) n;
  insert into consumer_metrics (rpc_id, status) values (1, 'completed')`;

/** A database with those tables, whose owner must give the password. */
async function earlierDatabase() {
  const admin = await (await postgres()).freshDatabase();
  await admin.query(`create user mi_usuario password '${PASSWORD}'`);
  await admin.query("create database bloques owner mi_usuario");
  const rules = await admin.value("show hba_file");
  writeFileSync(rules, `host all mi_usuario 127.0.0.1/32 scram-sha-256\n${readFileSync(rules, "utf8")}`);
  await admin.query("select pg_reload_conf()");
  const urlWith = (password) => `postgresql://mi_usuario:${password}@${new URL(admin.url).host}/bloques`;
  const isRefused = (error) => error.code === "28P01";
  await waitUntil("the password counts", () => database(urlWith("x")).value("select false").catch(isRefused));

  const db = database(urlWith(encodeURIComponent(PASSWORD)));
  await db.query(EARLIER_TABLES);
  await createHistory(db);
  await addHistoryRow(db, {
    version: "1",
    description: "tables",
    type: "SQL",
    script: "V1__t.sql",
    checksum: 7,
  });
  return { ...db, typedUrl: urlWith(PASSWORD) };
}

async function rpcsJson(node, inactive) {
  const probed = { active: true, lastBlock: 23_000_000, date: "2025-07-26T10:15:23.000Z" };
  const entries = [
    { name: "Node", url: node.url, ...probed, tested: true, executionTime: "42.94s", registros: 51_234 },
    {
      name: "Node",
      url: inactive.url,
      active: false,
      error: `<html>${"402 https://x.example ".repeat(320)}`,
    },
    { name: "Gone", url: `http://127.0.0.1:${await freePort()}/KEY`, ...probed, tested: true },
    { name: "Socket", url: inactive.wsUrl, active: false, error: "timeout" },
    { name: "Node again", url: node.url, ...probed },
  ];
  return tempFolder().write("rpcs.json", JSON.stringify(entries, null, 2));
}

test("with two variables added it indexes the range, and the earlier tables stay as they were", async (t) => {
  const chain = tokenChain();
  const [db, broker] = await Promise.all([earlierDatabase(), rabbitmq()]);
  const [node, inactive] = [await startNode(chain), await startNode(chain)];
  t.diagnostic(`on PostgreSQL ${await db.value("show server_version")}`);
  const env = {
    POSTGRES_CONNECTION: db.typedUrl,
    RABBITMQ_URL: broker.url,
    ETHEREUM_START_BLOCK: "10",
    ETHEREUM_END_BLOCK: "100",
    WORKER_INSTANCES: "3",
    ETHIDX_RPCS: await rpcsJson(node, inactive),
  };
  const before = dump(db, "--schema=public");
  assertComplaint(await runEthidx([], { env }), 1, /another program.*ETHIDX_SCHEMA/);

  const { stdout, stderr } = assertStatus(
    await runEthidx([], { env: { ...env, ETHIDX_SCHEMA: "ethidx" } }),
    0,
  );
  await assertEventsEqual(db, chain.chainId, chain.expectedLogs(10, 100), { schema: "ethidx" });
  assert.equal(dump(db, "--schema=public"), before);
  assert.equal(inactive.httpRequests, 0);
  assert.doesNotMatch(stdout + stderr, /contrase/);
  await broker.withChannel((channel) => channel.checkQueue("ethidx.tasks"));

  const query = ["sql", "copy (select min(block_number) >= 10 from events) to stdout"];
  assert.equal(
    assertStatus(await runEthidx(query, { env: { ...env, ETHIDX_SCHEMA: "ethidx" } }), 0).stdout,
    "t\n",
  );
});
