// Views, indexes and exports beside a follower, a factory and the transactions task.
import assert from "node:assert/strict";
import { test } from "node:test";
import pg from "pg";
import { assertStatus } from "../../support/ethidx.mjs";
import { FAST, fastChain } from "../../support/rigs/follow-rig.mjs";
import { eventLog, HOLDERS, signatureOf, TOKENS, TRANSFER } from "../../support/mocks/logs.mjs";
import { stallAt } from "../../support/mocks/manners.mjs";
import { madeUpAddress } from "../../support/random.mjs";
import { setUp } from "../../support/rigs/rig.mjs";
import { assertIndexed, hasRows } from "../../support/stored-state.mjs";
import { farmChain, PLANTED, WATERED } from "../../support/unlisted-events.mjs";
import { holdOpen } from "../../support/views.mjs";
import { gate, waitUntil } from "../../support/wait.mjs";

const exported = async (rig, flags, status = 0) =>
  assertStatus(await rig.run(["export", "--format", "jsonl", ...flags]), status)
    .stdout.split("\n")
    .slice(0, -1)
    .map(JSON.parse);

const farm = () => farmChain({ chainId: FAST.id, head: 400, finality: 20, blockSeconds: 1 });

async function mineAndWait({ chain, db }) {
  chain.mine();
  const stored = () => db.value("select exists (select from events where block_number = $1)", [chain.head]);
  await waitUntil(`block ${chain.head} is stored`, async () => (await hasRows(db)) && stored());
}

test("the head's partition is indexed under a backfill, and no build holds up a new block", async (t) => {
  const stall = stallAt(2);
  const rig = await setUp(t, { chain: farm(), manners: stall });
  const { db, folder } = rig;
  t.after(stall.release);
  await rig.succeed(["migrate"]);
  const releaseReader = await holdOpen(t, db, "select from chains");
  rig.start(["--from", 1, "--abi", folder.write("farm.txt", PLANTED), "--index", "TurnipPlanted.seeds"]);
  await mineAndWait(rig);

  const waitingBuilds = "select count(*) from pg_stat_progress_create_index where phase like 'waiting for old%'";
  await waitUntil("a build waits for the reader", () => db.value(waitingBuilds));
  await mineAndWait(rig);
  await releaseReader();
  const valid = "select count(*) from pg_index where indisvalid and indexrelid::regclass::text like 'events%asked%'";
  await waitUntil("the last index is built", () => db.value(valid));
  await assertIndexed(db);
  assert.ok(stall.reached);
  assert.equal(await db.value("select count(*) from events where block_number = 2"), 0);
});

test("new blocks wait for no look-up, and a running follower takes up another process's ABI", async (t) => {
  const rig = await setUp(t, { chain: farm(), signatures: [signatureOf(WATERED)] });
  const { chain, db, folder, fourByte, node } = rig;
  const answers = gate();
  t.after(answers.open);
  fourByte.beforeReply = () => answers.opened;
  rig.start(["--from", chain.head + 1]);
  await mineAndWait(rig);
  assert.deepEqual(await db.column("select distinct decoding from events"), ["none"]);

  const listener = new pg.Client(db.url).on("error", () => {});
  const kinds = [];
  listener.on("notification", ({ payload }) => kinds.push(JSON.parse(payload)));
  await listener.connect();
  t.after(() => listener.end());
  await listener.query("listen ethidx");
  node.calls.length = 0;
  answers.open();
  await waitUntil("the row is decoded again", () => kinds.some(({ kind }) => kind === "redecode"));
  const block = { chain_id: FAST.id, kind: "redecode", from_block: chain.head, to_block: chain.head };
  assert.deepEqual(kinds.at(-1), { schema: "public", ...block });
  assert.deepEqual(await db.query("select chain_id, kind, from_block, to_block from changes"), [block]);

  await rig.succeed(["redecode", "--abi", folder.write("farm.txt", PLANTED)]);
  assert.deepEqual(node.fetches(), []);
  await mineAndWait(rig);
  const seeds = () => db.column("select seeds::int from decoded.farm_turnip_planted order by 1");
  await waitUntil("both rows are in the view", async () => (await seeds()).length === 2);
  assert.deepEqual(await seeds(), [1401, 1402]);
});

test("a factory stream's views and export are of the factory and its children", async (t) => {
  const [BORN, SYNC] = ["Born(address pair)", "Sync(uint112 first, uint112 second)"];
  const [factory, child, stranger] = ["factory", "child", "stranger"].map((name) => madeUpAddress(name));
  const logs = (number) => [
    ...(number === 5 ? [eventLog(factory, BORN, [child]), eventLog(stranger, BORN, [stranger])] : []),
    ...(number === 6 ? [child, stranger].map((pair) => eventLog(pair, SYNC, [1, 2])) : []),
  ];
  const rig = await setUp(t, { chain: fastChain({ logs }) });
  const { db, folder } = rig;
  const config = folder.write(
    "ethidx.toml",
    `[streams.pairs]
     abi = "${folder.write("dex.txt", `${BORN}\n${SYNC}`)}"
     factory = { address = "${factory}", event = "Born", parameter = "pair" }`,
  );
  await rig.index(1, 10, "--config", config);
  await rig.index(1, 10);
  await rig.succeed(["redecode", "--config", config]);

  const contractsIn = (view) => db.column(`select contract_address from decoded.${view} order by log_index`);
  assert.deepEqual(await contractsIn("dex_born"), [factory]);
  assert.deepEqual(await contractsIn("dex_sync"), [child]);
  assert.deepEqual(await contractsIn("uniswap_v2_sync"), [child, stranger]);
  for (const flags of [["--stream", "pairs"], ["--config", config]]) {
    assert.deepEqual((await exported(rig, flags)).map((row) => row.contract_address), [child]);
  }
});

test("transactions are indexed, summed up and exported", async (t) => {
  const logs = (number) => [eventLog(TOKENS[number % 2], TRANSFER, [...HOLDERS.slice(0, 2), number])];
  const rig = await setUp(t, { chain: fastChain({ logs, bodies: true }) });
  const { chain, db } = rig;
  const [tasks, even, odd] = [["--tasks", "transactions"], ["--address", TOKENS[0]], ["--address", TOKENS[1]]];
  const hashesOf = (from, to, address) =>
    chain.logsBetween(from, to).filter((log) => log.address === address).map((log) => log.transactionHash);
  const hashes = async (flags, status) =>
    (await exported(rig, [...tasks, ...flags], status)).map((row) => row.transaction_hash);

  const { stdout } = await rig.index(1, 10, ...tasks, ...even);
  assert.match(stdout, /Stored 5 transactions from 10 blocks[^]*transactions of blocks 1-10: complete[^]*from transactions where/);
  assert.doesNotMatch(stdout, /event/);
  assert.deepEqual(await hashes(even), hashesOf(1, 10, TOKENS[0]));
  assert.deepEqual(
    await db.column(`select pg_get_indexdef(indexrelid, 1, true) from pg_index
                     where indrelid = 'transactions_${FAST.id}_0'::regclass and indisvalid and not indisprimary order by 1`),
    ["block_timestamp", "from_address", "to_address", "transaction_hash"],
  );

  // Which of all the transactions are another contract's, only its events can tell.
  await rig.index(1, 10, ...tasks);
  assert.deepEqual(await hashes(odd, 3), []);
  await rig.index(1, 10, ...odd);
  assert.deepEqual(await hashes(odd), hashesOf(1, 10, TOKENS[1]));

  const rows = await exported(rig, tasks);
  const stored = await db.query(`select transaction_hash, value, '0x' || encode(input, 'hex') as input, gas_used
                                 from transactions order by block_number, transaction_index`);
  assert.deepEqual(rows.map(({ transaction_hash, value, input, gas_used }) => ({ transaction_hash, value, input, gas_used })), stored);
});
