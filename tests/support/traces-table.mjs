// Reads `transaction_traces` and compares it with the call trees that it should hold.
import assert from "node:assert/strict";
import { framesOf, madeUpTree } from "./mocks/tracer.mjs";

const isPlain = (frame) => !["DELEGATECALL", "STATICCALL"].includes(frame.type);
const valueOf = (frame) => BigInt(isPlain(frame) ? (frame.value ?? 0) : 0);
const isIdlePrecompile = (frame) => BigInt(frame.to ?? 0) > 0n && BigInt(frame.to) < 0x200n && valueOf(frame) === 0n;

function withoutPrecompiles(root) {
  for (const open = [(root = { ...root })]; open.length > 0; ) {
    const frame = open.pop();
    frame.calls = (frame.calls ?? []).filter((child) => !isIdlePrecompile(child)).map((child) => ({ ...child }));
    open.push(...frame.calls);
  }
  return root;
}

/** The rows of a block {number, transactions, receipts}, whose transactions have these callTracer roots. */
export function traceRows({ number, transactions, receipts }, roots) {
  return roots.flatMap((root, index) =>
    framesOf(withoutPrecompiles(root)).map((frame) => ({
      block_number: number,
      transaction_index: index,
      transaction_hash: transactions[index].hash,
      trace_address: frame.path,
      type: frame.type.toLowerCase(),
      from_address: frame.from,
      to_address: frame.type === "CALLCODE" ? frame.from : frame.type.startsWith("CREATE") && frame.error ? null : frame.to,
      value: valueOf(frame).toString(),
      input: (frame.input ?? "0x").slice(2),
      failed: !!frame.error,
      reverted: frame.reverted,
      gas_used: frame.path.length === 0 ? Number(receipts[index].gasUsed) : frame.error ? null : Number(frame.gasUsed ?? 0),
    })),
  );
}

export function madeUpRows(chain, from, to, treeOf = madeUpTree) {
  const blocks = Array.from({ length: to - from + 1 }, (_, offset) => chain.at(from + offset));
  return blocks.flatMap((block) => traceRows(block, block.transactions.map((one, index) => treeOf(one, block.receipts[index]))));
}

export async function assertTracesEqual(db, expected) {
  assert.ok(expected.length > 0, "there is no trace to compare");
  const rows = await db.query(`
    select block_number, transaction_index, transaction_hash, trace_address, type, from_address, to_address, value,
           encode(input, 'hex') as input, error is not null as failed, reverted,
           case when error is null or trace_index = 0 then gas_used end as gas_used
    from transaction_traces order by block_number, transaction_index, trace_address`);
  expected.forEach((row, index) => assert.deepEqual(rows[index], row));
  assert.equal(rows.length, expected.length, "there are more rows than traces");
}
