// `ethidx reader`, --db-listen, and PostGraphile on that login.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { assertComplaint, assertStatus, REPOSITORY, runEthidx, startEthidx } from "../../support/ethidx.mjs";
import { freePort, serveHttp } from "../../support/loopback.mjs";
import { startNode } from "../../support/mocks/node.mjs";
import { database } from "../../support/postgres.mjs";
import { setUp, tokenChain } from "../../support/rigs/rig.mjs";
import { tempFolder } from "../../support/temp-folder.mjs";
import { waitUntil } from "../../support/wait.mjs";

const WITH_STATE = ["--projection", "erc20", "--partial"];
// PostGraphile needs this of Node 22, and Debian has an older one.
const withResolvers = "Promise.withResolvers ??= () => { const all = {}; all.promise = new Promise((resolve, reject) => Object.assign(all, { resolve, reject })); return all; }";
const AS_NODE_22 = ["--import", `data:text/javascript,${encodeURIComponent(withResolvers)}`];

describe("a reader", { concurrency: 2 }, () => {
  test("reads the data, also of views and tables that come later, and nothing else", async (t) => {
    const { db, succeed, index } = await setUp(t);
    const schema = ["--schema", "My chain"];
    await succeed(["migrate", ...schema]);
    const reader = database((await succeed(["reader", "alice", ...schema])).stdout.trim());
    await index(1, 30, ...WITH_STATE, ...schema);
    await succeed(["rebuild", "erc20", ...schema]);
    for (const relation of ["events", "erc20_balances", '"My chain_decoded".erc20_transfer', "coverage", "cursors"]) {
      assert.ok((await reader.value(`select count(*) from ${relation}`)) > 0, relation);
    }
    assert.deepEqual(await reader.query("select * from gaps"), []);
    const readable = await db.column(`
      select relname from pg_class c join pg_namespace n on n.oid = relnamespace
      where nspname ~ '^My chain' and relkind in ('r', 'p', 'v') and has_any_column_privilege('alice', c.oid, 'select')`);
    assert.deepEqual(readable.filter((name) => /rpc|fail|dead|metric|projection|webhook|archive|reader|lease/.test(name)), []);
    assert.deepEqual(await db.query("select * from information_schema.table_privileges where grantee = 'alice' and privilege_type <> 'SELECT'"), []);
  });

  test("is no role that can do more, and one that was there keeps its password", async (t) => {
    const { db, run, succeed } = await setUp(t);
    await succeed(["migrate"]);
    await db.query("create role bob login password 'his own'; create role plain login");
    const verifier = () => db.value("select rolpassword from pg_authid where rolname = 'bob'");
    const before = await verifier();
    const { stdout, stderr } = await succeed(["reader", "bob"]);
    assert.deepEqual([new URL(stdout).password, await verifier()], ["", before]);
    assert.match(stderr, /keeps its password/);
    assertComplaint(await run(["reader", "postgres"]), 2, /postgres is a superuser/);
    assertComplaint(await run(["reader"]), 2, /name the login/);
    for (const name of ["Alice", 'a"; drop role bob; --', "pg_x", "public", "x".repeat(64)]) {
      assertComplaint(await run(["reader", name]), 2, /will not do for a login/);
    }
    await db.query("create schema own authorization plain");
    const own = ["--db", db.url.replace("postgres@", "plain@"), "--schema", "own"];
    await succeed(["migrate", ...own]);
    assertComplaint(await run(["reader", "carol", ...own]), 2, /may not create roles; have an administrator/);
    await db.query("create role carol login");
    assert.equal(await database((await succeed(["reader", "carol", ...own])).stdout.trim()).value("select count(*) from events"), 0);
  });

  test("reaches the private cluster through --db-listen, by password alone", async (t) => {
    const [chain, port] = [tokenChain(), await freePort()];
    const place = ["--data-dir", tempFolder().path, "--rpc", (await startNode(chain)).url];
    const [runs, listen] = [[], ["--db-listen", `127.0.0.1:${port}`]];
    const start = (...flags) => runs[runs.push(startEthidx([...flags, ...place])) - 1];
    const stopAll = () => Promise.all(runs.map((run) => (run.kill("SIGTERM"), run.finished)));
    t.after(stopAll);
    const follower = start("--from", 1);
    await waitUntil("it follows", () => /following the head/.test(follower.stderr));
    const server = start("serve", "--listen", "127.0.0.1:0", ...listen);
    await waitUntil("it serves", () => /dashboard is at/.test(server.stderr));
    assert.match(server.stderr, /restarting the private cluster/);

    const newUrl = async () => assertStatus(await runEthidx(["reader", "dana", ...place]), 0).stdout.trim();
    const [old, url] = [await newUrl(), await newUrl()];
    assert.match(url, new RegExp(`^postgresql://dana:\\w{32}@127.0.0.1:${port}/postgres$`));
    const reader = database(url);
    chain.mine(5);
    await waitUntil("the follower has gone on", async () => (await reader.value("select max(to_block) from coverage")) === chain.head);
    await assert.rejects(database(old).query("select 1"), /password authentication failed/);
    await assert.rejects(database(url.replace("dana:", "ethidx:")).query("select 1"), /rejects connection/);
    for (const query of ["select pg_advisory_lock(1)", "select * from rpc_secrets", "set default_transaction_read_only = off; commit; create temp table t ()"]) {
      await assert.rejects(reader.query(query), /permission denied/);
    }

    await stopAll();
    const quiet = start("serve", "--listen", "127.0.0.1:0");
    await waitUntil("it serves", () => /dashboard is at/.test(quiet.stderr));
    await assert.rejects(reader.query("select 1"), /ECONNREFUSED/);
    await stopAll();
    const taken = await serveHttp();
    assertComplaint(await runEthidx(["sql", "select 1", ...place, "--db-listen", `127.0.0.1:${taken.port}`]), 1, /could not create any TCP/);
    assertComplaint(await runEthidx(["sql", "select 1", ...place, "--db-listen", "5433"]), 2, /--db-listen: give an IP address and a port/);
    assertComplaint(await runEthidx(["sql", "select 1", "--db", url, ...listen]), 2, /for the private cluster/);
    assertStatus(await runEthidx(["sql", "select 1", ...place]), 0);
  });

  test("gives GraphQL through PostGraphile, as the manual says", async (t) => {
    const { db, succeed, index } = await setUp(t);
    await index(1, 30, ...WITH_STATE);
    const [url, port] = [(await succeed(["reader", "graphql"])).stdout.trim(), await freePort()];
    const manual = readFileSync(join(REPOSITORY, "docs/guides/readers.md"), "utf8");
    const words = manual.match(/^npx postgraphile\S* (.*)$/m)[1].replace('"$(ethidx reader graphql)"', url).split(" ");
    const server = spawn(process.execPath, [...AS_NODE_22, join(REPOSITORY, "node_modules/.bin/postgraphile"), ...words, "-n", "127.0.0.1", "-p", port]);
    t.after(() => server.kill("SIGKILL"));
    let log = "";
    for (const stream of [server.stdout, server.stderr]) stream.on("data", (text) => (log += text));
    await waitUntil("PostGraphile listens", () => (assert.equal(server.exitCode, null, log), /listening/i.test(log)));
    async function ask(query) {
      const request = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify({ query }) };
      const { data, errors } = await (await fetch(`http://127.0.0.1:${port}/graphql`, request)).json();
      assert.equal(errors, undefined, JSON.stringify(errors) + log);
      return data;
    }

    const { allErc20Balances, allDecodedErc20Transfers } = await ask(manual.match(/```graphql\n([^`]*)```/)[1]);
    assert.deepEqual(allErc20Balances.nodes, await db.query("select token, holder, balance from erc20_balances order by 1, 2 limit 3"));
    assert.equal(allDecodedErc20Transfers.totalCount, await db.value("select count(*) from decoded.erc20_transfer"));
    const { __schema } = await ask("{ __schema { types { name } mutationType { name } } }");
    assert.equal(__schema.mutationType, null);
    const names = __schema.types.map(({ name }) => name);
    assert.deepEqual(names.filter((name) => /^(Rpc|Failure|DeadTask)/.test(name)), []);
    assert.ok(["Event", "ProjectionCursor"].every((name) => names.includes(name)), names.join());
  });
});
