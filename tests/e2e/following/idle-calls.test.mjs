// A follower asks only when news is due, and keeps pace with a fast chain over a slow line.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { isSearch, widthOf } from "../../support/mocks/limited-node.mjs";
import { TOKENS } from "../../support/mocks/logs.mjs";
import { FAST, fastChain, FOLLOWERS_AT_ONCE, setUpFollower } from "../../support/rigs/follow-rig.mjs";
import { assertBetween } from "../../support/rigs/pool-rig.mjs";
import { tokenChain } from "../../support/rigs/rig.mjs";

const pollsOf = (node) => node.calls.filter(({ params }) => params?.[0] === "latest").length;
const filter = { address: TOKENS[0] };

describe("a follower's polls", FOLLOWERS_AT_ONCE, () => {
  test("Ethereum's head is polled when its next block is due, which is no stall", async (t) => {
    const { chain, node, follow, caughtUp, followerState } = await setUpFollower(t, { chain: tokenChain({ chainId: 1, head: 100 }) });
    const run = follow("--address", TOKENS[0]);
    await caughtUp({ filter });
    const before = pollsOf(node);
    for (let block = 0; block < 2; block++) {
      chain.mine();
      await sleep(12_000);
    }
    await caughtUp({ filter });
    assertBetween(2, pollsOf(node) - before, 8, "polls in 24 s");
    assert.equal((await followerState()).state, "following");
    assert.doesNotMatch(run.stderr, /stall/);
  });

  test("a follower of finality polls ever more rarely, and still finds the next final blocks", async (t) => {
    const chain = tokenChain({ chainId: 1, head: 100, tags: { finalized: 36 } });
    const { node, follow, caughtUp } = await setUpFollower(t, { chain });
    const run = follow("--address", TOKENS[0], "--head", "finalized");
    await caughtUp({ filter, to: 36 });
    await sleep(14_000);
    assertBetween(1, pollsOf(node), 7, "polls");
    const before = node.calls.length;
    chain.mine(32);
    chain.tags.finalized = 68;
    await caughtUp({ filter, to: 68 });
    const searched = node.calls.slice(before).filter((call) => isSearch(call) && call.params[0].address === TOKENS[0]);
    assertBetween(1, searched.filter((call) => widthOf(call) > 8).length, 2, "wide searches");
    assert.doesNotMatch(run.stderr, /stall/);
  });

  test("50 streams keep pace with five blocks a second, at 500 ms a reply", async (t) => {
    const chain = fastChain();
    const { node, db, startConfig, eventually } = await setUpFollower(t, { chain });
    const address = (i) => TOKENS[i] ?? `0x${String(i + 10).repeat(20)}`;
    const streams = Array.from({ length: 50 }, (_, i) => [`s${i}`, { chain: FAST.name, from: 60, address: address(i) }]);
    startConfig({ chains: { [FAST.name]: { rpc: [node.url] } }, streams: Object.fromEntries(streams) });
    const stored = () => db.value("select sum(to_block - from_block + 1)::bigint / 50 from coverage");
    await eventually(async () => assert.equal(await stored(), 1));

    node.manners = { deliver: (_, honest) => sleep(500).then(() => honest()) };
    const mining = setInterval(() => chain.mine(), 200);
    t.after(() => clearInterval(mining));
    // One that fell behind would never come this close to the head again.
    await eventually(async () => assert.ok(chain.head > 150 && chain.head - 59 - (await stored()) < 30));
  });
});
