import assert from "node:assert/strict";
import { matches } from "./honest-answers.mjs";
import { rangesIn } from "./stored-state.mjs";

/** Asserts that `transactions` holds, from block 1 to the head, those with a log that `filter` takes. */
export async function assertTransactionsEqual(db, chain, filter) {
  assert.deepEqual(await rangesIn(db, "coverage where task = 'transactions'"), [[1, chain.head]]);
  const logs = chain.logsBetween(1, chain.head).filter((log) => matches(log, filter));
  assert.deepEqual(
    await db.column("select block_hash || transaction_hash from transactions order by block_number, transaction_index"),
    [...new Set(logs.map((log) => log.blockHash + log.transactionHash))],
  );
}
