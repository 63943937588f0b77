// The package's units under a real systemd. Each test goes on from the one before it.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { rabbitmq } from "../support/rabbitmq.mjs";
import { waitUntil } from "../support/wait.mjs";
import { becomes, boot, chain, configure, inside, journal, property, ROOT, shutDown, sql, storesNewBlock, systemctl } from "./booted-root.mjs";
import { assertLogsIn } from "./stored-logs.mjs";

const DATABASE = "postgresql://ethidx:secret@localhost/ethidx";

before(boot);
after(shutDown);

test("with no settings it says what is missing, and is not restarted", async () => {
  assert.equal(await property("UnitFileState"), "disabled");
  await assert.rejects(systemctl("start", "ethidx"));
  assert.deepEqual([await property("ExecMainStatus"), await property("SubState")], ["2", "failed"]);
  await waitUntil("the error", async () => /^--from is missing/.test(await journal("--priority=err")));
});

test("it follows a chain into a private cluster, which ethidxctl queries", async () => {
  configure();
  await systemctl("enable", "--now", "ethidx");
  await storesNewBlock();
  assert.match(await inside("ethidxctl", "status"), /Follower: following/);
  assert.match(await sql("select $a$ $HOME ${HOME} %n $a$"), /\$HOME \$\{HOME\} %n/);
  assert.match(await inside("pg_dump", "host=/var/lib/ethidx/postgres user=ethidx dbname=postgres"), /COPY/);
  await assert.rejects(inside("ethidx", "status"), /belongs to the service.*ethidxctl/);
});

test("a reload keeps the process", async () => {
  const pid = await property("MainPID");
  await systemctl("reload", "ethidx");
  await waitUntil("the reload", async () => /reloaded the settings/.test(await journal()));
  assert.equal(await property("MainPID"), pid);
});

test("the watchdog replaces a process that has frozen", async () => {
  await inside("install", "-d", "/run/systemd/system/ethidx.service.d");
  const shorter = "printf '[Service]\\nWatchdogSec=15\\n' >/run/systemd/system/ethidx.service.d/test.conf";
  await inside("sh", "-c", shorter);
  await systemctl("daemon-reload");
  await systemctl("restart", "ethidx");
  await systemctl("kill", "--kill-whom=main", "--signal=STOP", "ethidx");
  await becomes("NRestarts", /^1$/);
  assert.match(await inside("journalctl", "--unit=ethidx"), /Watchdog timeout/);
  await storesNewBlock();
});

test("a stop is clean, for the private cluster too", async () => {
  await systemctl("stop", "ethidx");
  assert.equal(await property("Result"), "success");
  assert.ok(!existsSync(join(ROOT, "var/lib/ethidx/postgres/postmaster.pid")));
  await assertLogsIn(sql, chain, 1, chain.head);
});

test("it waits for a database that starts later", async () => {
  const create = ["-c", "create user ethidx password 'secret'", "-c", "create database ethidx owner ethidx"];
  await inside("runuser", "--user=postgres", "--", "psql", ...create);
  await systemctl("stop", "postgresql", "postgresql@*");
  configure({ POSTGRES_CONNECTION: DATABASE });
  await systemctl("start", "--no-block", "ethidx");
  await becomes("StatusText", /waiting for PostgreSQL/);
  await systemctl("start", "postgresql");
  await storesNewBlock();
  assert.equal(await property("NRestarts"), "0");
});

test("the worker's unit waits for a broker that starts later, and stores a planner's blocks", async () => {
  const broker = await rabbitmq();
  await broker.stop();
  configure({ POSTGRES_CONNECTION: DATABASE, RABBITMQ_URL: broker.url });
  await systemctl("stop", "ethidx");
  await systemctl("start", "--no-block", "ethidx-worker");
  await waitUntil("it waits", async () => /waiting for RabbitMQ/.test(await journal()));
  await broker.start();
  await becomes("ActiveState", /^active$/, "ethidx-worker");
  chain.mine();
  await inside("ethidxctl", "--from", 1, "--to", chain.head, "--workers", 0);
  await assertLogsIn(sql, chain, 1, chain.head);
  await systemctl("stop", "ethidx-worker");
  assert.equal(await property("Result", "ethidx-worker"), "success");
  await systemctl("start", "ethidx");
});

test("an upgrade keeps the settings and restarts it, and a purge stops it and keeps the data", async () => {
  const pid = await property("MainPID");
  await inside("dpkg", "--install", "/root/ethidx.deb");
  assert.notEqual(await property("MainPID"), pid);
  await storesNewBlock();
  await inside("dpkg", "--purge", "ethidx");
  assert.equal(await property("ActiveState"), "inactive");
  assert.ok(!existsSync(join(ROOT, "etc/ethidx")));
  assert.ok(existsSync(join(ROOT, "var/lib/ethidx/postgres/PG_VERSION")));
});
