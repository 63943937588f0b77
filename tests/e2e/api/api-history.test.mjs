// What the API says of a database that earlier runs have left their marks on.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { ANY_PORT, apiOf, exchange } from "../../support/api.mjs";
import { assertStatus } from "../../support/ethidx.mjs";
import { Chain } from "../../support/mocks/chain.mjs";
import { RpcError } from "../../support/mocks/honest-answers.mjs";
import { limited, refusalSaying } from "../../support/mocks/limited-node.mjs";
import { stallAt } from "../../support/mocks/manners.mjs";
import { BUSY, BY_ADDRESS, rpcFlags, setUpPool, SIDE_BY_SIDE, transfers } from "../../support/rigs/pool-rig.mjs";
import { waitUntil } from "../../support/wait.mjs";

const pruned = () => limited(refusalSaying("pruned history unavailable"), (call) => call.blocks?.[0] < 41);
const chainOnce = (api, what, holds) =>
  waitUntil(what, async () => {
    const chain = await api.chain();
    return chain && holds(chain) && chain;
  });

describe("a database with a history", SIDE_BY_SIDE, () => {
  test("a range that a killed run left is a gap beside a follower, and that run's workers have failed", async (t) => {
    const { addNode, db, start, index } = await setUpPool(t);
    const node = await addNode();
    await index(1, 100, ...rpcFlags(node));
    node.manners = stallAt(140);
    const killed = start(["--from", 101, "--to", 150, ...rpcFlags(node)]);
    await waitUntil("a worker is busy", () => db.value("select count(*) from consumer_metrics where status = 'processing'"));
    killed.kill("SIGKILL");
    await killed.finished;
    node.manners = {};

    const api = await apiOf(start(["serve", ...ANY_PORT]));
    const idle = await chainOnce(api, "the run counts as dead", (chain) => chain.live_runs === 0);
    const current = await api.get("/api/workers", { current: true });
    assert.ok(idle.last_run.failed_workers > 0);
    assert.deepEqual([idle.workers.failed, current.total], [idle.last_run.failed_workers, idle.workers.failed + idle.workers.completed]);
    assert.ok((await api.get("/api/workers")).total > current.total);

    start(["--from", 300, ...rpcFlags(node)]);
    const chain = await chainOnce(api, "it is at the head", (one) => one.covered_blocks === idle.covered_blocks + BUSY.head - 299 && one.following);
    assert.deepEqual([chain.state, chain.gap_blocks, chain.queued_blocks, chain.seconds_left], ["following", 150 - idle.covered_blocks, 0, 0]);
    assert.match((await api.expect(503, "GET", "/readyz?max_lag=1000")).reasons.join(), new RegExp(`^anvil: it lacks ${chain.gap_blocks} blocks?$`));
    assert.equal((await api.get("/api/history")).runs.find(({ id }) => id === idle.last_run.id).failed_workers, idle.last_run.failed_workers);
    assert.deepEqual((await api.get("/api/coverage", { gap_offset: chain.streams[0].gap_count })).streams[0].gaps, []);
  });

  test("blocks whose level is being raised are queued", async (t) => {
    const { addNode, start, index } = await setUpPool(t);
    const node = await addNode();
    await index(1, 400, ...BY_ADDRESS, "--verify", "checked", ...rpcFlags(node));
    const stall = stallAt(399);
    node.manners = stall;
    const run = start(["--from", 201, "--to", 400, ...BY_ADDRESS, "--verify", "receipts", ...rpcFlags(node), ...ANY_PORT]);
    const api = await apiOf(run);
    const chain = await chainOnce(api, "some are proved", (one) => one.streams[0].verification.receipts > 0);
    assert.deepEqual([chain.run_blocks, chain.queued_blocks, chain.missing_blocks], [200, 200 - chain.streams[0].verification.receipts, 0]);
    assert.equal(chain.done_blocks, chain.streams[0].verification.receipts);
    stall.release();
    assertStatus(await run.finished, 0);
  });

  test("pruned blocks are a gap and no time left, until Retry finds them back", async (t) => {
    const { addNode, start, assertStored } = await setUpPool(t);
    const node = await addNode(pruned());
    const api = await apiOf(start(["--from", 1, ...rpcFlags(node), ...ANY_PORT]));
    const chain = await chainOnce(api, "the rest is stored", (one) => one.missing_blocks === 40 && one.gap_blocks === 40 && one.live_runs === 1);
    assert.deepEqual([chain.queued_blocks, chain.seconds_left, chain.run_blocks - chain.done_blocks], [0, 0, 40]);
    node.manners = {};
    assert.equal((await api.expect(200, "POST", "/api/dead-tasks/retry")).without_run, 0);
    await chainOnce(api, "the gap closes", (one) => one.missing_blocks === 0);
    await assertStored(1, BUSY.head);
  });

  test("a task that no live run wants awaits one", async (t) => {
    const { addNode, start, run } = await setUpPool(t);
    const node = await addNode(pruned());
    assertStatus(await run(["--from", 1, "--to", 100, ...rpcFlags(node)]), 3);
    const api = await apiOf(start(["--from", 300, ...rpcFlags(node), ...ANY_PORT]));
    await chainOnce(api, "it follows", (one) => one.following && one.live_runs === 1);
    const reply = await api.expect(200, "POST", "/api/dead-tasks/retry");
    assert.ok(reply.requeued > 0 && reply.without_run === reply.requeued);
    assert.ok((await api.get("/api/dead-tasks")).tasks.every((task) => !task.run_alive));
  });

  test("a bounded run whose endpoint dies is stalled, and the endpoint says since when", async (t) => {
    const { addNode, start } = await setUpPool(t);
    let isDead = false;
    const node = await addNode({
      respond(call, honest) {
        if ((isDead ||= call.blocks?.[1] >= 399)) throw new RpcError(-32603, "disk read error");
        return honest();
      },
    });
    const run = start(["--from", 1, "--to", 400, "--give-up-after", 300, ...rpcFlags(node), ...ANY_PORT]);
    const api = await apiOf(run);
    assert.match((await chainOnce(api, "it is stalled", (one) => one.state === "stalled")).reason, /no endpoint is working.*disk read error/);
    const [endpoint] = await api.get("/api/rpcs");
    assert.ok(Date.parse(endpoint.faulty_since) <= Date.now() - 5000);
    assert.ok((await api.get("/api/errors", { rpc: endpoint.id })).log.length > 0);
    assert.deepEqual(await api.get("/api/errors", { rpc: endpoint.id + 1 }), { groups: [], log: [], next: null });
  });

  test("an endpoint whose key is mended is probed when it is switched off and on", async (t) => {
    const { addNode, db, start } = await setUpPool(t);
    const [locked, other] = [await addNode({ deliver: (_, honest) => honest({ error: "invalid api key" }, 401) }), await addNode()];
    const api = await apiOf(start(["--from", 400, ...rpcFlags(locked, other), ...ANY_PORT]));
    const inState = (state, id) => waitUntil(state, async () => (await api.get("/api/rpcs")).find((one) => one.state === state && one.id === (id ?? one.id)));
    const { id } = await inState("set aside");
    locked.manners = {};
    await api.expect(200, "PATCH", `/api/rpcs/${id}`, { active: false });
    await waitUntil("the run has seen it", async () => (await db.value("select state from rpcs where id = $1", [id])) === "off");
    await api.expect(200, "PATCH", `/api/rpcs/${id}`, { active: true });
    assert.equal((await inState("ready", id)).faulty_since, null);
  });

  test("a run that a page is watching shows it the end", async (t) => {
    const { addNode, start } = await setUpPool(t);
    const stall = stallAt(99);
    const run = start(["--from", 1, "--to", 100, ...rpcFlags(await addNode(stall)), ...ANY_PORT]);
    const { url } = await apiOf(run);
    const poll = async () => JSON.parse((await exchange(`${url}/api/status`, { headers: { referer: url } })).text).chains[0];
    await poll();
    stall.release();
    await waitUntil("it prints its summary", () => /Try/.test(run.stdout));
    const { status, blocks } = (await poll()).last_run;
    assert.deepEqual([status, blocks], ["completed", 100]);
    assertStatus(await run.finished, 0);
  });

  test("a restart goes on with an endpoint that was added, when the named one is dead", async (t) => {
    const { addNode, start, index, assertStored } = await setUpPool(t);
    const [named, added] = [await addNode(), await addNode()];
    await index(1, 50, ...rpcFlags(named));
    await named.close();
    const api = await apiOf(start(["serve", ...ANY_PORT]));
    const [{ id }] = await api.get("/api/rpcs");
    await api.expect(201, "POST", "/api/rpcs", { url: added.url });
    await api.expect(200, "PATCH", `/api/rpcs/${id}`, { active: false });
    assert.match((await index(1, 100, ...rpcFlags(named))).stderr, /using 2 endpoints/);
    await assertStored(1, 100);
  });

  test("an endpoint that has lied is still quarantined after it is removed and named again", async (t) => {
    const { addNode, db, start, index, rowOf } = await setUpPool(t);
    const [liar, honest] = [await addNode(), await addNode()];
    await index(1, 50, ...rpcFlags(liar, honest));
    const { id } = await rowOf(liar);
    await db.query("update rpcs set state = 'quarantined', state_reason = 'it lied', quarantined_at = now(), lies = 1 where id = $1", [id]);
    const api = await apiOf(start(["serve", ...ANY_PORT]));
    await api.expect(204, "DELETE", `/api/rpcs/${id}`);
    liar.calls.length = 0;
    await index(51, 100, ...rpcFlags(liar, honest));
    const shown = (await api.get("/api/rpcs")).find((one) => one.id === id);
    assert.deepEqual([shown.state, shown.lies, liar.fetches()], ["quarantined", 1, []]);
  });

  test("a run that finds no new events does not doubt the address", async (t) => {
    const { addNode, index } = await setUpPool(t, new Chain({ head: 200, logs: (number) => transfers(number <= 20 ? 1 : 0) }));
    const flags = [...BY_ADDRESS, ...rpcFlags(await addNode())];
    assert.match((await index(21, 30, ...flags)).stdout, /No log matched/);
    await index(1, 20, ...flags);
    assert.doesNotMatch((await index(31, 40, ...flags)).stdout, /No log matched/);
  });
});
