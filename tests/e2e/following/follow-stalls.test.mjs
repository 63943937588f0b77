// A chain that stops, endpoints that fail, and the chains beside them.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { assertStatus } from "../../support/ethidx.mjs";
import { FAST, fastChain, FOLLOWERS_AT_ONCE, OUT_OF_ORDER, setUpFollower } from "../../support/rigs/follow-rig.mjs";
import { TOKENS, tokenTraffic } from "../../support/mocks/logs.mjs";
import { RpcError } from "../../support/mocks/honest-answers.mjs";
import { failAt, fetchesBlock } from "../../support/mocks/manners.mjs";
import { gate, waitUntil } from "../../support/wait.mjs";

const STALL_WARNING = /warn.*stalled/i;

/** Mines until the test ends, so that the chain's head is never the cause of a stall. */
function keepMining(t, chain) {
  const timer = setInterval(() => chain.mine(), 200);
  const stop = () => clearInterval(timer);
  t.after(stop);
  return stop;
}

const neverKnowing = (number) => ({
  respond(call, honest) {
    if (fetchesBlock(call, number)) throw new RpcError(-32000, "header not found");
    return honest();
  },
});

describe("a stall", FOLLOWERS_AT_ONCE, () => {
  test("a head that has stopped is reported once, and the follower resumes by itself", async (t) => {
    const { chain, follow, caughtUp, logged, reaches, run, stop, followerState } = await setUpFollower(t);
    const follower = follow("--stall-after", 2);
    await caughtUp();
    await logged(follower, STALL_WARNING);
    assert.match((await reaches("stalled")).reason, /head|block/);
    assert.match(assertStatus(await run(["status"]), 0).stdout, /stalled/);
    const count = (pattern) => follower.stderr.split("\n").filter((line) => pattern.test(line)).length;
    assert.equal(count(STALL_WARNING) - count(/has resumed/), 1);

    const stopMining = keepMining(t, chain);
    await reaches("following");
    stopMining();
    await caughtUp();
    await stop(follower);
    assert.equal((await followerState()).state, "stopped");
  });

  const FAULTS = {
    "endpoints that all fail are": [OUT_OF_ORDER, /endpoint/],
    "a new block that no endpoint serves is": [failAt(62), /62|disk read error/],
    "a new block that stays unknown while later ones come is": [neverKnowing(62), /62/],
  };
  for (const [what, [manners, cause]] of Object.entries(FAULTS)) {
    test(`${what} reported, and the follower resumes by itself`, async (t) => {
      const { chain, node, follow, caughtUp, logged, reaches, eventually } = await setUpFollower(t);
      const run = follow("--stall-after", 2, "--give-up-after", 1);
      await caughtUp();
      node.manners = manners;
      chain.mine(2);
      const stopMining = keepMining(t, chain);
      await logged(run, STALL_WARNING);
      await eventually(async () => assert.match((await reaches("stalled")).reason, cause));

      node.manners = {};
      await reaches("following");
      stopMining();
      await caughtUp();
    });
  }

  test("old blocks that fail for a while hold up no new one, and are filled in by themselves", async (t) => {
    const { chain, node, follow, logged, covered, eventually, caughtUp } = await setUpFollower(t, {
      manners: failAt(20),
    });
    await logged(follow("--give-up-after", 1), /disk read error/);
    chain.mine(2);
    await eventually(async () => assert.equal((await covered("true")).at(-1)?.[1], 62));
    node.manners = {};
    await caughtUp();
  });

  test("an earlier quarantine gives way when only a socket is left", async (t) => {
    const { db, node, follow, caughtUp, keepsPace, stop } = await setUpFollower(t);
    const start = () => follow("--rpc", node.url, "--rpc", node.wsUrl);
    const run = start();
    await caughtUp();
    await stop(run);
    await db.query(
      "update rpcs set state = 'quarantined', state_reason = 'lied', quarantined_at = now() where url ~ '^http'",
    );
    start();
    await keepsPace(1);
  });

  test("old hashes that cannot be checked for now do not end a follower", async (t) => {
    const { chain, node, follow, caughtUp, logged, stop } = await setUpFollower(t);
    let run = follow();
    await caughtUp();
    await stop(run);
    chain.mine(270);
    // The tracker asks for it once, to link the head.
    let served = 1;
    node.manners = {
      respond(call, honest) {
        const isOldHead = call.method === "eth_getBlockByNumber" && Number(call.params[0]) === 60;
        if (isOldHead && run.stderr.includes("indexing") && served-- <= 0)
          throw new RpcError(-32603, "disk read error");
        return honest();
      },
    };
    run = follow("--from", 61);
    await logged(run, /yet to be checked.*disk read error/);
    node.manners = {};
    await caughtUp();
  });

  test("an endpoint that hangs is passed over for one that answers", async (t) => {
    const { node, addNode, follow, caughtUp, keepsPace } = await setUpFollower(t);
    const other = await addNode();
    follow("--rpc", node.url, "--rpc", other.url);
    await caughtUp();
    node.manners = { deliver: () => gate().opened };
    await keepsPace(2);
  });

  test("status shows no follower after a bounded run, and none alive after kill -9", async (t) => {
    const { follow, followerState, reaches, kill } = await setUpFollower(t);
    assertStatus(await follow("--to", 30).finished, 0);
    assert.equal(await followerState(), null);
    const run = follow();
    await reaches("following");
    await kill(run);
    await waitUntil("the follower counts as stopped", async () => {
      await sleep(500);
      return (await followerState()).state === "stopped";
    });
  });
});

describe("two chains in one process", FOLLOWERS_AT_ONCE, () => {
  async function twoChains(t, { manners, streams } = {}) {
    const rig = await setUpFollower(t);
    const bsc = fastChain({ chainId: 56, head: 80, logs: tokenTraffic({ seed: 2 }) });
    const bscNode = await rig.addNode(manners, bsc);
    const run = rig.startConfig({
      chains: { [FAST.name]: { rpc: [rig.node.url] }, bsc: { rpc: [bscNode.url], stall_after: 2 } },
      streams: streams ?? { first: { chain: FAST.name, from: 1 }, second: { chain: "bsc", from: 1 } },
    });
    return { ...rig, bsc, bscNode, run };
  }

  const DEATHS = { refuse: OUT_OF_ORDER, hang: { deliver: () => gate().opened } };
  for (const [death, manners] of Object.entries(DEATHS)) {
    for (const when of ["from the start", "in mid-run"]) {
      test(`one keeps pace while the other's endpoints ${death} ${when}, and that one resumes`, async (t) => {
        const rig = await twoChains(t, { manners: when === "from the start" ? manners : {} });
        const { bsc, bscNode, run } = rig;
        await rig.caughtUp();
        if (when === "in mid-run") await rig.caughtUp({ on: bsc });
        bscNode.manners = manners;
        bsc.mine(5);

        await rig.keepsPace(2);
        await rig.logged(run, /warn.*(bsc.*stalled|stalled.*bsc)/i);
        await rig.reaches("stalled", bsc);
        rig.chain.reorg(60);
        await rig.keepsPace(2);
        assert.equal((await rig.followerState()).state, "following");

        bscNode.manners = {};
        await rig.caughtUp({ on: bsc });
        await rig.keepsPace(1, { on: bsc });
        await rig.stop(run);
      });
    }
  }

  test("a fork below finality stops its chain alone, and the run ends with 3 when none is left", async (t) => {
    const { chain, bsc, run, caughtUp, keepsPace, logged, reaches } = await twoChains(t);
    await caughtUp({ on: bsc });
    bsc.reorg(30);
    bsc.mine();
    await logged(run, /ethidx drop --chain bsc --from \d+/);
    await reaches("forked", bsc);
    await keepsPace(2);

    chain.reorg(30);
    chain.mine();
    await logged(run, new RegExp(`ethidx drop --chain ${FAST.name} --from \\d+`));
    assertStatus(await run.finished, 3);
  });

  test("bounded and following streams mix, on one chain and across chains", async (t) => {
    const streams = {
      live: { chain: FAST.name, from: 1, address: [TOKENS[0]] },
      past: { chain: FAST.name, from: 10, to: 58, address: [TOKENS[1]] },
      elsewhere: { chain: "bsc", from: 5, to: 50 },
    };
    const { chain, bsc, run, caughtUp, stop } = await twoChains(t, { streams });
    const of = (token, from, to) => chain.expectedLogs(from, to).filter((log) => log.address === token);
    const settled = () => caughtUp({ logs: [...of(TOKENS[0], 1, chain.head), ...of(TOKENS[1], 10, 58)] });
    await caughtUp({ on: bsc, from: 5, to: 50 });
    await settled();
    // It takes blocks from the bounded stream too.
    chain.reorg(50);
    chain.mine(5);
    await settled();
    await stop(run);
  });

  test("a file with only bounded streams ends with 0 when both chains are done", async (t) => {
    const streams = {
      first: { chain: FAST.name, from: 1, to: 30 },
      second: { chain: "bsc", from: 1, to: 50 },
    };
    const { bsc, run, assertCaughtUp } = await twoChains(t, { streams });
    assertStatus(await run.finished, 0);
    await assertCaughtUp({ to: 30 });
    await assertCaughtUp({ on: bsc, to: 50 });
  });
});
