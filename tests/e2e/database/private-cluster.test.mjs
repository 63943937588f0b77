// With no database named, ethidx runs a PostgreSQL of its own.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { chmodSync, chownSync, copyFileSync, existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { assertComplaint, assertStatus, BINARY, runEthidx } from "../../support/ethidx.mjs";
import { startNode } from "../../support/mocks/node.mjs";
import { account, postgresProgram } from "../../support/postgres.mjs";
import { tokenChain } from "../../support/rigs/rig.mjs";
import { tempFolder } from "../../support/temp-folder.mjs";

const NEEDS_ROOT = { skip: process.getuid() !== 0 && "only root can act as other users" };
const chain = tokenChain();
const node = await startNode(chain);
const range = (from, to) => ["--from", from, "--to", to, "--rpc", node.url];
const COUNT = "select 'rows=' || count(*) from events";
const rowsOf = (from, to) => new RegExp(`rows=${chain.logsBetween(from, to).length}\\b`);

/** A home folder, of mode 0700, and ethidx with its data there. `user` is null for the current one. */
function home(t, user = null) {
  const { path } = tempFolder();
  const options = user ? { ...account(user), cwd: path, binary: join(path, "ethidx-copy") } : {};
  if (user) {
    copyFileSync(BINARY, options.binary);
    chownSync(path, options.uid, options.gid);
  }
  const run = (args, more) =>
    runEthidx([...args, "--data-dir", join(path, "ethidx")], { ...options, ...more });
  t.after(() => run(["sql", "--stop"]));
  return { path, options, run, succeed: async (args, more) => assertStatus(await run(args, more), 0) };
}

const psql = (url, user) =>
  spawnSync(postgresProgram("psql"), ["-XAtw", "-c", COUNT, url.trim()], {
    ...{ encoding: "utf8", env: {}, cwd: "/" },
    ...(user && account(user)),
  });

for (const [who, user, options] of [
  ["the current user", null, {}],
  ["an ordinary user", "daemon", NEEDS_ROOT],
]) {
  test(`a run by ${who} makes a cluster that sql, status and drop reach`, options, async (t) => {
    const { succeed } = home(t, user);
    await succeed(range(1, 57));
    assert.match((await succeed(["sql", COUNT])).stdout, rowsOf(1, 57));
    assert.match((await succeed(["sql"], { input: COUNT + ";\n" })).stdout, rowsOf(1, 57));
    assert.match((await succeed(["status"])).stdout, /\b57\b/);
    await succeed(["drop", "--chain", chain.chainId, "--from", 31, "--yes"]);
    assert.match((await succeed(["sql", COUNT])).stdout, rowsOf(1, 30));
  });

  test(`the cluster of ${who} has no TCP listener and lets no other user in`, NEEDS_ROOT, async (t) => {
    const { path, succeed } = home(t, user);
    chmodSync(path, 0o755);
    await succeed(range(1, 20));
    const listening = "select 'on=[' || current_setting('listen_addresses') || ']'";
    assert.match((await succeed(["sql", listening])).stdout, /on=\[\]/);
    const { stdout: url } = await succeed(["sql", "--url"]);
    assert.match(psql(url, user).stdout, rowsOf(1, 20));
    assert.match(psql(url, "bin").stderr, /connection to server .* failed/);
  });
}

test("sql --url leaves the cluster running until --stop, and nothing else does", async (t) => {
  const { succeed } = home(t);
  await succeed(range(1, 20));
  const { stdout: url } = await succeed(["sql", "--url"]);
  await succeed(range(21, 40));
  assert.match(psql(url).stdout, rowsOf(1, 40));
  await succeed(["sql", "--stop"]);
  assert.equal(psql(url).status, 2);
  await succeed(range(41, 50));
  assert.equal(psql(url).status, 2);
});

test("two runs that start at once share one new cluster", async (t) => {
  const { succeed } = home(t);
  await Promise.all([succeed(range(1, 80)), succeed(range(40, 120))]);
  assert.match((await succeed(["sql", COUNT])).stdout, rowsOf(1, 120));
});

test("only a run or migrate creates a cluster", async (t) => {
  const { path, run, succeed } = home(t);
  const list = tempFolder().write("list.txt", "Ping()\n");
  const others = [
    ["status"],
    ["sql", "select 1"],
    ["sql", "--url"],
    ["redecode"],
    ["signatures", "import", list],
  ];
  for (const args of [...others, ["drop", "--chain", 1, "--yes"]]) {
    assertComplaint(await run(args), 1, /no (private )?(database|cluster)/i);
  }
  assert.deepEqual(readdirSync(path), []);
  await succeed(["migrate"]);
  assert.match((await succeed(["sql", COUNT])).stdout, /rows=0\b/);
});

test("an ordinary user's cluster is under XDG_DATA_HOME by default", async (t) => {
  const { path, options, succeed } = home(t, process.getuid() === 0 ? "daemon" : null);
  assertStatus(await runEthidx(range(1, 20), { ...options, env: { XDG_DATA_HOME: path } }), 0);
  assert.ok(existsSync(join(path, "ethidx")));
  assert.match((await succeed(["sql", COUNT])).stdout, rowsOf(1, 20));
});
