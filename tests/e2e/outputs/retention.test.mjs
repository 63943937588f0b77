// --archive and --keep.
import assert from "node:assert/strict";
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { assertComplaint, assertStatus } from "../../support/ethidx.mjs";
import { askDuck } from "../../support/lake.mjs";
import { freePort } from "../../support/loopback.mjs";
import { TOKENS } from "../../support/mocks/logs.mjs";
import { SECRET, startReceiver } from "../../support/mocks/receiver.mjs";
import { tracing } from "../../support/mocks/tracer.mjs";
import { seededRandom } from "../../support/random.mjs";
import { NEEDS_RECORDINGS, readBlock, recordedChain } from "../../support/recordings.mjs";
import { archived, filesIn, hourlyChain, logsOf, setUpHourly, stored } from "../../support/rigs/archive-rig.mjs";
import { FAST, fastChain, FOLLOWERS_AT_ONCE, FROM_CONFIG, setUpFollower } from "../../support/rigs/follow-rig.mjs";
import { rangesIn } from "../../support/stored-state.mjs";

describe("old rows", FOLLOWERS_AT_ONCE, () => {
  test("through kills, the folder and the database hold every row, and the database stays bounded", async (t) => {
    const rig = await setUpFollower(t);
    const { chain, db } = rig;
    const [lake, random] = [join(rig.folder.path, "lake"), seededRandom(process.env.FOLLOW_SEED ?? 1, "archive")];
    const follow = () => rig.follow("--archive", lake, "--keep", "1d", "--projection", "erc20", "--partial");
    const isWriting = () => readdirSync(lake, { recursive: true }).some((name) => name.endsWith(".tmp"));
    let run = follow();
    async function settles() {
      await rig.eventually(async () => assert.deepEqual(await rig.covered("true"), [[chain.finalized + 1, chain.head]]));
      assert.deepEqual(await stored(db), logsOf(chain, chain.finalized + 1, chain.head));
      assert.deepEqual(await archived(lake), logsOf(chain, 1, chain.finalized));
    }
    await settles();
    const reorgs = [];
    for (let round = 0; round < 4; round++) {
      reorgs.push({ from: chain.head - random.below(10), oldHead: chain.head });
      chain.reorg(reorgs.at(-1).from, chain.head + 150);
      // The kills come as a file is written, and just after.
      const before = filesIn(lake, chain).length;
      const deadline = Date.now() + 60_000;
      while (!(round % 2 === 0 && isWriting()) && filesIn(lake, chain).length === before && Date.now() < deadline) await new Promise(setImmediate);
      await rig.kill(run);
      const [covered] = await rig.covered("true");
      const held = new Set([...(await stored(db)), ...(await archived(lake))]);
      // A run that has stored nothing past a reorg may have been killed before it saw it.
      const unseen = reorgs.filter(({ oldHead }) => covered[1] <= oldHead).map(({ from }) => from - 1);
      assert.deepEqual(logsOf(chain, 1, Math.min(covered[1], ...unseen)).filter((log) => !held.has(log)), []);
      run = follow();
    }
    await settles();
    assert.deepEqual(await rangesIn(db, "gaps"), []);

    // The run before it may have left nothing to do, and a process that is just starting cannot stop cleanly.
    await rig.logged(run, /following the head/);
    const fetched = rig.node.fetches().length;
    await rig.stop(run);
    run = rig.follow("--projection", "erc20", "--partial");
    await rig.logged(run, /were removed, and are left out/);
    chain.mine();
    await rig.eventually(async () => assert.equal(await db.value("select applied_block from projection_status where state = 'current'"), chain.head));
    assert.deepEqual(rig.node.fetches().slice(fetched).filter(({ blocks }) => blocks[0] < chain.finalized), []);
    const all = chain.logsBetween(1, chain.head).filter(({ topics }) => topics[0].startsWith("0xddf252ad"));
    assert.equal(await db.value("select sum(events)::bigint from erc20_projection_tokens"), all.length);
  });

  test("a follower's archive grows one file, and leaves no row twice", async (t) => {
    const rig = await setUpFollower(t);
    const lake = join(rig.folder.path, "lake");
    rig.follow("--archive", lake);
    for (const last of [40, 45, 50]) {
      await rig.eventually(() => assert.deepEqual(filesIn(lake, rig.chain), [`1-${last}.parquet`]));
      assert.deepEqual(await archived(lake), logsOf(rig.chain, 1, last));
      rig.chain.mine(5);
    }
    await rig.caughtUp();
  });

  test("--keep goes by the blocks' time, in every table, and empties whole partitions", async (t) => {
    const chain = hourlyChain({ bodies: true });
    const { db, index, succeed, lake, covered, node, assertStored } = await setUpHourly(t, { chain, manners: tracing(chain) });
    await succeed(["migrate"]);
    await db.query("insert into chains (chain_id, name, kind, partition_blocks) values (31337, 'anvil', 'evm', 40)");
    const flags = ["--tasks", "events,transactions,blocks,traces", "--archive", lake, "--keep", "100h"];
    assert.match((await index(1, 200, ...flags)).stdout, /Removed blocks 1-100, which are past --keep/);
    await assertStored(101, 200);
    assert.deepEqual([await covered(), await rangesIn(db, "gaps")], [[[101, 200]], []]);
    for (const [task, table] of Object.entries({ transactions: "transactions", blocks: "block_headers", traces: "transaction_traces" })) {
      assert.ok((await db.value(`select min(block_number) from ${table}`)) > 100);
      const [{ first, last }] = await askDuck(`select min(block_number)::int as first, max(block_number)::int as last from '${lake}/${task}/*/*.parquet'`);
      assert.ok(first < 5 && last > 185 && last <= 190, task);
    }
    assert.equal(await db.value("select pg_relation_size('events_31337_0') + pg_relation_size('transactions_31337_40')"), 0);
    assert.deepEqual(await archived(lake), logsOf(chain, 1, 190));

    const fetched = node.fetches().length;
    assert.match((await index(1, 200, ...flags)).stdout, /Removed since they were stored: 1-100/);
    assert.deepEqual(node.fetches().slice(fetched), []);
    assert.match((await succeed(["status"])).stdout, /Archive .*lake: up to 190[^]*Removed, and not fetched again.*\n.*all +blocks +1-100/);
    await index(51, 100);
    await assertStored(51, 200);
  });

  test("withdrawals are archived with the traces", NEEDS_RECORDINGS, async (t) => {
    const block = readBlock("traces/calltracer/ethereum/22244135.json.gz");
    const chain = recordedChain([block]);
    const manners = { respond: (call, honest) => (call.method === "debug_traceBlockByHash" ? block.traces : honest()) };
    const { db, index, lake } = await setUpHourly(t, { chain, manners });
    await index(block.number, block.number, "--tasks", "traces", "--archive", lake, "--keep", "1h", "--verify", "checked");
    assert.equal(await db.value("select count(*) from withdrawals"), 0);
    const rows = await askDuck(`select to_address from '${lake}/withdrawals/*/*.parquet' order by withdrawal_index`);
    assert.deepEqual(rows.map((row) => row.to_address), block.header.withdrawals.map(({ address }) => address));
  });

  test("what was removed is never silently missing from an export or a rebuild", async (t) => {
    const { chain, db, index, run, succeed, lake } = await setUpHourly(t);
    const withState = ["--projection", "erc20", "--partial"];
    const balances = () => db.query("select * from erc20_balances order by token, holder");
    await index(1, 200, ...withState, "--archive", lake, "--keep", "100h");
    const before = await balances();
    assert.match(assertStatus(await run(["export"]), 3).stderr, /missing blocks 1-100, which were removed/);
    assertStatus(await run(["export", "--format", "parquet", "--out", lake + "2"]), 3);
    await succeed(["export", "--from", 101]);
    assert.match((await succeed(["export", "--format", "parquet", "--out", lake])).stdout, /Wrote 0 events/);
    assertComplaint(await run(["rebuild", "erc20"]), 1, /left as it is, since blocks 1-100 were removed.*--from 1 --to 100/);
    // A later start must not make the projection begin again from the rows that are left.
    assert.doesNotMatch((await index(150, 200, ...withState)).stderr, /rebuilt/);

    await db.query("insert into changes (chain_id, kind, from_block, to_block) values (31337, 'repair', 120, 120)");
    assert.match(assertStatus(await run(["--from", 150, "--to", 200, ...withState]), 3).stderr, /blocks 1-100 of the stream all were removed/);
    assert.deepEqual(await balances(), before);
    assert.match(assertStatus(await run(["--from", 150, "--to", 200, "--archive", lake]), 3).stderr, /archive is behind.*blocks 1-190 have changed/);
    await index(1, 100, ...withState, "--archive", lake);
    assert.equal(await db.value("select state from projection_status"), "current");
    assert.deepEqual([await balances(), await archived(lake)], [before, logsOf(chain, 1, 190)]);
  });

  test("rows stay for a webhook, a projection and an archive that have not had them", async (t) => {
    const { chain, folder, run, index, succeed, lake, covered } = await setUpHourly(t);
    const receiver = await startReceiver(t);
    const config = (url) => folder.write("ethidx.toml", `keep = "100h"\n[webhooks.hook]\nurl = "${url}"\nsecret = "${SECRET}"\nview = "erc20_transfer"`);
    await index(1, 20, "--projection", "erc20", "--partial");
    await index(1, 50, "--archive", lake);
    const { stderr } = await index(1, 200, "--keep", "100h");
    assert.match(stderr, /blocks 51-100 are past --keep, and stay for the archive.*drop --archive/);
    assert.match(stderr, /blocks 21-100 are past --keep, and stay for the projection erc20/);
    assert.deepEqual(await covered(), [[21, 200]]);
    assertComplaint(await run(["drop", "--to", 30, "--yes"]), 1, /the projection erc20 has not had blocks 21-30/);
    await succeed(["drop", "--projection", "erc20", "--yes"]);

    await succeed(["drop", "--archive", lake]);
    rmSync(lake, { recursive: true });
    writeFileSync(lake, "");
    assert.match(assertStatus(await run(["--from", 1, "--to", 200, "--keep", "100h", "--archive", lake]), 3).stderr, /cannot make the folder/);
    assert.deepEqual(await covered(), [[21, 200]]);
    await succeed(["drop", "--archive", lake + "/"]);

    const withHook = (url) => run(["--from", 21, "--to", 200, "--config", config(url), "--give-up-after", 1]);
    assertStatus(await withHook(`http://127.0.0.1:${await freePort()}`), 3);
    assertStatus(await withHook(receiver.url), 0);
    assert.equal(receiver.rows().length, chain.logsBetween(21, 190).filter(({ topics }) => topics[0].startsWith("0xddf252ad")).length);
    assert.deepEqual(await covered(), [[101, 200]]);
    await succeed(["redecode"]);
    assertStatus(await withHook(receiver.url), 0);
    assert.deepEqual(receiver.messages.filter(({ type }) => type !== "event.added"), []);
  });

  test("verify passes over removed blocks, and a new webhook starts after them", async (t) => {
    const { chain, db, folder, index, succeed, covered } = await setUpHourly(t);
    await index(1, 200, "--address", TOKENS[0]);
    await index(1, 200, "--address", TOKENS[1]);
    await succeed(["drop", "--to", 50, "--yes"]);
    await succeed(["drop", "--stream", await db.value("select max(name) from streams"), "--to", 80, "--yes"]);
    const before = await stored(db);
    for (const flags of [[], ["--repair"]]) {
      assert.match((await succeed(["verify", "--from", 1, "--to", 200, ...flags])).stdout, /No row is missing[^]*Passed over blocks 1-50, which were removed/);
    }
    assert.deepEqual([await stored(db), await covered()], [before, [[51, 200]]]);

    await index(1, 200);
    await succeed(["drop", "--to", 100, "--yes"]);
    const receiver = await startReceiver(t);
    const config = folder.write("ethidx.toml", `[webhooks.hook]\nurl = "${receiver.url}"\nsecret = "${SECRET}"\nview = "erc20_transfer"`);
    await index(1, "latest", "--config", config);
    assert.equal(receiver.rows().length, chain.logsBetween(101, 190).length);
  });

  test("a stream that is added later never costs the archive its removed rows", async (t) => {
    const { chain, db, index, run, lake } = await setUpHourly(t);
    const keeping = ["--archive", lake, "--keep", "100h"];
    const [few, many] = [["--address", TOKENS[0]], ["--address", TOKENS[1], "--address", TOKENS[2]]];
    await index(1, 200, ...few, ...keeping);
    const before = await archived(lake);
    assertStatus(await run(["--from", 1, "--to", 200, ...many, ...keeping]), 3);
    assert.deepEqual(await archived(lake), before);
    assert.deepEqual([...new Set([...before, ...(await stored(db))])].sort(), logsOf(chain, 1, 200));
    await index(1, 200, ...few, "--archive", lake);
    await index(1, 200, ...many, ...keeping);
    assert.deepEqual([await archived(lake), await stored(db)], [logsOf(chain, 1, 190), logsOf(chain, 101, 200)]);
    assert.equal(JSON.parse(readFileSync(join(lake, "events/chain_id=31337/_manifest.json"))).files.length, 1);
  });

  test("a config file's keep is taken up while running, and a wrong age is refused", async (t) => {
    const rig = await setUpFollower(t, { chain: fastChain() });
    const config = (keys) => ({ chains: { [FAST.name]: { rpc: rig.node.url, ...keys } }, streams: { all: { from: 1 } } });
    rig.startConfig(config());
    await rig.caughtUp();
    rig.writeConfig(config({ keep: "8w" }));
    await rig.caughtUp({ from: 41 });
    for (const keep of ["30", "1y", "latest"]) {
      assertComplaint(await rig.run(["--config", rig.folder.write("bad.toml", `keep = "${keep}"\nfrom = 1`)], FROM_CONFIG), 2, /keep: .* is not an age/);
    }
  });
});
