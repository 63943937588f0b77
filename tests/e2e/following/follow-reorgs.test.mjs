// Reorgs under a follower, and endpoints that only look like one.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { assertStatus } from "../../support/ethidx.mjs";
import {
  FAST,
  fastChain,
  FOLLOWERS_AT_ONCE,
  OUT_OF_ORDER,
  serving,
  setUpFollower,
} from "../../support/rigs/follow-rig.mjs";
import { matches } from "../../support/mocks/honest-answers.mjs";
import { cutAt, lagging } from "../../support/mocks/lies.mjs";
import { FILTERED, UNFILTERED } from "../../support/rigs/lies-rig.mjs";
import { TOKENS, tokenTraffic } from "../../support/mocks/logs.mjs";
import { fetchesBlock, stallAt } from "../../support/mocks/manners.mjs";
import { rpcFlags, transfers } from "../../support/rigs/pool-rig.mjs";
import { rangesIn } from "../../support/stored-state.mjs";
import { gate } from "../../support/wait.mjs";

/** Every block has logs of every token, and other ones on each fork. */
const busyChain = (options) =>
  fastChain({ logs: (number, fork) => transfers(3, number + 1000 * fork), ...options });

function forkedAt(number, options) {
  const chain = busyChain(options);
  chain.reorg(number);
  return chain;
}

/** Answers for a block at once, and holds the finished replies until `release`. */
function lateWith(number) {
  const { open, opened } = gate();
  const manners = {
    reached: false,
    release: open,
    async deliver({ calls }, send) {
      if (calls.some((call) => fetchesBlock(call, number))) {
        manners.reached = true;
        await opened;
      }
      send();
    },
  };
  return manners;
}

/** Asserts that `transactions` holds, from block 1 to the head, those with a log that `filter` takes. */
async function assertTransactionsEqual(db, chain, filter) {
  assert.deepEqual(await rangesIn(db, "coverage where task = 'transactions'"), [[1, chain.head]]);
  const logs = chain.logsBetween(1, chain.head).filter((log) => matches(log, filter));
  assert.deepEqual(
    await db.column(
      "select block_hash || transaction_hash from transactions order by block_number, transaction_index",
    ),
    [...new Set(logs.map((log) => log.blockHash + log.transactionHash))],
  );
}

for (const [kind, { flags, filter }] of Object.entries({ unfiltered: UNFILTERED, filtered: FILTERED })) {
  describe(`${kind} follower`, FOLLOWERS_AT_ONCE, () => {
    async function following(t, options) {
      const rig = await setUpFollower(t, { chain: busyChain(), ...options });
      const run = rig.follow(...flags);
      const settled = () => rig.caughtUp({ filter });
      await settled();
      return { ...rig, run, settled };
    }

    test("reorgs to a longer, an equal and a shorter chain each rewrite just the orphans", async (t) => {
      const { chain, node, settled, sampled, changes, rowOf } = await following(t);
      await sampled();
      node.calls.length = 0;
      for (const [fork, head] of [
        [57, 63],
        [63, 63],
        [60, 63],
        [55, 56],
        [56, 62],
      ]) {
        chain.reorg(fork, head);
        await settled();
      }
      assert.deepEqual(await changes(), [
        [57, 60],
        [63, 63],
        [60, 63],
        [55, 63],
        [56, 56],
      ]);
      assert.deepEqual(
        node.fetches().filter(({ blocks }) => blocks[0] < 55),
        [],
      );
      assert.equal((await rowOf(node)).lies, 0);
    });

    test("a reorg away and back leaves the first fork's rows", async (t) => {
      const { chain, node, caughtUp, settled, changes } = await following(t);
      const other = forkedAt(58, { head: 61 });
      node.manners = serving(() => other);
      await caughtUp({ on: other, filter });
      chain.mine(2);
      node.manners = {};
      await settled();
      assert.deepEqual(await changes(), [
        [58, 60],
        [58, 61],
      ]);
    });

    test("reorgs while ethidx was off are found: to a shorter chain, and in blocks since final", async (t) => {
      const rig = await following(t);
      let { run } = rig;
      for (const [fork, head] of [
        [55, 57],
        [50, 160],
      ]) {
        await rig.kill(run);
        rig.chain.reorg(fork, head);
        run = rig.follow(...flags);
        await rig.settled();
      }
      assert.deepEqual(await rig.changes(), [
        [55, 60],
        [50, 57],
      ]);
    });

    for (const [reply, holding] of Object.entries({ "the orphan's": lateWith, "the new fork's": stallAt })) {
      test(`a reorg during a fetch, whose reply is ${reply}, leaves no orphan and blames nobody`, async (t) => {
        const { chain, node, settled, eventually, rowOf } = await following(t);
        node.manners = holding(61);
        chain.mine();
        await eventually(() => assert.ok(node.manners.reached));
        chain.reorg(59);
        node.manners.release();
        await settled();
        chain.mine();
        await settled();
        assert.equal((await rowOf(node)).lies, 0);
      });
    }

    test("a reorg is found among empty blocks, and one may empty them again", async (t) => {
      const logs = (number, fork) => (number < 50 || fork === 2 ? transfers(3, number) : []);
      const { chain, settled, changes, eventually } = await following(t, { chain: fastChain({ logs }) });
      const expected = [];
      for (const fork of [57, 55, 53]) {
        chain.reorg(fork);
        expected.push([fork, 60]);
        await eventually(async () => assert.deepEqual(await changes(), expected));
        await settled();
      }
    });

    test("transactions are taken back and stored again with the events", async (t) => {
      const { chain, db, follow, caughtUp, eventually } = await setUpFollower(t, {
        chain: fastChain({ bodies: true }),
      });
      follow(...flags, "--tasks", "events,transactions");
      async function settled() {
        await caughtUp({ filter });
        await eventually(() => assertTransactionsEqual(db, chain, filter));
      }
      await settled();
      chain.reorg(55, 62);
      await settled();
      chain.reorg(50, 54);
      await settled();
    });

    test("a block that range searches lose after a reorg is stored (go-ethereum 31593)", async (t) => {
      const { chain, node, settled } = await following(t);
      node.manners = {
        respond(call, honest) {
          const isRangeSearch = call.method === "eth_getLogs" && !call.params[0].blockHash;
          return isRangeSearch ? honest().filter((log) => Number(log.blockNumber) !== 58) : honest();
        },
      };
      chain.reorg(58);
      chain.mine(2);
      await settled();
    });

    test("logs of another fork than the header's are not stored (ethereumjs-blockstream 17)", async (t) => {
      const { chain, db, node, settled, eventually } = await following(t);
      const other = forkedAt(61, { head: 61 });
      node.manners = serving((call) => (call.blocks ? other : chain));
      chain.mine();
      const requests = () => node.calls.filter((call) => fetchesBlock(call, 61)).length;
      await eventually(() => assert.ok(requests() >= 2, "block 61 was not asked for again"));
      assert.equal(await db.value("select count(*) from events where block_number = 61"), 0);
      chain.reorg(61);
      await settled();
    });
  });
}

describe("several endpoints or writers", FOLLOWERS_AT_ONCE, () => {
  test("a reply that a bounded run gets after the rollback is not stored", async (t) => {
    const { chain, addNode, follow, caughtUp, eventually, covered } = await setUpFollower(t, {
      chain: busyChain(),
    });
    follow("--address", TOKENS[0]);
    await caughtUp({ filter: { address: TOKENS[0] } });
    const late = await addNode(lateWith(55));
    const bounded = follow("--rpc", late.url, "--to", 57, "--address", TOKENS[1]);
    await eventually(() => assert.ok(late.manners.reached));
    chain.reorg(53);
    chain.mine();
    await eventually(async () => assert.deepEqual(await covered("true"), [[1, 61]]));
    late.manners.release();
    assertStatus(await bounded.finished, 0);
    const isWanted = (log) =>
      log.address === TOKENS[0] || (log.address === TOKENS[1] && log.blockNumber <= 57);
    await caughtUp({ logs: chain.expectedLogs(1, 61).filter(isWanted) });
  });

  test("nor is one for a height that a reorg to a shorter chain has taken back", async (t) => {
    const { chain, db, addNode, follow, caughtUp, assertLogs, eventually } = await setUpFollower(t, {
      chain: busyChain(),
    });
    follow(...FILTERED.flags);
    await caughtUp(FILTERED);
    chain.reorg(53, 55);
    await caughtUp(FILTERED);
    const stale = await addNode({}, busyChain());
    const bounded = follow("--rpc", stale.url, "--from", 60, "--to", 60, "--address", TOKENS[1]);
    assertStatus(await bounded.finished, 3);
    await eventually(() => assertLogs(chain.expectedLogs(1, 55).filter((log) => matches(log, FILTERED.filter))));
    assert.equal(await db.value("select max(to_block) from coverage"), 55);
  });

  test("a new block that is final at once is still held to its header's hash", async (t) => {
    const rig = await setUpFollower(t, { chain: busyChain({ finality: 0 }) });
    const { chain, node, db, eventually } = rig;
    rig.follow(...FILTERED.flags);
    await rig.caughtUp(FILTERED);
    const orphaned = forkedAt(61, { head: 61 });
    node.manners = {
      respond: (call, honest) =>
        call.method === "eth_getLogs" ? orphaned.logsBetween(61, 61).filter((log) => matches(log, FILTERED.filter)) : honest(),
    };
    chain.mine();
    await eventually(async () => assert.equal(await db.value("select finalized_block from chains"), 61));
    const asked = node.fetches().length;
    await eventually(() => assert.ok(node.fetches().length > asked + 3));
    node.manners = {};
    await rig.caughtUp(FILTERED);
  });

  test("a head far above the others' is ignored from the start", async (t) => {
    const { node, addNode, follow, caughtUp, keepsPace, eventually } = await setUpFollower(t);
    const second = await addNode();
    const polled = (one) => one.calls.some((call) => call.params?.[0] === "latest");
    const respond = (_, honest) => eventually(() => assert.ok(polled(node) && polled(second))).then(() => honest());
    const boaster = await addNode({ respond }, fastChain({ head: 1e6, sparse: true, logs: new Map() }));
    follow(...rpcFlags(boaster, node, second));
    await caughtUp();
    await keepsPace(2);
  });

  test("blocks that another process removes do not wait for the backfill", async (t) => {
    const rig = await setUpFollower(t, { manners: stallAt(20) });
    const hasNewest = async () => assert.ok((await rig.covered("true")).some(([from, to]) => from <= 50 && to === 60));
    rig.follow();
    await rig.eventually(hasNewest);
    assertStatus(await rig.run(["drop", "--chain", FAST.name, "--from", 55, "--yes"]), 0);
    await rig.eventually(hasNewest);
  });

  test("an endpoint that lags is no reorg, even while it is the only one", async (t) => {
    const { chain, node, addNode, follow, caughtUp, assertCaughtUp, keepsPace, eventually, changes, rowOf } =
      await setUpFollower(t);
    const behind = await addNode(lagging(chain, 52));
    follow(...rpcFlags(behind, node));
    await caughtUp();
    await keepsPace(2);

    node.manners = OUT_OF_ORDER;
    const asked = behind.httpRequests;
    await eventually(() => assert.ok(behind.httpRequests > asked + 3));
    await assertCaughtUp();
    node.manners = {};
    await keepsPace(1);
    assert.deepEqual(await changes(), []);
    assert.equal((await rowOf(behind)).lies, 0);
  });

  test("a load balancer whose nodes are at different heights is no reorg", async (t) => {
    const { chain, node, follow, caughtUp, keepsPace, changes, rowOf } = await setUpFollower(t);
    follow();
    await caughtUp();
    // A fixed cycle could keep in step with the follower's requests.
    const lags = [0, 3, 0, 0, 1, 0, 0, 0, 5, 0, 0];
    node.manners = serving(() => cutAt(chain, chain.head - lags[node.httpRequests % lags.length]));
    await keepsPace(4);
    assert.deepEqual(await changes(), []);
    assert.equal((await rowOf(node)).lies, 0);
  });

  test("an endpoint that stays on the orphaned fork neither undoes the reorg nor holds it up", async (t) => {
    const { chain, node, addNode, follow, caughtUp, keepsPace, changes, rowOf } = await setUpFollower(t);
    const stale = await addNode({}, fastChain());
    follow(...rpcFlags(stale, node));
    await caughtUp();
    chain.reorg(57);
    await keepsPace(4);
    assert.deepEqual(await changes(), [[57, 60]]);
    assert.equal((await rowOf(node)).lies, 0);
  });

  test("one endpoint of three that strays to a fork of the same height is no reorg", async (t) => {
    const { node, addNode, follow, caughtUp, keepsPace, eventually, changes } = await setUpFollower(t, {
      chain: busyChain(),
    });
    const [stray, third] = [await addNode(), await addNode()];
    follow(...rpcFlags(stray, node, third));
    await caughtUp();
    const other = forkedAt(57);
    stray.manners = serving(() => other);
    const asked = stray.httpRequests;
    await eventually(() => assert.ok(stray.httpRequests > asked + 1));
    await keepsPace(3);
    assert.deepEqual(await changes(), []);
  });
});

describe("a fork below finality", FOLLOWERS_AT_ONCE, () => {
  const CASES = {
    "under a follower": {},
    "under a follower of finalized blocks": { flags: ["--head", "finalized"], behind: 20 },
    "while ethidx was off": { isOff: true },
    "under a filter with no rows near it": {
      flags: FILTERED.flags,
      filter: FILTERED.filter,
      logs: (number, fork) => (number < 10 || fork ? tokenTraffic()(number, fork) : []),
    },
  };
  for (const [when, { flags = [], filter, behind = 0, isOff, logs }] of Object.entries(CASES)) {
    test(`${when} ends the run with 3 and the command that mends it`, async (t) => {
      const rig = await setUpFollower(t, { chain: logs ? fastChain({ logs }) : busyChain() });
      const { chain } = rig;
      let run = rig.follow(...flags);
      await rig.caughtUp({ to: chain.head - behind, filter });
      if (isOff) await rig.stop(run);
      chain.reorg(25);
      chain.mine(2);
      if (isOff) run = rig.follow(...flags);

      const command = new RegExp(`ethidx (drop --chain ${FAST.name} --from \\d+)`);
      await rig.logged(run, command);
      const { stderr } = assertStatus(await run.finished, 3);
      const follower = await rig.followerState();
      assert.equal(follower.state, "forked");
      assert.match(follower.reason, command);
      assert.match(assertStatus(await rig.follow(...flags).finished, 3).stderr, command);

      assertStatus(await rig.run([...command.exec(stderr)[1].split(" "), "--yes"]), 0);
      rig.follow(...flags);
      await rig.caughtUp({ to: chain.head - behind, filter });
      await rig.reaches("following");
    });
  }

  for (const [from, isBelow] of [[36, true], [41, false]]) {
    test(`is ${isBelow ? "" : "not "}found under hashes apart from the head's, from block ${from}`, async (t) => {
      const rig = await setUpFollower(t, { chain: busyChain() });
      const { chain } = rig;
      assertStatus(await rig.follow("--to", 45).finished, 0);
      chain.reorg(from);
      // As if the tracker had adopted the head already, which leaves the older hashes to the backfill.
      const { hash, parentHash } = chain.at(chain.head).header;
      const row = [FAST.id, chain.head, hash, parentHash];
      await rig.db.query("insert into unfinalized_blocks values ($1, $2, $3, $4)", row);

      const run = rig.follow();
      if (!isBelow) return rig.caughtUp();
      await rig.logged(run, new RegExp(`ethidx drop --chain ${FAST.name} --from ${from}`));
      assertStatus(await run.finished, 3);
    });
  }
});
