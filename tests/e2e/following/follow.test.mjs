// Following a chain that only grows.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { assertComplaint } from "../../support/ethidx.mjs";
import { FAST, fastChain, FOLLOWERS_AT_ONCE, setUpFollower } from "../../support/rigs/follow-rig.mjs";
import { TOKENS } from "../../support/mocks/logs.mjs";
import { stallAt } from "../../support/mocks/manners.mjs";
import { assertBetween } from "../../support/rigs/pool-rig.mjs";
import { postgres } from "../../support/postgres.mjs";
import { assertIndexed } from "../../support/stored-state.mjs";
import { gate } from "../../support/wait.mjs";

describe("a run with no end", FOLLOWERS_AT_ONCE, () => {
  test("backfills, proves new blocks as they come, one or many, and ends with 0 on SIGTERM", async (t) => {
    const { chain, db, follow, caughtUp, keepsPace, changes, eventually, stop } = await setUpFollower(t);
    const run = follow();
    await caughtUp();
    await keepsPace(2);
    chain.mine(150);
    await caughtUp();
    await eventually(() => assertIndexed(db));
    await eventually(async () => {
      const [stored] = await db.query("select head_block, finalized_block from chains");
      assert.deepEqual(stored, { head_block: chain.head, finalized_block: chain.finalized });
      assert.equal(await db.value("select max(block_number) from unfinalized_blocks where final"), chain.finalized);
    });
    assert.doesNotMatch((await stop(run)).stderr, /warn|error/i);
    assert.deepEqual(await changes(), []);
    assert.deepEqual(await db.column("select distinct verification::text from coverage"), ["receipts"]);
    assert.ok((await db.value("select count(*) from coverage")) < 5, "coverage has a row for each block");
  });

  test("holds at most 12 connections once it has caught up", async (t) => {
    const { db, start, node, caughtUp, keepsPace, eventually } = await setUpFollower(t);
    start(["--from", 1, "--rpc", node.url], { env: { PGAPPNAME: "counted" } });
    await caughtUp();
    await keepsPace(1);
    const open = () => db.value("select count(*) from pg_stat_activity where application_name = 'counted'");
    await eventually(async () => assertBetween(1, await open(), 12, "connections"));
  });

  test("stores new blocks while every request of the backfill hangs", async (t) => {
    const { open, opened } = gate();
    let held = 0;
    const manners = {
      async respond(call, honest) {
        if (call.blocks?.[0] <= 250 && call.blocks[1] >= 20 && ++held) await opened;
        return honest();
      },
    };
    const rig = await setUpFollower(t, { chain: fastChain({ head: 300 }), manners });
    rig.follow();
    await rig.eventually(() => assert.ok(held > 0));
    for (let i = 0; i < 3; i++) {
      rig.chain.mine();
      await rig.eventually(async () => assert.equal((await rig.covered("true")).at(-1)?.[1], rig.chain.head));
    }
    open();
    await rig.caughtUp();
  });

  test("with one worker and one slot it still does both", async (t) => {
    const { follow, caughtUp, keepsPace } = await setUpFollower(t);
    follow("--workers", 1, "--slots", 1);
    await caughtUp();
    await keepsPace(2);
  });

  test("ends with 0 on SIGINT in the middle of its backfill, and the next run fills the rest", async (t) => {
    const manners = stallAt(30);
    const { follow, eventually, stop, caughtUp } = await setUpFollower(t, { manners });
    const run = follow();
    await eventually(() => assert.ok(manners.reached));
    await stop(run, "SIGINT");
    manners.release();
    follow();
    await caughtUp();
  });

  for (const [start, from] of Object.entries({ "latest-10": 50, latest: 60, finalized: 40 })) {
    test(`--from ${start} is resolved once, so that a restart leaves no gap`, async (t) => {
      const { chain, follow, caughtUp, kill } = await setUpFollower(t);
      const run = follow("--from", start);
      await caughtUp({ from });
      await kill(run);
      chain.mine(50);
      follow("--from", start);
      await caughtUp({ from });
    });
  }

  test("a block that comes while the endpoint is being examined is stored", async (t) => {
    const { open, opened } = gate();
    const manners = { respond: (call, honest) => (call.blocks ? opened.then(() => honest()) : honest()) };
    const { chain, db, node, follow, caughtUp, eventually } = await setUpFollower(t, { manners });
    follow();
    await eventually(() => assert.ok(node.fetches().length > 0));
    chain.mine();
    await eventually(async () => assert.equal(await db.value("select head_block from chains"), 61));
    open();
    await caughtUp();
  });

  test("a start beyond the head is waited for", async (t) => {
    const { chain, follow, reaches, caughtUp } = await setUpFollower(t);
    follow("--from", 65);
    await reaches("following");
    chain.mine(10);
    await caughtUp({ from: 65 });
  });

  const TARGETS = {
    safe: (chain) => chain.safe,
    finalized: (chain) => chain.finalized,
    "latest-5": (chain) => chain.head - 5,
  };
  for (const [head, targetOf] of Object.entries(TARGETS)) {
    test(`--head ${head} goes that far, and a reorg above it changes nothing`, async (t) => {
      const { chain, follow, caughtUp, assertCaughtUp, changes, stop } = await setUpFollower(t);
      const run = follow("--head", head);
      await caughtUp({ to: targetOf(chain) });
      chain.reorg(targetOf(chain) + 1);
      chain.mine(7);
      await caughtUp({ to: targetOf(chain) });
      await stop(run);
      await assertCaughtUp({ to: targetOf(chain) });
      assert.deepEqual(await changes(), []);
    });
  }

  test("a wrong --head or --stall-after is a usage error", async (t) => {
    const { follow } = await setUpFollower(t);
    for (const head of ["pending", "latest-", "latest+5", "latest--5"]) {
      assertComplaint(await follow("--head", head).finished, 2, /--head/, /finalized/);
    }
    assertComplaint(await follow("--stall-after", "soon").finished, 2, /--stall-after/);
  });

  test("a chain that ethidx does not know, with no finalized tag, is followed through a reorg", async (t) => {
    const chain = fastChain({ chainId: 987654, tags: { safe: null, finalized: null } });
    const { follow, caughtUp, changes } = await setUpFollower(t, { chain });
    follow();
    await caughtUp();
    chain.reorg(30);
    chain.mine();
    await caughtUp();
    assert.deepEqual(await changes(), [[30, 60]]);
  });

  test("a height that has no block is passed over", async (t) => {
    const chain = fastChain({ chainId: 314, absent: [55, 62, 63] });
    const { follow, caughtUp, changes } = await setUpFollower(t, { chain });
    follow("--address", TOKENS[0]);
    await caughtUp({ filter: { address: TOKENS[0] } });
    chain.mine(4);
    await caughtUp({ filter: { address: TOKENS[0] } });
    assert.deepEqual(await changes(), []);
  });

  test("NOTIFY names every block that was added or taken back, in order", async (t) => {
    const { chain, schema, listen, follow, caughtUp, keepsPace, eventually } = await setUpFollower(t);
    const payloads = await listen();
    /** The blocks that a listener takes to be stored. None may be announced again unless it was taken back. */
    function announced() {
      const blocks = new Set();
      for (const { kind, from_block, to_block } of payloads) {
        for (let number = from_block; number <= to_block; number++) {
          if (kind === "reorg") blocks.delete(number);
          if (kind !== "indexed") continue;
          assert.ok(!blocks.has(number), `block ${number} was announced twice`);
          blocks.add(number);
        }
      }
      return blocks;
    }
    follow();
    await caughtUp();
    await keepsPace(1);
    chain.reorg(58);
    await keepsPace(1);
    const withLogs = chain.logsBetween(1, chain.head).map((log) => Number(log.blockNumber));
    await eventually(() => assert.ok(withLogs.every((number) => announced().has(number))));

    const about = { schema, chain_id: FAST.id };
    assert.ok(chain.at(61).logs.length > 0);
    assert.deepEqual(
      payloads.find(({ to_block }) => to_block === 61),
      { ...about, kind: "indexed", from_block: 61, to_block: 61 },
    );
    assert.deepEqual(
      payloads.filter(({ kind }) => kind !== "indexed"),
      [{ ...about, kind: "reorg", from_block: 58, to_block: 61 }],
    );
  });

  test("a second follower waits as a standby, and takes over after kill -9", async (t) => {
    const { chain, addNode, follow, caughtUp, keepsPace, logged, kill, stop, reaches, changes } =
      await setUpFollower(t);
    const first = follow();
    await caughtUp();
    const [second, third] = [follow("--rpc", (await addNode()).url), follow()];
    await logged(second, /standby/);
    await logged(third, /standby/);
    await stop(third);
    await keepsPace(2);
    assert.doesNotMatch(first.stderr, /standby/);
    await reaches("following");

    await kill(first);
    chain.reorg(59);
    await keepsPace(2);
    assert.deepEqual(await changes(), [[59, 62]]);
    await reaches("following");
  });

  test("a standby takes over at the head that it last saw, and not at that of its start", async (t) => {
    const rig = await setUpFollower(t);
    const { chain, node, follow, caughtUp, logged } = rig;
    const config = (...nodes) => ({
      chains: { [FAST.name]: { rpc: nodes.map(({ url }) => url) } },
      streams: { all: { from: 1 } },
    });
    const first = follow();
    await caughtUp();
    const second = rig.startConfig(config(node));
    await logged(second, /standby/);
    chain.mine(100);
    await caughtUp();

    // A new endpoint is probed at once, where the old one's turn is minutes away.
    const added = await rig.addNode();
    rig.writeConfig(config(node, added));
    await rig.eventually(async () => assert.equal((await rig.rowOf(added))?.last_block, 160));
    await rig.kill(first);
    await logged(second, /is at block \d+/);
    assert.match(second.stderr, /is at block 160;/);
    await rig.keepsPace(1);
  });
});

test("a follower and its standby outlive a crash of the database, and one of them goes on", async (t) => {
  const { chain, follow, caughtUp, keepsPace, logged, changes, stop } = await setUpFollower(t);
  const first = follow();
  await caughtUp();
  const second = follow();
  await logged(second, /standby/);

  const cluster = await postgres();
  await cluster.crash();
  chain.reorg(57);
  chain.mine(3);
  await cluster.start();
  await caughtUp();
  assert.deepEqual(await changes(), [[57, 60]]);
  await stop(first);
  await keepsPace(1);
  await stop(second);
});
