// Planners and workers on RabbitMQ, tasks from other programs, and bad input.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { handleStream, marketChain, setUpAptos } from "../../support/rigs/aptos-rig.mjs";
import { FLEETS_AT_ONCE, setUpFleet } from "../../support/rigs/broker-rig.mjs";
import { assertComplaint, assertStatus, runEthidx } from "../../support/ethidx.mjs";
import { FAST, fastChain, FROM_CONFIG } from "../../support/rigs/follow-rig.mjs";
import { RpcError } from "../../support/mocks/honest-answers.mjs";
import { eventLog, TOKENS } from "../../support/mocks/logs.mjs";
import { freePort } from "../../support/loopback.mjs";
import { stallAt } from "../../support/mocks/manners.mjs";
import { PASSWORD, rabbitmq } from "../../support/rabbitmq.mjs";
import { madeUpAddress } from "../../support/random.mjs";
import { assertIndexed } from "../../support/stored-state.mjs";
import { tracing } from "../../support/mocks/tracer.mjs";
import { assertTracesEqual, madeUpRows } from "../../support/traces-table.mjs";
import { assertTransactionsStored } from "../../support/transactions-table.mjs";
import { balancesAfter, storedBalances } from "../../support/projections.mjs";

const task = (from_block, to_block, more) => ({
  ...{ task: "events", chain_id: FAST.id, from_block, to_block, stream: "all" },
  ...more,
});

const WITHOUT_RECEIPTS = {
  respond(call, honest) {
    if (call.method === "eth_getBlockReceipts") throw new RpcError(-32601, "the method does not exist");
    return honest();
  },
};

/** A rig with blocks 1 to 10 stored, so that the database has the chain and its endpoint. */
async function setUpKnownChain(t) {
  const rig = await setUpFleet(t);
  assertStatus(await rig.run(["--from", 1, "--to", 10, "--rpc", rig.node.url]), 0);
  return rig;
}

async function statusOf(rig) {
  return JSON.parse(assertStatus(await rig.run(["status", "--json"]), 0).stdout).chains[0];
}

describe("roles", FLEETS_AT_ONCE, () => {
  test("with only RABBITMQ_URL added, a run plans and works through the broker", async (t) => {
    const rig = await setUpFleet(t);
    const run = rig.start(["--from", 1, "--to", 60, "--rpc", rig.node.url]);
    assert.match(assertStatus(await run.finished, 0).stdout, /^Stored \d+ events from 60 blocks/);
    await rig.assertCaughtUp();
    await assertIndexed(rig.db);
    assert.deepEqual([await rig.ready("tasks"), await rig.ready("dead")], [0, 0]);
    assert.deepEqual(await rig.db.column("select distinct status from consumer_metrics"), ["completed"]);
  });

  test("a planner keeps the queue short, and waits for a worker, which has a panel", async (t) => {
    const rig = await setUpFleet(t, { chain: fastChain({ head: 5_000_000, sparse: true, logs: new Map() }) });
    rig.chain.logs.set(2_000_000, [eventLog(TOKENS[0], "Ping(uint256 count)", [1])]);
    const range = ["--from", 1, "--to", 4_000_000, "--address", TOKENS[0]];
    const planner = rig.plan(...range, "--give-up-after", 1);
    await rig.logged(planner, /waiting for a worker/);
    assert.equal(await rig.ready("tasks"), 4);

    const worker = rig.work("--listen", "127.0.0.1:0");
    assert.match(assertStatus(await planner.finished, 0).stdout, /Other processes stored 4,000,000 blocks/);
    await rig.assertCaughtUp({ to: 4_000_000 });
    const [url] = worker.stderr.match(/http:\/\/127\.0\.0\.1:\d+/);
    const { chains } = await (await fetch(`${url}/api/status`)).json();
    assert.equal(chains[0].state, "idle");
    assert.deepEqual((await statusOf(rig)).worker_processes.map(({ threads }) => threads), [2]);
    await rig.stop(worker);
    assert.deepEqual((await statusOf(rig)).worker_processes, []);
  });

  test("a worker reads filters, ABIs and tasks from the database", async (t) => {
    const logs = (number) => TOKENS.map((token) => eventLog(token, "Ping(uint256 count)", [number]));
    const rig = await setUpFleet(t, { chain: fastChain({ logs, bodies: true }) });
    const abi = rig.folder.write("pinger.txt", "event Ping(uint256 count)\n");
    rig.work();
    const flags = ["--address", TOKENS[0], "--abi", abi, "--tasks", "events,transactions", "--verify", "receipts"];
    assertStatus(await rig.plan("--from", 1, "--to", 60, ...flags).finished, 0);
    const filter = { address: TOKENS[0] };
    await rig.assertCaughtUp({ filter });
    await assertTransactionsStored(rig, 1, 60, filter);
    assert.deepEqual(await rig.db.column("select distinct decoding from events"), ["abi"]);
    assert.deepEqual(await rig.db.column("select distinct verification::text from coverage"), ["receipts"]);
  });

  test("an account's traces are fetched by another process", async (t) => {
    const chain = fastChain({ bodies: true, head: 60 });
    const rig = await setUpFleet(t, { chain, manners: tracing(chain) });
    rig.work();
    assertStatus(await rig.plan("--from", 1, "--to", 60, "--tasks", "traces", "--account", TOKENS[0]).finished, 0);
    await assertTracesEqual(rig.db, madeUpRows(chain, 1, 60).filter((row) => [row.from_address, row.to_address].includes(TOKENS[0])));
  });

  test("a factory's children are followed by another process", async (t) => {
    const factory = madeUpAddress("factory");
    const childOf = (number) => madeUpAddress("child", number);
    const created = "Created(address child)";
    const logs = (number) => [
      ...(number % 20 === 1 ? [eventLog(factory, created, [childOf(number)])] : []),
      ...[1, 21, 41, 61].map((born) => eventLog(childOf(born), "Ping(uint256 count)", [number])),
    ];
    const rig = await setUpFleet(t, { chain: fastChain({ logs }) });
    const config = rig.writeConfig({
      chains: { [FAST.name]: { rpc: [rig.node.url], workers: 0 } },
      streams: { children: { from: 1, factory: { address: factory, event: created, parameter: "child" } } },
    });
    rig.start(["--config", config], FROM_CONFIG.env);
    rig.work();
    const counts = (log) => [1, 21, 41, 61].every((n) => log.address !== childOf(n) || log.blockNumber >= n);
    for (const mined of [0, 2]) {
      rig.chain.mine(mined);
      await rig.caughtUp({ logs: rig.chain.expectedLogs(1, rig.chain.head).filter(counts) });
    }
  });

  test("an Aptos handle is followed by another process", async (t) => {
    const { chain, emit, buys } = marketChain();
    emit(buys, 250, 5_000_000);
    const rig = await setUpAptos(t, chain);
    const broker = ["--broker", (await rabbitmq()).url];
    await rig.succeed(["migrate"]);
    rig.start(["worker", ...broker]);
    rig.start([...rig.config(handleStream("buys", buys)), "--workers", 0, ...broker]);
    await rig.untilCovered(chain.head);
    await rig.untilCovered(emit(buys, 3));
    await rig.assertStored(buys.selects);
  });

  test("a run that only plans applies its projection to the rows that a worker stores", async (t) => {
    const rig = await setUpFleet(t);
    rig.work();
    assertStatus(await rig.plan("--from", 1, "--to", 60, "--projection", "erc20", "--partial").finished, 0);
    assert.deepEqual(await storedBalances(rig.db), balancesAfter(rig.chain.logsBetween(1, 60)));
  });

  test("two runs on different chains share the queues", async (t) => {
    const rig = await setUpFleet(t);
    const other = fastChain({ chainId: 31337 });
    const runs = [rig.node, await rig.addNode({}, other)].map(({ url }) => rig.start(["--from", 1, "--rpc", url]));
    for (const on of [rig.chain, other]) await rig.keepsPace(2, { on });
    assert.equal(await rig.ready("dead"), 0);
    for (const run of runs) await rig.stop(run);
  });

  test("a worker's dead task ends the planner with 3, shows in status, and is mended by retry", async (t) => {
    const rig = await setUpFleet(t);
    rig.node.manners = WITHOUT_RECEIPTS;
    const worker = rig.work();
    const failed = assertStatus(await rig.plan("--from", 1, "--to", 30, "--verify", "receipts").finished, 3);
    assert.match(failed.stderr, /giving up on blocks 1-30: no endpoint can serve them/);
    const [dead, ...others] = (await statusOf(rig)).dead_tasks;
    assert.deepEqual([dead.from_block, dead.to_block, others], [1, 30, []]);
    await rig.stop(worker);
    assert.deepEqual((await rig.drain("dead")).map(({ properties }) => properties.headers.reason), [dead.error]);

    rig.node.manners = {};
    rig.work();
    assertStatus(await rig.start(["retry", "--rpc", rig.node.url, "--workers", 0]).finished, 0);
    await rig.assertCaughtUp({ to: 30 });
    assert.deepEqual((await statusOf(rig)).dead_tasks, []);
  });

  test("a worker leaves alone an endpoint on another host's loopback, and the tasks with it", async (t) => {
    const rig = await setUpKnownChain(t);
    await rig.db.query("update rpcs set named_on = 'elsewhere'");
    await rig.publish(task(11, 20));
    const calls = rig.node.calls.length;
    await rig.logged(rig.work(), /taking no tasks/);
    assert.deepEqual([rig.node.calls.length, await rig.ready("tasks")], [calls, 1]);
  });
});

describe("workers that cannot take a task now", FLEETS_AT_ONCE, () => {
  test("a planner does not give up behind other tasks", async (t) => {
    const rig = await setUpKnownChain(t);
    const stall = (rig.node.manners = stallAt(15));
    await rig.publish(task(11, 20));
    rig.start(["worker", "--workers", 1]);
    await rig.eventually(() => assert.ok(stall.reached));
    const planner = rig.plan("--from", 21, "--to", 30, "--give-up-after", 1);
    // The second line of progress comes after two seconds.
    await rig.logged(planner, /0%: [^]*0%: /);
    stall.release();
    assertStatus(await planner.finished, 0);
    await rig.caughtUp({ to: 30 });
  });

  test("the tasks of a chain that nobody serves hide none behind them", async (t) => {
    const rig = await setUpKnownChain(t);
    await rig.db.query("insert into chains (chain_id, name, kind, partition_blocks) values (5, 'idle', 'evm', 100)");
    await rig.publish(...Array.from({ length: 300 }, (_, block) => task(block, block, { chain_id: 5 })));
    assertStatus(await rig.start(["--from", 1, "--to", 30, "--rpc", rig.node.url]).finished, 0);
    await rig.assertCaughtUp({ to: 30 });
    assert.equal(await rig.ready("dead"), 0);
  });

  test("one with a poorer pool leaves a task alone while a worker lives beside another endpoint", async (t) => {
    const rig = await setUpKnownChain(t);
    rig.node.manners = WITHOUT_RECEIPTS;
    await rig.db.query(`
      insert into rpcs (chain_id, name, url, slots, named_on) values (${FAST.id}, 'archive', 'http://127.0.0.1:1', 1, 'far-1');
      insert into worker_processes values ('far-1-7', ${FAST.id}, 1, false, '[]', 'infinity')`);
    await rig.publish(task(11, 20, { verify: "receipts" }));
    rig.work();
    await rig.eventually(async () => assert.equal(await rig.ready("retry.300"), 1));
    assert.equal(await rig.ready("dead"), 0);
    await rig.db.query("delete from worker_processes where name = 'far-1-7'");
    await rig.eventually(async () => assert.equal(await rig.ready("dead"), 1));
  });

  test("a liar's blocks of a retired stream are fetched again", async (t) => {
    const rig = await setUpKnownChain(t);
    await rig.db.query(`update streams set name = 'old@1', retired = true; delete from wanted_ranges;
                        update coverage set confirmed = false;
                        update rpcs set doubted_up_to = 'receipts';
                        update events set data = 'wrong'`);
    assertStatus(await rig.start(["--from", 11, "--to", 20, "--rpc", rig.node.url]).finished, 0);
    await rig.assertCaughtUp({ to: 20 });
  });
});

describe("messages from other programs", FLEETS_AT_ONCE, () => {
  test("with no follower, the next task removes what a reorg has orphaned", async (t) => {
    const rig = await setUpKnownChain(t);
    await rig.publish(task(11, 60));
    rig.work();
    await rig.caughtUp();
    rig.chain.reorg(58, 61);
    await rig.publish(task(58, 61));
    await rig.caughtUp();
    assert.deepEqual(await rig.changes(), [[58, 60]]);
  });

  test("a task is indexed with no planner, around what is stored and past the recorded head", async (t) => {
    const rig = await setUpKnownChain(t);
    assertStatus(await rig.run(["--from", 30, "--to", 35, "--rpc", rig.node.url]), 0);
    rig.chain.mine(10);
    await rig.publish(task(5, 70));
    rig.work();
    await rig.caughtUp();
    assert.equal((await statusOf(rig)).streams[0].wanted_blocks, 70);
  });

  test("each bad one goes to the dead queue with its reason, and the worker goes on", async (t) => {
    const rig = await setUpKnownChain(t);
    const bad = [
      ["", /not a JSON object/],
      ['{"task": "events"', /not a JSON object/],
      [Buffer.from([0xff, 0, 0xfe]), /not a JSON object/],
      ["x".repeat(3 << 20), /larger than 16384 bytes/],
      [{ startBlock: 1, endBlock: 2 }, /not a task/],
      [task(11, 12, { task: "uncles" }), /task code 'uncles' is unknown/],
      [task("11", 12), /`from_block` is not a whole number/],
      [task(12, 11), /`from_block` is after `to_block`/],
      [task(11, 12, { address: TOKENS[0] }), /no key `address`/],
      [task(11, 12, { database: "theirs" }), /another database/],
      [task(11, 12, { chain_id: 5 }), /no chain 5/],
      [task(11, 12, { stream: "'; drop table events --" }), /no stream ''; drop table events --'/],
      [task(11, 1e12), /past the head, which is block 60/],
    ];
    await rig.publish(...bad.map(([message]) => message), `\ufeff${JSON.stringify(task(11, 20))}\r\n`);
    const worker = rig.work();
    await rig.caughtUp({ to: 20 });
    await rig.eventually(async () => assert.equal(await rig.ready("dead"), bad.length));
    await rig.stop(worker);

    const reasons = (await rig.drain("dead")).map(({ properties }) => properties.headers.reason);
    for (const [, pattern] of bad) {
      const at = reasons.findIndex((reason) => pattern.test(reason));
      assert.ok(at >= 0, `no reason matches ${pattern} in ${reasons.join("\n")}`);
      reasons.splice(at, 1);
    }
    assert.deepEqual([await rig.ready("tasks"), (await statusOf(rig)).dead_tasks], [0, []]);
  });
});

describe("settings", FLEETS_AT_ONCE, () => {
  test("a worker stops at a schema that is older or newer than its own", async (t) => {
    const rig = await setUpFleet(t);
    const running = rig.work();
    await rig.logged(running, /taking tasks/);
    await rig.db.query(`insert into flyway_schema_history
      values (999, '999', 'later', 'SQL', 'V999__later.sql', 1, 'test', now(), 1, true)`);
    assert.match(assertStatus(await running.finished, 1).stderr, /version 999, from a newer ethidx/);
    assertComplaint(await rig.work().finished, 1, /version 999, from a newer ethidx/);
    await rig.db.query("delete from flyway_schema_history");
    assertComplaint(await rig.work().finished, 1, /no ethidx tables of this version.*ethidx migrate/);
  });

  test("a broker that cannot be used is one line without the password, and a refusal is not waited out", async (t) => {
    const rig = await setUpFleet(t);
    const { url, port, tlsUrl, certificate } = rig.broker;
    const patient = ["--startup-wait", 600];
    for (const [wrong, flags, status, pattern] of [
      [`amqp://ethidx:hunter2@127.0.0.1:${port}`, patient, 1, /refused the user 'ethidx' with that password/],
      [`${url}/nowhere`, patient, 1, /vhost nowhere not found/],
      [tlsUrl, patient, 1, /certificate is not trusted \(self.signed/],
      [`${tlsUrl.replace("localhost", "127.0.0.1")}?cacertfile=${certificate}`, patient, 1, /address mismatch/],
      [`${tlsUrl}?cacertfile=${certificate}.lost`, patient, 1, /cannot read a PEM file/],
      [url.replace(/\d+$/, await freePort()), [], 1, /nothing accepts connections there/],
      ["redis://ethidx:hunter2@127.0.0.1", [], 2, /--broker: it must start with amqp/],
    ]) {
      const result = await rig.work("--broker", wrong, ...flags).finished;
      assertComplaint(result, status, pattern);
      for (const secret of ["hunter2", PASSWORD, encodeURIComponent(PASSWORD)])
        assert.ok(!result.stderr.includes(secret), result.stderr);
    }
  });

  test("amqps works with the named authority, and doctor reports on the broker", async (t) => {
    const rig = await setUpFleet(t);
    const { tlsUrl, certificate, port } = rig.broker;
    const secure = ["--broker", `${tlsUrl}/?cacertfile=${certificate}&heartbeat=5`, "--rpc", rig.node.url];
    assertStatus(await rig.start(["--from", 1, "--to", 60, ...secure]).finished, 0);
    await rig.assertCaughtUp();

    await rig.publish(task(1, 2));
    const unescaped = ["--broker", `ethidx:${PASSWORD}@127.0.0.1:${port}/`, "--rpc", rig.node.url];
    const healthy = assertStatus(await rig.start(["doctor", ...unescaped]).finished, 0);
    assert.match(healthy.stdout, /Broker: RabbitMQ \d+\.\d+.*; 1 ready, 0 delayed, 0 dead/);
    const wrong = ["--broker", `amqp://ethidx:hunter2@127.0.0.1:${port}`, "--rpc", rig.node.url];
    const { broker } = JSON.parse(assertStatus(await rig.start(["doctor", "--json", ...wrong]).finished, 1).stdout);
    assert.equal(broker.usable, false);
    assert.match(broker.detail, /refused the user/);
  });

  test("the roles need a broker, and a prefix must suit a queue's name", async () => {
    const broker = ["--broker", "amqp://127.0.0.1:1"];
    for (const [args, pattern] of [
      [["worker"], /--broker or RABBITMQ_URL/],
      [["--from", 1, "--workers", 0], /--workers: .*--broker or RABBITMQ_URL/],
      [["worker", "--workers", 0, ...broker], /--workers: /],
      [["worker", "--queue-prefix", "amq.mine", ...broker], /--queue-prefix: /],
      [["worker", "--queue-prefix", "x".repeat(300), ...broker], /--queue-prefix: /],
    ])
      assertComplaint(await runEthidx(args), 2, pattern);
  });
});
