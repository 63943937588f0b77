// Which level a run reaches, and what each level refuses.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { assertStatus } from "../../support/ethidx.mjs";
import { assertEventsEqual } from "../../support/events-table.mjs";
import { matches } from "../../support/mocks/honest-answers.mjs";
import { FILTERED, knownChain, levelsIn, rpcFlags, setUpPool, yieldingTo } from "../../support/rigs/lies-rig.mjs";
import { blockOf, FORGERIES, inAllLogs, inEveryReceipt, inReceiptsOf, inSearches } from "../../support/mocks/lies.mjs";
import { TOKENS, word } from "../../support/mocks/logs.mjs";
import { stallAt } from "../../support/mocks/manners.mjs";
import {
  consecutiveRanges,
  NEEDS_RECORDINGS,
  RECORDED_CHAINS,
  recordedBlocks,
  recordedChain,
} from "../../support/recordings.mjs";
import { tokenChain } from "../../support/rigs/rig.mjs";
import { rangesIn } from "../../support/stored-state.mjs";
import { waitUntil } from "../../support/wait.mjs";

// Decoding is not at stake here, and loading the library is most of a short run.
const PLAIN = ["--library", "off", "--fourbyte", "off"];

const folders = new Map();
function blocksIn(folder) {
  if (!folders.has(folder)) folders.set(folder, recordedBlocks(folder));
  return folders.get(folder);
}
const datedLogs = ({ logs, header }) => logs.map((log) => ({ ...log, blockTimestamp: header.timestamp }));

// Each has receipts of the type, and is small.
const SAMPLES = {
  "pre-Byzantium": ["ethereum", [1150000, 4000000], (receipt) => receipt.root && !receipt.status],
  legacy: ["ethereum", [4662649, 14764013], "0x0"],
  "access-list": ["ethereum", [18951920], "0x1"],
  "dynamic-fee": ["ethereum", [13998626, 19426587], "0x2"],
  blob: ["ethereum", [19667377], "0x3"],
  "set-code": ["ethereum", [22869878], "0x4"],
  "OP deposit": ["optimism", [109860869], "0x7e"],
  "Base deposit": ["base", [2000000], "0x7e"],
  Arbitrum: ["arbitrum", [150000000], "0x6a"],
  "Polygon, beside state sync,": ["polygon", [10000000], "0x0"],
};

/** Forges a receipt of the type, or if none has logs, another one of the block. */
const forging = (forge, isOfType) => (receipts) => {
  const isTarget = (receipt) => isOfType(receipt) && receipt.logs.length > 0;
  forge(receipts, receipts.some(isTarget) ? isTarget : undefined);
};

describe("recorded blocks", { concurrency: 3, ...NEEDS_RECORDINGS }, () => {
  const levels = [
    ...RECORDED_CHAINS.map((name) => [`blocks/${name}`, "receipts"]),
    ["blocks-logs-only/polygon", "bloom"],
  ];
  for (const [folder, level] of levels) {
    test(`every block in ${folder} is stored at ${level}`, async (t) => {
      const blocks = blocksIn(folder);
      const { db, index } = await setUpPool(t, { chain: recordedChain(blocks) });
      const ranges = consecutiveRanges(blocks);
      for (const [from, to] of ranges) await index(from, to, ...PLAIN);
      assert.deepEqual(await rangesIn(db, `coverage where verification = '${level}'`), ranges);
    });
  }

  for (const [name, [folder, numbers, type]] of Object.entries(SAMPLES)) {
    test(`among ${name} receipts, a log that is dropped, altered or moved is refused`, async (t) => {
      const isOfType = typeof type === "string" ? (receipt) => receipt.type === type : type;
      const blocks = blocksIn(`blocks/${folder}`).filter(({ number }) => numbers.includes(number));
      assert.equal(blocks.filter(({ receipts }) => receipts.some(isOfType)).length, numbers.length);
      const { db, node, attempt } = await setUpPool(t, { chain: recordedChain(blocks) });
      for (const number of numbers) {
        for (const forge of Object.values(FORGERIES)) {
          node.manners = inReceiptsOf(number, forging(forge, isOfType));
          const { stderr } = assertStatus(await attempt(number, number, "--verify", "receipts", ...PLAIN), 3);
          assert.match(
            stderr,
            new RegExp(`block ${number}, the receipts do not reproduce the receipts root`),
          );
        }
      }
      assert.equal(await db.value("select count(*) from events"), 0);
      assert.deepEqual(await levelsIn(db), []);
    });
  }

  test("a state-sync log that a search by address lacks is taken from the receipts", async (t) => {
    const block = blocksIn("blocks/polygon").find(({ number }) => number === 20000000);
    const { address, transactionHash } = block.logs.at(-1);
    const manners = inSearches((logs) => logs.filter((log) => log.transactionHash !== transactionHash));
    const { db, index } = await setUpPool(t, { chain: recordedChain([block]), manners });
    await index(block.number, block.number, "--address", address, "--verify", "receipts", ...PLAIN);
    await assertEventsEqual(
      db,
      137,
      datedLogs(block).filter((log) => matches(log, { address })),
    );
  });

  const STATE_SYNCS = [
    ["blocks/polygon", 20000000, "receipts"],
    ["blocks-logs-only/polygon", 13522112, "bloom"],
  ];
  for (const [folder, number, level] of STATE_SYNCS) {
    test(`Polygon's state-sync logs are stored at ${level}, by a filtered run too`, async (t) => {
      const block = blocksIn(folder).find((one) => one.number === number);
      const { db, index } = await setUpPool(t, { chain: recordedChain([block]) });
      const stateSync = block.logs.at(-1).transactionHash;
      const inBloom = block.logs.filter((log) => log.transactionHash !== stateSync);
      // No bloom bit was set for this contract.
      const { address } = block.logs.find((log) => !inBloom.some((other) => other.address === log.address));
      const logs = datedLogs(block);

      await index(number, number, "--address", address, "--verify", level, ...PLAIN);
      await assertEventsEqual(
        db,
        137,
        logs.filter((log) => matches(log, { address })),
      );
      await index(number, number, ...PLAIN);
      await assertEventsEqual(db, 137, logs);
      assert.deepEqual(await levelsIn(db), [level]);
    });
  }
});

const changedIn = (number) =>
  inAllLogs((logs) => logs.map((log) => (blockOf(log) === number ? { ...log, data: word(1) } : log)));
const fetchedWithin = (node, from, to) =>
  node.fetches().filter(({ blocks }) => blocks[1] >= from && blocks[0] <= to);
const otherReceiptRules = inEveryReceipt((receipt) => ({ ...receipt, cumulativeGasUsed: "0x1" }));

describe("levels", { concurrency: 3 }, () => {
  for (const level of ["receipts", "bloom"]) {
    test(`a filtered run at ${level} fetches no block that the bloom rules out`, async (t) => {
      const wanted = [30, 31, 77];
      const logs = (number) => [{ address: TOKENS[wanted.includes(number) ? 0 : 1], topics: [], data: "0x" }];
      const { db, node, index, assertStored } = await setUpPool(t, { chain: knownChain({ logs }) });
      await index(1, 120, ...FILTERED.flags, "--verify", level);
      await assertStored(1, 120, FILTERED.filter);
      assert.deepEqual(await levelsIn(db), [level]);
      // The two ends are sampled once, to learn the endpoint's methods and history.
      const fetched = fetchedWithin(node, 2, 119).map(({ blocks }) => blocks);
      const numbers = fetched.flatMap(([from, to]) =>
        Array.from({ length: to - from + 1 }, (_, i) => from + i),
      );
      assert.deepEqual(new Set(numbers), new Set(wanted));
    });
  }

  test("--verify above the stored level fetches again, and auto does not", async (t) => {
    const { db, node, index, assertStored } = await setUpPool(t, { manners: changedIn(20) });
    await index(1, 60, "--verify", "checked");
    await assert.rejects(assertStored(1, 60));
    node.manners = {};
    // Otherwise auto would prove a sample, and find the lie.
    await db.query("insert into sampled_ranges select id, 'events', wanted from streams");
    node.calls.length = 0;
    await index(1, 60);
    assert.deepEqual(fetchedWithin(node, 1, 60), []);
    for (const level of ["bloom", "receipts"]) {
      await index(1, 60, "--verify", level);
      assert.deepEqual(await levelsIn(db), [level]);
      await assertStored(1, 60);
    }
  });

  test("a weaker result never replaces the rows that another stream proved", async (t) => {
    const { db, node, chain, index } = await setUpPool(t);
    await index(1, 60, ...FILTERED.flags, "--verify", "receipts");
    const isProved = (log) => log.address === TOKENS[0];
    // An emptied block would be noticed, so each keeps its first log.
    node.manners = inSearches((logs) =>
      logs
        .filter((log) => !isProved(log) || log.logIndex === "0x0")
        .map((log) => (isProved(log) ? { ...log, data: word(1) } : log)),
    );
    await index(1, 60, "--verify", "checked");
    await assertEventsEqual(db, chain.chainId, chain.expectedLogs(1, 60));
    assert.deepEqual(await rangesIn(db, "coverage where verification = 'receipts'"), [[1, 60]]);
  });

  test("a weaker result that arrives later leaves the stronger one in place", async (t) => {
    const [stall, lie] = [stallAt(20), changedIn(20)];
    const manners = { respond: (call, honest) => stall.respond(call, () => lie.respond(call, honest)) };
    const { db, start, addNode, index, assertStored } = await setUpPool(t, { manners });
    const weaker = start(["--from", 1, "--to", 60, "--verify", "checked"]);
    await waitUntil("the weaker run waits for block 20", () => stall.reached);
    await index(1, 60, "--verify", "receipts", ...rpcFlags(await addNode()));
    stall.release();
    assertStatus(await weaker.finished, 0);
    await assertStored(1, 60);
    assert.deepEqual(await levelsIn(db), ["receipts"]);
  });

  test("on an unknown chain, a proof that fails on every endpoint lowers the level", async (t) => {
    const rig = await setUpPool(t, { chain: tokenChain(), manners: otherReceiptRules });
    await rig.index(1, 120, ...rpcFlags(rig.node, await rig.addNode(otherReceiptRules)));
    await rig.assertStored(1, 120);
    assert.ok((await levelsIn(rig.db)).includes("bloom"));
    assert.deepEqual(await rig.db.column("select lies from rpcs"), [0, 0]);
    assertStatus(await rig.attempt(1, 120, "--verify", "receipts"), 3);
  });

  test("on an unknown chain, one endpoint's failed proof does not lower the level", async (t) => {
    const rig = await setUpPool(t, { chain: tokenChain(), manners: otherReceiptRules });
    await rig.index(1, 120, ...rpcFlags(rig.node, await rig.addNode(yieldingTo(rig.node, 5))));
    await rig.assertStored(1, 120);
    assert.deepEqual(await levelsIn(rig.db), ["receipts"]);
  });

  test("on a known chain, a failed root is a lie and lowers nothing", async (t) => {
    const rig = await setUpPool(t, { manners: otherReceiptRules });
    assertStatus(await rig.attempt(1, 120), 3);
    assert.deepEqual(await levelsIn(rig.db), []);
    assert.equal((await rig.rpcOf(rig.node)).state, "quarantined");
  });

  test("on a known chain, headers from an unknown fork lower the level and are no lie", async (t) => {
    // To ethidx, a field that was hashed under another name is one that it does not know.
    const renamed = ({ baseFeePerGas, ...header }) => ({ ...header, turnipFee: baseFeePerGas });
    const manners = {
      respond: (call, honest) =>
        honest()?.parentHash ? renamed(honest()) : otherReceiptRules.respond(call, honest),
    };
    const rig = await setUpPool(t, { manners });
    await rig.index(1, 120);
    await rig.assertStored(1, 120);
    assert.deepEqual(await levelsIn(rig.db), ["checked"]);
    assert.equal((await rig.rpcOf(rig.node)).lies, 0);
  });

  test("the summary and status give the share of blocks at each level", async (t) => {
    const { index, succeed } = await setUpPool(t);
    await index(1, 20, "--verify", "checked");
    await index(21, 50, "--verify", "bloom");
    const shares = /receipts 50\.0%, bloom 30\.0%, checked 20\.0%/;
    assert.match((await index(1, 100)).stdout, shares);
    assert.match((await succeed(["status"])).stdout, shares);
    const { chains } = JSON.parse((await succeed(["status", "--json"])).stdout);
    assert.deepEqual(chains[0].streams[0].verification, { checked: 20, bloom: 30, receipts: 50 });
  });
});
