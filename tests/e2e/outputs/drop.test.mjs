// `ethidx drop` of a range or a stream.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { assertComplaint, assertStatus } from "../../support/ethidx.mjs";
import { assertEventsEqual } from "../../support/events-table.mjs";
import { Chain } from "../../support/mocks/chain.mjs";
import { limited, refusalSaying } from "../../support/mocks/limited-node.mjs";
import { eventLog, HOLDERS, TOKENS, TRANSFER } from "../../support/mocks/logs.mjs";
import { tracing } from "../../support/mocks/tracer.mjs";
import { madeUpAddress } from "../../support/random.mjs";
import { setUpFollower } from "../../support/rigs/follow-rig.mjs";
import { setUp, tokenChain } from "../../support/rigs/rig.mjs";
import { rangesIn } from "../../support/stored-state.mjs";

async function setUpDrop(t, options) {
  const rig = await setUp(t, options);
  return {
    ...rig,
    drop: (...flags) => rig.succeed(["drop", ...flags, "--yes"]),
    refusal: (...flags) => rig.run(["drop", ...flags, "--yes"]),
    gaps: () => rangesIn(rig.db, "gaps"),
    assertLogs: (keeps) => assertEventsEqual(rig.db, rig.chain.chainId, rig.chain.expectedLogs(1, rig.chain.head).filter((log) => keeps(log, Number(log.blockNumber)))),
    async assertFetchesNothing(...words) {
      const { stdout } = await rig.index(...words);
      assert.match(stdout, /Removed since/.test(stdout) ? /Nothing to fetch: .* or were stored and then removed/ : /Nothing to fetch: .* stored already\./);
    },
  };
}

const ofToken = (index) => ["--address", TOKENS[index], "--stream", `token${index}`];

describe("drop", { concurrency: 3 }, () => {
  test("--to leaves no gap, and only a range of numbers fetches those blocks again", async (t) => {
    const { db, index, run, succeed, drop, gaps, assertStored } = await setUpDrop(t);
    await index(1, 200, "--projection", "erc20", "--partial");
    await index(1, 60, ...ofToken(0));
    const state = () => db.query("select *, (select epoch from projections) from erc20_balances order by token, holder");
    const before = await state();
    assertStatus(await run(["drop", "--to", 80], { input: "n\n" }), 1);
    assert.match((await drop("--to", 80)).stdout, /Removed 80 blocks of .* in blocks 0-80/);
    await succeed(["--from", 1, "--to", "latest", "--projection", "erc20", "--partial"]);
    await assertStored(81, 200);
    assert.deepEqual([await gaps(), await state()], [[], before]);
    await index(41, 80);
    await assertStored(41, 200);
    await drop("--chain", 31337);
    assert.deepEqual(await gaps(), [[1, 200]]);
  });

  test("a range that was asked for by mistake is withdrawn, with its dead tasks", async (t) => {
    const manners = limited(refusalSaying("pruned history unavailable"), (call) => call.blocks?.[0] < 30);
    const { db, run, index, succeed, drop, gaps, assertStored } = await setUpDrop(t, { manners });
    await index(101, 120);
    assertStatus(await run(["--from", 1, "--to", 40]), 3);
    assert.notDeepEqual(await gaps(), []);
    await drop("--from", 1, "--to", 50);
    await assertStored(101, 120);
    assert.deepEqual([await gaps(), await db.value("select count(*) from dead_tasks")], [[], 0]);
    assert.doesNotMatch((await succeed(["status"])).stdout, /Not ready/);
  });

  test("a stream goes with the rows that only it holds", async (t) => {
    const { db, index, drop, gaps, assertLogs, assertFetchesNothing, refusal } = await setUpDrop(t);
    await index(1, 60, ...ofToken(0));
    await index(1, 120);
    await index(31, 90, ...ofToken(1), "--projection", "erc20", "--partial");
    await index(1, 20, ...ofToken(2));
    await drop("--stream", "token2");
    await assertLogs((_, block) => block <= 120);

    const epoch = await db.value("select epoch from projections");
    await drop("--stream", "all");
    await assertLogs(({ address }, block) => (address === TOKENS[0] && block <= 60) || (address === TOKENS[1] && block >= 31 && block <= 90));
    assert.deepEqual([await gaps(), await db.column("select name from streams where name !~ 'deposits' order by 1")], [[], ["token0", "token1"]]);
    await assertFetchesNothing(31, 90, ...ofToken(1), "--projection", "erc20", "--partial");
    assert.equal(await db.value("select epoch from projections"), epoch);

    assertComplaint(await refusal("--stream", "token1"), 1, /used by the projection erc20; run `ethidx drop --projection erc20` first/);
    assertComplaint(await refusal("--stream", "all"), 2, /no stream 'all'/);
    await drop("--stream", "token0", "--to", 25);
    await assertLogs(({ address }, block) => (address === TOKENS[0] && block > 25 && block <= 60) || (address === TOKENS[1] && block >= 31 && block <= 90));
    assert.deepEqual(await gaps(), []);
  });

  test("narrower streams keep just the transactions and traces that they would have fetched", async (t) => {
    const tasks = ["--tasks", "events,transactions,traces"];
    const rigs = [];
    for (const isAlone of [true, false]) {
      const chain = tokenChain({ bodies: true });
      const rig = rigs[rigs.push(await setUpDrop(t, { chain, manners: tracing(chain) })) - 1];
      if (!isAlone) await rig.index(1, 40, ...tasks);
      await rig.index(1, 30, ...tasks, ...ofToken(0));
      await rig.index(11, 40, ...tasks, "--account", chain.at(3).transactions[0].from, "--stream", "wallet");
    }
    const [alone, shared] = rigs;
    await shared.index(1, 9, "--tasks", "transactions", ...ofToken(1));
    await shared.drop("--stream", "token1");
    await shared.drop("--stream", "all");
    const names = "array(select name from streams where id = any (stream_ids) order by 1)";
    for (const query of [
      "select block_number, log_index from events order by 1, 2",
      `select block_number, transaction_index, ${names} from transactions order by 1, 2`,
      `select block_number, transaction_index, trace_index, ${names} from transaction_traces order by 1, 2, 3`,
    ]) {
      const expected = await alone.db.query(query);
      assert.ok(expected.length > 10);
      assert.deepEqual(await shared.db.query(query), expected);
    }
    assert.deepEqual(await shared.gaps(), []);
  });

  test("a factory keeps its children when their announcements are removed", async (t) => {
    const [factory, children] = [madeUpAddress("factory", 0), [0, 1].map((index) => madeUpAddress("child", index))];
    const MADE = "Made(address child)";
    const logs = (number) => [
      ...(number === 5 || number === 70 ? [eventLog(factory, MADE, [children[number === 5 ? 0 : 1]])] : []),
      ...[...children.slice(0, number < 70 ? 1 : 2), TOKENS[0]].filter(() => number >= 5).map((address) => eventLog(address, TRANSFER, [HOLDERS[0], HOLDERS[1], number])),
    ];
    const { db, folder, succeed, index, drop, refusal } = await setUpDrop(t, { chain: new Chain({ logs }) });
    const config = folder.write("ethidx.toml", `[streams.pools]\nfrom = 1\nfactory = { address = "${factory}", event = "${MADE}", parameter = "child", from = 1 }`);
    await succeed(["--config", config, "--to", 50]);
    await drop("--to", 40);
    await index(1, 40, "--topic1", HOLDERS[0]);
    await succeed(["--config", config, "--to", "latest"]);
    assert.deepEqual(await db.column("select address from factory_children order by block_number"), children);
    assert.equal(await db.value("select count(*) from events where contract_address = any ($1) and block_number > 40", [children]), 160 + 131);

    const parent = await db.value("select name from streams where id = (select parent_id from factories)");
    assertComplaint(await refusal("--stream", parent), 1, /used by the factory of the stream pools/);
    for (const name of ["pools", parent]) await drop("--stream", name);
    assert.deepEqual(await db.query("select max(block_number), (select count(*) from factories) from events"), [{ max: 40, count: 0 }]);
  });

  test("a follower does not fetch again what is dropped beside it, and its stream cannot go", async (t) => {
    const rig = await setUpFollower(t);
    rig.follow();
    await rig.caughtUp();
    assertComplaint(await rig.run(["drop", "--stream", "all", "--yes"]), 1, /used by a run that is going/);
    const notified = await rig.listen();
    assertStatus(await rig.run(["drop", "--to", 30, "--yes"]), 0);
    rig.chain.reorg(58, 62);
    await rig.keepsPace(3, { from: 31 });
    assert.deepEqual(notified.filter(({ kind }) => kind === "removed").map(({ from_block, to_block }) => [from_block, to_block]), [[1, 30]]);
  });

  test("flags that do not go together are refused", async (t) => {
    const { refusal } = await setUpDrop(t);
    assertComplaint(await refusal("--from", 9, "--to", 5), 2, /reversed/);
    assertComplaint(await refusal("--to", "30d"), 2, /give a block number/);
    assertComplaint(await refusal("--to", 5, "--address", TOKENS[0]), 2, /does not take --address/);
    assertComplaint(await refusal("--webhook", "a", "--to", 5), 2, /no --to beside it/);
  });
});
