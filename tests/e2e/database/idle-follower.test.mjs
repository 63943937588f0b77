// A follower listens for changes in PostgreSQL, and does not poll for them.
import assert from "node:assert/strict";
import { connect, createServer } from "node:net";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { setUp, tokenChain } from "../../support/rigs/rig.mjs";
import { waitUntil } from "../../support/wait.mjs";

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
