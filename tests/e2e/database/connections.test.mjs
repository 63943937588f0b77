// How many connections a process takes, and how often it uses them while nothing happens.
import assert from "node:assert/strict";
import { connect, createServer } from "node:net";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { startEthidx } from "../../support/ethidx.mjs";
import { TOKENS } from "../../support/mocks/logs.mjs";
import { startNode } from "../../support/mocks/node.mjs";
import { postgres } from "../../support/postgres.mjs";
import { FROM_CONFIG, toml } from "../../support/rigs/follow-rig.mjs";
import { assertBetween } from "../../support/rigs/pool-rig.mjs";
import { setUp, tokenChain } from "../../support/rigs/rig.mjs";
import { tempFolder } from "../../support/temp-folder.mjs";
import { waitUntil } from "../../support/wait.mjs";

test("twenty followed chains with a projection each take half of a server's 100 connections at most", async (t) => {
  const db = await (await postgres()).freshDatabase();
  assert.equal(await db.value("show max_connections"), "100");
  const chains = Array.from({ length: 20 }, (_, i) => tokenChain({ chainId: 9000 + i, head: 40, finality: 10 }));
  const nodes = await Promise.all(chains.map((chain) => startNode(chain)));
  const sections = (make) => Object.fromEntries(chains.map((chain, i) => [`c${i}`, make(chain, i)]));
  const config = toml({
    chains: sections(({ chainId }, i) => ({ id: chainId, rpc: [nodes[i].url] })),
    streams: sections((_, i) => ({ chain: `c${i}`, from: 1, address: [TOKENS[0]] })),
    projections: sections((_, i) => ({ use: "erc20", streams: [`c${i}`], partial: true })),
  });
  const run = startEthidx(["--config", tempFolder().write("ethidx.toml", config), "--db", db.url], { env: { ...FROM_CONFIG.env, PGAPPNAME: "counted" } });
  t.after(() => (run.kill("SIGKILL"), Promise.all(nodes.map((node) => node.close()))));

  let most = 0;
  for (const head of [40, 43]) {
    for (const chain of chains) chain.mine(head - chain.head);
    await waitUntil(`all are at block ${head}`, async () => {
      assert.ok(run.running, run.stderr);
      most = Math.max(most, await db.value("select count(*) from pg_stat_activity where application_name = 'counted'"));
      return (await db.value("select count(*) from cursors where seqno = $1", [head]).catch(() => 0)) === chains.length;
    });
  }
  assertBetween(1, most, 50, "connections");
  const wanted = chains.map((chain) => chain.expectedLogs(1, 43).filter(({ address }) => address === TOKENS[0]).length);
  assert.deepEqual(await db.column("select count(*) from events group by chain_id order by chain_id"), wanted);
  assert.deepEqual(await db.column("select distinct follow_state from chains"), ["following"]);
});

test("a follower of an idle chain, with a projection, sends PostgreSQL only a few statements a second", async (t) => {
  const { db, start } = await setUp(t, { chain: tokenChain({ chainId: 1, head: 100 }) });
  const url = new URL(db.url);
  const { hostname, port } = url;
  let messages = 0;
  const proxy = createServer((client) => {
    const server = connect(port, hostname);
    for (const [from, to] of [[client, server], [server, client]]) from.on("error", () => to.destroy()).pipe(to);
    client.on("data", () => messages++);
  });
  await new Promise((resolve) => proxy.listen(0, hostname, resolve));
  t.after(() => proxy.close());
  url.port = proxy.address().port;

  start(["--from", 1, "--db", url.href, "--projection", "erc20", "--partial"]);
  await waitUntil("it has caught up", () => db.value("select seqno = 100 from cursors").catch(() => false));
  // It goes on looking for a few seconds after the last change.
  const rate = async () => {
    const [before, began] = [messages, Date.now()];
    await sleep(4000);
    return (1000 * (messages - before)) / (Date.now() - began);
  };
  const rates = [];
  while (rates.length < 5 && !(rates.at(-1) < 8)) rates.push(await rate());
  t.diagnostic(`statements a second: ${rates.map((one) => one.toFixed(1))}`);
  assert.ok(rates.at(-1) < 8, `statements a second: ${rates}`);
});
