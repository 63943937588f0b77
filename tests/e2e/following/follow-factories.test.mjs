// Streams of the contracts that another's event announces.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { assertStatus } from "../../support/ethidx.mjs";
import { FAST, fastChain, FOLLOWERS_AT_ONCE, setUpFollower } from "../../support/rigs/follow-rig.mjs";
import { RpcError } from "../../support/mocks/honest-answers.mjs";
import { eventLog, TOKENS, topicOf, word } from "../../support/mocks/logs.mjs";
import { stallAt } from "../../support/mocks/manners.mjs";
import { writeProjection } from "../../support/projections.mjs";
import { madeUpAddress } from "../../support/random.mjs";
import { quantity } from "../../support/mocks/rlp.mjs";

const PAIR_CREATED =
  "PairCreated(address indexed token0, address indexed token1, address pair, uint256 pairCount)";
const SYNC = "Sync(uint112 reserve0, uint112 reserve1)";
const [FACTORY, IMPOSTOR] = ["factory", "impostor"].map((name) => madeUpAddress(name));
const PAIRS = Array.from({ length: 6 }, (_, index) => madeUpAddress("pair", index));
const RULE = { address: FACTORY, event: "PairCreated", parameter: "pair" };

const pairCreated = (pair, by = FACTORY) => eventLog(by, PAIR_CREATED, [TOKENS[0], TOKENS[1], pair, 1]);
const sync = (address, reserve) => ({
  address,
  topics: [topicOf(SYNC)],
  data: word(reserve) + word(1).slice(2),
});

/**
 * Every pair emits in every block, before and after the announcements, whether or not it is a child yet.
 * `births[fork]` gives the block in which each pair is announced. An impostor announces the last pair.
 */
function exchange(births, announce = pairCreated) {
  const logs = (number, fork) => [
    ...PAIRS.map((pair) => sync(pair, number)),
    ...PAIRS.filter((_, index) => births[fork][index] === number).map((pair) => announce(pair)),
    ...(number === 7 ? [announce(PAIRS.at(-1), IMPOSTOR)] : []),
    sync(PAIRS[number % PAIRS.length], fork),
  ];
  return fastChain({ logs });
}

/** The logs of each pair from the block of its birth on, and the factory's, which are stored too. */
function ofChildren(chain, born, from = 1, to = chain.head, factoryFrom = from) {
  const firstOf = (address) =>
    address === FACTORY ? factoryFrom : Math.max(from, born[PAIRS.indexOf(address)]);
  return chain.expectedLogs(factoryFrom, to).filter((log) => log.blockNumber >= firstOf(log.address));
}

async function setUpFactory(t, chain, manners) {
  const rig = await setUpFollower(t, { chain, manners });
  const config = (streams) => ({ chains: { [FAST.name]: { rpc: [rig.node.url] } }, streams });
  return {
    ...rig,
    config,
    startStream: (keys) => rig.startConfig(config({ pairs: { from: 1, factory: RULE, ...keys } })),
  };
}

describe("a bounded factory stream", FOLLOWERS_AT_ONCE, () => {
  const BORN = [5, 5, 30, 55];

  async function assertStores(rig, keys, logs) {
    assertStatus(await rig.startStream({ to: 60, ...keys }).finished, 0);
    await rig.assertCaughtUp({ from: keys.factory?.from ?? keys.from, to: keys.to, logs });
  }

  for (const verify of ["checked", "receipts"]) {
    test(`at ${verify} holds its children's events, from the start of the block that announces each`, async (t) => {
      const rig = await setUpFactory(t, exchange([BORN]));
      await assertStores(rig, { verify, to: 35 }, ofChildren(rig.chain, BORN, 1, 35));
      await assertStores(rig, { verify }, ofChildren(rig.chain, BORN));
      rig.node.calls.length = 0;
      await assertStores(rig, { verify }, ofChildren(rig.chain, BORN));
      assert.deepEqual(
        rig.node.fetches().filter(({ params }) => params[0].address),
        [],
      );
    });
  }

  test("loses the rows of a child that only a liar announced", async (t) => {
    const [truth, forged] = [exchange([[5, 5]]), exchange([BORN])];
    const underTrueHashes = (logs) => logs.map((log) => ({ ...log, blockHash: truth.at(Number(log.blockNumber)).header.hash }));
    const rig = await setUpFactory(t, truth, {
      respond: (call, honest) => (call.params?.[0]?.fromBlock ? underTrueHashes(honest(forged)) : honest()),
    });
    await assertStores(rig, { to: 35, verify: "checked" }, underTrueHashes(ofChildren(forged, BORN, 1, 35)));
    rig.node.manners = {};
    await rig.db.query("update rpcs set doubted_up_to = 'bloom'");
    await assertStores(rig, { to: 35 }, ofChildren(truth, [5, 5], 1, 35));
  });

  test("takes a child from an indexed parameter, or from one after a string", async (t) => {
    const LAYOUTS = {
      "Hatched(uint8 indexed kind, address indexed chick, address hen)": (pair) => [1, pair, PAIRS[4]],
      "Hatched(string name, uint8[2] marks, address chick)": (pair) => ["Peep", [1, 2], pair],
    };
    for (const [event, valuesOf] of Object.entries(LAYOUTS)) {
      const chain = exchange([BORN], (pair, by = FACTORY) => eventLog(by, event, valuesOf(pair)));
      const factory = { address: FACTORY, event, parameter: "chick" };
      await assertStores(await setUpFactory(t, chain), { factory }, ofChildren(chain, BORN));
    }
  });

  test("finds children that are older than its start, unless the factory's own `from` is later", async (t) => {
    const STARTS = [
      [RULE, 1, BORN],
      [{ ...RULE, from: 2 }, 2, BORN],
      [{ ...RULE, from: "stream" }, 20, [undefined, undefined, 30, 55]],
    ];
    for (const [factory, from, born] of STARTS) {
      const rig = await setUpFactory(t, exchange([BORN]));
      assertStatus(await rig.startStream({ from: 20, to: 60, factory }).finished, 0);
      await rig.assertCaughtUp({ from, logs: ofChildren(rig.chain, born, 20, 60, from) });
    }
  });

  test("gives its projection the factory's own events, older ones too, in chain order", async (t) => {
    const { folder, db, config, startConfig } = await setUpFactory(t, exchange([BORN]));
    writeProjection(folder, "dex", {
      "tables.sql": "create table pools (pair text primary key, born bigint, synced bigint)",
      "PairCreated.sql": `-- event: ${PAIR_CREATED}\ninsert into pools values (event.pair, event.block_number)`,
      "Sync.sql": `-- event: ${SYNC}
        update pools set synced = coalesce(synced, event.block_number) where pair = event.contract_address`,
    });
    const projections = { dex: { use: "dex", streams: ["pairs"] } };
    assertStatus(await startConfig({ ...config({ pairs: { from: 20, to: 60, factory: RULE } }), projections }).finished, 0);
    // In the block of its birth, a pair's first Sync comes before the announcement.
    assert.deepEqual((await db.query("select born, synced from pools order by 1")).map(Object.values), [
      [5, 20],
      [5, 20],
      [30, 31],
      [55, 56],
    ]);
  });

  test("is narrowed by `event`, and with transactions stores those of its rows", async (t) => {
    const other = "Skimmed(uint256 amount)";
    const logs = (number) => [
      pairCreated(PAIRS[0]),
      sync(PAIRS[1], number),
      eventLog(PAIRS[0], other, [1]),
      sync(PAIRS[1], 0),
      sync(PAIRS[0], number),
    ];
    const rig = await setUpFactory(t, fastChain({ logs, bodies: true }));
    const wanted = rig.chain
      .expectedLogs(1, 60)
      .filter((log) => log.address === PAIRS[0] && log.topics[0] === topicOf(SYNC));
    const announcements = rig.chain.expectedLogs(1, 60).filter((log) => log.address === FACTORY);
    await assertStores(rig, { event: [SYNC], tasks: "events,transactions" }, [...announcements, ...wanted]);
    assert.deepEqual(
      await rig.db.column("select transaction_hash from transactions order by block_number"),
      wanted.map((log) => log.transactionHash),
    );
  });

  test("a wrong rule is a usage error that names the line and the cause", async (t) => {
    const { startStream, node } = await setUpFactory(t, exchange([BORN]));
    const { parameter, ...incomplete } = RULE;
    const RULES = [
      [{ ...RULE, event: "PairCreatd" }, /PairCreatd/],
      [{ ...RULE, parameter: "piar" }, /piar.*pair/],
      [{ ...RULE, parameter: "pairCount" }, /no address named 'pairCount'/],
      [{ ...RULE, address: "0x1234" }, /0x1234/],
      [{ ...incomplete, paramter: parameter }, /paramter.*parameter/],
      [incomplete, /parameter/],
      ["PairCreated", /factory/],
    ];
    for (const [factory, cause] of RULES) {
      const { stderr } = assertStatus(await startStream({ to: 60, factory }).finished, 2);
      assert.match(stderr, /ethidx\.toml:6:/);
      assert.match(stderr, cause);
    }
    assert.deepEqual(node.fetches(), []);
  });

  test("has room for 100,000 children, on a node that takes 1,000 addresses", async (t) => {
    const [BLOCKS, PER_BLOCK] = [97, 1031];
    const child = (index) => "0xc" + index.toString(16).padStart(39, "0");
    const active = [0, 50_000, BLOCKS * PER_BLOCK - 1].map(child);
    const birth = { address: FACTORY, topics: [topicOf("Born(address child)")], data: word(child(0)) };
    const logs = (number) =>
      number <= BLOCKS ? [birth] : [...active, child(1e6)].map((one) => sync(one, number));
    const chain = Object.assign(fastChain({ head: 130, logs }), { lacksReceipts: true });
    // Copies leave the bloom true, and spare the test the hashing of 100,000 receipts.
    for (let number = 1; number <= BLOCKS; number++) {
      const block = chain.at(number);
      block.logs = Array.from({ length: PER_BLOCK }, (_, index) => ({
        ...block.logs[0],
        logIndex: quantity(index),
        data: word(child((number - 1) * PER_BLOCK + index)),
      }));
    }
    const rig = await setUpFactory(t, chain, {
      respond(call, honest) {
        if ([call.params?.[0]?.address].flat().length > 1000)
          throw new RpcError(-32602, "exceed max addresses");
        return honest();
      },
    });
    const factory = { address: FACTORY, event: "Born(address child)", parameter: "child", from: 1 };
    const run = rig.startStream({ from: 100, factory });
    const settled = () =>
      rig.eventually(async () => {
        assert.deepEqual(await rig.covered("stream_id in (select id from streams where name = 'pairs')"), [
          [100, chain.head],
        ]);
        assert.deepEqual(
          await rig.db.column("select contract_address from events where block_number > $1 order by block_number, log_index", [BLOCKS]),
          chain.logsBetween(100, chain.head).map((log) => log.address).filter((one) => active.includes(one)),
        );
      });
    await settled();
    assert.equal(await rig.db.value("select count(*) from factory_children"), BLOCKS * PER_BLOCK);

    rig.node.calls.length = 0;
    chain.mine();
    await settled();
    assert.ok(rig.node.fetches().length < 10, `one block took ${rig.node.fetches().length} requests`);
    await rig.stop(run);
  });
});

describe("a following factory stream", FOLLOWERS_AT_ONCE, () => {
  test("takes up new children at once, and those born while it was off", async (t) => {
    const born = [5, 61, 62, 64, 90];
    const { chain, startStream, caughtUp, kill } = await setUpFactory(t, exchange([born]));
    const run = startStream();
    for (const head of [60, 61, 62]) {
      chain.head = head;
      await caughtUp({ logs: ofChildren(chain, born) });
    }
    await kill(run);
    chain.mine(30);
    startStream();
    await caughtUp({ logs: ofChildren(chain, born) });
  });

  for (const when of ["under it", "while it was off"]) {
    test(`a reorg ${when} removes one child, moves two and adds one`, async (t) => {
      const [before, after] = [
        [5, 55, 56, 57],
        [5, undefined, 53, 59, 54],
      ];
      const { chain, db, startStream, caughtUp, kill } = await setUpFactory(t, exchange([before, after]));
      const run = startStream();
      await caughtUp({ logs: ofChildren(chain, before) });
      if (when === "while it was off") await kill(run);
      chain.reorg(52);
      if (!run.running) startStream();
      await caughtUp({ logs: ofChildren(chain, after) });
      chain.mine(2);
      await caughtUp({ logs: ofChildren(chain, after) });
      assert.deepEqual(
        await db.column("select block_number from factory_children order by 1"),
        [5, 53, 54, 59],
      );
    });
  }

  test("a child that is announced again stays one when a reorg takes the repeat", async (t) => {
    const logs = (number, fork) => [
      ...(number === 5 || (number === 55 && !fork) ? [pairCreated(PAIRS[0])] : []),
      sync(PAIRS[0], fork),
    ];
    const { chain, startStream, caughtUp } = await setUpFactory(t, fastChain({ logs }));
    startStream();
    await caughtUp({ logs: ofChildren(chain, [5]) });
    chain.reorg(54);
    await caughtUp({ logs: ofChildren(chain, [5]) });
  });

  test("covers no block before it knows the children that were born below it", async (t) => {
    const born = [20, 30];
    const manners = stallAt(20);
    const { chain, db, startStream, eventually, caughtUp, covered } = await setUpFactory(
      t,
      exchange([born]),
      manners,
    );
    startStream();
    await eventually(() => assert.ok(manners.reached));
    chain.mine(2);
    await eventually(async () => assert.equal(await db.value("select head_block from chains"), 62));
    const ofStream = "stream_id in (select id from streams where name = 'pairs')";
    assert.deepEqual(await covered(`${ofStream} and to_block >= 20`), []);
    manners.release();
    await caughtUp({ logs: ofChildren(chain, born) });
  });

  test("can be added to the file of a running follower", async (t) => {
    const born = [5, 61];
    const { chain, config, startConfig, writeConfig, caughtUp } = await setUpFactory(t, exchange([born]));
    const factory = { from: 1, address: [FACTORY] };
    startConfig(config({ factory }));
    await caughtUp({ logs: ofChildren(chain, []) });
    writeConfig(config({ factory, pairs: { from: 1, factory: RULE } }));
    for (const head of [60, 61]) {
      chain.head = head;
      await caughtUp({ logs: ofChildren(chain, born) });
    }
  });
});
