// What the database says about a run, apart from its rows.
import assert from "node:assert/strict";

const INDEXED_COLUMNS = ["contract_address", "event_signature", "block_timestamp", "transaction_hash"];

/** The merged [from, to] pairs of a relation that has from_block and to_block. */
export async function rangesIn(db, relation) {
  const rows = await db.query(`
    select lower(blocks) as first, upper(blocks) - 1 as last
    from unnest((select range_agg(int8range(from_block, to_block, '[]')) from ${relation})) as blocks`);
  return rows.map(({ first, last }) => [first, last]);
}

export const hasTable = (db, name) => db.value("select to_regclass($1) is not null", [name]);

/** False until a run has made the schema and committed something. */
export const hasRows = async (db) =>
  (await hasTable(db, "events")) && db.value("select exists (select from events)");

/** Asserts that each partition of `events` has its secondary indexes, and no invalid one. */
export async function assertIndexed(db) {
  const leaves = await db.column("select relid::text from pg_partition_tree('events') where isleaf");
  assert.ok(leaves.length > 0, "events has no partition");
  for (const leaf of leaves) {
    const indexes = await db.query(
      `select pg_get_indexdef(indexrelid, 1, true) as leading_column, indisvalid as valid
       from pg_index where indrelid = $1::regclass`,
      [leaf],
    );
    assert.deepEqual(
      indexes.filter(({ valid }) => !valid),
      [],
      `${leaf} has an invalid index`,
    );
    for (const column of INDEXED_COLUMNS) {
      const count = indexes.filter((index) => index.leading_column === column).length;
      assert.equal(count, 1, `${leaf} has ${count} indexes on ${column}`);
    }
  }
}
