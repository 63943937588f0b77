// The recipes of docs/guides/operations.md, run as they are printed there.
import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { chmodSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { assertComplaint, REPOSITORY } from "../../support/ethidx.mjs";
import { freePort } from "../../support/loopback.mjs";
import { account, database, postgres, postgresProgram } from "../../support/postgres.mjs";
import { setUp } from "../../support/rigs/rig.mjs";
import { waitUntil } from "../../support/wait.mjs";

const PAGE = readFileSync(join(REPOSITORY, "docs/guides/operations.md"), "utf8");

/** The first block of code under a heading. */
const recipe = (heading) => /```\w+\n([^]*?)```/.exec(PAGE.split(`## ${heading}\n`)[1])[1];

const asUser = (db, user) => database(db.url.replace("//postgres@", `//${user}@`));

test("the read-only role reads later partitions and views, but no key, and writes nothing", async (t) => {
  const { db, node, succeed, chain } = await setUp(t);
  await db.query("create user ethidx");
  await db.query(`alter database ${new URL(db.url).pathname.slice(1)} owner to ethidx`);
  const asOwner = ["--db", asUser(db, "ethidx").url];
  await succeed(["migrate", ...asOwner]);
  await db.query(recipe("A read-only role"));
  await succeed(["--from", 1, "--to", 40, "--rpc", `${node.url}/SECRETKEY`, ...asOwner]);

  const reader = asUser(db, "reader");
  assert.equal(await reader.value("select count(*) from events"), chain.expectedLogs(1, 40).length);
  assert.ok((await reader.value("select count(*) from decoded.erc20_transfer")) > 0);
  for (const command of [["status"], ["export", "--from", 1, "--to", 40]])
    assert.doesNotMatch((await succeed([...command, "--db", reader.url])).stdout, /SECRETKEY|^$/);
  for (const query of ["table rpc_secrets", "delete from events", "update rpcs set active = false"])
    await assert.rejects(reader.query(query), /permission denied/);
});

test("a dump taken under a follower restores to a database that the same command goes on with", async (t) => {
  const [old, restored] = [await setUp(t), await setUp(t)];
  const flags = ["--index", "Transfer.value"];
  await old.index(1, 60, ...flags);
  const follower = old.start(["--from", 1, ...flags]);
  await waitUntil("it is at work", () => follower.stderr.includes("indexing"));
  const PATH = `${dirname(postgresProgram("pg_dump"))}:${process.env.PATH}`;
  await promisify(execFile)("sh", ["-ec", recipe("Backup")], {
    cwd: old.folder.path,
    env: { PATH, OLD: old.db.url, NEW: restored.db.url },
  });

  await restored.index(1, 60, ...flags);
  assert.deepEqual(restored.node.fetches(), []);
  await restored.index(1, 110, ...flags);
  await restored.assertStored(1, 110);
  assert.ok((await restored.db.value("select count(*) from decoded.erc20_transfer")) > 0);
});

/** The same database through Debian's PgBouncer. */
async function behindPooler(t, { db, folder }, mode) {
  const [url, port] = [new URL(db.url), await freePort()];
  const config = `[databases]\n* = host=127.0.0.1 port=${(await postgres()).port} user=postgres
[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = ${port}\nunix_socket_dir =\nauth_type = any
${recipe("Behind a connection pooler").replace("session", mode)}`;
  chmodSync(folder.path, 0o755);
  const options = { stdio: "ignore", ...(process.getuid() === 0 && account("postgres")) };
  const pooler = spawn("/usr/sbin/pgbouncer", [folder.write("pgbouncer.ini", config)], options);
  t.after(() => pooler.kill("SIGKILL"));
  url.port = port;
  const pooled = database(url.href);
  await waitUntil("the pooler answers", () => pooled.value("select 1").catch(() => false));
  return pooled;
}

test("two runs at once through a pooler in session mode store each row once", async (t) => {
  const rig = await setUp(t);
  const { url } = await behindPooler(t, rig, "session");
  await Promise.all([rig.index(1, 80, "--db", url), rig.index(30, 110, "--db", url)]);
  await rig.assertStored(1, 110);
  await rig.succeed(["sql", "select 1", "--db", url]);
});

test("a pooler in transaction mode is refused, and its sessions are left as they were", async (t) => {
  const rig = await setUp(t);
  const pooled = await behindPooler(t, rig, "transaction");
  const flags = ["--db", pooled.url, "--schema", "own"];
  assertComplaint(await rig.run(["--from", 1, "--to", 5, ...flags]), 2, /pooler.*pool_mode=session/);
  assert.equal(await pooled.value("show search_path"), '"$user", public');
  assert.equal(await rig.db.value("select to_regnamespace('own')"), null);
});
