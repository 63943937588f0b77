import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Chain } from "../../support/mocks/chain.mjs";
import { assertComplaint, assertStatus } from "../../support/ethidx.mjs";
import { closedFor, heldUntil, isRangeSearch, limited, refusalSaying } from "../../support/mocks/limited-node.mjs";
import { BUSY, BY_ADDRESS, rpcFlags, setUpPool, SIDE_BY_SIDE, transfers } from "../../support/rigs/pool-rig.mjs";
import { rangesIn } from "../../support/stored-state.mjs";
import { waitUntil } from "../../support/wait.mjs";

const OTHER_CHAIN = new Chain({ chainId: 31338, logs: () => transfers(1) });
const PRUNED = refusalSaying("pruned history unavailable", { code: 4444 });
const NEVER = new Promise(() => {});

describe("the chain of a pool", SIDE_BY_SIDE, () => {
  for (const [how, flags] of Object.entries({ "most endpoints": [], "--chain": ["--chain", 31337] })) {
    test(`an endpoint on another chain than that of ${how} is set aside`, async (t) => {
      const { addNode, index, assertStored, rowOf } = await setUpPool(t);
      const stranger = await addNode({}, OTHER_CHAIN);
      // The run must outlast the stranger's probe.
      const judged = waitUntil("it is set aside", () =>
        rowOf(stranger).then(
          (row) => row?.state_reason,
          () => false,
        ),
      );
      const ours = await Promise.all([addNode(heldUntil(judged)), addNode(heldUntil(judged))]);
      const { stderr } = await index(1, 60, ...rpcFlags(stranger, ...ours), ...BY_ADDRESS, ...flags);
      await assertStored(1, 60);
      assert.match(await judged, /chain 31338/);
      assert.match(stderr, new RegExp(`${stranger.port} is set aside.*31338`));
      assert.deepEqual(stranger.fetches(), []);
    });
  }

  test("a tie between chains is an error that names both", async (t) => {
    const { addNode, run } = await setUpPool(t);
    // Each answers only once both are asked, so that neither is a straggler.
    const nodes = [];
    const asked = () => waitUntil("both are asked", () => nodes.every((node) => node.calls.length > 0));
    const respond = (_, honest) => asked().then(() => honest());
    nodes.push(await addNode({ respond }), await addNode({ respond }, OTHER_CHAIN));
    assertComplaint(
      await run(["--from", 1, "--to", 9, ...rpcFlags(...nodes)]),
      2,
      /31337/,
      /31338/,
      /--chain/,
    );
  });

  test("a pool that is wholly on another chain than --chain is an error", async (t) => {
    const { addNode, run } = await setUpPool(t);
    const result = await run(["--from", 1, "--to", 9, "--chain", 1, ...rpcFlags(await addNode())]);
    assert.match(assertStatus(result, 2).stderr, /no endpoint is on ethereum.*31337/);
  });
});

describe("the choice of an endpoint", SIDE_BY_SIDE, () => {
  test("dead, silent and slow endpoints do not hold up a run", async (t) => {
    const { addNode, index, assertStored, rowOf } = await setUpPool(t);
    const slowly = (_, honest) => sleep(60_000, null, { ref: false }).then(() => honest());
    const [silent, slow, good] = [
      await addNode({ deliver: () => NEVER }),
      await addNode({ deliver: slowly }),
      await addNode(),
    ];
    const dead = await addNode({ deliver: ({ response }) => response.destroy() });
    await index(1, 100, ...rpcFlags(dead, silent, slow, good));
    await assertStored(1, 100);
    assert.equal((await rowOf(good)).blocks, 100);
    // Their first probes were still open at the end: none had been waited out.
    for (const node of [silent, slow]) assert.equal((await rowOf(node)).state, "probing");
  });

  test("a request that hangs is done by another endpoint, and the run ends", async (t) => {
    const { addNode, index, assertStored, rowOf } = await setUpPool(t);
    const hung = await addNode(heldUntil(NEVER));
    const good = await addNode(heldUntil(waitUntil("a request hangs", () => hung.calls.some(isRangeSearch))));
    await index(1, 200, ...rpcFlags(hung, good), ...BY_ADDRESS, "--slots", 1, "--workers", 2);
    await assertStored(1, 200);
    assert.deepEqual([(await rowOf(hung)).blocks, (await rowOf(good)).blocks], [0, 200]);
  });

  test("a lone worker prefers the faster endpoint", async (t) => {
    const { addNode, index, rowOf } = await setUpPool(t);
    BUSY.at(BUSY.head);
    const slow = await addNode({ deliver: (_, honest) => sleep(1000).then(() => honest()) });
    const isReady = async () => (await rowOf(slow).catch(() => {}))?.state === "ready";
    const fast = await addNode(heldUntil(waitUntil("the slow one is ready", isReady)));
    await index(1, 400, ...rpcFlags(slow, fast), ...BY_ADDRESS, "--workers", 1);
    assert.ok((await rowOf(fast)).blocks > 300);
  });

  test("a failing endpoint is rested, and used again once it heals", async (t) => {
    const { addNode, start, assertStored, rowOf } = await setUpPool(t);
    let healed = false;
    const hasFailed = closedFor(Infinity);
    const manners = limited({ http_status: 502, body: "Bad Gateway" }, (call) => hasFailed(call) && !healed);
    const node = await addNode(manners);
    const running = start(["--from", 1, "--to", 200, ...rpcFlags(node), ...BY_ADDRESS]);
    await waitUntil("it is rested", () => /is resting.*502/.test(running.stderr));
    await waitUntil("that is stored", async () => (await rowOf(node)).state === "resting");
    healed = true;
    assertStatus(await running.finished, 0);
    await assertStored(1, 200);
    const { state, errors, last_error } = await rowOf(node);
    assert.ok(state === "ready" && errors > 0 && /502/.test(last_error), `${state} ${errors} ${last_error}`);
  });

  test("an endpoint that is down at the start joins the run when it comes up", async (t) => {
    const { addNode, start, assertStored, rowOf } = await setUpPool(t);
    const late = await addNode({ deliver: ({ response }) => response.destroy() });
    const stuck = await addNode(heldUntil(NEVER));
    const running = start(["--from", 1, "--to", 100, ...rpcFlags(late, stuck), ...BY_ADDRESS]);
    await waitUntil("it is rested", () => running.stderr.includes(`${late.port} is resting`));
    late.manners = {};
    assertStatus(await running.finished, 0);
    await assertStored(1, 100);
    assert.equal((await rowOf(late)).blocks, 100);
  });

  for (const [kind, flags] of Object.entries({ "a filtered": BY_ADDRESS, "an unfiltered": [] })) {
    test(`with all history pruned, ${kind} run stores what is held and names the rest`, async (t) => {
      const { addNode, db, run, assertStored } = await setUpPool(t);
      const prunedBefore = (oldest) => addNode(limited(PRUNED, (call) => call.blocks?.[0] < oldest));
      const nodes = [await prunedBefore(138), await prunedBefore(170)];
      const result = assertStatus(await run(["--from", 11, "--to", 200, ...rpcFlags(...nodes), ...flags]), 3);
      await assertStored(138, 200);
      assert.match(result.stderr, /missing blocks 11\D{1,4}137;/);
      assert.match(result.stderr, /pruned before block 138/);
      assert.deepEqual(await rangesIn(db, "gaps"), [[11, 137]]);
    });
  }
});
