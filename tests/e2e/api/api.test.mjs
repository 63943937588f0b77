// The API of live runs. The client checks each reply against the OpenAPI description.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { ANY_PORT, apiOf, DESCRIPTION, OPERATIONS, promtool, samplesOf } from "../../support/api.mjs";
import { assertStatus, REPOSITORY } from "../../support/ethidx.mjs";
import { FAST, fastChain, FROM_CONFIG, toml } from "../../support/rigs/follow-rig.mjs";
import { RpcError } from "../../support/mocks/honest-answers.mjs";
import { limited, refusalSaying } from "../../support/mocks/limited-node.mjs";
import { serveHttp } from "../../support/loopback.mjs";
import { stallAt } from "../../support/mocks/manners.mjs";
import { BUSY, rpcFlags, setUpPool, SIDE_BY_SIDE } from "../../support/rigs/pool-rig.mjs";
import { tokenChain } from "../../support/rigs/rig.mjs";
import { waitUntil } from "../../support/wait.mjs";

const ALERTS = join(REPOSITORY, "deploy/alerts.yml");
const sum = (items, key) => items.reduce((total, item) => total + item[key], 0);
const prunedBefore = (oldest) =>
  limited(refusalSaying("pruned history unavailable"), (call) => call.blocks?.[0] < oldest);

describe("the API", SIDE_BY_SIDE, () => {
  test("every route shows a run as it goes, and `serve` shows it afterwards", async (t) => {
    const { addNode, db, start } = await setUpPool(t);
    const stall = stallAt(399);
    let failures = 2;
    const node = await addNode({
      respond(call, honest) {
        if (call.blocks?.[0] > 100 && failures-- > 0) throw new RpcError(-32603, "disk read error");
        return stall.respond(call, honest);
      },
    });
    const run = start(["--from", 1, "--to", 400, "--workers", 1, ...rpcFlags(node), ...ANY_PORT]);
    const api = await apiOf(run);

    const going = await waitUntil("the status shows a rate", async () => {
      const chain = await api.chain();
      return chain?.events_per_second > 0 && chain.workers.active === 1 && chain;
    });
    assert.deepEqual([going.state, going.live_runs, going.wanted_blocks], ["backfilling", 1, 400]);
    assert.equal(going.covered_blocks + going.missing_blocks, 400);
    assert.equal(going.seconds_left, Math.ceil(going.missing_blocks / going.blocks_per_second));
    assert.match((await api.expect(503, "GET", "/readyz")).reasons.join(), /lacks \d+ block/);
    assert.deepEqual(await api.get("/healthz"), { status: "ok" });
    assert.deepEqual(await api.get("/api/openapi.json"), DESCRIPTION);
    assert.match(await api.get("/"), /<script[^>]* src=/);
    for (const path of ["/api/tables", "/api/tables/events", "/api/live"]) await api.get(path);
    const metrics = await api.get("/metrics");
    promtool(["check", "metrics"], metrics);
    for (const [, name] of readFileSync(ALERTS, "utf8").matchAll(/\bethidx_(\w+)/g)) {
      assert.notDeepEqual(samplesOf(metrics, name), [], `the alerts use ${name}`);
    }

    stall.release();
    assertStatus(await run.finished, 0);
    const reader = assertStatus(await start(["reader", "every_route"]).finished, 0).stdout.trim();
    const server = start(["serve", ...ANY_PORT, "--reader-db", reader]);
    const past = await apiOf(server);
    assert.deepEqual((await past.expect(200, "POST", "/api/sql", { query: "select count(*) from gaps" })).rows, [[0]]);
    const events = BUSY.logsBetween(1, 400).length;
    const done = await past.chain();
    assert.deepEqual([done.state, done.seconds_left, done.lag_blocks, done.blocks_per_second], ["idle", 0, 64, 0]);
    assert.deepEqual([done.last_run.status, done.last_run.events], ["completed", events]);
    assert.deepEqual(done.streams[0].verification, { checked: 0, bloom: 0, receipts: 400 });
    assert.deepEqual(await past.get("/readyz"), { ready: true, reasons: [] });

    const { executions, total } = await past.get("/api/workers", { sort: "blocks" });
    assert.deepEqual([executions.length, sum(executions, "blocks"), sum(executions, "events")], [total, 400, events]);
    const blocks = executions.map((one) => one.blocks);
    assert.deepEqual(blocks, [...blocks].sort((a, b) => b - a));
    const failed = await past.get("/api/workers", { status: "failed" });
    assert.equal(failed.total, done.workers.failed);
    for (const sort of DESCRIPTION.paths["/api/workers"].get.parameters[3].schema.enum) {
      assert.equal((await past.get("/api/workers", { sort, order: "asc", limit: 1 })).executions.length, 1);
    }

    const history = await past.get("/api/history", { run: done.last_run.id });
    const errors = await past.get("/api/errors", { run: done.last_run.id });
    const [endpoint] = await past.get("/api/rpcs");
    assert.deepEqual(history.runs, [done.last_run]);
    assert.ok(history.points.some((point) => point.events_per_second > 0 && point.latency_ms > 0));
    assert.deepEqual([sum(history.points, "errors"), sum(errors.groups, "count")], [endpoint.errors, endpoint.errors]);
    assert.deepEqual(await db.query("select sum(blocks)::int as blocks, sum(events)::int as events from run_samples"), [
      { blocks: 400, events },
    ]);
    assert.deepEqual([endpoint.blocks, endpoint.share, endpoint.origin], [400, 1, "flag"]);
    assert.deepEqual(samplesOf(await past.get("/metrics"), "indexed_events_total"), [events]);

    await past.get("/api/coverage");
    await past.get("/api/events");
    await past.get("/api/dead-tasks");
    await past.expect(200, "POST", "/api/dead-tasks/retry");
    const { id } = await past.expect(201, "POST", "/api/rpcs", { url: node.url.replace("http", "ws") });
    await past.expect(200, "PATCH", `/api/rpcs/${id}`, { active: false });
    await past.expect(204, "DELETE", `/api/rpcs/${id}`);
    const served = new Set([...api.seen, ...past.seen].filter((one) => one.status < 300).map((one) => one.operationId));
    assert.deepEqual(served, new Set(OPERATIONS.map((one) => one.operationId)));
    server.kill("SIGTERM");
    assertStatus(await server.finished, 0);
  });

  test("an endpoint is added, switched and removed for another process, and its keys stay inside", async (t) => {
    const chain = tokenChain({ head: 3100 });
    const { addNode, db, start, assertStored } = await setUpPool(t, chain);
    const keys = ["PathKey123456", "HeaderKey123456", "NamedKey123456"];
    let pauseMs = 500;
    const slowly = { deliver: (_, honest) => sleep(pauseMs).then(() => honest()) };
    const named = await addNode(slowly);
    const echoing = await addNode({ deliver: ({ request, response }) => response.writeHead(500).end(request.url) });
    const extra = await addNode({
      deliver(exchange, honest) {
        assert.equal(exchange.request.headers["x-key"], keys[1]);
        return slowly.deliver(exchange, honest);
      },
    });
    const run = start(["--from", 1, "--to", 3000, "--rpc", named.url, "--rpc", `${echoing.url}/${keys[2]}`]);
    await waitUntil("the run fetches", () => named.fetches().length > 0);
    const api = await apiOf(start(["serve", ...ANY_PORT]));
    const shown = async (id) => (await api.get("/api/rpcs")).find((one) => one.id === id);
    const becomes = (id, state) => waitUntil(`${id} is ${state}`, async () => (await shown(id)).state === state);

    const entry = { url: `${extra.url}/${keys[0]}`, name: 'a "b" \\ <c>', headers: { "X-Key": keys[1] } };
    const added = await api.expect(201, "POST", "/api/rpcs", entry);
    assert.deepEqual([added.url, added.name, added.origin], [`${extra.url}/***`, entry.name, "api"]);
    await api.refuses(409, /has an endpoint with that URL/, "POST", "/api/rpcs", entry);
    await waitUntil("the added one gets work", () => extra.fetches().length > 0);

    const namedId = (await api.get("/api/rpcs")).find((one) => one.url === named.url).id;
    assert.equal((await api.expect(200, "PATCH", `/api/rpcs/${namedId}`, { active: false })).state, "off");
    const reportsOff = async (id) => (await db.value("select state from rpcs where id = $1", [id])) === "off";
    const assertLeftAlone = async (id, idle, busy) => {
      const goesOn = (others) => waitUntil("the run goes on", () => busy.httpRequests > others + 2);
      await waitUntil("the run has seen the change", () => reportsOff(id));
      // A request that was already on its way may still arrive.
      await goesOn(busy.httpRequests);
      const before = idle.httpRequests;
      await goesOn(busy.httpRequests);
      assert.equal(idle.httpRequests, before);
    };
    await assertLeftAlone(namedId, named, extra);
    await api.expect(200, "PATCH", `/api/rpcs/${namedId}`, { active: true });
    await becomes(namedId, "ready");

    promtool(["check", "metrics"], await api.get("/metrics"));
    await api.expect(204, "DELETE", `/api/rpcs/${added.id}`);
    await assertLeftAlone(added.id, extra, named);
    assert.equal(await shown(added.id), undefined);
    assert.deepEqual(await db.query("select * from rpc_secrets where rpc_id = $1", [added.id]), []);
    await api.refuses(404, /no endpoint/, "PATCH", `/api/rpcs/${added.id}`, { active: true });

    const intranet = await serveHttp((_, response) => response.writeHead(403).end("the payroll of March"));
    t.after(intranet.close);
    const stranger = await api.expect(201, "POST", "/api/rpcs", { url: intranet.url });
    assert.match(await waitUntil("it has failed", async () => (await shown(stranger.id)).last_error), /HTTP 403/);

    pauseMs = 0;
    assertStatus(await run.finished, 0);
    await assertStored(1, 3000);
    assert.match(JSON.stringify(await api.get("/api/errors")), /HTTP 500/);
    for (const path of ["/api/status", "/api/workers", "/metrics"]) await api.get(path);
    for (const { text } of api.seen) assert.doesNotMatch(text, new RegExp([...keys, "payroll"].join("|")));
  });

  test("a dead task is retried by a live run, and the reply says when there is none", async (t) => {
    const { addNode, run, start, assertStored } = await setUpPool(t);
    const node = await addNode(prunedBefore(41));
    assertStatus(await run(["--from", 1, "--to", 100, ...rpcFlags(node)]), 3);
    const api = await apiOf(start(["serve", ...ANY_PORT]));
    const { tasks } = await api.get("/api/dead-tasks");
    assert.ok(tasks.length > 0 && tasks.every((task) => /pruned/.test(task.error) && !task.run_alive && !task.requeued));
    assert.match((await api.expect(503, "GET", "/readyz")).reasons.join(), /lacks 40 blocks.*dead task/);
    assert.deepEqual((await api.get("/api/coverage")).streams[0].gaps, [{ from_block: 1, to_block: 40 }]);
    await api.refuses(404, /none of those/, "POST", "/api/dead-tasks/retry", { ids: [999] });
    const idle = await api.expect(200, "POST", "/api/dead-tasks/retry", { ids: [tasks[0].id] });
    assert.deepEqual([idle.requeued, idle.without_run], [1, 1]);
    assert.match(idle.message, /No run is alive.*ethidx retry/);

    const follower = start(["--from", 1, ...rpcFlags(node)]);
    await waitUntil("only the dead blocks are missing", async () => {
      const chain = await api.chain();
      const { tasks: left } = await api.get("/api/dead-tasks");
      return chain.state === "following" && chain.missing_blocks === 40 && left.every((task) => !task.requeued);
    });
    const archive = await api.expect(201, "POST", "/api/rpcs", { url: (await addNode()).url });
    await waitUntil("the archive is ready", async () =>
      (await api.get("/api/rpcs")).some(({ id, state }) => id === archive.id && state === "ready"),
    );
    assert.equal((await api.expect(200, "POST", "/api/dead-tasks/retry")).without_run, 0);
    await waitUntil("it is ready", async () => (await api.send("GET", "/readyz")).status === 200);
    await assertStored(1, BUSY.head);

    follower.kill("SIGTERM");
    assertStatus(await follower.finished, 0);
    assert.match((await api.expect(503, "GET", "/readyz")).reasons.join(), /follower has ended/);
  });

  test("switching an endpoint off ends its probe, which is no failure", async (t) => {
    const { addNode, start } = await setUpPool(t);
    let isDropped = false;
    const silent = await addNode({ deliver: ({ response }) => response.on("close", () => (isDropped = true)) });
    const api = await apiOf(start(["--from", 400, ...rpcFlags(await addNode()), ...ANY_PORT]));
    await waitUntil("it follows", async () => (await api.chain())?.state === "following");
    const { id } = await api.expect(201, "POST", "/api/rpcs", { url: silent.url });
    await waitUntil("it is probed", () => silent.httpRequests > 0);
    await api.expect(200, "PATCH", `/api/rpcs/${id}`, { active: false });
    await waitUntil("its request is dropped", () => isDropped);

    silent.manners = {};
    await api.expect(200, "PATCH", `/api/rpcs/${id}`, { active: true });
    const ready = await waitUntil("it is ready", async () =>
      (await api.get("/api/rpcs")).find((one) => one.id === id && one.state === "ready"),
    );
    assert.deepEqual([ready.errors, ready.last_error], [0, null]);
  });

  test("a follower of two chains shows each apart, and a switch stalls only its own", async (t) => {
    const chains = [fastChain(), fastChain({ chainId: 31338 })];
    const { addNode, folder, start } = await setUpPool(t);
    const [fast, other] = await Promise.all(chains.map((chain) => addNode({}, chain)));
    const config = toml({
      chains: { [FAST.name]: { rpc: [fast.url], stall_after: 1 }, other: { id: 31338, rpc: [other.url] } },
      streams: { first: { chain: FAST.name, from: 1 }, second: { chain: "other", from: 31 } },
    });
    const api = await apiOf(start(["--config", folder.write("ethidx.toml", config), ...ANY_PORT], FROM_CONFIG));
    const miner = setInterval(() => chains.forEach((chain) => chain.mine()), 200);
    t.after(() => clearInterval(miner));
    const shown = async (chain) => (await api.get("/api/status", { chain })).chains[0];
    await waitUntil("both follow the head", async () => {
      const all = (await api.get("/api/status")).chains;
      const isAtHead = (one) => one.state === "following" && one.covered_blocks > 65 && one.blocks_per_second > 0;
      return all.length === 2 && all.every(isAtHead);
    });
    const { streams } = await shown("other");
    assert.deepEqual(streams.map(({ name, from_block }) => [name, from_block]), [["second", 31]]);
    for (const [path, key] of [["coverage", "streams"], ["workers", "executions"], ["history", "runs"], ["events", "events"]]) {
      const rows = (await api.get(`/api/${path}`, { chain: "other" }))[key];
      assert.deepEqual(new Set(rows.map((row) => row.chain_id)), new Set([31338]), path);
    }
    await api.refuses(400, /several chains/, "POST", "/api/rpcs", { url: `${fast.url}/again` });

    const [{ id }] = await api.get("/api/rpcs", { chain: FAST.id });
    await api.expect(200, "PATCH", `/api/rpcs/${id}`, { active: false });
    await waitUntil("it says why it has stalled", async () => /switched off/.test((await shown(FAST.id)).reason));
    assert.match((await api.expect(503, "GET", "/readyz")).reasons.join(), /arbitrum-sepolia: it is stalled/);
    await api.get("/readyz", { chain: "other" });
    const metrics = await api.get("/metrics");
    promtool(["check", "metrics"], metrics);
    assert.deepEqual(samplesOf(metrics, "chain_state", 'state="stalled"'), [0, 1]);
    await api.expect(200, "PATCH", `/api/rpcs/${id}`, { active: true });
    await waitUntil("it is ready again", async () => (await api.send("GET", "/readyz")).status === 200);
  });

  test("a run that was killed shows as failed at once", async (t) => {
    const { addNode, start } = await setUpPool(t);
    const run = start(["--from", 1, "--to", 100, ...rpcFlags(await addNode(stallAt(50))), ...ANY_PORT]);
    const own = await apiOf(run);
    await waitUntil("a worker is active", async () => (await own.chain())?.workers.active > 0);
    const api = await apiOf(start(["serve", ...ANY_PORT]));
    run.kill("SIGKILL");
    await waitUntil("no run is alive", async () => (await api.chain()).state === "idle");
    const { last_run, workers } = await api.chain();
    assert.deepEqual([last_run.status, workers.active], ["failed", 0]);
    const { executions } = await api.get("/api/workers", { status: "failed" });
    assert.deepEqual(new Set(executions.map((one) => one.error)), new Set(["its process was killed"]));
    assert.equal(executions.length, workers.failed);
  });

  test("promtool accepts the alerts, and they fire when they should", () => {
    promtool(["check", "rules", ALERTS]);
    promtool(["test", "rules", join(REPOSITORY, "tests/e2e/api/alerts.test.yml")]);
  });
});
