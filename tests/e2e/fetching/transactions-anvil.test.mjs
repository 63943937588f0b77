// Transactions that a real node has hashed and mined.
import assert from "node:assert/strict";
import { test } from "node:test";
import { getCreateAddress, toQuantity, Transaction, Wallet } from "ethers";
import { Anvil } from "../../../demo/anvil.mjs";
import { levelsIn } from "../../support/rigs/lies-rig.mjs";
import { madeUpAddress, madeUpHash } from "../../support/random.mjs";
import { setUp } from "../../support/rigs/rig.mjs";
import { assertTransactionsEqual } from "../../support/transactions-table.mjs";

const CHAIN_ID = 31337;
const RETURNS_REVERTING_CODE = "0x6460006000fd6000526005601bf3";
const GWEI = 10n ** 9n;

// Blobs are left to the recorded blocks: Anvil hashes their sidecars into the transactions root.
test("transactions of several types on Anvil are proved and stored, with creations and reverts", async (t) => {
  const anvil = await Anvil.start();
  t.after(() => anvil.stop());
  const [sender, delegator] = ["sender", "delegator"].map((name) => new Wallet(madeUpHash(name)));
  await anvil.rpc("anvil_setBalance", sender.address, toQuantity(2n ** 121n));
  const contract = getCreateAddress({ from: sender.address, nonce: 0 }).toLowerCase();
  const to = madeUpAddress("payee");
  const priced = { gasPrice: 2n * GWEI };
  const capped = { maxFeePerGas: 3n * GWEI, maxPriorityFeePerGas: GWEI };
  const authorization = delegator.authorizeSync({ address: contract, nonce: 0, chainId: CHAIN_ID });
  const requests = [
    { type: 2, ...capped, data: RETURNS_REVERTING_CODE },
    { type: 2, ...capped, to: contract, data: "0x00ff" },
    { type: 0, ...priced, to, value: 2n ** 120n + 1n },
    { type: 0, ...priced, to, value: 10n ** 20n, chainId: 0 },
    { type: 1, ...priced, to, accessList: [[to, [madeUpHash(1), madeUpHash(2)]]] },
    { type: 4, ...capped, to, authorizationList: [authorization] },
  ];
  for (const [nonce, request] of requests.entries()) {
    const transaction = Transaction.from({ chainId: CHAIN_ID, nonce, gasLimit: 200_000, ...request });
    transaction.signature = sender.signingKey.sign(transaction.unsignedHash);
    await anvil.rpc("eth_sendRawTransaction", transaction.serialized);
  }
  await anvil.mine();

  const { db, index } = await setUp(t);
  await index(0, 1, "--rpc", anvil.url, "--tasks", "transactions");
  assert.deepEqual(await levelsIn(db), ["receipts"]);
  const header = await anvil.rpc("eth_getBlockByNumber", "0x1", true);
  const receipts = await anvil.rpc("eth_getBlockReceipts", "0x1");
  await assertTransactionsEqual(db, CHAIN_ID, [{ header, transactions: header.transactions, receipts }]);
  const rows = await db.query("select * from transactions order by nonce");
  assert.deepEqual(
    rows.map(({ type, status, value }) => [type, status, BigInt(value)]),
    requests.map(({ type, to: called, value = 0n }) => [type, called === contract ? 0 : 1, value]),
  );
  assert.deepEqual([rows[0].to_address, rows[0].contract_address], [null, contract]);
});
