// What becomes of an endpoint that lies, and of what it served.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { headerHash } from "../../support/mocks/commitments.mjs";
import { assertStatus } from "../../support/ethidx.mjs";
import { RpcError } from "../../support/mocks/honest-answers.mjs";
import {
  assertRightOrIncomplete,
  atLevel,
  FILTERED,
  knownChain,
  rpcFlags,
  setUpPool,
  UNFILTERED,
  yieldingTo,
} from "../../support/rigs/lies-rig.mjs";
import {
  balanced,
  blockOf,
  claimingHead,
  everyOther,
  FORGERIES,
  inAllLogs,
  inReceiptsOf,
  lagging,
} from "../../support/mocks/lies.mjs";
import { tokenTraffic, word } from "../../support/mocks/logs.mjs";
import { stallAt } from "../../support/mocks/manners.mjs";
import { rangesIn } from "../../support/stored-state.mjs";
import { waitUntil } from "../../support/wait.mjs";

const falseDataIn = (isSpoiled) =>
  inAllLogs((logs) => logs.map((log) => (isSpoiled(blockOf(log)) ? { ...log, data: word(1) } : log)));
const RUNS = { receipts: UNFILTERED, bloom: atLevel("bloom", UNFILTERED), checked: FILTERED };
const forgedChain = () => knownChain({ logs: tokenTraffic({ seed: 2 }) });
const verdict = ({ state, lies }) => ({ quarantined: state === "quarantined", lied: lies > 0 });
const [GUILTY, INNOCENT] = [true, false].map((is) => ({ quarantined: is, lied: is }));

describe("blame", { concurrency: 4 }, () => {
  test("a liar is named and gets no more requests, and another endpoint does its task", async (t) => {
    const rig = await setUpPool(t, { manners: falseDataIn(() => true) });
    const [liar, stall] = [rig.node, stallAt(100)];
    const yielding = yieldingTo(liar, 5);
    const honest = await rig.addNode({
      respond: (call, answer) => yielding.respond(call, () => stall.respond(call, answer)),
    });
    const run = rig.start(["--from", 1, "--to", 130, ...rpcFlags(liar, honest)]);
    const isRecorded = async () => (await rig.rpcOf(liar)).state === "quarantined";
    await waitUntil("the lie is recorded", async () => /quarantined/.test(run.stderr) && isRecorded());
    let requests;
    await waitUntil("the requests that were under way have arrived", async () => {
      requests = liar.httpRequests;
      await sleep(1000);
      return liar.httpRequests === requests;
    });
    stall.release();
    const { stderr } = assertStatus(await run.finished, 0);
    await rig.assertStored(1, 130);
    const { name, state_reason, ...row } = await rig.rpcOf(liar);
    assert.ok(stderr.includes(`${name} is quarantined`), stderr);
    assert.match(state_reason, /receipts root/);
    assert.deepEqual([verdict(row), verdict(await rig.rpcOf(honest))], [GUILTY, INNOCENT]);

    await rig.index(131, 160, "--chain", "ethereum", ...rpcFlags(liar, honest));
    assert.equal(liar.httpRequests, requests);
  });

  test("with only liars left, the run ends with 3 and names the blocks", async (t) => {
    const manners = falseDataIn(() => true);
    const rig = await setUpPool(t, { manners });
    const liars = [rig.node, await rig.addNode(manners)];
    const { stderr } = assertStatus(await rig.run(["--from", 1, "--to", 40, ...rpcFlags(...liars)]), 3);
    assert.match(stderr, /missing blocks 1-40/);
    assert.deepEqual(await rig.assertCoverageTrue(), []);
    for (const liar of liars) assert.deepEqual(verdict(await rig.rpcOf(liar)), GUILTY, stderr);
  });

  for (const level of ["checked", "bloom"]) {
    test(`what a liar served at ${level} in an earlier run is fetched again`, async (t) => {
      const rig = await setUpPool(t, { manners: falseDataIn(() => true) });
      await rig.index(1, 40, ...FILTERED.flags, "--verify", level);
      await assert.rejects(rig.assertStored(1, 40, FILTERED.filter));

      const honest = await rig.addNode(yieldingTo(rig.node, 45));
      await rig.index(41, 130, ...FILTERED.flags, "--verify", "receipts", ...rpcFlags(rig.node, honest));
      await rig.assertStored(1, 130, FILTERED.filter);
      const { id } = await rig.rpcOf(rig.node);
      assert.deepEqual(await rangesIn(rig.db, `coverage where rpc_id = ${id}`), []);
    });
  }

  test("a liar's earlier work becomes a gap where no other endpoint can do it again", async (t) => {
    const rig = await setUpPool(t, { manners: falseDataIn(() => true) });
    await rig.index(1, 40, ...FILTERED.flags, "--verify", "checked");
    assertStatus(await rig.attempt(41, 60, "--verify", "receipts"), 3);
    assert.deepEqual(await rangesIn(rig.db, "gaps"), [[1, 60]]);

    await rig.index(1, 40, ...FILTERED.flags, ...rpcFlags(await rig.addNode()));
    await rig.assertStored(1, 40, FILTERED.filter);
  });

  test("a second endpoint confirms each proved task, and a lone one does not", async (t) => {
    const { db, node, addNode, index } = await setUpPool(t);
    await index(1, 40);
    await index(41, 160, ...rpcFlags(node, await addNode()));
    assert.deepEqual(await rangesIn(db, "coverage where not confirmed"), [[1, 40]]);
    assert.deepEqual(await rangesIn(db, "coverage where confirmed"), [[41, 160]]);
  });

  test("the forger of a whole consistent chain is outvoted by two honest endpoints", async (t) => {
    const rig = await setUpPool(t);
    const forger = await rig.addNode({}, forgedChain());
    const honest = [await rig.addNode(yieldingTo(forger, 5)), await rig.addNode(yieldingTo(forger, 5))];
    await rig.index(1, 130, ...rpcFlags(forger, ...honest));
    await rig.assertStored(1, 130);
    assert.deepEqual(verdict(await rig.rpcOf(forger)), GUILTY);
    for (const node of honest) assert.deepEqual(verdict(await rig.rpcOf(node)), INNOCENT);
  });

  test("one endpoint against one stores nothing and convicts neither", async (t) => {
    const rig = await setUpPool(t);
    const nodes = [rig.node, await rig.addNode({}, forgedChain())];
    const result = await rig.run(["--from", 1, "--to", 130, "--give-up-after", 8, ...rpcFlags(...nodes)]);
    assert.equal(await rig.db.value("select count(*) from events"), 0);
    assert.match(assertStatus(result, 3).stderr, /disagree/);
    for (const node of nodes) assert.deepEqual(verdict(await rig.rpcOf(node)), INNOCENT);
  });

  for (const [kind, { flags, filter }] of Object.entries(RUNS)) {
    for (const head of [100, 180]) {
      test(`at ${kind}, an endpoint that lags at block ${head} is not blamed`, async (t) => {
        const chain = knownChain();
        const rig = await setUpPool(t, { chain, manners: claimingHead(lagging(chain, head)) });
        const honest = await rig.addNode(yieldingTo(rig.node, head));
        await rig.index(head - 4, 200, ...flags, ...rpcFlags(rig.node, honest));
        await rig.assertStored(head - 4, 200, filter);
        assert.deepEqual(verdict(await rig.rpcOf(rig.node)), INNOCENT);
      });

      test(`at ${kind}, a load balancer with a node that lags at block ${head} is not blamed`, async (t) => {
        const chain = knownChain();
        const manners = balanced(chain, claimingHead(lagging(chain, head)), everyOther());
        const rig = await setUpPool(t, { chain, manners });
        const result = await rig.attempt(head - 4, head + 15, ...flags);
        await assertRightOrIncomplete(rig, result, [head - 4, head + 15], filter);
        assert.deepEqual(verdict(await rig.rpcOf(rig.node)), INNOCENT);
      });
    }
  }

  const isHeaderOf = (call, number) =>
    call.method === "eth_getBlockByNumber" && Number(call.params[0]) === number;
  const hiding = (number) => ({
    respond(call, honest) {
      if (isHeaderOf(call, number)) throw new RpcError(12, `requested epoch was a null round (${number})`);
      return honest();
    },
  });
  const swapIndexes = ([{ logs }]) => {
    [logs[0].logIndex, logs[1].logIndex] = ["0xfffffffd", "0xfffffffc"];
  };
  const dropAndRetype = (receipts) => {
    FORGERIES.dropped(receipts);
    receipts[0].type = "0x55";
  };
  const blankBloom = {
    respond: (call, honest) =>
      isHeaderOf(call, 10) ? { ...honest(), logsBloom: "0x" + "00".repeat(256) } : honest(),
  };
  const TRICKS = {
    "calling the first block a null round": hiding(5),
    "calling the last block a null round": hiding(15),
    "calling a block in the middle a null round": hiding(10),
    "calling a later block the chain's first": {
      respond(call, honest) {
        const number = call.method === "eth_getBlockByNumber" ? Number(call.params[0]) : NaN;
        if (number !== 16) return number < 16 ? null : honest();
        const orphan = { ...honest(), parentHash: word(0) };
        return { ...orphan, hash: headerHash(orphan) };
      },
    },
    "reordering logs by indexes near 2^32": inReceiptsOf(10, swapIndexes),
    "moving a log to the end by an index near 2^32": inReceiptsOf(10, (receipts) => {
      receipts.flatMap((receipt) => receipt.logs)[0].logIndex = "0xfffffffd";
    }),
    "giving a forged receipt an unknown type": inReceiptsOf(10, dropAndRetype),
    "blanking a header's bloom": blankBloom,
  };
  const twoLogs = () => [1, 2].map((i) => ({ address: word(i).slice(0, 42), topics: [], data: word(i) }));

  for (const [name, manners] of Object.entries(TRICKS)) {
    test(`on Ethereum, ${name} does not get past --verify receipts`, async (t) => {
      const rig = await setUpPool(t, { chain: knownChain({ logs: twoLogs }), manners });
      const result = await rig.attempt(5, 15, "--verify", "receipts");
      await rig.assertCoverageTrue();
      assertStatus(result, 3);
    });
  }
});
