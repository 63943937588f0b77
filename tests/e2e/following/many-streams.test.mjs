// Streams that are due for the same blocks share their requests and their commit.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { assertStatus } from "../../support/ethidx.mjs";
import { RpcError } from "../../support/mocks/honest-answers.mjs";
import { inSearches } from "../../support/mocks/lies.mjs";
import { APPROVAL, HOLDERS, topicOf, TRANSFER, word } from "../../support/mocks/logs.mjs";
import { fetchesBlock } from "../../support/mocks/manners.mjs";
import { madeUpAddress } from "../../support/random.mjs";
import { setUpFleet } from "../../support/rigs/broker-rig.mjs";
import { FAST, fastChain, FROM_CONFIG, setUpFollower } from "../../support/rigs/follow-rig.mjs";
import { assertBetween } from "../../support/rigs/pool-rig.mjs";
import { gate } from "../../support/wait.mjs";

const CONTRACTS = Array.from({ length: 40 }, (_, index) => madeUpAddress("contract", index));

/** Each block has a transfer and an approval of a few of the contracts. */
const logs = (number, fork) =>
  [0, 7, 20].flatMap((step) =>
    [TRANSFER, APPROVAL].map((event) => ({
      address: CONTRACTS[(number + step + fork) % CONTRACTS.length],
      topics: [topicOf(event), word(HOLDERS[0]), word(HOLDERS[1])],
      data: word(number),
    })),
  );

const oneEach = (keys, contracts = CONTRACTS) => Object.fromEntries(contracts.map((address, i) => [`s${i}`, { address: [address], ...keys }]));
const configOf = (streams, ...nodes) => ({ chains: { [FAST.name]: { rpc: nodes.map(({ url }) => url) } }, streams });

async function assertAllCovered({ db }, from, to, count = CONTRACTS.length) {
  const whole = `select count(*) from (select from coverage group by stream_id
                 having range_agg(int8range(from_block, to_block, '[]')) = int8multirange(int8range($1, $2, '[]'))) as streams`;
  assert.equal(await db.value(whole, [from, to]), count);
}

/** Resolves with a function that counts the commits that have written coverage since. */
async function countCommits(db) {
  await db.query(`
    create table commits (id xid8);
    create function note_commit() returns trigger language plpgsql set search_path from current
      as 'begin insert into commits values (pg_current_xact_id()); return null; end';
    create trigger note_commit after insert on coverage for each row execute function note_commit()`);
  return () => db.value("select count(distinct id) from commits");
}

describe("forty streams", { concurrency: 2 }, () => {
  for (const endpoints of [1, 2]) {
    test(`take a few requests and commits for a new block, with ${endpoints} endpoints, and go through a reorg`, async (t) => {
      const rig = await setUpFollower(t, { chain: fastChain({ logs }) });
      const nodes = endpoints === 1 ? [rig.node] : [rig.node, await rig.addNode()];
      rig.startConfig(configOf(oneEach({ from: 60 }), ...nodes));
      await rig.eventually(() => assertAllCovered(rig, 60, 60));
      const commits = await countCommits(rig.db);
      const fetches = () => nodes.flatMap((node) => node.fetches()).length;
      const before = fetches();
      for (let block = 61; block <= 65; block++) {
        rig.chain.mine();
        await rig.eventually(() => assertAllCovered(rig, 60, block));
      }
      if (endpoints === 1) await rig.sampled();
      if (endpoints === 2) await rig.eventually(async () => assert.ok(await rig.db.value("select bool_and(confirmed) from coverage")));
      assertBetween(5, fetches() - before, 50, "calls for logs or receipts");
      assertBetween(5, await commits(), 11, "commits");

      rig.chain.reorg(64, 67);
      await rig.eventually(() => assertAllCovered(rig, 60, 67));
      await rig.assertLogs(rig.chain.expectedLogs(60, 67));
    });
  }

  test("take no more searches in a backfill than one stream of all their contracts", async (t) => {
    const searchesOf = async (streams) => {
      const rig = await setUpFollower(t, { chain: fastChain({ logs, head: 400 }) });
      assertStatus(await rig.startConfig(configOf(streams, rig.node)).finished, 0);
      await rig.assertLogs(rig.chain.expectedLogs(1, 380));
      return rig.node.count("eth_getLogs");
    };
    const range = { from: 1, to: 380 };
    const together = await searchesOf({ one: { address: CONTRACTS, ...range } });
    assertBetween(1, await searchesOf(oneEach(range)), 2 * together, "searches");
  });

  test("share their tasks behind a broker too", async (t) => {
    const rig = await setUpFleet(t, { chain: fastChain({ logs }) });
    const commits = await countCommits(rig.db);
    rig.work();
    const config = rig.writeConfig(configOf(oneEach({ from: 1, to: 30 }), rig.node));
    assertStatus(await rig.start(["--config", config, "--workers", 0], FROM_CONFIG.env).finished, 0);
    await rig.assertLogs(rig.chain.expectedLogs(1, 30));
    assertBetween(1, await commits(), 10, "commits");
  });
});

describe("streams that share a fetch", { concurrency: 3 }, () => {
  test("get their own logs and no others at the head, where their filters differ and overlap", async (t) => {
    const rig = await setUpFollower(t, { chain: fastChain({ logs }) });
    const [first, second] = [CONTRACTS.slice(0, 25), CONTRACTS.slice(20)];
    const streams = {
      transfers: { address: first, event: ["Transfer"], from: 50 },
      approvals: { address: second, event: ["Approval"], from: 50 },
      both: { address: CONTRACTS.slice(22, 28), from: 50 },
    };
    const isTaken = ({ address, topics }) => streams.both.address.includes(address) || (topics[0] === topicOf(TRANSFER) ? first : second).includes(address);
    rig.startConfig(configOf(streams, rig.node));
    for (const head of [60, 61, 70]) {
      rig.chain.mine(head - rig.chain.head);
      await rig.eventually(() => assertAllCovered(rig, 50, head, 3));
      await rig.assertLogs(rig.chain.expectedLogs(50, head).filter(isTaken));
    }
    assert.deepEqual(await rig.changes("repair"), []);
  });

  test("are stored where only one of them cannot be", async (t) => {
    const manners = {
      respond(call, honest) {
        const leavesOutFirst = call.params?.[0]?.address?.includes(CONTRACTS[0]) === false;
        if ((fetchesBlock(call, 13) && !leavesOutFirst) || call.method === "eth_getTransactionReceipt") throw new RpcError(-32603, "disk read error");
        return honest();
      },
    };
    const rig = await setUpFollower(t, { chain: fastChain({ logs }), manners });
    const streams = oneEach({ from: 13, to: 13, verify: "checked" }, CONTRACTS.slice(0, 3));
    const run = rig.startConfig(configOf(streams, rig.node));
    assertStatus(await run.finished, 3);
    assert.deepEqual(await rig.db.column("select stream from gaps"), ["s0"]);
    await assertAllCovered(rig, 13, 13, 2);
  });

  test("are all put right when one endpoint of two leaves out a log of one", async (t) => {
    const isLeftOut = (log) => log.address === CONTRACTS[17] && Number(log.blockNumber) === 17;
    const rig = await setUpFollower(t, { chain: fastChain({ logs }), manners: inSearches((found) => found.filter((log) => !isLeftOut(log))) });
    const config = configOf(oneEach({ from: 1, to: 30 }), rig.node, await rig.addNode());
    assertStatus(await rig.startConfig(config).finished, 0);
    await rig.assertLogs(rig.chain.expectedLogs(1, 30));
    assert.equal((await rig.rowOf(rig.node)).lies, 1);
  });
});

test("a follower that has fallen behind fetches the blocks that wait as ranges", async (t) => {
  const rig = await setUpFollower(t, { chain: fastChain({ logs }) });
  rig.follow("--from", 60, "--event", "Transfer", "--verify", "checked");
  const expectation = { from: 60, filter: { topics: [topicOf(TRANSFER)] } };
  await rig.caughtUp(expectation);
  const commits = await countCommits(rig.db);
  const { open, opened } = gate();
  rig.node.manners = { respond: async ({ method }, honest) => (method === "eth_getLogs" && (await opened), honest()) };
  for (let blocks = 0; blocks < 20; blocks++) {
    rig.chain.mine();
    await rig.eventually(async () => assert.equal(await rig.db.value("select max(block_number) from unfinalized_blocks"), rig.chain.head));
  }
  open();
  await rig.caughtUp(expectation);
  assertBetween(1, await commits(), 9, "commits for 20 blocks");
});
