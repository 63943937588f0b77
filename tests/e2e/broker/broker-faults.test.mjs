// Whatever befalls the planner, the workers or the broker in mid-run, the rows come out exactly right.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { FLEETS_AT_ONCE, setUpFleet } from "../../support/rigs/broker-rig.mjs";
import { assertStatus } from "../../support/ethidx.mjs";
import { stallAt } from "../../support/mocks/manners.mjs";
import { BUSY } from "../../support/rigs/pool-rig.mjs";
import { startRedeliveringProxy } from "../../support/redelivering-proxy.mjs";
import { hasRows } from "../../support/stored-state.mjs";
import { gate } from "../../support/wait.mjs";

const LAST = 400;
const RANGE = ["--from", 1, "--to", LAST];

async function assertFinishes(rig, planner) {
  assertStatus(await planner.finished, 0);
  await rig.assertCaughtUp({ to: LAST });
  assert.deepEqual(await rig.db.query("select * from dead_tasks"), []);
}

/** Resolves once some rows are stored and the one worker is waiting for a reply, until `release`. */
async function inMidRun(t, ...workerFlags) {
  const stall = stallAt(150);
  const rig = await setUpFleet(t, { chain: BUSY, manners: stall });
  const [planner, worker] = [rig.plan(...RANGE), rig.work(...workerFlags)];
  await rig.eventually(async () => assert.ok(stall.reached && (await hasRows(rig.db))));
  return { rig, planner, worker, release: stall.release };
}

describe("the rows are exactly right after", FLEETS_AT_ONCE, () => {
  test("a worker is frozen, and resumed when another has done its tasks", async (t) => {
    const { rig, planner, worker, release } = await inMidRun(t);
    await rig.freeze(worker);
    release();
    const other = rig.work();
    await assertFinishes(rig, planner);
    await rig.stop(other);

    worker.kill("SIGCONT");
    await rig.publish({ task: "events", chain_id: BUSY.chainId, from_block: LAST + 1, to_block: LAST + 5 });
    await rig.caughtUp({ to: LAST + 5 });
    await rig.stop(worker);
    await rig.assertCaughtUp({ to: LAST + 5 });
  });

  test("a worker is killed", async (t) => {
    const { rig, planner, worker, release } = await inMidRun(t);
    await rig.kill(worker);
    release();
    rig.work();
    await assertFinishes(rig, planner);
  });

  test("the planner is killed and started again", async (t) => {
    const { rig, planner, release } = await inMidRun(t);
    await rig.kill(planner);
    const again = rig.plan(...RANGE);
    await rig.logged(again, /indexing blocks/);
    release();
    await assertFinishes(rig, again);
  });

  test("a worker leaves and every queue is purged", async (t) => {
    const { rig, planner, worker, release } = await inMidRun(t);
    await rig.stop(worker);
    assert.ok((await rig.purge()) > 0);
    release();
    rig.work();
    await assertFinishes(rig, planner);
    assert.match(planner.stderr, /no worker has blocks .* publishing them again/);
  });

  test("the queues are deleted under a worker", async (t) => {
    const { rig, planner, release } = await inMidRun(t);
    await rig.broker.withChannel(async (channel) => {
      for (const name of ["tasks", "head", "retry.100"]) await channel.deleteQueue(rig.queueNamed(name));
    });
    release();
    await assertFinishes(rig, planner);
  });

  test("every message is delivered twice, and the planner's are also there twice", async (t) => {
    const rig = await setUpFleet(t, { chain: BUSY });
    const proxy = await startRedeliveringProxy(rig.broker);
    const planner = rig.plan(...RANGE);
    await rig.queued();
    await rig.publish(...(await rig.drain("tasks")).flatMap(({ content }) => [content, content]));
    rig.work("--broker", proxy.url);
    rig.work("--broker", proxy.url);
    await assertFinishes(rig, planner);
    assert.ok(proxy.repeats >= 4, `only ${proxy.repeats} messages came twice`);
  });

  test("a reorg while a worker holds the orphans' receipts", async (t) => {
    const rig = await setUpFleet(t);
    rig.plan("--from", 1);
    rig.work();
    await rig.caughtUp();

    // The orphans reach the writer while their blocks are uncovered, so only the stored hashes keep them out.
    const [orphans, replacements] = [gate(), gate()];
    let [held, holding] = [0, orphans];
    rig.node.manners = {
      async respond(call, honest) {
        if (!call.blocks) return honest();
        const reply = honest();
        held++;
        await holding.opened;
        return reply;
      },
    };
    rig.chain.mine();
    await rig.eventually(() => assert.ok(held > 0));
    holding = replacements;
    rig.chain.reorg(58, 64);
    await rig.eventually(async () => assert.deepEqual(await rig.changes(), [[58, 60]]));
    orphans.open();
    const fetched = () => rig.db.value("select sum(blocks)::int from rpcs");
    await rig.eventually(async () => assert.ok((await fetched()) > 60));
    assert.deepEqual(await rig.covered("true"), [[1, 57]]);
    replacements.open();
    await rig.caughtUp();
    await rig.keepsPace(2);
  });
});

test("the rows are exactly right after the broker crashes, and a new worker waits for it to start", async (t) => {
  const { rig, planner, worker, release } = await inMidRun(t);
  await rig.broker.crash();
  const newcomer = rig.work("--startup-wait", 120);
  for (const run of [planner, worker, newcomer]) await rig.logged(run, /waiting for RabbitMQ at 127\.0\.0\.1/);
  release();
  await rig.broker.start();
  await assertFinishes(rig, planner);
  await rig.logged(worker, /RabbitMQ at .* is back/);
  await rig.logged(newcomer, /taking tasks/);
});
