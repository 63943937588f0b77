// Followers of a real node, with real reorgs.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Anvil } from "../../../demo/anvil.mjs";
import { compile } from "../../../demo/solidity.mjs";
import { Chain } from "../../support/mocks/chain.mjs";
import { FOLLOWERS_AT_ONCE, setUpFollower } from "../../support/rigs/follow-rig.mjs";
import { topicOf } from "../../support/mocks/logs.mjs";
import { seededRandom } from "../../support/random.mjs";
import { quantity } from "../../support/mocks/rlp.mjs";

const SEED = process.env.FOLLOW_SEED ?? 1;
const ROUNDS = Number(process.env.FOLLOW_ROUNDS ?? 12);
const PEEPED = "Peeped(uint256 note)";
const HATCHED = "Hatched(address chick)";

const { Hen } = compile({
  "Hen.sol": `
    pragma solidity ^0.8.24;
    contract Chick {
      event ${PEEPED};
      constructor() { peep(1); peep(2); }
      function peep(uint256 note) public { emit Peeped(note); }
    }
    contract Hen {
      event ${HATCHED};
      event ${PEEPED};
      Chick[] chicks;
      function hatch() external {
        Chick chick = new Chick();
        chicks.push(chick);
        chick.peep(3);
        emit Hatched(address(chick));
        chick.peep(4);
        chick.peep(5);
      }
      function call(uint256 note) external {
        emit Peeped(note);
        if (chicks.length > 0) chicks[note % chicks.length].peep(note);
      }
    }`,
});

/** Block 1 deploys the hen, and in block 2 she hatches a chick. */
async function startYard(t) {
  const anvil = await Anvil.start();
  t.after(anvil.stop);
  const [sender] = await anvil.rpc("eth_accounts");
  const hen = await anvil.deploy(sender, Hen);
  const yard = {
    anvil,
    hen,
    chain: new Chain({ chainId: 31337 }),
    factory: { address: hen.address, event: HATCHED, parameter: "chick" },
    config: (streams) => ({
      chains: { yard: { id: 31337, rpc: [anvil.url, anvil.url.replace("http", "ws")] } },
      streams,
    }),
    /** Mines a block of calls, each [name, ...arguments]. */
    async mine(...calls) {
      for (const call of calls) await anvil.send(sender, hen, ...call);
      await anvil.mine();
    },
    async rollBack(depth) {
      await anvil.rpc("anvil_rollback", depth);
      anvil.head -= depth;
    },
    /** What a follower from block 1 must hold, for `caughtUp`. */
    async truth(isWanted = () => true) {
      const logs = await anvil.rpc("eth_getLogs", { fromBlock: "0x1", toBlock: "latest" });
      return { to: anvil.head, logs: logs.filter(isWanted) };
    },
    isOfChick: (log) => log.address !== hen.address || log.topics[0] === topicOf(HATCHED),
  };
  await yard.mine(["hatch"]);
  return yard;
}

async function assertTransactionsOf(anvil, db) {
  const expected = [];
  for (let number = 1; number <= anvil.head; number++) {
    const { hash, transactions } = await anvil.rpc("eth_getBlockByNumber", quantity(number), false);
    expected.push(...transactions.map((transaction) => hash + transaction));
  }
  const stored =
    "select block_hash || transaction_hash from transactions order by block_number, transaction_index";
  assert.deepEqual(await db.column(stored), expected);
}

describe("following Anvil", FOLLOWERS_AT_ONCE, () => {
  const STREAMS = {
    "every event and transaction": () => [{ tasks: "events,transactions" }],
    "a factory's children": (yard) => [{ factory: yard.factory }, yard.isOfChick],
  };
  for (const [what, streamOf] of Object.entries(STREAMS)) {
    test(`${what}: reorgs and kill -9 at random moments leave the node's own (seed ${SEED})`, async (t) => {
      const yard = await startYard(t);
      const { anvil } = yard;
      const rig = await setUpFollower(t, { chain: yard.chain });
      const [keys, isWanted] = streamOf(yard);
      const start = () => rig.startConfig(yard.config({ watched: { from: 1, ...keys } }));
      const random = seededRandom(SEED, what);
      const anyCall = () => (random.below(3) ? ["call", random.below(1e9)] : ["hatch"]);

      async function mineSome(blocks) {
        for (let i = 0; i < blocks; i++) await yard.mine(...Array.from({ length: random.below(3) }, anyCall));
      }
      /** The new fork is shorter, as long or longer. Its first block is like no other. */
      async function reorg() {
        const depth = 1 + random.below(Math.min(5, anvil.head - 2));
        await yard.rollBack(depth);
        await yard.mine(["call", random.below(1e9)]);
        await mineSome(random.below(depth + 2));
      }
      async function settled() {
        await rig.caughtUp(await yard.truth(isWanted));
        if (keys.tasks) await rig.eventually(() => assertTransactionsOf(anvil, rig.db));
      }

      await mineSome(8);
      let run = start();
      for (let round = 0; round < ROUNDS; round++) {
        // Otherwise the kill comes while it starts or catches up.
        if (round % 2) await settled();
        await reorg();
        await mineSome(random.below(3));
        await sleep(random.below(round % 2 ? 30 : 300));
        await rig.kill(run);
        if (random.below(2)) await reorg();
        run = start();
      }
      await settled();
      await reorg();
      await settled();
      await rig.stop(run);
      assert.ok((await rig.changes()).length >= ROUNDS / 2);
    });
  }

  test("an event in the newest block at the start gives one row (rindexer 172)", async (t) => {
    const yard = await startYard(t);
    const { db, listen, startConfig, caughtUp, stop } = await setUpFollower(t, { chain: yard.chain });
    const payloads = await listen();
    const run = startConfig(yard.config({ all: { from: 1 } }));
    await caughtUp(await yard.truth());
    await yard.mine(["call", 7]);
    await caughtUp(await yard.truth());
    await stop(run);
    assert.equal(await db.value("select count(*) from events where block_number = 2"), 6);
    assert.equal(payloads.filter(({ from_block, to_block }) => from_block <= 2 && to_block >= 2).length, 1);
  });

  test("a child's events before and after its announcement are all stored (ponder 2301)", async (t) => {
    const yard = await startYard(t);
    const { db, startConfig, caughtUp } = await setUpFollower(t, { chain: yard.chain });
    startConfig(yard.config({ chicks: { from: 1, factory: yard.factory } }));
    await caughtUp(await yard.truth(yard.isOfChick));
    await yard.mine(["hatch"]);
    await caughtUp(await yard.truth(yard.isOfChick));
    assert.deepEqual(await db.column("select count(*) from events group by contract_address order by 1"), [2, 5, 5]);
  });

  test("an event that a wildcard and a factory both select gives one row (hyperindex 211)", async (t) => {
    const yard = await startYard(t);
    const { startConfig, caughtUp } = await setUpFollower(t, { chain: yard.chain });
    startConfig(
      yard.config({ peeps: { from: 1, event: [PEEPED] }, chicks: { from: 1, factory: yard.factory } }),
    );
    await caughtUp(await yard.truth());
    await yard.mine(["call", 1], ["hatch"], ["call", 3]);
    await caughtUp(await yard.truth());
  });
});
