// Honest nodes whose replies cannot be proved as geth's on Ethereum can.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { bloomOf } from "../../support/mocks/commitments.mjs";
import { assertStatus } from "../../support/ethidx.mjs";
import { assertEventsEqual } from "../../support/events-table.mjs";
import { inEveryReceipt, inSearches, losingLogs, withoutReceipts } from "../../support/mocks/lies.mjs";
import { FILTERED, levelsIn, rpcFlags, setUpPool, yieldingTo } from "../../support/rigs/lies-rig.mjs";
import { editedChain, inResultsOf, sixLogs, UNNAMED } from "../../support/mocks/odd-blocks.mjs";
import {
  consecutiveRanges,
  NEEDS_RECORDINGS,
  recordedBlocks,
  recordedChain,
  recordedFolders,
} from "../../support/recordings.mjs";
import { quantity } from "../../support/mocks/rlp.mjs";

const PLAIN = ["--library", "off", "--fourbyte", "off"];
const BOTH = ["--tasks", "events,transactions", ...PLAIN];
const datedLogs = ({ logs, header }) => logs.map((log) => ({ ...log, blockTimestamp: header.timestamp }));
const assertNoLies = async (db) => assert.equal(await db.value("select max(lies) from rpcs"), 0);

describe("recorded blocks", { concurrency: 3, ...NEEDS_RECORDINGS }, () => {
  const withoutStateRoots = inEveryReceipt((receipt) => ({ ...receipt, root: undefined, status: "0x1" }));
  const early = () => recordedBlocks("blocks/ethereum").filter(({ number }) => number === 4369999);

  test("receipts without state roots before Byzantium are no lie, alone or beside geth", async (t) => {
    const [block] = early();
    const rig = await setUpPool(t, { chain: recordedChain([block]), manners: withoutStateRoots });
    await rig.index(block.number, block.number, ...BOTH);
    await assertEventsEqual(rig.db, 1, datedLogs(block));
    assert.equal(await rig.db.value("select count(*) from transactions"), block.receipts.length);
    assert.deepEqual(await levelsIn(rig.db), ["bloom"]);

    const geth = await rig.addNode(yieldingTo(rig.node, block.number));
    await rig.index(block.number, block.number, ...PLAIN, "--verify", "receipts", ...rpcFlags(rig.node, geth));
    await assertNoLies(rig.db);
  });

  for (const name of NEEDS_RECORDINGS.skip ? [] : recordedFolders("odd-chains")) {
    test(`every block of ${name} is stored with both tasks`, async (t) => {
      const blocks = recordedBlocks(`odd-chains/${name}`);
      const { chain, db, index } = await setUpPool(t, { chain: recordedChain(blocks) });
      for (const [from, to] of consecutiveRanges(blocks)) await index(from, to, ...BOTH);

      const placed = (block) => (log) => ({
        ...log,
        transactionIndex: quantity(block.header.transactions.indexOf(log.transactionHash)),
      });
      const logs = blocks.flatMap((block) => datedLogs(block).map(placed(block)));
      await assertEventsEqual(db, chain.chainId, logs);
      const receipts = blocks.flatMap((block) => block.receipts);
      const stored = await db.query("select * from transactions order by block_number, transaction_index");
      assert.deepEqual(
        stored.map((row) => [row.block_number, row.transaction_index, row.transaction_hash, row.gas_used]),
        receipts.map((one) => [+one.blockNumber, +one.transactionIndex, one.transactionHash, +one.gasUsed]),
      );
      await assertNoLies(db);
    });
  }
});

describe("replies that lack what a proof needs", { concurrency: 3 }, () => {
  const LACKS = {
    "a receipt's type": inEveryReceipt((receipt) => ({ ...receipt, type: undefined })),
    "a receipt's cumulative gas": inEveryReceipt((receipt) => ({ ...receipt, cumulativeGasUsed: undefined })),
    "a header's mixHash": inResultsOf("eth_getBlockByNumber", (header) => ({ ...header, mixHash: undefined })),
  };
  for (const [name, manners] of Object.entries(LACKS)) {
    test(`on Ethereum, a reply without ${name} is no lie`, async (t) => {
      const rig = await setUpPool(t, { chain: editedChain({ chainId: 1 }), manners });
      await rig.index(1, 6, ...PLAIN);
      await rig.assertStored(1, 6);
      assert.ok(!(await levelsIn(rig.db)).includes("receipts"));
      await assertNoLies(rig.db);
    });
  }

  test("op-reth's blocks without their repeated transaction are stored as empty", async (t) => {
    const number = 19022;
    const made = editedChain({ head: 1 }).at(1);
    const chain = recordedChain([{ chainId: 10, number: number - 100, header: made.header, logs: [], receipts: [] }]);
    chain.logs = new Map([number - 1, number, number + 1].map((one) => [one, sixLogs(one)]));
    chain.bodies = true;
    const isKept = (item) => Number(item.blockNumber) !== number;
    const manners = {
      respond(_, honest) {
        const result = honest();
        if (Array.isArray(result)) return result.filter(isKept);
        return Number(result?.number) === number ? { ...result, transactions: [] } : result;
      },
    };
    chain.at(number - 1);
    const { db, index } = await setUpPool(t, { chain, manners });
    await index(number, number, ...BOTH, ...FILTERED.flags);
    await index(number - 1, number + 1, ...BOTH);
    await assertEventsEqual(db, 10, chain.expectedLogs(number - 1, number + 1).filter(isKept));
    assert.equal(await db.value("select count(*) from transactions"), 6);
    assert.deepEqual(await levelsIn(db), ["checked", "receipts"]);
    await assertNoLies(db);
  });
});

describe("blooms that are not those of their blocks' logs", { concurrency: 3 }, () => {
  const rare = (number) => (number % 20 === 2 ? sixLogs(number) : []);
  const shifted = (fields) => (block, blocks) =>
    Object.assign(block.header, { logsBloom: bloomOf(blocks[block.number - 3]?.logs ?? []) }, fields);
  const strayBits = (block) => (block.header.logsBloom = bloomOf([...block.logs, ...sixLogs(0).slice(0, 1)]));
  const CHAINS = {
    "Avalanche's settled blooms": { chainId: 43114, hashes: false, edit: shifted({ settledHeight: "0x1" }) },
    "zkSync Era's stray bits": { chainId: 324, hashes: false, edit: strayBits },
    "an unknown chain's late blooms": { edit: shifted({}) },
  };
  for (const [name, options] of Object.entries(CHAINS)) {
    const chain = () => editedChain({ logs: rare, head: 120, ...options });
    for (const [served, manners] of [["with", {}], ["without", withoutReceipts()]]) {
      test(`${name} leave no hole, ${served} receipts`, async (t) => {
        const rig = await setUpPool(t, { chain: chain(), manners });
        await rig.index(5, 105, ...FILTERED.flags, ...PLAIN);
        await rig.assertStored(5, 105, FILTERED.filter);
        await assertNoLies(rig.db);
      });
    }
  }

  test("a late bloom rules no block out at --verify receipts", async (t) => {
    const rig = await setUpPool(t, { chain: editedChain({ logs: rare, edit: shifted({}) }) });
    await rig.index(22, 22, ...FILTERED.flags, ...PLAIN, "--verify", "receipts");
    await rig.assertStored(22, 22, FILTERED.filter);
  });

  const FAULTS = { "pruned history": losingLogs((number) => number < 12), "a dead index": inSearches(() => []) };
  for (const chainId of [UNNAMED, 324]) {
    for (const [name, manners] of Object.entries(FAULTS)) {
      test(`on chain ${chainId}, ${name} answered as [] is still not taken for no logs`, async (t) => {
        const rig = await setUpPool(t, { chain: editedChain({ chainId, hashes: false }), manners });
        const range = ["--from", 1, "--to", 4, "--give-up-after", 3];
        assertStatus(await rig.run([...range, ...FILTERED.flags, ...PLAIN]), 3);
        assert.deepEqual(await rig.assertCoverageTrue(FILTERED.filter), []);
      });
    }
  }
});
