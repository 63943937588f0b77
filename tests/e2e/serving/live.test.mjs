// Live updates, pages of other origins, and the read token.
import assert from "node:assert/strict";
import { get } from "node:http";
import { describe, test } from "node:test";
import { ANY_PORT, apiOf, exchange, OPERATIONS } from "../../support/api.mjs";
import { launchBrowser } from "../../support/browser.mjs";
import { assertComplaint, assertStatus } from "../../support/ethidx.mjs";
import { serveHttp } from "../../support/loopback.mjs";
import { TOKENS, topicOf, TRANSFER } from "../../support/mocks/logs.mjs";
import { FOLLOWERS_AT_ONCE, setUpFollower } from "../../support/rigs/follow-rig.mjs";
import { setUp } from "../../support/rigs/rig.mjs";
import { waitUntil } from "../../support/wait.mjs";

const TOKENS_SET = { env: { ETHIDX_API_TOKEN: "the-operator", ETHIDX_READ_TOKEN: "the-reader" } };
const READER = { authorization: "Bearer the-reader" };

/** Resolves once the reply has begun, with its status and a live list of its events. */
function listenTo(t, url) {
  return new Promise((begun, failed) => {
    const request = get(url, { agent: false }, (reply) => {
      const feed = { status: reply.statusCode, text: "", hasEnded: false, leave: () => request.destroy(), reply };
      feed.events = () => [...feed.text.matchAll(/^data: (.*)\n\n/gm)].map(([, json]) => JSON.parse(json));
      reply.setEncoding("utf8").on("data", (text) => (feed.text += text));
      reply.on("close", () => (feed.hasEnded = true)).on("error", () => {});
      begun(feed);
    }).on("error", failed);
    t.after(() => request.destroy());
  });
}

const pageFor = (api) => `<!doctype html><pre></pre><script>
  async function show() {
    const url = "${api.url}/api/tables/erc20_balances?token=eq.${TOKENS[0]}&balance=neq.0&select=holder,balance&order=holder";
    const { rows } = await (await fetch(url, { headers: { authorization: "Bearer the-reader" } })).json();
    document.querySelector("pre").textContent = JSON.stringify(rows);
  }
  let shown = Promise.resolve();
  const live = new EventSource("${api.url}/api/live?token=the-reader");
  live.onopen = live.onmessage = () => (shown = shown.then(show).catch(() => {}));
</script>`;

function balancesOn(chain) {
  const sums = new Map();
  for (const { address, topics, data } of chain.logsBetween(1, chain.head)) {
    if (address !== TOKENS[0] || topics[0] !== topicOf(TRANSFER)) continue;
    for (const [topic, sign] of [[topics[1], -1n], [topics[2], 1n]]) {
      const holder = "0x" + topic.slice(26);
      sums.set(holder, (sums.get(holder) ?? 0n) + sign * BigInt(data));
    }
  }
  const rows = [...sums].filter(([, sum]) => sum !== 0n).sort();
  return JSON.stringify(rows.map(([holder, sum]) => ({ holder, balance: String(sum) })));
}

describe("serving an app", FOLLOWERS_AT_ONCE, () => {
  test("a page of another origin shows a projection through new blocks and a reorg, and no other page can", async (t) => {
    const rig = await setUpFollower(t);
    let api;
    const serve = () => serveHttp((_, response) => response.writeHead(200, { "content-type": "text/html" }).end(pageFor(api)));
    const [site, stranger] = [await serve(), await serve()];
    const flags = ["--projection", "erc20", "--partial", "--allow-origin", site.url + "/", ...ANY_PORT];
    api = await apiOf(rig.start(["--from", 1, "--rpc", rig.node.url, ...flags], TOKENS_SET));
    const browser = await launchBrowser();
    t.after(() => browser.close());
    const [page, other] = [await browser.newPage(), await browser.newPage()];
    await Promise.all([page.goto(site.url), other.goto(stranger.url)]);

    const states = new Set();
    for (const step of [() => {}, () => rig.chain.mine(8), () => rig.chain.reorg(62, 69)]) {
      step();
      states.add(balancesOn(rig.chain));
      await rig.eventually(async () => assert.equal(await page.textContent("pre"), balancesOn(rig.chain)));
    }
    assert.equal(states.size, 3);
    const attempt = (tab, path) =>
      tab.evaluate(([url, headers]) => fetch(url, { headers }).then((reply) => reply.status, () => "refused"), [api.url + path, READER]);
    assert.equal(await other.textContent("pre"), "");
    assert.equal(await attempt(other, "/api/tables"), "refused");
    assert.equal(await attempt(page, "/api/status"), "refused");
    assert.equal(await attempt(page, "/api/tables/absent"), 404);
  });

  test("live updates are those of NOTIFY, for this schema, and end when some may be lost", async (t) => {
    const rig = await setUpFollower(t);
    const api = await apiOf(rig.follow(...ANY_PORT));
    await rig.caughtUp();
    const [feed, notified] = [await listenTo(t, api.url + "/api/live"), await rig.listen()];
    await rig.db.query(`select pg_notify('ethidx', '{"schema": "another"}')`);
    await rig.keepsPace(2);
    rig.chain.reorg(61, 63);
    await rig.caughtUp();
    await rig.eventually(() => assert.deepEqual(feed.events(), notified));
    assert.ok(notified.some(({ kind, from_block }) => kind === "reorg" && from_block === 61));

    await rig.db.query("select pg_notify('ethidx', $1)", [`{"schema": "${rig.schema}",\n\n"a": "\\n\\ndata: 1"}`]);
    await rig.eventually(() => assert.deepEqual(feed.events().at(-1), { schema: rig.schema, a: "\n\ndata: 1" }));
    assert.ok(!feed.hasEnded);
  });

  test("listeners are bounded, take no other client's place, and are let go when PostgreSQL is lost", async (t) => {
    const { db, index, start } = await setUp(t);
    await index(1, 5);
    const api = await apiOf(start(["serve", ...ANY_PORT]));
    const feeds = [];
    while (feeds.length < 256) feeds.push(await listenTo(t, api.url + "/api/live"));
    assert.ok(feeds.every(({ status }) => status === 200));
    await api.refuses(503, /256 clients/, "GET", "/api/live");
    await api.get("/api/status");
    feeds.pop().leave();
    await waitUntil("there is room again", async () => (await api.send("GET", "/api/live")).status === 200);

    await db.query("select pg_terminate_backend(pid) from pg_stat_activity where datname = current_database() and pid <> pg_backend_pid()");
    await waitUntil("all have ended", () => feeds.every(({ hasEnded }) => hasEnded));
    // As a browser does, it connects until it is not turned away.
    await waitUntil("a new listener hears", async () => {
      const again = await listenTo(t, api.url + "/api/live");
      await db.query(`notify ethidx, '{"schema": "public"}'`);
      await waitUntil("it hears or ends", () => again.hasEnded || again.events().length > 0);
      return again.events().length > 0;
    });
  });

  test("the read token opens the data, and no endpoint, error or setting", async (t) => {
    const { index, start, succeed } = await setUp(t);
    await index(1, 5);
    const reader = (await succeed(["reader", "token_holder"])).stdout.trim();
    for (const env of [TOKENS_SET.env, { ETHIDX_READ_TOKEN: "the-reader" }]) {
      const server = start(["serve", "--listen", "0.0.0.0:0", "--allow-origin", "*"], { env: { ...env, ETHIDX_READER_DB: reader } });
      const api = await apiOf(server);
      for (const { method, path, security } of OPERATIONS.filter((one) => one.security?.length !== 0)) {
        const request = [method, path.replace("{id}", 1).replace("{name}", "events"), method === "POST" ? { query: "select 1" } : undefined];
        await api.expect(security ? 200 : 403, ...request, READER);
        await api.expect(401, ...request);
        await api.expect(security ? 200 : 403, ...request, { ...READER, origin: "https://app.test" });
      }
      const advice = JSON.stringify(await api.expect(401, "GET", "/metrics"));
      assert.match(advice, env.ETHIDX_API_TOKEN ? /send the token of ETHIDX_API_TOKEN/ : /this route is closed/);
      await api.expect(401, "GET", "/api/live?token=the-operator");
      await api.expect(401, "GET", "/api/tables/events?token=the-reader");
      const preflight = await exchange(api.url + "/api/sql", { method: "OPTIONS", headers: { origin: "https://app.test" } });
      assert.deepEqual([preflight.status, preflight.headers["access-control-allow-origin"]], [204, "https://app.test"]);
      assert.ok(![new URL(reader).password, "the-reader"].some((secret) => server.stderr.includes(secret)));
      server.kill("SIGTERM");
      assertStatus(await server.finished, 0);
    }
  });

  test("a wrong origin or token is refused at the start", async (t) => {
    const { run } = await setUp(t);
    for (const origin of ["localhost:5173", "https://app.test/path", "https://*.app.test"]) {
      assertComplaint(await run(["serve", ...ANY_PORT, "--allow-origin", origin]), 2, /--allow-origin: give a scheme/);
    }
    const same = { env: { ETHIDX_API_TOKEN: "one", ETHIDX_READ_TOKEN: "one" } };
    assertComplaint(await run(["serve", ...ANY_PORT], same), 2, /would open everything/);
  });
});
