// Reads `events` and compares it with the logs that it should hold.
import assert from "node:assert/strict";

const KEY = "chain_id, block_number, transaction_index, log_index";
const RAW_COLUMNS = `${KEY}, block_hash, transaction_hash, contract_address,
  extract(epoch from block_timestamp)::float8 as block_timestamp,
  event_signature, topic_1, topic_2, topic_3, '0x' || encode(data, 'hex') as data`;
const PARAM_COLUMNS = Array.from({ length: 20 }, (_, i) => `param_${i + 1}`);

function rawRow(chainId, log) {
  const [event_signature = null, topic_1 = null, topic_2 = null, topic_3 = null] = log.topics;
  return {
    chain_id: chainId,
    block_number: Number(log.blockNumber),
    transaction_index: Number(log.transactionIndex),
    log_index: Number(log.logIndex),
    block_hash: log.blockHash,
    transaction_hash: log.transactionHash,
    contract_address: log.address.toLowerCase(),
    block_timestamp: Number(log.blockTimestamp),
    ...{ event_signature, topic_1, topic_2, topic_3 },
    data: log.data,
  };
}

const keyOf = (row) => `${row.chain_id}/${row.block_number}/${row.transaction_index}/${row.log_index}`;

function assertNone(what, keys) {
  assert.ok(keys.length === 0, `${keys.length} rows are ${what}, such as ${keys.slice(0, 5).join(", ")}`);
}

/** Asserts that the table holds these logs, from Chain.expectedLogs, once each and nothing else. */
export async function assertEventsEqual(db, chainId, logs, { schema = "public" } = {}) {
  const rows = await db.query(`select ${RAW_COLUMNS} from ${schema}.events order by ${KEY}`);
  const stored = new Map(rows.map((row) => [keyOf(row), row]));
  const expected = new Map(logs.map((log) => rawRow(chainId, log)).map((row) => [keyOf(row), row]));
  assertNone(
    "missing",
    [...expected.keys()].filter((key) => !stored.has(key)),
  );
  assertNone(
    "not on the chain",
    [...stored.keys()].filter((key) => !expected.has(key)),
  );
  assert.equal(rows.length, logs.length, "some rows are doubled");
  for (const [key, row] of expected) assert.deepEqual(stored.get(key), row);
}

/** How each row was decoded, in chain order. `params` holds them all, `extra_params` included. */
export async function decodedEvents(db) {
  const rows = await db.query(`
    select ${KEY}, event_signature, event_name, decoding::text, extra_params::text,
      array_remove(array[${PARAM_COLUMNS}], null) as params
    from events order by ${KEY}`);
  const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));
  return rows.map(({ extra_params, ...row }) => ({
    ...row,
    params: [...row.params, ...JSON.parse(extra_params ?? "[]").map(asText)],
  }));
}
