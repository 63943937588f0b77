// What a filtered run does by default about endpoints whose headers are true and whose logs are not.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { assertStatus } from "../../support/ethidx.mjs";
import { fastChain, FOLLOWERS_AT_ONCE, setUpFollower } from "../../support/rigs/follow-rig.mjs";
import { FILTERED, knownChain, rpcFlags, setUpPool, yieldingTo } from "../../support/rigs/lies-rig.mjs";
import { blockOf, inAllLogs, inSearches, losingLogs, withoutReceipts } from "../../support/mocks/lies.mjs";
import { isRangeSearch, limited, refusalSaying, widthOf } from "../../support/mocks/limited-node.mjs";
import { eventLog, HOLDERS, TOKENS, TRANSFER, word } from "../../support/mocks/logs.mjs";
import { BY_ADDRESS, sparseChain, transfers } from "../../support/rigs/pool-rig.mjs";
import { rangesIn } from "../../support/stored-state.mjs";
import { assertTransactionsStored } from "../../support/transactions-table.mjs";

const busyLogs = (number, fork) => transfers(9, number + 1000 * fork);
const busyChain = (options) => knownChain({ logs: busyLogs, ...options });
const isSpoiled = (log) => blockOf(log) === 77 && Number(log.logIndex) === 4;
const changing = (change) => inSearches((logs) => logs.map((log) => (isSpoiled(log) ? { ...log, ...change } : log)));
const omittingOne = () => inSearches((logs) => logs.filter((log) => !isSpoiled(log)));
const receiptsAsked = (node) => node.calls.filter(({ method }) => method === "eth_getBlockReceipts");

const SPOILERS = {
  "leaves out one log": omittingOne,
  "leaves out a block's logs": () => inSearches((logs, { address }) => logs.filter((log) => !address || blockOf(log) !== 77)),
  "alters one log": () => changing({ data: word(1) }),
  "alters its logs and its receipts": () => inAllLogs((logs) => logs.map((log) => (isSpoiled(log) ? { ...log, data: word(1) } : log))),
};

describe("with a second endpoint", { concurrency: 4 }, () => {
  test("every block is confirmed, with no receipts, and the summary and status say so", async (t) => {
    const rig = await setUpPool(t, { chain: busyChain() });
    const { stdout } = await rig.index(1, 200, ...BY_ADDRESS, ...rpcFlags(rig.node, await rig.addNode()));
    await rig.assertStored(1, 200);
    assert.deepEqual(await rangesIn(rig.db, "coverage where confirmed and verification = 'checked'"), [[1, 200]]);
    assert.match(stdout, /Trust: confirmed 100%\./);
    assert.match((await rig.succeed(["status"])).stdout, /trust +confirmed 100%/);
    const [{ streams }] = JSON.parse((await rig.succeed(["status", "--json"])).stdout).chains;
    assert.deepEqual(streams[0].trust, { proved: 0, confirmed: 200, unconfirmed: 0 });
    assert.equal(await rig.db.value("select count(*) from sampled_ranges"), 0);
  });

  for (const [fault, manners] of Object.entries(SPOILERS)) {
    for (const place of ["first", "second"]) {
      test(`one that ${fault}, asked ${place}, is found out and blamed`, async (t) => {
        const rig = await setUpPool(t, { chain: busyChain() });
        const [liar, honest] = [await rig.addNode(manners()), rig.node];
        const [early, late] = place === "first" ? [liar, honest] : [honest, liar];
        const [yielding, { respond = (_, answer) => answer() }] = [yieldingTo(early, 77), late.manners];
        late.manners = { respond: (call, answer) => yielding.respond(call, () => respond(call, answer)) };
        await rig.index(1, 130, ...BY_ADDRESS, ...rpcFlags(liar, honest));
        await rig.assertStored(1, 130);
        assert.deepEqual([(await rig.rpcOf(liar)).state, (await rig.rpcOf(honest)).lies], ["quarantined", 0]);
        assert.deepEqual(await rig.db.query("select * from changes where kind = 'repair'"), []);
      });
    }
  }

  test("a transaction that one of them leaves out is stored", async (t) => {
    const rig = await setUpPool(t, { chain: busyChain({ bodies: true }), manners: SPOILERS["leaves out a block's logs"]() });
    const honest = await rig.addNode(yieldingTo(rig.node, 77));
    await rig.index(60, 100, ...BY_ADDRESS, "--tasks", "transactions", ...rpcFlags(rig.node, honest));
    await assertTransactionsStored(rig, 60, 100);
  });

  for (const [what, manners] of Object.entries({
    "without receipts": () => [withoutReceipts(omittingOne()), withoutReceipts()],
    "in a transaction's hash, which no receipts prove,": (chain) => {
      const hash = chain.at(77).header.transactions[0];
      return [{ respond: (_, honest) => JSON.parse(JSON.stringify(honest()).replaceAll(hash, word(5))) }, {}];
    },
  })) {
    test(`a difference ${what} is a gap until a third endpoint settles it`, async (t) => {
      const chain = busyChain();
      const [faulty, sound] = manners(chain);
      const rig = await setUpPool(t, { chain, manners: faulty });
      const nodes = [rig.node, await rig.addNode(sound)];
      const { stderr } = assertStatus(await rig.attempt(60, 100, ...BY_ADDRESS, ...rpcFlags(...nodes)), 3);
      assert.match(stderr, /missing blocks 77;/);
      assert.deepEqual(await rig.assertCoverageTrue(), [[60, 76], [78, 100]]);

      await rig.index(60, 100, ...BY_ADDRESS, ...rpcFlags(...nodes, await rig.addNode(sound)));
      await rig.assertStored(60, 100);
    });
  }

  test("one of three on another fork is outvoted", async (t) => {
    const rig = await setUpPool(t, { chain: busyChain() });
    const other = busyChain();
    other.reorg(10);
    const forked = await rig.addNode({}, other);
    const honest = [await rig.addNode(yieldingTo(forked, 20)), await rig.addNode(yieldingTo(forked, 20))];
    await rig.index(1, 200, ...BY_ADDRESS, ...rpcFlags(forked, ...honest));
    await rig.assertStored(1, 200);
  });

  test("one against one on another fork stores no row of either fork", async (t) => {
    const rig = await setUpPool(t, { chain: busyChain() });
    const other = busyChain();
    other.reorg(10);
    assertStatus(await rig.attempt(20, 60, ...BY_ADDRESS, ...rpcFlags(rig.node, await rig.addNode({}, other))), 3);
    assert.equal(await rig.db.value("select count(*) from events"), 0);
  });

  test("what one endpoint stored alone is compared when a second is added", async (t) => {
    const rig = await setUpPool(t, { chain: busyChain(), manners: omittingOne() });
    await rig.index(1, 130, ...BY_ADDRESS, "--verify", "checked");
    await assert.rejects(rig.assertStored(1, 130));
    await rig.index(1, 130, ...BY_ADDRESS, ...rpcFlags(rig.node, await rig.addNode()));
    await rig.assertStored(1, 130);
    assert.deepEqual(await rangesIn(rig.db, "changes where kind = 'repair'"), [[77, 77]]);
  });

  test("rows that a wider stream reuses are not confirmed by the endpoint that served them", async (t) => {
    const logs = (number) => [0, 1, 0, 1, 0, 1].map((token, i) => eventLog(TOKENS[token], TRANSFER, [HOLDERS[0], HOLDERS[1], 10 * number + i]));
    const rig = await setUpPool(t, { chain: knownChain({ logs }), manners: omittingOne() });
    await rig.index(1, 130, "--address", TOKENS[0], "--verify", "checked");
    const both = ["--address", TOKENS[0], "--address", TOKENS[1]];
    const honest = await rig.addNode();
    await rig.index(1, 130, ...both, "--verify", "checked", ...rpcFlags(honest));
    await assert.rejects(rig.assertStored(1, 130));
    await rig.index(1, 130, ...both, ...rpcFlags(rig.node, honest, await rig.addNode({ deliver: (_, send) => setTimeout(send, 100) })));
    await rig.assertStored(1, 130);
  });

  test("--verify checked asks for no second opinion and no sample", async (t) => {
    const rig = await setUpPool(t, { chain: busyChain() });
    const nodes = [rig.node, await rig.addNode()];
    const { stdout } = await rig.index(1, 130, ...BY_ADDRESS, "--verify", "checked", ...rpcFlags(...nodes));
    assert.match(stdout, /Trust: on one endpoint's word 100%\./);
    // Each is asked for receipts once or twice, to learn whether it has them.
    assert.ok(nodes.flatMap(receiptsAsked).length < 10);
  });
});

describe("with no second endpoint at a like cost", { concurrency: 4 }, () => {
  test("64 blocks are proved, with matches and without, and a rerun proves no more", async (t) => {
    const chain = knownChain({ head: 600, logs: (number) => transfers(1, number % 20 === 0 ? 0 : 1) });
    const rig = await setUpPool(t, { chain });
    const { stdout, stderr } = await rig.index(1, 500, ...FILTERED.flags);
    assert.match(stderr, /a sample of 64 was proved/);
    assert.match(stdout, /Trust: on one endpoint's word 100%\./);
    // The bloom proves a block without a match, so its header is enough.
    const headers = rig.node.calls.filter(({ method }) => method === "eth_getBlockByNumber").map(({ params }) => Number(params[0]));
    assert.ok(new Set(headers.filter((number) => number % 20 !== 0)).size >= 32);
    assert.ok(receiptsAsked(rig.node).filter(({ blocks }) => blocks[0] % 20 === 0).length >= 20);
    rig.node.calls.length = 0;
    await rig.index(1, 500, ...FILTERED.flags);
    assert.deepEqual(rig.node.fetches(), []);
  });

  const inManyBlocks = (log) => blockOf(log) % 3 === 0 && Number(log.logIndex) === 4;
  for (const [fault, change] of Object.entries({
    "leaves out logs": (logs) => logs.filter((log) => !inManyBlocks(log)),
    "alters logs": (logs) => logs.map((log) => (inManyBlocks(log) ? { ...log, data: word(1) } : log)),
  })) {
    test(`one that ${fault} fails the sample, and all its work is done again by receipts`, async (t) => {
      const manners = inSearches((logs, { address }) => (address ? change(logs) : logs));
      const rig = await setUpPool(t, { chain: busyChain(), manners });
      await rig.index(1, 130, ...BY_ADDRESS);
      await rig.index(131, 136, ...BY_ADDRESS);
      await rig.assertStored(1, 136);
      assert.deepEqual(await rangesIn(rig.db, "coverage where verification = 'receipts'"), [[1, 136]]);
      assert.equal((await rig.rpcOf(rig.node)).lies, 1);
    });
  }

  for (const chainId of [1, 31337]) {
    test(`on chain ${chainId}, one that has lost some blocks, receipts and all, fails the sample`, async (t) => {
      const isLost = (number) => number > 20 && number < 110 && number % 4 === 2;
      const rig = await setUpPool(t, { chain: busyChain({ chainId }), manners: losingLogs(isLost) });
      await rig.attempt(1, 130, ...BY_ADDRESS, "--verify", "checked");
      assertStatus(await rig.attempt(1, 130, ...BY_ADDRESS), 3);
      rig.node.manners = {};
      await rig.index(1, 130, ...BY_ADDRESS);
      await rig.assertStored(1, 130);
    });
  }

  test("one that keeps old logs and no old receipts is not blamed", async (t) => {
    const manners = { respond: ({ method, blocks }, honest) => (method === "eth_getBlockReceipts" && blocks?.[0] < 100 ? null : honest()) };
    const rig = await setUpPool(t, { chain: busyChain(), manners });
    await rig.index(1, 130, ...FILTERED.flags);
    await rig.assertStored(1, 130, FILTERED.filter);
    assert.equal((await rig.rpcOf(rig.node)).lies, 0);
  });

  test("a pruned one confirms what it has, and the rest is sampled", async (t) => {
    const rig = await setUpPool(t, { chain: busyChain({ head: 300 }) });
    const pruned = await rig.addNode(losingLogs((number) => number < 100));
    const { stderr } = await rig.index(1, 200, ...BY_ADDRESS, ...rpcFlags(rig.node, pruned));
    await rig.assertStored(1, 200);
    assert.deepEqual(await rangesIn(rig.db, "coverage where confirmed"), [[100, 200]]);
    assert.match(stderr, /99 blocks .* a sample of 64 was proved/);
  });

  test("one that is a hundred times narrower is not made to search it all", async (t) => {
    const rig = await setUpPool(t, { chain: sparseChain(1_000_000, 20) });
    const narrow = await rig.addNode(limited(refusalSaying("eth_getLogs is limited to a 10 blocks range"), (call) => widthOf(call) > 10));
    const { stderr } = await rig.index(1, 1_000_000, "--address", TOKENS[0], ...rpcFlags(rig.node, narrow));
    await rig.assertStored(1, 1_000_000);
    assert.match(stderr, /a sample of 64 was proved/);
    // Confirming every block would take 100,000.
    assert.ok(narrow.calls.filter(isRangeSearch).length < 5000);
  });
});

describe("at the head", FOLLOWERS_AT_ONCE, () => {
  const slowly = { deliver: (_, send) => new Promise((done) => setTimeout(done, 60)).then(() => send()) };
  const forging = (from) => (logs) => logs.map((log) => (blockOf(log) >= from ? { ...log, data: word(1) } : log));

  test("new blocks are confirmed in arrears, and a liar's are mended", async (t) => {
    const rig = await setUpFollower(t, { chain: fastChain({ logs: busyLogs }), manners: inSearches(forging(63)) });
    const honest = await rig.addNode(slowly);
    rig.follow(...BY_ADDRESS, ...rpcFlags(rig.node, honest));
    await rig.caughtUp();
    await rig.keepsPace(2);
    await rig.eventually(async () => assert.deepEqual(await rig.covered("confirmed"), [[1, 62]]));
    await rig.keepsPace(3);
    await rig.eventually(async () => assert.equal((await rig.rowOf(rig.node)).state, "quarantined"));
    assert.equal((await rig.rowOf(honest)).lies, 0);
  });

  test("on an unknown chain, the quickest endpoint's failed proof buys it no weaker level", async (t) => {
    const rig = await setUpFollower(t, { chain: fastChain({ chainId: 987_654, logs: busyLogs }), manners: inAllLogs(forging(62)) });
    rig.follow(...rpcFlags(rig.node, await rig.addNode(slowly), await rig.addNode(slowly)));
    await rig.caughtUp();
    await rig.keepsPace(3);
    assert.deepEqual(await rig.covered("verification = 'receipts'"), [[1, 63]]);
    assert.deepEqual(await rig.changes("repair"), []);
  });

  for (const [kind, flags] of Object.entries({ unfiltered: [], filtered: BY_ADDRESS })) {
    test(`nor does a lone endpoint's, ${kind}, once earlier blocks have passed`, async (t) => {
      const manners = inAllLogs((logs) => logs.map((log) => (isSpoiled(log) ? { ...log, data: word(1) } : log)));
      const rig = await setUpPool(t, { chain: busyChain({ chainId: 987_654 }), manners });
      const { stderr } = assertStatus(await rig.attempt(60, 100, ...flags), 3);
      assert.match(stderr, /though earlier blocks pass/);
      assert.deepEqual(await rangesIn(rig.db, "gaps"), [[77, 77]]);
      assert.deepEqual(await rangesIn(rig.db, "coverage where verification = 'receipts'"), [[60, 76], [78, 100]]);
    });
  }
});
