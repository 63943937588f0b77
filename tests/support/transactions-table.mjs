// Reads `transactions` and compares it with the blocks that it should hold.
import assert from "node:assert/strict";
import { matches } from "./mocks/honest-answers.mjs";

const decimal = (quantity) => (quantity == null ? null : BigInt(quantity).toString());
const lower = (address) => address?.toLowerCase() ?? null;

function rowOf(chainId, header, transaction, receipt) {
  const type = Number(transaction.type ?? 0);
  return {
    chain_id: chainId,
    block_number: Number(header.number),
    transaction_index: Number(receipt.transactionIndex),
    block_timestamp: new Date(Number(header.timestamp) * 1000),
    gas_used: Number(receipt.gasUsed),
    type,
    status: receipt.status == null ? null : Number(receipt.status),
    block_hash: header.hash,
    transaction_hash: transaction.hash,
    from_address: lower(transaction.from),
    to_address: lower(transaction.to),
    contract_address: lower(receipt.contractAddress),
    value: decimal(transaction.value),
    input: Buffer.from(transaction.input.slice(2), "hex"),
    nonce: decimal(transaction.nonce),
    gas_limit: decimal(transaction.gas),
    gas_price: decimal(transaction.gasPrice),
    max_fee_per_gas: type < 2 ? null : decimal(transaction.maxFeePerGas),
    max_priority_fee_per_gas: type < 2 ? null : decimal(transaction.maxPriorityFeePerGas),
    effective_gas_price: decimal(receipt.effectiveGasPrice ?? transaction.gasPrice),
    max_fee_per_blob_gas: decimal(transaction.maxFeePerBlobGas),
    blob_gas_used: decimal(receipt.blobGasUsed),
    blob_gas_price: decimal(receipt.blobGasPrice),
    l1_fee: decimal(receipt.l1Fee),
  };
}

/**
 * Asserts that the table holds the transactions of these blocks, each {header, transactions, receipts}, and
 * nothing else. With eth_getLogs filters, only those that have a log that one of them matches.
 */
export async function assertTransactionsEqual(db, chainId, blocks, ...filters) {
  const isChosen = ({ logs }) =>
    filters.length === 0 || logs.some((log) => filters.some((filter) => matches(log, filter)));
  const expected = blocks.flatMap(({ header, transactions, receipts }) =>
    transactions.flatMap((transaction, index) =>
      isChosen(receipts[index]) ? [rowOf(chainId, header, transaction, receipts[index])] : [],
    ),
  );
  assert.ok(expected.length > 0, "the blocks have no such transaction to compare");
  const rows = await db.query("select * from transactions order by chain_id, block_number, transaction_index");
  for (const row of rows) for (const column of ["stream_ids", "method", "arguments"]) delete row[column];
  expected.forEach((row, index) => assert.deepEqual(rows[index], row));
  assert.equal(rows.length, expected.length, "there are more rows than transactions");
}

/** The same, for a range of a Chain that has bodies. */
export function assertTransactionsStored({ db, chain }, from, to, ...filters) {
  const blocks = Array.from({ length: to - from + 1 }, (_, offset) => chain.at(from + offset));
  return assertTransactionsEqual(db, chain.chainId, blocks.filter(Boolean), ...filters);
}
