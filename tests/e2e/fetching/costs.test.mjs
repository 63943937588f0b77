// What a run costs in calls, and the ways to know and to limit that.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { assertComplaint, assertStatus } from "../../support/ethidx.mjs";
import { Chain } from "../../support/mocks/chain.mjs";
import { isRangeSearch, isSearch, limited, rangeLimited, refusalSaying, widthOf } from "../../support/mocks/limited-node.mjs";
import { TOKENS } from "../../support/mocks/logs.mjs";
import { madeUpAddress, seededRandom } from "../../support/random.mjs";
import { FROM_CONFIG, toml } from "../../support/rigs/follow-rig.mjs";
import {
  assertBetween,
  BY_ADDRESS,
  rpcFlags,
  setUpPool,
  SIDE_BY_SIDE,
  sparseChain,
  transfers,
} from "../../support/rigs/pool-rig.mjs";
import { tokenChain } from "../../support/rigs/rig.mjs";

describe("workers on one endpoint", SIDE_BY_SIDE, () => {
  /** The most workers that were searching at once. Each has at most four searches in flight. */
  async function mostWorkers(t, ...flags) {
    const rig = await setUpPool(t, sparseChain(700, 700));
    const manners = rangeLimited(5);
    let [inFlight, most] = [0, 0];
    async function respond(call, honest) {
      if (isRangeSearch(call)) most = Math.max(most, ++inFlight);
      await sleep(300);
      if (isRangeSearch(call)) inFlight--;
      return honest();
    }
    const node = await rig.addNode({ ...manners, respond });
    await rig.index(1, 700, ...rpcFlags(node), ...BY_ADDRESS, "--verify", "checked", ...flags);
    await rig.assertStored(1, 700);
    return Math.ceil(most / 4);
  }

  test("grow past four while it keeps up", async (t) => assertBetween(6, await mostWorkers(t), 24, "workers"));
  test("stay within --slots", async (t) => assertBetween(2, await mostWorkers(t, "--slots", 5), 5, "workers"));
});

describe("fewer calls", SIDE_BY_SIDE, () => {
  test("blocks near the head are searched by range, and by hash only where that leaves a doubt", async (t) => {
    const chain = tokenChain({ chainId: 1, head: 300 });
    const rig = await setUpPool(t, chain);
    const node = await rig.addNode();
    await rig.index(201, 300, ...rpcFlags(node), "--address", TOKENS[0]);
    await rig.assertStored(201, 300, { address: TOKENS[0] });
    const searches = node.calls.filter((call) => isSearch(call) && call.params[0].address === TOKENS[0]);
    assertBetween(1, searches.length, 25, "searches");
  });

  test("a search by range that meets another fork stores none of its rows, and loses none", async (t) => {
    const [chain, fork] = [1, 2].map(() => tokenChain({ chainId: 1, head: 300 }));
    fork.reorg(270);
    const rig = await setUpPool(t, chain);
    const node = await rig.addNode({ respond: (call, honest) => honest(isRangeSearch(call) ? fork : chain) });
    await rig.index(240, 300, ...rpcFlags(node), "--address", TOKENS[0], "--verify", "checked");
    await rig.assertStored(240, 300, { address: TOKENS[0] });
  });

  const many = [TOKENS[0], ...Array.from({ length: 20_000 }, (_, i) => `0x${i.toString(16).padStart(40, "7")}`)];
  const runWith = async (rig, node, address) => {
    const config = toml({ chains: { anvil: { rpc: [node.url] } }, streams: { many: { chain: "anvil", from: 1, to: 60, address } } });
    assertStatus(await rig.run(["--config", rig.folder.write("ethidx.toml", config)], FROM_CONFIG), 0);
  };

  test("20,000 addresses are filtered here, and one more costs only its own logs", async (t) => {
    const rig = await setUpPool(t);
    const node = await rig.addNode();
    await runWith(rig, node, many);
    await rig.assertStored(1, 60, { address: TOKENS[0] });
    assertBetween(1, node.count("eth_getLogs"), 40, "searches");

    await runWith(rig, node, [...many, TOKENS[1]]);
    await rig.assertStored(1, 60, { address: TOKENS.slice(0, 2) });
    const [wide, narrower] = await rig.db.column("select id from streams order by id desc");
    assert.deepEqual(await rig.db.query("select outer_id, inner_id from stream_containment where outer_id <> inner_id"), [
      { outer_id: wide, inner_id: narrower },
    ]);
  });

  test("they are read from receipts where searches need an address and span few blocks", async (t) => {
    const rig = await setUpPool(t);
    const refusal = (call) =>
      refusalSaying(call.params[0].address ? "eth_getLogs is limited to a 2 blocks range" : "Please specify an address in your request");
    const node = await rig.addNode(limited(refusal, (call) => isSearch(call) && (!call.params[0].address || widthOf(call) > 2)));
    await rig.index(100, 140, ...rpcFlags(node), "--address", madeUpAddress("silent", 1), "--verify", "checked");
    const before = node.count("eth_getLogs");
    await runWith(rig, node, many);
    await rig.assertStored(1, 60, { address: TOKENS[0] });
    assertBetween(0, node.count("eth_getLogs") - before, 20, "searches");
  });
});

describe("limits on calls", SIDE_BY_SIDE, () => {
  test("the summary counts every call", async (t) => {
    const rig = await setUpPool(t);
    const node = await rig.addNode();
    const { stdout } = await rig.index(1, 100, ...rpcFlags(node), ...BY_ADDRESS);
    assert.match(stdout, new RegExp(`^Made ${node.calls.length} calls: .*\\b${node.count("eth_getLogs")} eth_getLogs`, "m"));
  });

  test("--max-calls is never passed, and each run goes on from the last", async (t) => {
    const rig = await setUpPool(t);
    const node = await rig.addNode();
    const statuses = [];
    while (statuses.at(-1) !== 0 && statuses.length < 9) {
      const before = node.calls.length;
      const result = await rig.run(["--from", 1, "--to", 400, ...rpcFlags(node), "--max-calls", 200]);
      assertBetween(1, node.calls.length - before, 200, "calls");
      if (result.status !== 0) {
        assert.match(assertStatus(result, 3).stderr, /would pass --max-calls 200/);
        assert.match(result.stdout, /^Made \d+ calls: .*\n.*: missing \d+/m);
      }
      statuses.push(result.status);
    }
    assert.equal(statuses[0], 3);
    await rig.assertStored(1, 400);
  });

  test("a limit that leaves no room for the sample says so", async (t) => {
    const rig = await setUpPool(t);
    const words = ["--from", 1, "--to", 200, ...rpcFlags(await rig.addNode()), ...BY_ADDRESS];
    assertStatus(await rig.run([...words, "--verify", "checked"]), 0);
    assert.match(assertStatus(await rig.run([...words, "--max-calls", 60]), 3).stderr, /every block is stored, but the closing checks are not done. A cross-check's sample/);
    assertStatus(await rig.run([...words, "--max-calls", 165]), 0);
  });

  test("a run that starts with its daily_calls spent exits 3", async (t) => {
    const rig = await setUpPool(t);
    const node = await rig.addNode();
    const file = rig.folder.write("rpcs.json", JSON.stringify([{ url: node.url, daily_calls: 500 }]));
    await rig.index(1, 5, "--rpcs", file);
    await rig.db.query("update rpcs set calls_that_day = 500");
    const day = new Date().getUTCDate();
    const result = await rig.run(["--from", 1, "--to", 9, "--rpcs", file]);
    if (day !== new Date().getUTCDate()) return t.skip("the day ended during the test");
    assert.match(assertStatus(result, 3).stderr, /no endpoint has calls left.*00:00 UTC/);
  });

  test("--max-calls ends a follower, and a run that has yet to find its chain", async (t) => {
    const rig = await setUpPool(t);
    for (const [most, nodes] of [
      [60, [await rig.addNode()]],
      [1, [await rig.addNode(), await rig.addNode()]],
    ]) {
      const result = await rig.run(["--from", 460, ...rpcFlags(...nodes), "--max-calls", most]);
      assert.match(assertStatus(result, 3).stderr, /--max-calls/);
      assert.ok(nodes.flatMap((node) => node.calls).length <= most);
    }
  });

  test("an endpoint rests once it has had its daily_calls, in later runs too", async (t) => {
    const rig = await setUpPool(t);
    const [paid, free] = [await rig.addNode(), await rig.addNode()];
    const file = rig.folder.write("rpcs.json", JSON.stringify([{ url: paid.url, daily_calls: 60 }, { url: free.url }]));
    const day = new Date().getUTCDate();
    await rig.index(1, 200, "--rpcs", file);
    await rig.index(201, 400, "--rpcs", file, "--chain", "anvil");
    await rig.assertStored(1, 400);
    if (day !== new Date().getUTCDate()) return t.skip("the day ended during the test");
    assertBetween(20, paid.calls.length, 60, "calls");
    // A request that is given up before it arrives is counted too.
    assertBetween(paid.calls.length, (await rig.rowOf(paid)).calls_that_day, 60, "calls counted");

    await rig.db.query("update rpcs set calls_day = calls_day - 1");
    const before = paid.calls.length;
    await rig.index(401, 410, "--rpcs", file);
    assert.ok(paid.calls.length > before + 3);
  });
});

describe("--dry-run", { concurrency: 3 }, () => {
  // A reply that is as large as the largest is asked for again. If the counts had a period, how often that
  // happens would depend on where the slices begin.
  const logs = (number) => transfers(10 + seededRandom(`dense ${number}`).below(20), number);
  const dense = (options) => new Chain({ chainId: 1, head: 700, logs, ...options });
  const DENSE = dense();
  const RUNS = {
    "every log": { chain: DENSE, last: 600, flags: [] },
    "a filter": { chain: DENSE, last: 600, flags: BY_ADDRESS },
    "a filter, up to the head": { chain: DENSE, last: 700, flags: BY_ADDRESS },
    "two endpoints": { chain: DENSE, last: 600, flags: BY_ADDRESS, endpoints: 2, manners: () => rangeLimited(5) },
    "logs without their time": { chain: dense({ logTimestamps: false }), last: 600, flags: BY_ADDRESS },
    "a narrow endpoint": { chain: sparseChain(100_000, 1000), last: 100_000, flags: BY_ADDRESS, manners: () => rangeLimited(100) },
  };
  for (const [name, { chain, last, flags, endpoints = 1, manners }] of Object.entries(RUNS)) {
    test(`is within 30% of the run: ${name}`, async (t) => {
      const rig = await setUpPool(t, chain);
      const nodes = await Promise.all(Array.from({ length: endpoints }, () => rig.addNode(manners?.())));
      const callsSoFar = () => nodes.flatMap((node) => node.calls).length;
      const words = ["--from", 1, "--to", last, ...rpcFlags(...nodes), ...flags];
      const estimate = async () => JSON.parse(assertStatus(await rig.run([...words, "--dry-run", "--json"]), 0).stdout);

      const expected = await estimate();
      const sampled = callsSoFar();
      assertBetween(1, sampled, 199, "the dry run's calls");
      assert.equal(expected.sample_calls, sampled);
      assert.equal(await rig.db.value("select to_regnamespace($1)", [rig.schema]), null);

      assertStatus(await rig.run(words), 0);
      const calls = Object.values(expected.calls).reduce((sum, count) => sum + count);
      assertBetween(0.7, calls / (callsSoFar() - sampled), 1.3, `${calls} calls against the run's`);
      assertBetween(0.7, expected.rows / (await rig.db.value("select count(*) from events")), 1.3, "rows");
      const bytes = await rig.db.value("select sum(pg_total_relation_size(relid))::bigint from pg_partition_tree('events')");
      if (bytes > 5e6) assertBetween(0.7, expected.bytes / bytes, 1.3, "bytes");
      assert.equal((await estimate()).rows, 0);
    });
  }

  test("prints its estimate in words, and --json needs it", async (t) => {
    const rig = await setUpPool(t);
    const words = ["--from", 1, "--to", 20, ...rpcFlags(await rig.addNode())];
    const { stdout } = assertStatus(await rig.run([...words, "--dry-run"]), 0);
    assert.match(stdout, /\d+ calls: .*\b21 eth_getBlockReceipts/);
    assert.match(stdout, /\n {2}4\d rows\n {2}[\d.]+ kB on disk/);
    assertComplaint(await rig.run([...words, "--json"]), 2, /only with --dry-run/);
  });
});
