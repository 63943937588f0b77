import assert from "node:assert/strict";
import { connect, createServer } from "node:net";
import { test } from "node:test";
import pg from "pg";
import { assertStatus } from "../../support/ethidx.mjs";
import { stallAt } from "../../support/mocks/manners.mjs";
import { setUp } from "../../support/rigs/rig.mjs";
import { waitUntil } from "../../support/wait.mjs";

test("a wait for another session's lock is reported, and the run then goes on", async (t) => {
  const rig = await setUp(t);
  await rig.index(1, 5);
  const holder = new pg.Client(rig.db.url);
  await holder.connect();
  await holder.query("begin; lock table events in share mode");
  const run = rig.start(["--from", 6, "--to", 40, "--give-up-after", 1]);
  await waitUntil("the warning", () => run.stderr.includes("PostgreSQL has committed nothing"));
  await holder.end();
  assertStatus(await run.finished, 0);
  await rig.assertStored(1, 40);
});

test("a failure that cuts a wait for a lock short is named", async (t) => {
  const rig = await setUp(t);
  await rig.index(1, 5);
  const holder = new pg.Client(rig.db.url);
  await holder.connect();
  t.after(() => holder.end());
  await holder.query("begin; lock table streams in share mode");
  const run = rig.start(["--from", 6, "--to", 40]);
  const waiting = "select count(*) from pg_locks where relation = 'streams'::regclass and not granted";
  await waitUntil("the run to wait", async () => (await rig.db.value(waiting)) > 0);
  await rig.db.query("alter table rpcs rename to mislaid");
  assert.match(assertStatus(await run.finished, 1).stderr, /"rpcs" does not exist/);
});

test("Ctrl-C ends a run whose database has frozen", async (t) => {
  const manners = stallAt(70);
  const rig = await setUp(t, { manners });
  const url = new URL(rig.db.url);
  const [port, sockets] = [url.port, []];
  let [frozen, swallowed] = [false, 0];
  const proxy = createServer((client) => {
    const server = connect(port, "127.0.0.1");
    client.on("data", (bytes) => (frozen ? swallowed++ : server.write(bytes)));
    server.pipe(client);
    sockets.push(...[client, server].map((socket) => socket.on("error", () => {})));
  });
  await new Promise((listening) => proxy.listen(0, "127.0.0.1", listening));
  t.after(() => (proxy.close(), sockets.forEach((socket) => socket.destroy())));
  url.port = proxy.address().port;

  const run = rig.start(["--from", 1, "--to", 100, "--verify", "checked", "--db", url.href]);
  await waitUntil("the run to be under way", () => manners.reached);
  frozen = true;
  manners.release();
  await waitUntil("a query that gets no answer", () => swallowed > 1);
  run.kill("SIGINT");
  assert.equal((await run.finished).status, 130);
});
