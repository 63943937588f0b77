// The task `blocks`, under the same rules as the others.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { assertStatus } from "../../support/ethidx.mjs";
import { TOKENS } from "../../support/mocks/logs.mjs";
import { setUpFleet } from "../../support/rigs/broker-rig.mjs";
import { FOLLOWERS_AT_ONCE, setUpFollower } from "../../support/rigs/follow-rig.mjs";
import { levelsIn, rpcFlags, setUpPool } from "../../support/rigs/lies-rig.mjs";
import { tokenChain } from "../../support/rigs/rig.mjs";
import { rangesIn } from "../../support/stored-state.mjs";

const BLOCKS = ["--tasks", "blocks"];

const rowOf = ({ header }) => ({
  block_number: Number(header.number),
  block_hash: header.hash,
  parent_hash: header.parentHash,
  seconds: Number(header.timestamp),
  miner: header.miner,
  gas_used: String(BigInt(header.gasUsed)),
  gas_limit: String(BigInt(header.gasLimit)),
  base_fee_per_gas: String(BigInt(header.baseFeePerGas)),
  transaction_count: header.transactions.length,
  blob_gas_used: null,
  state_root: header.stateRoot,
  receipts_root: header.receiptsRoot,
});

async function assertHeaders({ db, chain }, from, to) {
  const rows = await db.query(`
    select block_number, block_hash, parent_hash, extract(epoch from block_timestamp)::int as seconds, miner, gas_used::text,
           gas_limit::text, base_fee_per_gas::text, transaction_count, blob_gas_used, state_root, receipts_root
    from block_headers order by block_number`);
  assert.deepEqual(rows, Array.from({ length: to - from + 1 }, (_, i) => rowOf(chain.at(from + i))));
}

const inHeaders = (change) => ({
  respond({ method }, honest) {
    const result = honest();
    return method === "eth_getBlockByNumber" && result ? change(result) : result;
  },
});
const inBlock = (number, change) => inHeaders((header) => (Number(header.number) === number ? { ...header, ...change(header) } : header));

describe("blocks", FOLLOWERS_AT_ONCE, () => {
  test("every header is stored once, indexed, and not fetched again", async (t) => {
    const rig = await setUpPool(t);
    const { stdout } = await rig.index(0, 120, ...BLOCKS);
    await assertHeaders(rig, 0, 120);
    assert.match(stdout, /Stored 121 block headers from 121 blocks/);
    assert.match(stdout, /from block_headers where/);
    assert.deepEqual(await levelsIn(rig.db), ["bloom"]);
    assert.equal(await rig.db.value("select count(*) from events"), 0);
    assert.equal(await rig.db.value("select count(*) from pg_indexes where tablename ~ '^block_headers_1_0$'"), 3);
    assert.match((await rig.index(0, 120, ...BLOCKS)).stdout, /Nothing to fetch/);
    assert.match((await rig.succeed(["status"])).stdout, /Stream all, blocks: 121 of 121 blocks stored/);
  });

  test("a filter narrows the events beside them, and not the headers", async (t) => {
    const rig = await setUpPool(t);
    await rig.index(1, 40, "--tasks", "events,blocks", "--address", TOKENS[0]);
    await rig.index(30, 60, ...BLOCKS, "--address", TOKENS[1], "--stream", "other");
    await assertHeaders(rig, 1, 60);
    await rig.assertStored(1, 40, { address: TOKENS[0] });
    assert.deepEqual(await rig.db.query("table gaps"), []);
  });

  for (const flags of [[], ["--verify", "checked"]]) {
    test(`a header that does not hash to its hash is never stored, with [${flags}]`, async (t) => {
      const rig = await setUpPool(t, { manners: inBlock(7, () => ({ gasUsed: "0x1" })) });
      assertStatus(await rig.attempt(1, 20, ...BLOCKS, ...flags), 3);
      assert.equal(await rig.db.value("select count(*) from block_headers where block_number = 7"), 0);
      await rig.index(1, 20, ...BLOCKS, ...flags, ...rpcFlags(rig.node, await rig.addNode()));
      await assertHeaders(rig, 1, 20);
    });
  }

  test("a false count of transactions, which the hash does not cover, is found by a second endpoint", async (t) => {
    const rig = await setUpPool(t, { manners: inBlock(7, ({ transactions }) => ({ transactions: [...transactions, `0x${"1".repeat(64)}`] })) });
    await rig.index(1, 20, ...BLOCKS, ...rpcFlags(rig.node, await rig.addNode()));
    await assertHeaders(rig, 1, 20);
    assert.equal((await rig.rpcOf(rig.node)).lies, 1);
  });

  test("a chain whose headers hash in another way is stored on its endpoint's word", async (t) => {
    const rig = await setUpPool(t, { chain: tokenChain({ chainId: 987654 }), manners: inHeaders((header) => ({ ...header, mixHash: undefined })) });
    await rig.index(1, 20, ...BLOCKS);
    await assertHeaders(rig, 1, 20);
    assert.deepEqual(await levelsIn(rig.db), ["checked"]);
  });

  test("a follower replaces the headers that a reorg takes back", async (t) => {
    const rig = await setUpFollower(t);
    rig.follow(...BLOCKS);
    await rig.eventually(() => assertHeaders(rig, 1, 60));
    rig.chain.reorg(57, 63);
    await rig.eventually(() => assertHeaders(rig, 1, 63));
    assert.deepEqual(await rig.changes(), [[57, 60]]);
  });

  test("a deep fork below stored headers ends a run with 3, and drop removes them", async (t) => {
    const rig = await setUpPool(t);
    await rig.index(1, 100, ...BLOCKS);
    rig.chain.reorg(50);
    assert.match(assertStatus(await rig.attempt(1, 110, ...BLOCKS), 3).stderr, /drop --chain ethereum --from 50 /);
    await rig.succeed(["drop", "--chain", "ethereum", "--from", 50, "--yes"]);
    assert.deepEqual(await rangesIn(rig.db, "gaps"), [[50, 100]]);
    await rig.index(1, 110, ...BLOCKS);
    await assertHeaders(rig, 1, 110);
  });

  test("export writes them in order, and names what is missing", async (t) => {
    const rig = await setUpPool(t);
    await rig.index(1, 20, ...BLOCKS);
    const { stdout } = await rig.succeed(["export", ...BLOCKS, "--format", "jsonl", "--from", 5, "--to", 7]);
    const rows = stdout.trim().split("\n").map((line) => JSON.parse(line));
    assert.deepEqual(
      rows.map((row) => [row.block_number, row.block_hash, row.gas_used, row.transaction_count]),
      [5, 6, 7].map((number) => rowOf(rig.chain.at(number))).map((row) => [row.block_number, row.block_hash, row.gas_used, row.transaction_count]),
    );
    const partial = assertStatus(await rig.run(["export", ...BLOCKS, "--from", 19, "--to", 25]), 3);
    assert.match(partial.stdout, /^chain_id,block_number,block_hash,.*\n1,19,.*\n1,20,.*\n$/);
    assert.match(partial.stderr, /missing blocks 21-25/);
  });

  test("workers behind a broker store them", async (t) => {
    const rig = await setUpFleet(t);
    rig.work();
    assertStatus(await rig.plan("--from", 1, "--to", 50, ...BLOCKS).finished, 0);
    await assertHeaders(rig, 1, 50);
  });
});
