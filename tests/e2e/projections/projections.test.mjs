// The projection engine: order, undo, rebuilds and cursors.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { assertStatus, REPOSITORY } from "../../support/ethidx.mjs";
import { fastChain, FAST, setUpFollower } from "../../support/rigs/follow-rig.mjs";
import { APPROVAL, eventLog, HOLDERS, TOKENS, topicOf, TRANSFER, word } from "../../support/mocks/logs.mjs";
import { sparseChain, transfers } from "../../support/rigs/pool-rig.mjs";
import {
  assertTrail,
  balancesAfter,
  cursorsOf,
  holdLock,
  isTransfer,
  projected,
  statusOf,
  storedBalances,
  TRAIL,
  writeProjection,
} from "../../support/projections.mjs";
import { gate } from "../../support/wait.mjs";

const ERC20 = ["--projection", "erc20", "--partial"];

async function setUp(t, options) {
  const rig = await setUpFollower(t, options);
  const succeed = async (...args) => assertStatus(await rig.run(args), 0);
  return {
    ...rig,
    succeed,
    trail: writeProjection(rig.folder, "trail", TRAIL),
    index: (from, to, ...flags) => succeed("--from", from, "--to", to, "--rpc", rig.node.url, ...flags),
    async assertState(to, from = 1) {
      await assertTrail(rig.db, rig.chain.logsBetween(from, to));
      assert.deepEqual(await storedBalances(rig.db), balancesAfter(rig.chain.logsBetween(from, to)));
    },
  };
}

describe("projections", { concurrency: 2 }, () => {
  test("a bounded run applies its blocks once, a later one goes on, and drop rewinds", async (t) => {
    const { db, node, trail, index, succeed, assertState, listen } = await setUp(t);
    const both = [...ERC20, "--projection", trail];
    const payloads = await listen();
    assert.match((await index(11, 30, ...both)).stdout, /Projection trail: at block 30, after \d+ events/);
    await assertState(30, 11);
    assert.match((await index(31, 60, ...both)).stdout, /Projection erc20: at block 60/);
    await assertState(60, 11);
    assert.deepEqual(await db.query("select seqno, unit from cursors where projection = 'erc20'"), [
      { seqno: 60, unit: "block" },
    ]);
    const { kind, chain_id, to_block } = payloads.findLast(({ name }) => name === "trail");
    assert.deepEqual([kind, chain_id, to_block], ["projected", FAST.id, 60]);

    // Earlier blocks change every later digest.
    await index(1, 10, ...both);
    await assertState(60);
    const calls = node.calls.length;
    await succeed("rebuild", "trail", "--rpc", node.url);
    await assertState(60);
    assert.equal(node.calls.length, calls);

    // Block 20 is final, so it takes a rebuild.
    await index(1, 60, ...both);
    for (const from of [55, 20]) {
      await succeed("drop", "--chain", FAST.name, "--from", from, "--yes");
      await assertState(from - 1);
      assert.deepEqual(await cursorsOf(db, "trail"), { all: from - 1 });
    }
    await succeed("drop", "--chain", FAST.name, "--yes");
    await assertState(0);
    await index(41, 50, ...both);
    await assertState(50, 41);

    await succeed("drop", "--projection", "trail", "--yes");
    assert.equal(await db.value("select to_regclass('trail')"), null);
    assert.deepEqual(await db.column("select projection from cursors"), ["erc20"]);
  });

  test("two followers take turns, and reorgs are undone with no rebuild", async (t) => {
    const rig = await setUp(t);
    const { chain, db } = rig;
    const runs = [0, 1].map(() => rig.follow(...ERC20, "--projection", rig.trail));
    const settled = () => rig.eventually(() => rig.assertState(chain.head));
    await settled();
    for (const [depth, growth] of [[1, 1], [7, 0], [3, 25], [12, 2]]) {
      chain.reorg(chain.head - depth + 1, chain.head + growth);
      await settled();
      chain.mine();
      await settled();
    }
    for (const run of runs) assert.doesNotMatch(run.stderr, /rebuilt|has failed/);
    chain.mine(30);
    await settled();
    await rig.eventually(async () => {
      chain.mine();
      assert.ok((await db.value("select min(to_block) from projection_undo")) > 90);
    });
  });

  test("a run says where the state is, and what in it goes beyond what was asked", async (t) => {
    const { index, folder } = await setUp(t);
    const token = ["--address", TOKENS[0], ...ERC20];
    const first = await index(1, 40, ...token);
    assert.match(first.stdout, /Its state is in erc20_balances/);
    assert.doesNotMatch(first.stdout + first.stderr, /earlier run|twice|No log matched/);
    const narrower = await index(11, 30, ...token);
    assert.match(narrower.stderr, /erc20 starts at block 1, where an earlier run did/);
    assert.match(narrower.stdout, /past this run's end, 30/);
    const apart = await index(1, 40, "--address", "0x" + "12".repeat(20), ...ERC20);
    assert.match(apart.stdout, /No log matched/);
    assert.doesNotMatch(apart.stderr, /twice/);
    const counts = {
      "tables.sql": "create table counts (projection text primary key)",
      "erc20_transfer.sql": "insert into counts values (event.projection) on conflict do nothing",
    };
    const twin = (name) => ["--address", TOKENS[0], "--projection", writeProjection(folder, name, counts)];
    await index(1, 40, ...twin("one"));
    const wider = await index(1, 40, "--address", TOKENS[1], ...twin("two"));
    assert.match(wider.stderr, /hold those rows twice.*drop --projection one`/);
  });

  test("no event is applied before all streams have its block", async (t) => {
    const held = gate();
    const isHeld = (call) => call.blocks && JSON.stringify(call.params).includes(topicOf(APPROVAL));
    const respond = async (call, honest) => (isHeld(call) && (await held.opened), honest());
    const rig = await setUp(t, { manners: { respond } });
    const stream = (event) => ({ from: 1, to: 40, event });
    const run = rig.startConfig({
      chains: { [FAST.name]: { rpc: [rig.node.url] } },
      // The second names addresses, so that it shares no request with the first. The third overlaps the first, and its events count once.
      streams: { transfers: stream(TRANSFER), approvals: { ...stream(APPROVAL), address: TOKENS }, one: { ...stream(TRANSFER), address: TOKENS[0] } },
      projections: {
        trail: { use: "trail", streams: ["transfers", "approvals", "one"] },
        erc20: { use: "erc20", streams: ["transfers"], partial: true },
      },
    });
    await projected(rig, "erc20", 40);
    assert.equal((await statusOf(rig.db, "trail")).reason, "the stream approvals lacks blocks 1-40");
    assert.deepEqual(await rig.db.query("table trail"), []);
    held.open();
    assertStatus(await run.finished, 0);
    await rig.assertState(40);
    assert.deepEqual(await cursorsOf(rig.db, "trail"), { transfers: 40, approvals: 40, one: 40 });
  });

  test("a kill between two events of a block loses neither, and blocks with no event move the cursor", async (t) => {
    const rig = await setUp(t, { chain: fastChain({ logs: new Map([[9, transfers(3)]]) }) });
    const { db } = rig;
    const files = {
      "tables.sql": "create table seen (log_index bigint primary key)",
      "erc20_transfer.sql": `insert into seen values (event.log_index);
        select pg_advisory_xact_lock_shared(78) where event.log_index = 1`,
    };
    const flags = ["--projection", writeProjection(rig.folder, "seen", files)];
    const release = await holdLock(t, db, 78);
    const run = rig.follow(...flags);
    const waiting = "select count(*) from pg_locks where locktype = 'advisory' and objid = 78 and not granted";
    await rig.eventually(async () => assert.equal(await db.value(waiting), 1));
    await rig.kill(run);
    await release();
    assert.deepEqual(await db.query("table seen"), []);
    assert.ok((await cursorsOf(db, "seen")).all < 9);

    await rig.index(1, 60, ...flags);
    assert.deepEqual(await db.column("select * from seen order by 1"), [0, 1, 2]);
    assert.deepEqual(await cursorsOf(db, "seen"), { all: 60 });
  });

  test("edited SQL is rebuilt aside, through a kill, while readers see the old state", async (t) => {
    const rig = await setUp(t);
    const { db, folder, chain } = rig;
    const counting = (tables, more) => ({
      "tables.sql": `create table counts (token text primary key, events bigint${tables})`,
      "erc20_transfer.batch.sql": `${more} insert into counts select contract_address, count(*) from batch group by 1
        on conflict (token) do update set events = counts.events + excluded.events`,
    });
    const flags = ["--projection", writeProjection(folder, "counts", counting("", ""))];
    const first = rig.follow(...flags);
    await projected(rig, "counts", 60);
    const old = await db.query("select * from counts order by 1");
    await db.query("grant select on counts to public");

    const release = await holdLock(t, db, 77);
    const slow = "select pg_advisory_xact_lock_shared(77) from batch where block_number > 40;";
    writeProjection(folder, "counts", counting(", note text default 'new'", slow));
    await rig.eventually(async () => assert.equal((await statusOf(db, "counts")).applied_block, 40));
    assert.deepEqual(await db.query("select * from counts order by 1"), old);
    assert.deepEqual(await cursorsOf(db, "counts"), { all: 60 });
    await rig.kill(first);
    await release();

    const { stdout } = await rig.index(1, 60, ...flags);
    assert.match(stdout, new RegExp(`after ${chain.logsBetween(41, 60).filter(isTransfer).length} events`));
    assert.deepEqual(await db.query("select * from counts order by 1"), old.map((row) => ({ ...row, note: "new" })));
    assert.ok(await db.value("select has_table_privilege('public', 'counts', 'select')"));
  });

  test("rows that come late, by a repair or after lost coverage, are applied in their place", async (t) => {
    const rig = await setUp(t);
    const { db } = rig;
    const both = [...ERC20, "--projection", rig.trail];
    await rig.index(1, 60);
    await db.query("delete from events where block_number between 10 and 15");
    await rig.index(1, 60, ...both);
    await assert.rejects(rig.assertState(60));
    await rig.succeed("verify", "--from", 1, "--to", 60, "--repair", "--rpc", rig.node.url);
    await rig.assertState(60);

    // As when a liar gave no logs at all: its coverage is withdrawn, and no row is rewritten.
    await db.query("delete from events");
    await rig.succeed("rebuild", "trail");
    await db.query("delete from coverage");
    await rig.index(1, 60, ...both);
    await rig.assertState(60);
  });

  test("a factory's children count from their announcements, through a reorg and a corrected ABI", async (t) => {
    const [factory, ...children] = TOKENS;
    const MADE = "Made(address child)";
    const logs = (number, fork) => [
      ...(number === 50 ? [eventLog(factory, MADE, [children[fork]])] : []),
      ...children.map((child) => eventLog(child, "Moved(uint256 a, uint256 b)", [1, 10])),
    ];
    const rig = await setUp(t, { chain: fastChain({ logs }) });
    const writeAbi = (names) => rig.folder.write("child.json", JSON.stringify([`event Moved(${names})`]));
    writeAbi("uint256 amount, uint256 fee");
    writeProjection(rig.folder, "sums", {
      "tables.sql": "create table sums (child text primary key, total integer)",
      "Moved.sql": `insert into sums values (event.contract_address, event.amount)
        on conflict (child) do update set total = sums.total + event.amount`,
    });
    rig.startConfig({
      chains: { [FAST.name]: { rpc: [rig.node.url] } },
      streams: { made: { from: 1, abi: "child.json", factory: { address: factory, event: MADE, parameter: "child" } } },
      projections: { sums: { use: "sums", streams: ["made"] } },
    });
    const sumIs = (child, total) =>
      rig.eventually(async () => assert.deepEqual(await rig.db.query("table sums"), [{ child, total }]));
    await sumIs(children[0], 11);
    rig.chain.reorg(50, 61);
    await sumIs(children[1], 12);
    writeAbi("uint256 fee, uint256 amount");
    await sumIs(children[1], 120);
  });

  test("erc20 counts only ERC-20 transfers, up to 2^256, and shares its table", async (t) => {
    const [token, other, nft] = TOKENS;
    const most = 2n ** 256n - 1n;
    const paid = (address, value) => eventLog(address, TRANSFER, [HOLDERS[0], HOLDERS[1], value]);
    const logs = new Map([
      [3, [paid(token, most), { ...paid(nft, 0), topics: [...paid(nft, 0).topics, word(7)], data: "0x" }]],
      [4, [paid(token, most), paid(other, 5), { ...paid(other, 0), data: "0x01" }]],
    ]);
    const { db, index, succeed } = await setUp(t, { chain: fastChain({ logs }) });
    const moved = (address, value) => ({ [`${address} ${HOLDERS[0]}`]: `${-value}`, [`${address} ${HOLDERS[1]}`]: `${value}` });

    const { stderr } = await index(1, 9, "--address", other, "--address", nft, "--library", "off", ...ERC20);
    assert.match(stderr, /leaves out 1 log whose data does not fit the event, first the Transfer at log 2 of block 4/);
    await index(1, 9, "--address", token, "--stream", "big", ...ERC20);
    await succeed("rebuild", "erc20");
    assert.deepEqual(await storedBalances(db), moved(other, 5n));
    assert.deepEqual(await storedBalances(db, `erc20:${FAST.name}:big`), moved(token, 2n * most));
    await succeed("drop", "--projection", "erc20", "--yes");
    assert.deepEqual(await db.column("select distinct token from erc20_balances"), [token]);
  });

  test("blocks with more events than a batch, and millions with none, are applied whole", async (t) => {
    const chain = sparseChain(3_000_000, 4);
    chain.logs.set(7, transfers(1500)).set(8, transfers(2100, 1));
    const rig = await setUp(t, { chain });
    await rig.index(1, 3_000_000, ...TOKENS.flatMap((token) => ["--address", token]), ...ERC20, "--projection", rig.trail);
    await rig.assertState(3_000_000);
  });

  test("the example of docs/guides/projections.md works as written", async (t) => {
    const page = readFileSync(join(REPOSITORY, "docs/guides/projections.md"), "utf8");
    const section = page.split("\n## ")[1];
    const usdc = /--address (\w+)/.exec(section)[1].toLowerCase();
    const approve = (owner, value) => eventLog(usdc, APPROVAL, [HOLDERS[owner], HOLDERS[4], value]);
    const logs = new Map([
      [150, [approve(0, 5), approve(1, 6), approve(0, 70)]],
      [199, [approve(1, 0)]],
    ]);
    const { folder, node, run } = await setUp(t, { chain: fastChain({ head: 200, logs }) });
    for (const [, file, sql] of section.matchAll(/`(approvals\/\S+)`[^\n]*\n\n```sql\n(.*?)```/gs)) folder.write(file, sql);
    const outputs = [];
    for (const [, command] of section.matchAll(/^ethidx (.*)$/gm)) {
      const words = command.match(/"[^"]*"|\S+/g).map((one) => one.replaceAll('"', ""));
      outputs.push(assertStatus(await run([...words, "--rpc", node.url], { cwd: folder.path }), 0).stdout);
    }
    assert.match(outputs[1], new RegExp(`${HOLDERS[0]} \\| ${HOLDERS[4]} \\| +70\\n\\(1 row\\)`));
    assert.equal(outputs[2], "Projection approvals: at block 200, after 4 events.\n");
  });
});
