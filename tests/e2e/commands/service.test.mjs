// What systemd sees of a running ethidx: its messages, its watchdog, its reloads and its log.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { chmodSync, readFileSync, renameSync } from "node:fs";
import { open } from "node:fs/promises";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { describe, test } from "node:test";
import pg from "pg";
import { assertComplaint, assertStatus, BINARY } from "../../support/ethidx.mjs";
import { FAST, FOLLOWERS_AT_ONCE, OUT_OF_ORDER, setUpFollower } from "../../support/rigs/follow-rig.mjs";
import { TOKENS } from "../../support/mocks/logs.mjs";
import { freePort } from "../../support/loopback.mjs";
import { stallAt } from "../../support/mocks/manners.mjs";
import { listenForNotify } from "../../support/notify-socket.mjs";
import { postgres } from "../../support/postgres.mjs";
import { setUp } from "../../support/rigs/rig.mjs";
import { waitUntil } from "../../support/wait.mjs";

const [READY, FED] = [/^READY=1$/, /^WATCHDOG=1$/];
const RANGE = ["--from", 1, "--to", 40];

/** A follower as the unit starts it, with a config that names no chains. */
async function service(t, config = "") {
  const [rig, systemd] = [await setUpFollower(t), await listenForNotify(t)];
  const env = { ...systemd.env, ETHEREUM_START_BLOCK: "1", ETH_RPC_URL: rig.node.url };
  const path = rig.writeConfig(config);
  const run = rig.start(["--config", path], { env });
  await systemd.next(READY);
  return { ...rig, systemd, run, path };
}

/** Options that run the binary through a line of shell. */
function through(folder, line) {
  const binary = folder.write("wrapper", `#!/bin/sh\n${line}\n`);
  chmodSync(binary, 0o755);
  return { binary, env: { ETHIDX: BINARY, FOLDER: folder.path } };
}

describe("under systemd", FOLLOWERS_AT_ONCE, () => {
  test("a follower says that it is ready, where the head is, and that it stops", async (t) => {
    const { systemd, run, caughtUp, chain, stop } = await service(t);
    await caughtUp();
    chain.mine();
    await systemd.next(new RegExp(`^STATUS=.*the head is block ${chain.head}`));
    await systemd.next(FED);
    await stop(run);
    await systemd.next(/^STOPPING=1$/);
  });

  test("a backfill reports its progress, and feeds the watchdog while an endpoint is slow", async (t) => {
    const manners = stallAt(70);
    const [rig, systemd] = [await setUp(t, { manners }), await listenForNotify(t)];
    const run = rig.start(["--from", 1, "--to", 100], { env: systemd.env });
    await systemd.next(/^STATUS=\d+% of 100 blocks/);
    for (let i = 0; i < 3; i++) await systemd.next(FED);
    manners.release();
    assertStatus(await run.finished, 0);
  });

  test("SIGHUP reloads, and a broken file keeps the last settings", async (t) => {
    const streams = (...address) => ({ streams: { main: { address } } });
    const { systemd, run, caughtUp, keepsPace, writeConfig, logged } = await service(t, streams(TOKENS[0]));
    async function reload(config, logLine) {
      writeConfig(config);
      run.kill("SIGHUP");
      await systemd.next(/^RELOADING=1\nMONOTONIC_USEC=\d+$/);
      await systemd.next(READY);
      await logged(run, logLine);
    }
    const filter = { address: TOKENS.slice(0, 2) };
    await reload(streams(...filter.address), /reloaded the settings/);
    await caughtUp({ filter });
    await reload("[streams", /keeping the settings as they are: .*not valid TOML/);
    await keepsPace(1, { filter });
  });

  test("the watchdog goes unfed while one thread hangs and the others run", async (t) => {
    const { systemd, run, path, folder, keepsPace, logged, caughtUp } = await service(t);
    await caughtUp();
    // Reading a pipe that nobody writes to is like reading from a disk that has gone.
    const pipe = join(folder.path, "pipe");
    execFileSync("mkfifo", [pipe]);
    execFileSync("ln", ["--force", pipe, path]);
    await systemd.next(/^STATUS=the main thread is not responding$/);
    await logged(run, /error: the main thread is not responding/);
    await keepsPace(5);
    assert.deepEqual(systemd.unheard(), []);

    renameSync(folder.write("mended", ""), path);
    await (await open(pipe, "w")).close();
    await systemd.next(FED);
  });

  test("the watchdog goes unfed while PostgreSQL takes queries and answers none", async (t) => {
    const { systemd, db, caughtUp } = await service(t);
    await caughtUp();
    const holder = new pg.Client(db.url);
    await holder.connect();
    t.after(() => holder.end());
    await holder.query("begin; lock table rpcs");
    await systemd.next(/^STATUS=.*PostgreSQL.* is not responding$/);
    await holder.query("commit");
    await systemd.next(FED);
  });

  test("a stall that no restart would mend is reported, and the watchdog is fed", async (t) => {
    const { systemd, node, caughtUp } = await service(t, "stall_after = 1");
    await caughtUp();
    node.manners = OUT_OF_ORDER;
    await systemd.next(/^STATUS=.*stalled: /);
    for (let i = 0; i < 3; i++) await systemd.next(FED);
  });

  test("lines for the journal have a priority and no time, unless stderr goes elsewhere", async (t) => {
    const { run, folder } = await setUp(t);
    const journal = through(folder, 'JOURNAL_STREAM=$(stat -Lc %d:%i /dev/stderr) exec "$ETHIDX" "$@"');
    assert.match(assertStatus(await run(RANGE, journal), 0).stderr, /^(<[46]>[^\n]+\n)+$/);
    assertComplaint(await run([], journal), 2, /^<3>--from is missing.*ETHEREUM_START_BLOCK/);
    assertComplaint(await run([], { env: { JOURNAL_STREAM: "1:1" } }), 2, /^\d\d:\d\d:\d\d error: /);
  });

  test("on a terminal SIGHUP reloads too, but closing the terminal stops the run", async (t) => {
    const { start, node, folder, caughtUp, logged, db } = await setUpFollower(t);
    const line = 'exec script -qec "echo \\$\\$ >$FOLDER/pid; exec \\"\\$ETHIDX\\" $* 2>&1" /dev/null >&2';
    const terminal = start(["--from", 1, "--chain", FAST.id, "--rpc", node.url], through(folder, line));
    await caughtUp();
    process.kill(Number(readFileSync(join(folder.path, "pid"), "utf8")), "SIGHUP");
    await logged(terminal, /reloaded the settings/);
    terminal.kill("SIGKILL");
    await waitUntil(
      "it stops",
      async () => (await db.value("select follow_state from chains")) === "stopped",
    );
  });
});

describe("at the start", () => {
  test("a database that is down is waited for, and so is an outage later", async (t) => {
    const [rig, systemd, cluster] = [await setUp(t), await listenForNotify(t), await postgres()];
    await cluster.stop();
    const run = rig.start(["--from", 1], { env: { ...systemd.env, ETHIDX_STARTUP_WAIT: "120" } });
    await systemd.next(/^STATUS=waiting for PostgreSQL$/);
    assert.ok(!systemd.messages().includes("READY=1"));
    await cluster.start();
    await systemd.next(READY);
    await systemd.next(/^STATUS=.*the head is block/);

    await cluster.stop();
    await systemd.next(/^STATUS=.*waiting for PostgreSQL/);
    for (let i = 0; i < 3; i++) await systemd.next(FED);
    await cluster.start();
    run.kill("SIGTERM");
    assertStatus(await run.finished, 0);
  });

  test("a server that says it is starting is waited for with no setting", async (t) => {
    const rig = await setUp(t);
    const url = new URL(rig.db.url + "?sslmode=disable&gssencmode=disable");
    const fields = "SFATAL\0C57P03\0Mthe database system is starting up\0\0";
    const refusal = Buffer.concat([Buffer.from([69, 0, 0, 0, 4 + fields.length]), Buffer.from(fields)]);
    const port = url.port;
    let isStarting = true;
    const server = createServer((client) => {
      client.on("error", () => {});
      if (isStarting) return client.once("data", () => client.end(refusal));
      client.pipe(connect(port, "127.0.0.1").on("error", () => {})).pipe(client);
    });
    await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
    t.after(() => server.close());
    url.port = server.address().port;

    const run = rig.start([...RANGE, "--db", url.href]);
    await waitUntil("the warning", () => /waiting up to .* PostgreSQL, which is starting/.test(run.stderr));
    isStarting = false;
    assertStatus(await run.finished, 0);
    await rig.assertStored(1, 40);
  });

  test("the wait ends with the cause, and a wrong database is not waited for", async (t) => {
    const { run, db } = await setUp(t);
    const nowhere = `postgresql://127.0.0.1:${await freePort()}/none`;
    const { stderr } = assertStatus(await run([...RANGE, "--db", nowhere, "--startup-wait", 1]), 1);
    assert.match(stderr, /waiting up to[^]*cannot connect to PostgreSQL: .*refused/);
    const misnamed = ["--db", db.url + "x", "--startup-wait", 600];
    assertComplaint(await run([...RANGE, ...misnamed]), 1, /does not exist/);
    assertComplaint(await run([...RANGE, "--startup-wait", "soon"]), 2, /--startup-wait.*whole number/);
  });
});
