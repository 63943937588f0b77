// The transactions task against nodes that lie, and against kinds of transaction that ethidx does not know.
import assert from "node:assert/strict";
import { test } from "node:test";
import { assertStatus } from "../../support/ethidx.mjs";
import { inReceiptsOf } from "../../support/mocks/lies.mjs";
import { FILTERED, knownChain, rpcFlags, setUpPool } from "../../support/rigs/lies-rig.mjs";
import { madeUpAddress, madeUpHash } from "../../support/random.mjs";
import { assertTransactionsStored } from "../../support/transactions-table.mjs";

const TASK = ["--tasks", "transactions", "--library", "off"];
const chain = knownChain({ bodies: true });
const BLOCK = Array.from({ length: 20 }, (_, offset) => chain.at(10 + offset)).find(
  ({ transactions, logs }) => transactions.length === 3 && logs[0].address === FILTERED.filter.address,
).number;

/** `change(transactions)` edits a copy of the block's transactions. */
const inBody = (change) => ({
  respond({ params }, honest) {
    if (params[1] !== true || Number(params[0]) !== BLOCK) return honest();
    const block = structuredClone(honest());
    change(block.transactions);
    return block;
  },
});
const inFirstReceipt = (fields) => inReceiptsOf(BLOCK, ([receipt]) => Object.assign(receipt, fields));
const alteredValue = inBody(([first]) => (first.value = "0x1"));

const LIES = {
  "an altered value": [alteredValue, /transaction 0 does not hash/],
  "an altered value in a filtered run": [alteredValue, /transaction 0 does not hash/, { flags: FILTERED.flags }],
  "an altered value on a chain with no name": [alteredValue, /transaction 0 does not hash/, { chainId: 31337 }],
  "a wrong hash": [inBody(([, second]) => (second.hash = madeUpHash("other"))), /transaction 1 does not hash/],
  "a dropped transaction": [inBody((transactions) => transactions.pop()), /transactions root/],
  "a sender that the receipt denies": [inBody(([first]) => (first.from = madeUpAddress(1))), /disagree/],
  "a receipt of another block": [inFirstReceipt({ blockHash: chain.at(5).header.hash }), /another block/],
  "an altered status": [inFirstReceipt({ status: "0x0" }), /receipts root/],
  "altered gas": [inFirstReceipt({ gasUsed: "0x1" }), /gas is not its share/],
};

for (const [name, [manners, reason, { flags = [], chainId = 1 } = {}]] of Object.entries(LIES)) {
  test(`${name} is a wrong reply, and is not stored`, async (t) => {
    const rig = await setUpPool(t, { chain: knownChain({ bodies: true, chainId }), manners });
    const result = await rig.run(["--from", BLOCK, "--to", BLOCK, "--give-up-after", 3, ...TASK, ...flags]);
    assertStatus(result, 3);
    assert.match((await rig.rpcOf(rig.node)).state_reason, reason);
    assert.equal((await rig.rpcOf(rig.node)).state, "quarantined");
    assert.equal(await rig.db.value("select count(*) from transactions"), 0);
  });
}

test("an honest node takes over from a liar", async (t) => {
  const rig = await setUpPool(t, { chain, manners: alteredValue });
  await rig.index(1, 40, ...TASK, ...rpcFlags(rig.node, await rig.addNode()));
  await assertTransactionsStored(rig, 1, 40);
});

test("a block that comes without its transactions is missing, and not empty", async (t) => {
  const manners = inBody((transactions) => transactions.splice(0));
  const rig = await setUpPool(t, { chain: knownChain({ bodies: true, chainId: 31337 }), manners });
  const result = await rig.run(["--from", BLOCK, "--to", BLOCK, "--give-up-after", 3, ...TASK]);
  assertStatus(result, 3);
  assert.match(result.stderr, /does not have the transactions/);
});

test("an unknown type lowers the level of its block, and is no lie", async (t) => {
  const rig = await setUpPool(t, { chain, manners: inBody(([first]) => (first.type = "0x55")) });
  await rig.index(BLOCK - 1, BLOCK + 1, ...TASK);
  const sql = "select verification::text from coverage where $1 between from_block and to_block";
  assert.equal(await rig.db.value(sql, [BLOCK]), "checked");
  const types = "select type from transactions where block_number = $1 order by transaction_index";
  assert.deepEqual(await rig.db.column(types, [BLOCK]), [0x55, 0, 2]);
  assert.equal((await rig.rpcOf(rig.node)).lies, 0);
});
