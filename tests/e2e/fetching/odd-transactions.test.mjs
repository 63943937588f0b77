// Transactions that are unusual, and must cost neither their block nor their neighbours.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { bloomOf, receiptsRoot } from "../../support/mocks/commitments.mjs";
import { assertStatus } from "../../support/ethidx.mjs";
import { withoutReceipts } from "../../support/mocks/lies.mjs";
import { levelsIn, setUpPool } from "../../support/rigs/lies-rig.mjs";
import { TOKENS } from "../../support/mocks/logs.mjs";
import { encodeTransaction } from "../../support/mocks/made-up-body.mjs";
import { editedChain, inBlock, inResultsOf } from "../../support/mocks/odd-blocks.mjs";
import { madeUpAddress, madeUpHash } from "../../support/random.mjs";
import { bytes, integer, keccak, quantity, rlp, toHex } from "../../support/mocks/rlp.mjs";
import { orderedTrieRoot } from "../../support/mocks/trie.mjs";

const TASK = ["--tasks", "transactions", "--library", "off"];
const ODD = 3;
const SENDER = madeUpAddress("system");

/** Stores blocks 1 to 5, and asserts that each transaction with a receipt is there once, in the block that ran it. */
async function assertStored(t, chain, { manners, flags = [] } = {}) {
  const rig = await setUpPool(t, { chain, manners });
  await rig.index(1, 5, ...TASK, ...flags);
  const receipts = [1, 2, 3, 4, 5].flatMap((number) =>
    chain.at(number).receipts.filter(({ blockNumber }) => Number(blockNumber) === number),
  );
  const rows = await rig.db.query("select * from transactions order by block_number, transaction_index");
  assert.deepEqual(
    rows.map((row) => [row.block_number, row.transaction_hash]),
    receipts.map((receipt) => [Number(receipt.blockNumber), receipt.transactionHash]),
  );
  assert.equal((await rig.rpcOf(rig.node)).lies, 0);
  return rig;
}

async function assertRefused(t, chain, manners, reason, ...flags) {
  const rig = await setUpPool(t, { chain, manners });
  const result = await rig.run(["--from", ODD, "--to", ODD, "--give-up-after", 3, ...TASK, ...flags]);
  assert.match(assertStatus(result, 3).stderr, reason);
  assert.equal(await rig.db.value("select count(*) from transactions"), 0);
}

/** Adds a last transaction that has no logs. Both roots cover it, unless it is `outside` them. */
const appending = (fields, encoding, { outside = false } = {}) =>
  inBlock(ODD, ({ header, transactions, receipts }) => {
    const place = { blockNumber: header.number, transactionIndex: quantity(receipts.length), from: SENDER };
    const [hash, leaves] = [toHex(keccak(encoding)), [...transactions.map(encodeTransaction), encoding]];
    const cumulativeGasUsed = outside ? "0x0" : receipts.at(-1).cumulativeGasUsed;
    const outcome = { status: "0x1", gasUsed: "0x0", cumulativeGasUsed, logs: [], logsBloom: bloomOf([]) };
    transactions.push({ ...place, ...fields, hash });
    receipts.push({ ...place, ...outcome, type: fields.type, transactionHash: hash });
    if (outside) return;
    Object.assign(header, { transactionsRoot: orderedTrieRoot(leaves), receiptsRoot: receiptsRoot(receipts) });
  });

const inOddBody = (change) =>
  inResultsOf("eth_getBlockByNumber", (block, { params }) => {
    if (params[1] && Number(block.number) === ODD) change(block.transactions);
    return block;
  });

describe("odd transactions", { concurrency: 3 }, () => {
  const lostReceipt = inBlock(ODD, (block) => block.receipts.splice(1, 1));
  const neverRan = inBlock(ODD, (block) => {
    const [{ transactionHash }] = block.receipts.splice(1, 1);
    block.logs = block.logs.filter((log) => log.transactionHash !== transactionHash);
  });
  const ranBefore = inBlock(ODD, (block, blocks) => {
    block.transactions.unshift(blocks[ODD - 1].transactions[0]);
    block.receipts.unshift(blocks[ODD - 1].receipts[0]);
  });
  const ranNothing = inBlock(ODD, (block) => {
    block.receipts = block.logs = [];
    block.header.logsBloom = bloomOf([]);
  });
  const LISTINGS = {
    "one that never ran": neverRan,
    "one that ran in the block before": ranBefore,
    "a block in which none ran": ranNothing,
  };
  for (const [name, edit] of Object.entries(LISTINGS)) {
    for (const [served, manners] of [["together", {}], ["one by one", withoutReceipts()]]) {
      test(`${name} is left out, with receipts served ${served}`, (t) =>
        assertStored(t, editedChain({ edit, hashes: false }), { manners }));
    }
  }

  test("one that ran in the block before is left out under headers that hash", async (t) => {
    const edit = (block, blocks) => {
      ranBefore(block, blocks);
      block.header.transactionsRoot = orderedTrieRoot(block.transactions.map(encodeTransaction));
    };
    await assertStored(t, editedChain({ edit }));
  });

  test("a receipt that the root has is missing, and its transaction is not left out", async (t) => {
    await assertRefused(t, editedChain({ edit: neverRan }), {}, /in block 3, the receipts do not reproduce the receipts root/);
    await assertRefused(t, editedChain({ edit: neverRan }), {}, /does not have a receipt of block 3/, "--verify", "checked");
  });

  test("a node that has pruned its receipts does not give blocks in which none ran", (t) => {
    const pruned = { respond: ({ method }, honest) => (/Receipt$/.test(method) ? null : /Receipts$/.test(method) ? [] : honest()) };
    return assertRefused(t, editedChain({ edit: ranNothing, hashes: false }), pruned, /does not have a receipt/);
  });

  test("one that has logs and no receipt is missing, and is not left out", (t) =>
    assertRefused(t, editedChain({ edit: lostReceipt, hashes: false }), {}, /does not have a receipt of block 3/));

  test("events and transactions have the same indexes where the node does not count one that never ran", async (t) => {
    const edit = inBlock(ODD, ({ transactions }) => transactions.splice(1, 0, { ...transactions[0], hash: madeUpHash("idle") }));
    const rig = await setUpPool(t, { chain: editedChain({ edit, hashes: false, logTimestamps: true }) });
    await rig.index(1, 5, "--tasks", "events,transactions", "--address", TOKENS[0], "--verify", "checked");
    const keysIn = (table) => rig.db.query(`select distinct block_number, transaction_index, transaction_hash from ${table} order by 1, 2`);
    assert.equal((await keysIn("events")).length, 15);
    assert.deepEqual(await keysIn("events"), await keysIn("transactions"));
  });

  test("one that is listed twice is stored once, and proved", async (t) => {
    const manners = inOddBody((transactions) => transactions.splice(2, 0, transactions[0]));
    const { db } = await assertStored(t, editedChain({ chainId: 1 }), { manners });
    assert.deepEqual(await levelsIn(db), ["receipts"]);
    assert.equal(await db.value("select max(transaction_index) from transactions"), 2);
  });

  test("one with a list of calls has no recipient, value or input", async (t) => {
    const edit = appending({ type: "0x76", calls: [{ to: SENDER, input: "0x01" }] }, bytes("0x76c0"));
    const { db } = await assertStored(t, editedChain({ edit }));
    const sql = "select to_address, value, length(input) from transactions where type = 118";
    assert.deepEqual(await db.query(sql), [{ to_address: null, value: "0", length: 0 }]);
  });

  test("an input that the hash shows to be there is not stored as empty", (t) =>
    assertRefused(t, editedChain({ chainId: 1 }), inOddBody(([first]) => delete first.input), /input/));

  const system = { type: "0x0", nonce: "0x0", gasPrice: "0x0", gas: "0x7530", to: SENDER, value: "0x5" };
  Object.assign(system, { input: "0x", v: "0x7f1", r: "0x1", s: "0x1" });
  const outsideRoots = appending(system, encodeTransaction(system), { outside: true });

  test("a system transaction outside the roots is no lie", async (t) => {
    const { db } = await assertStored(t, editedChain({ edit: outsideRoots }));
    const sql = "select verification::text from coverage where $1 between from_block and to_block";
    assert.equal(await db.value(sql, [ODD]), "checked");
  });

  test("on Ethereum, a transaction outside the roots is a lie", (t) =>
    assertRefused(t, editedChain({ chainId: 1, edit: outsideRoots }), {}, /wrong reply.*transactions root/));

  const unsigned = { chainId: "0x66eee", from: SENDER, nonce: "0x1", gasPrice: "0x9", gas: "0x5208" };
  Object.assign(unsigned, { to: SENDER, value: "0x2", input: "0x" });
  const encoded = Object.values(unsigned).map((value) => (value === SENDER || value === "0x" ? bytes(value) : integer(value)));
  const stateSync = appending({ type: "0x7f", input: "0x" }, bytes(madeUpHash("data that no call gives")));
  const PROVED = {
    "HyperEVM's system transaction": [999, (block) => {
      if (block.number !== ODD) return;
      outsideRoots(block);
      // It comes first, and the logs' labels count it.
      for (const list of [block.transactions, block.receipts]) list.unshift(list.pop());
      for (const log of block.logs) log.transactionIndex = quantity(Number(log.transactionIndex) + 1);
    }],
    "OP's post-execution transaction": [10, appending({ type: "0x7d", input: "0xc201c0" }, bytes("0x7dc201c0"))],
    "Arbitrum's unsigned call without maxFeePerGas": [
      421614,
      appending({ ...unsigned, type: "0x65" }, Buffer.concat([integer("0x65"), rlp(encoded)])),
    ],
    "Polygon's state sync": [137, stateSync],
  };
  for (const [name, [chainId, edit]] of Object.entries(PROVED)) {
    test(`${name} passes --verify receipts`, (t) =>
      assertStored(t, editedChain({ chainId, edit }), { flags: ["--verify", "receipts"] }));
  }

  test("beside a state sync, a transaction that is altered is still a lie", (t) =>
    assertRefused(t, editedChain({ chainId: 137, edit: stateSync }), inOddBody(([first]) => (first.value = "0x1")), /does not hash/));

  test("a made-up state sync is a lie", (t) =>
    assertRefused(t, editedChain({ chainId: 137 }), inOddBody((all) => (all.at(-1).type = "0x7f")), /no state sync/));

  test("an OP chain's data-availability footprint is not stored as blob gas", async (t) => {
    const edit = ({ receipts }) => receipts.forEach((receipt) => (receipt.blobGasUsed = "0x9c40"));
    const { db } = await assertStored(t, editedChain({ chainId: 10, edit }));
    assert.equal(await db.value("select count(blob_gas_used) from transactions"), 0);
  });
});
