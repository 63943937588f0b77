// Who may ask, and what becomes of requests that are wrong, too large, too slow or too many.
import assert from "node:assert/strict";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { text } from "node:stream/consumers";
import { describe, test } from "node:test";
import pg from "pg";
import { ANY_PORT, apiOf, assertIsError, exchange, OPERATIONS } from "../../support/api.mjs";
import { assertComplaint, assertStatus } from "../../support/ethidx.mjs";
import { serveHttp } from "../../support/loopback.mjs";
import { SIDE_BY_SIDE } from "../../support/rigs/pool-rig.mjs";
import { postgres } from "../../support/postgres.mjs";
import { setUp } from "../../support/rigs/rig.mjs";
import { waitUntil } from "../../support/wait.mjs";

const TOKEN = "open-sesame-0123456789";
const API_SESSIONS = "from pg_stat_activity where application_name = 'ethidx api' and datname = current_database()";

async function setUpServer(t, options) {
  const rig = await setUp(t);
  await rig.index(1, 20);
  const server = rig.start(["serve", ...ANY_PORT], options);
  return { ...rig, server, api: await apiOf(server) };
}

async function openSocket(t, port, bytes) {
  const socket = connect(port, "127.0.0.1");
  t.after(() => socket.destroy());
  await once(socket, "connect");
  socket.write(bytes);
  return socket;
}

/** Reads to the end, and asserts that the reply is that JSON error. */
async function assertRefused(socket, status, cause) {
  const [head, body] = (await text(socket)).split("\r\n\r\n");
  assert.match(head, new RegExp(`^HTTP/1.1 ${status} `));
  assertIsError(JSON.parse(body));
  assert.match(body, cause);
}

describe("the server", SIDE_BY_SIDE, () => {
  test("answers 408 to a slow client and 503 past its connections, of which idle ones give way", async (t) => {
    const { api } = await setUpServer(t);
    const open = (count, bytes) => Promise.all(Array.from({ length: count }, () => openSocket(t, api.port, bytes)));
    const servesAgain = () => waitUntil("it serves", async () => (await api.send("GET", "/healthz")).status === 200);
    const slow = await open(128, "GET /healthz HTTP/1.1\r\nHo");
    await assertRefused(await openSocket(t, api.port, ""), 503, /128 connections/);
    for (const socket of slow) await assertRefused(socket, 408, /within 5 seconds/);
    await servesAgain();

    const idle = (await open(128, "")).map((socket) => socket.resume());
    await servesAgain();
    assert.ok(idle.some((socket) => !socket.readableEnded), "idle connections give way before their time is up");
  });

  test("ends a query that waits, on few connections, and says when the database is gone", async (t) => {
    const { api, db, index, server } = await setUpServer(t);
    await api.get("/healthz");
    assert.equal(await db.value(`select count(*) ${API_SESSIONS}`), 0);

    const locker = new pg.Client(db.url).on("error", () => {});
    await locker.connect();
    await locker.query("begin; lock table failures");
    const waiting = Array.from({ length: 16 }, () => api.expect(503, "GET", "/api/errors"));
    await waitUntil("they wait", async () => (await db.value(`select count(*) ${API_SESSIONS}`)) === 4);
    await api.get("/healthz");
    const codes = (await Promise.all(waiting)).map(({ error }) => error.code);
    assert.deepEqual(new Set(codes), new Set(["query_timeout", "busy"]));
    await locker.end();
    await index(21, 30);

    await api.get("/api/status");
    const pooled = "from pg_stat_activity where application_name = 'ethidx' and datname = current_database()";
    assert.equal(await db.value(`select count(*) ${API_SESSIONS}`), 0, "a request's settings end with it");
    assert.ok((await db.value(`select count(pg_terminate_backend(pid, 10000)) ${pooled}`)) > 0);
    assert.equal((await api.chain()).covered_blocks, 30);

    const other = await (await postgres()).freshDatabase();
    const name = new URL(db.url).pathname.slice(1);
    await other.query(`drop database ${name} with (force)`);
    await api.refuses(503, /PostgreSQL/, "GET", "/metrics");
    assert.match((await api.expect(503, "GET", "/readyz")).reasons[0], /PostgreSQL/);
    await api.get("/healthz");
    server.kill("SIGINT");
    assertStatus(await server.finished, 0);
  });

  test("refuses other sites, and bad input, with the cause", async (t) => {
    const { api, db, node } = await setUpServer(t);
    const turnOff = ["PATCH", "/api/rpcs/1", { active: false }];
    for (const origin of ["http://other.test", "null", `${api.url}.other.test`, "http://127.0.0.1:1"]) {
      await api.refuses(403, /Origin/, ...turnOff, { origin });
    }
    for (const host of ["other.test", `other.test:${api.port}`, "127.0.0.1.other.test", "localhost.other.test"]) {
      await api.refuses(403, /Host/, ...turnOff, { host, origin: `http://${host}` });
      await api.refuses(403, /Host/, "GET", "/", undefined, { host });
    }
    for (const host of ["localhost", "LOCALHOST:9000", "[::1]:9000", "[::1]"]) {
      await api.expect(200, "GET", "/api/status", undefined, { host, origin: `http://${host}` });
    }

    const wrongQueries = {
      "status?chian=1": /no parameter 'chian'.*chain/,
      "status?chain=1&chain=2": /twice/,
      "status?chain=%00": /NUL/,
      "status?chain=%ff": /UTF-8/,
      "events?limit=1001": /`limit`.*1 to 1000/,
      "events?limit=0": /`limit`/,
      "events?from_block=99999999999999999999": /`from_block`/,
      "events?from_block=9&to_block=8": /above/,
      "events?contract=0x12": /`contract`.*40 hex/,
      "events?event=0x12": /`event`.*64 hex/,
      "events?cursor=1.2": /`cursor`/,
      "workers?sort=1;drop": /`sort` must be one of/,
      "history?seconds=-1": /`seconds`/,
      "coverage?segments=1e3": /`segments`/,
    };
    for (const [query, cause] of Object.entries(wrongQueries)) await api.refuses(400, cause, "GET", `/api/${query}`);
    for (const query of ["status?chain=it's", "history?run=99", "coverage?stream=x", "nothing", "rpcs/x"]) {
      await api.refuses(404, /no /, "GET", `/api/${query}`);
    }
    for (const cursor of ["9223372036854775807.0.0", "-9223372036854775808.0.0"]) {
      for (const order of ["asc", "desc"]) await api.get("/api/events", { cursor, order });
    }

    const url = `${node.url}/new`;
    const wrongEndpoints = [
      ["{", /not valid JSON/],
      ["[".repeat(5000), /not valid JSON/],
      [[], /JSON object/],
      [{}, /no `url`/],
      [{ url: url.replace("http", "ftp") }, /http/],
      [{ url: `${url}\0x` }, /one line/],
      [{ url: url + "x".repeat(2048) }, /2048 bytes/],
      [{ url, slot: 1 }, /key 'slot'/],
      [{ url, slots: 0 }, /`slots`/],
      [{ url, chain_id: "1" }, /`chain_id`/],
      [{ url, headers: { a: "b\r\nc: d" } }, /line break/],
    ];
    for (const [body, cause] of wrongEndpoints) await api.refuses(400, cause, "POST", "/api/rpcs", body);
    await api.refuses(404, /no such chain/, "POST", "/api/rpcs", { url, chain_id: 5 });
    await api.refuses(400, /true or false/, "PATCH", "/api/rpcs/1", { active: "no" });
    await api.refuses(404, /no endpoint/, "DELETE", "/api/rpcs/99999999999");
    await api.refuses(400, /`ids`/, "POST", "/api/dead-tasks/retry", { ids: [] });
    await api.refuses(413, /64 KiB/, "POST", "/api/rpcs", "x".repeat(1 << 20));
    await api.refuses(431, /16 KiB/, "GET", "/api/status?chain=" + "x".repeat(20_000));
    await assertRefused(await openSocket(t, api.port, "hello\r\n\r\n"), 400, /not valid HTTP/);
    assert.equal((await api.send("PUT", "/api/rpcs")).headers.allow, "GET, POST");
    assert.deepEqual(await db.column("select active from rpcs"), [true]);

    const head = await exchange(`${api.url}/app.js`, { method: "HEAD" });
    assert.deepEqual([head.status, head.text, head.headers["content-length"] > 0], [200, "", true]);
    for (const { headers } of [head, ...api.seen]) {
      assert.match(headers["content-security-policy"], /^default-src 'none'; script-src 'self';/);
      assert.equal(headers["x-content-type-options"], "nosniff");
    }
  });

  test("with a token, serves data only to those who bear it", async (t) => {
    const { api, server } = await setUpServer(t, { env: { ETHIDX_API_TOKEN: TOKEN } });
    for (const { method, path, security } of OPERATIONS) {
      for (const authorization of ["", `Bearer ${TOKEN}x`, `Basic ${TOKEN}`, "Bearer"]) {
        await api.expect(security?.length === 0 ? 200 : 401, method, path.replace("{id}", 1), undefined, { authorization });
      }
    }
    const bearer = { authorization: `Bearer ${TOKEN}`, host: "ethidx.test" };
    await api.expect(200, "GET", "/api/status", undefined, { ...bearer, origin: "https://ethidx.test" });
    await api.refuses(403, /Origin/, "GET", "/api/status", undefined, { ...bearer, origin: "https://other.test" });
    assert.ok(!server.stderr.includes(TOKEN));
  });

  test("says what is wrong with --listen, or with the database to serve", async (t) => {
    const { run, succeed } = await setUp(t);
    const listen = (address, options) => run(["--from", 1, "--to", 2, "--listen", address], options);
    assertComplaint(await listen("0.0.0.0:0"), 2, /--listen.*ETHIDX_API_TOKEN/);
    for (const address of ["8547", "127.0.0.1", "127.0.0.1:65536", "::1:80"]) {
      assertComplaint(await listen(address), 2, /--listen: give an IP address and a port/);
    }
    assertComplaint(await listen("127.0.0.1:0", { env: { ETHIDX_API_TOKEN: "clé" } }), 2, /ASCII/);
    assertComplaint(await run(["serve", "--listen", "off"]), 2, /nothing to serve/);
    assertComplaint(await run(["serve", ...ANY_PORT]), 1, /no ethidx tables/);
    await succeed(["migrate"]);
    const taken = await serveHttp();
    t.after(taken.close);
    assertComplaint(await listen(`localhost:${taken.port}`), 1, /already in use.*--listen/);
  });

  test("serves an empty database, and by default moves to a free port if 8547 is taken", async (t) => {
    const { start, succeed } = await setUp(t);
    await succeed(["migrate"]);
    // If this fails, the port is taken all the same.
    const holder = createServer().on("error", () => {}).listen(8547, "127.0.0.1");
    t.after(() => holder.close());
    const api = await apiOf(start(["serve"], { listens: true }));
    assert.notEqual(api.port, 8547);
    for (const { method, path } of OPERATIONS) {
      if (method === "GET") await api.expect(path === "/readyz" ? 503 : 200, "GET", path.replace("{name}", "events"));
    }
  });
});
