// The bytes that a log takes in PostgreSQL, and a rough count of all of Ethereum's logs.
//   node bench/disk.mjs [BLOCKS]
import { assertStatus, runEthidx } from "../tests/support/ethidx.mjs";
import { postgres } from "../tests/support/postgres.mjs";
import { recordedBlocks } from "../tests/support/recordings.mjs";
import { ReplayedChain, startReplayNode } from "./mainnet-replay.mjs";

const BLOCKS = Number(process.argv[2] ?? 370);
const ERAS = [0, 4e6, 10e6, 15.5e6, 20e6, 23e6];
// One contract's 10,000 logs fill it.
const MERGE_BLOCK = 15_537_394;

const db = await (await postgres()).freshDatabase();
const node = await startReplayNode(new ReplayedChain({ chainId: 1, head: BLOCKS + 100, blockSeconds: 12 }));
const walBefore = await db.value("select pg_current_wal_lsn()");
assertStatus(await runEthidx(["--from", 1, "--to", BLOCKS, "--rpc", node.url, "--db", db.url]), 0);
const wal = Number(await db.value("select pg_current_wal_lsn() - $1", [walBefore]));
const rows = await db.value("select count(*) from events");
const [{ heap, indexes }] = await db.query(`
  select sum(pg_table_size(relid))::float8 as heap, sum(pg_indexes_size(relid))::float8 as indexes
  from pg_partition_tree('events')`);
console.log(`Bytes for each of ${rows} rows:`);
for (const [name, bytes] of Object.entries({ table: heap, indexes, WAL: wal }))
  console.log(`  ${name}: ${Math.round(bytes / rows)}`);

const recorded = recordedBlocks("blocks/ethereum").filter(({ number }) => number !== MERGE_BLOCK);
let total = 0;
for (const [i, to] of ERAS.slice(1).entries()) {
  const sample = recorded.filter(({ number }) => ERAS[i] <= number && number < to);
  const mean = sample.reduce((sum, { logs }) => sum + logs.length, 0) / sample.length;
  total += mean * (to - ERAS[i]);
  console.log(
    `Blocks ${ERAS[i]} to ${to}: ${Math.round(mean)} logs each, by ${sample.length} recorded blocks`,
  );
}
console.log(`In all: ${(total / 1e9).toFixed(1)} billion logs`);
