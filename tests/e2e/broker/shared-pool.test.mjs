// Processes that use the same endpoints at the same time.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { assertStatus } from "../../support/ethidx.mjs";
import { setUpFollower } from "../../support/rigs/follow-rig.mjs";
import { startFourByte } from "../../support/mocks/fourbyte.mjs";
import { isRangeSearch, limited, refusalSaying, widthOf } from "../../support/mocks/limited-node.mjs";
import { signatureOf, topicOf } from "../../support/mocks/logs.mjs";
import { BY_ADDRESS, rpcFlags, setUpPool, SIDE_BY_SIDE } from "../../support/rigs/pool-rig.mjs";
import { farmChain, PLANTED } from "../../support/unlisted-events.mjs";
import { gate, waitUntil } from "../../support/wait.mjs";

const HALVES = [
  [1, 200],
  [201, 400],
];
const halfOf = (call) => (call.blocks[0] <= 200 ? 0 : 1);
const range = ([from, to]) => ["--from", from, "--to", to];
const narrow = () => limited(refusalSaying("block range is too large, max 4"), (call) => widthOf(call) > 4);

async function finish(runs) {
  for (const run of runs) assertStatus(await run.finished, 0);
}

/** A slow node that serves a few blocks at a time, and notes when it works for both halves at once. */
function watchful(isSlow = () => true) {
  const open = [0, 0];
  const manners = {
    ...narrow(),
    order: [],
    overlaps: 0,
    async respond(call, honest) {
      if (!isRangeSearch(call) || widthOf(call) > 4) return honest();
      const half = halfOf(call);
      manners.order.push(half);
      open[half]++;
      if (open[1 - half] > 0) manners.overlaps++;
      if (isSlow()) await sleep(300);
      open[half]--;
      return honest();
    },
  };
  return manners;
}

describe("processes that share a pool", SIDE_BY_SIDE, () => {
  for (const signal of ["SIGSTOP", "SIGKILL"]) {
    test(`the slot of a holder that gets ${signal} goes to another`, async (t) => {
      const { addNode, start, db, assertStored } = await setUpPool(t);
      const { open, opened } = gate();
      const node = await addNode({
        async respond(call, honest) {
          if (isRangeSearch(call) && halfOf(call) === 0) await opened;
          return honest();
        },
      });
      const flags = [...rpcFlags(node), ...BY_ADDRESS, "--slots", 1];
      const holder = start([...range(HALVES[0]), ...flags]);
      await waitUntil("it holds the slot", () => node.calls.some(isRangeSearch));
      holder.kill(signal);
      const heir = start([...range(HALVES[1]), ...flags]);
      const { stderr } = assertStatus(await heir.finished, 0);
      assert.equal(/other processes hold its slots/.test(stderr), signal === "SIGSTOP", stderr);
      assert.equal(await db.value("select count(distinct process) from leases"), 1);
      if (signal === "SIGKILL") return assertStored(...HALVES[1]);
      open();
      holder.kill("SIGCONT");
      await finish([holder]);
      await assertStored(1, 400);
    });
  }

  test("a writer that freezes in the middle of its COPY is ended once it holds up another", async (t) => {
    const { addNode, index, db, schema, assertStored } = await setUpPool(t);
    const flags = rpcFlags(await addNode());
    await index(1, 10, ...flags);
    const frozen = spawn("psql", ["--no-psqlrc", db.url.split("?")[0]], { stdio: ["pipe", "ignore", "ignore"] });
    t.after(() => frozen.kill("SIGKILL"));
    frozen.stdin.write(`begin;
      select pg_advisory_xact_lock_shared(hashtextextended('${schema} ethidx chain 31337', 0));
      insert into ${schema}.range_locks values ('[31337,31337]', '[11,20]');
      copy ${schema}.events from stdin;\n`);
    await waitUntil("it copies", () => db.value(`select count(*) from pg_stat_activity where query ~ '^copy ${schema}'`));
    assert.match((await index(11, 20, ...flags)).stderr, /frozen/);
    await assertStored(1, 20);
  });

  test("with one slot they take turns, and never use it at once", async (t) => {
    const { addNode, start, assertStored } = await setUpPool(t);
    const turns = () => manners.order.filter((half, index) => half !== manners.order[index - 1]).length;
    const manners = watchful(() => turns() < 4);
    const flags = [...rpcFlags(await addNode(manners)), ...BY_ADDRESS, "--slots", 1];
    await finish(HALVES.map((half) => start([...range(half), ...flags])));
    await assertStored(1, 400);
    assert.equal(manners.overlaps, 0);
    assert.ok(turns() > 2, "one waited until the other had finished");
  });

  test("each worker finds an endpoint of its own", async (t) => {
    const { addNode, start, db } = await setUpPool(t);
    const nodes = [await addNode(watchful()), await addNode(watchful())];
    for (const half of HALVES) start([...range(half), ...rpcFlags(...nodes), ...BY_ADDRESS, "--workers", 1]);
    const apart = "select count(distinct process) = 2 and count(distinct rpc_id) = 2 and count(*) = 2";
    await waitUntil("they are apart", () => db.value(`${apart} from leases where in_use > 0`).catch(() => false));
  });

  test("a configured rate holds for all of them together", async (t) => {
    const RATE = 30;
    const { addNode, start, folder, assertStored } = await setUpPool(t);
    const manners = narrow();
    const node = await addNode(manners);
    const file = folder.write("rpcs.json", JSON.stringify([{ url: node.url, rate: RATE }]));
    await finish(HALVES.map((half) => start([...range(half), "--rpcs", file, "--chain", 31337, ...BY_ADDRESS])));
    await assertStored(1, 400);
    const seconds = (manners.requests.at(-1).at - manners.requests[0].at) / 1000;
    assert.ok(node.calls.length <= RATE * (seconds + 1), `${node.calls.length} calls in ${seconds} s`);
  });

  test("a liar that one has caught is quarantined in the others", async (t) => {
    const { db, node, addNode, follow, start, caughtUp, keepsPace, logged, rowOf } = await setUpFollower(t);
    const liar = await addNode();
    const follower = follow("--from", 31, ...rpcFlags(node, liar));
    await caughtUp({ from: 31 });
    liar.manners = {
      respond: (call, honest) =>
        call.method === "eth_getBlockReceipts" && call.blocks[0] === 15
          ? honest().map((receipt) => ({ ...receipt, cumulativeGasUsed: "0x1" }))
          : honest(),
    };
    assertStatus(await start([...range([15, 15]), ...rpcFlags(liar)]).finished, 3);
    await logged(follower, new RegExp(`${liar.port} is quarantined`));
    await db.query("update wanted_ranges set blocks = blocks - '{[15,15]}'");
    liar.calls.length = 0;
    await keepsPace(2, { from: 31 });
    assert.deepEqual(liar.fetches(), []);
    const { state, lies } = await rowOf(liar);
    assert.deepEqual([state, lies], ["quarantined", 1]);
  });

  test("a topic that they meet at the same time is looked up once", async (t) => {
    const { addNode, start, db } = await setUpPool(t, farmChain({ head: 500 }));
    const fourByte = await startFourByte([signatureOf(PLANTED)]);
    t.after(() => fourByte.close());
    const bothHaveRows = "select count(distinct block_number > 200) = 2 from events";
    fourByte.beforeReply = () => waitUntil("both have met it", () => db.value(bothHaveRows));
    const flags = [...rpcFlags(await addNode()), "--fourbyte", fourByte.url];
    await finish(HALVES.map((half) => start([...range(half), ...flags])));
    assert.equal(fourByte.lookUps(topicOf(PLANTED)), 1);
    const names = "select distinct event_name from events where event_signature = $1";
    assert.deepEqual(await db.column(names, [topicOf(PLANTED)]), ["TurnipPlanted"]);
  });
});
