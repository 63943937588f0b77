// newHeads is a prompt to look, and nothing that a socket says or fails to say changes a row.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { fastChain, FOLLOWERS_AT_ONCE, setUpFollower } from "../../support/rigs/follow-rig.mjs";
import { madeUpHash } from "../../support/random.mjs";

async function subscribed(t, { chain, flags = [] } = {}) {
  const rig = await setUpFollower(t, { chain });
  const { node } = rig;
  const run = rig.follow("--rpc", node.url, "--rpc", node.wsUrl, ...flags);
  await rig.caughtUp();
  await rig.eventually(() => assert.equal(node.ws.subscribers(), 1));
  return { ...rig, run, ws: node.ws };
}

describe("a WebSocket endpoint", FOLLOWERS_AT_ONCE, () => {
  test("lets a follower run blocks ahead of one that polls at Ethereum's pace", async (t) => {
    const chain = fastChain({ chainId: 1, blockSeconds: 12 });
    const polling = await setUpFollower(t, { chain });
    polling.follow();
    const prompted = await subscribed(t, { chain });
    await polling.caughtUp();
    // Two that only polled would stay within a block of each other.
    while (chain.head - (await polling.covered("true")).at(-1)[1] < 3) {
      assert.ok(chain.head < 100, "the one that polls kept up for 40 blocks");
      await prompted.keepsPace(1);
    }
  });

  test("that goes silent holds up no block, and is opened again", async (t) => {
    const { ws, keepsPace, eventually, chain } = await subscribed(t, { flags: ["--stall-after", 2] });
    ws.silent = true;
    await keepsPace(2);
    chain.reorg(60);
    await keepsPace(1);
    await eventually(() => assert.ok(ws.connections() > 1));
  });

  test("that drops is opened again, and a signal still ends the run with 0", async (t) => {
    const { ws, run, keepsPace, eventually, stop } = await subscribed(t);
    const before = ws.connections();
    ws.disconnect();
    await keepsPace(1);
    await eventually(() => assert.ok(ws.connections() > before && ws.subscribers() === 1));
    await keepsPace(1);
    await stop(run);
  });

  test("that announces old, false or garbled heads causes no reorg and no gap", async (t) => {
    const { chain, db, ws, keepsPace, changes } = await subscribed(t);
    const { header } = chain.at(60);
    ws.announce(chain.at(55).header);
    ws.announce({ ...header, hash: madeUpHash("false") });
    ws.announce({ ...header, number: "0xffffff" });
    await keepsPace(1);
    ws.announce({ number: "soon" });
    ws.send("{");
    await keepsPace(2);
    assert.deepEqual(await changes(), []);
    assert.ok((await db.value("select head_block from chains")) <= chain.head);
  });

  test("that cannot be reached leaves the follower polling", async (t) => {
    const { node, addNode, follow, caughtUp, keepsPace } = await setUpFollower(t);
    const closed = await addNode();
    await closed.close();
    follow("--rpc", closed.wsUrl, "--rpc", node.url);
    await caughtUp();
    await keepsPace(2);
  });
});
