// A follower either goes on with all its work, or says what has stopped and why.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import pg from "pg";
import { disk } from "../../simulation/disk.mjs";
import { assertStatus } from "../../support/ethidx.mjs";
import { TOKENS, topicOf, TRANSFER } from "../../support/mocks/logs.mjs";
import { postgres } from "../../support/postgres.mjs";
import { FAST, fastChain, setUpFollower } from "../../support/rigs/follow-rig.mjs";
import { gate } from "../../support/wait.mjs";

await postgres({ env: disk.env });

const CHILDREN = { from: 1, factory: { address: TOKENS[0], event: TRANSFER, parameter: "to" } };

function keepMining(t, chain) {
  const timer = setInterval(() => chain.mine(), 200);
  t.after(() => clearInterval(timer));
}

describe("a follower", { concurrency: 3 }, () => {
  for (const [kind, stream] of Object.entries({ "a stream": { from: 1, address: [TOKENS[1]] }, "a factory's stream": CHILDREN })) {
    test(`keeps the slow requests of ${kind}'s backfill through reorgs and edits`, async (t) => {
      const { open, opened } = gate();
      const held = [];
      const manners = {
        async respond(call, honest) {
          const address = call.method === "eth_getLogs" && call.params[0].address;
          if (address && !address.includes(TOKENS[0]) && call.blocks[0] <= 30 && 30 <= call.blocks[1]) await (held.push(call), opened);
          return honest();
        },
      };
      const rig = await setUpFollower(t, { chain: fastChain({ head: 200 }), manners });
      const config = { chains: { [FAST.name]: { rpc: [rig.node.url], verify: "checked" } }, streams: { slow: stream } };
      const ofSlow = "stream_id = (select id from streams where name = 'slow')";
      const reachesHead = () => rig.eventually(async () => assert.equal((await rig.covered(ofSlow)).at(-1)?.[1], rig.chain.head));
      const run = rig.startConfig(config);
      await rig.eventually(() => assert.equal(held.length, 1));
      for (let reorgs = 0; reorgs < 3; reorgs++) {
        await reachesHead();
        rig.chain.reorg(rig.chain.head, rig.chain.head + 1);
      }
      await reachesHead();
      rig.writeConfig({ ...config, streams: { slow: stream, added: { from: 200, event: ["Approval"] } } });
      await rig.logged(run, /as the stream added/);

      open();
      await rig.eventually(async () => assert.deepEqual(await rig.covered(ofSlow), [[1, rig.chain.head]]));
      assert.equal((await rig.changes()).length, 3);
      // On a slow machine it may be sent again for taking too long, which is counted as a retry.
      await rig.stop(run);
      const repeats = held.filter(({ params }) => JSON.stringify(params) === JSON.stringify(held[0].params)).length - 1;
      const retries = await rig.db.value("select sum(retries)::int from consumer_metrics where worker like 'worker%'");
      assert.ok(repeats <= retries, `it was sent again ${repeats} times, after ${retries} retries`);
    });
  }

  for (const table of ["factory_children", "coverage", "wanted_ranges"]) {
    test(`names the lock on ${table} that holds it up, and resumes`, async (t) => {
      const rig = await setUpFollower(t);
      rig.startConfig({ chains: { [FAST.name]: { rpc: [rig.node.url], stall_after: 2 } }, streams: { children: CHILDREN } });
      keepMining(t, rig.chain);
      await rig.eventually(async () => assert.ok((await rig.db.value("select count(*) from coverage where to_block > 62")) >= 2));

      const other = new pg.Client(rig.db.url);
      await other.connect();
      t.after(() => other.end());
      await other.query(`begin; lock table ${table} in share mode`);
      const cause = `PostgreSQL's process ${other.processID} holds a lock on ${table}`;
      await rig.eventually(async () => assert.equal(await rig.db.value("select follow_reason from chains where follow_state = 'stalled'"), cause));
      await other.query("commit");
      await rig.reaches("following");
    });
  }
});

test("a follower names a full disk as the cause of its stall, and resumes", async (t) => {
  const rig = await setUpFollower(t, { chain: fastChain({ logs: () => Array(200).fill({ address: TOKENS[0], topics: [topicOf(TRANSFER)], data: "0x" }) }) });
  const run = rig.follow("--from", 60, "--stall-after", 2);
  await rig.caughtUp({ from: 60 });
  keepMining(t, rig.chain);
  await disk.fillUntil(rig.logged(run, /has stalled: PostgreSQL is failing: .*No space left on device/));
  await rig.logged(run, /No space left[^]*has resumed/);
});

test("status names a lock that keeps it from reading", async (t) => {
  const rig = await setUpFollower(t);
  assertStatus(await rig.run(["--from", 1, "--to", 5, "--rpc", rig.node.url]), 0);
  const other = new pg.Client(rig.db.url);
  await other.connect();
  t.after(() => other.end());
  await other.query("begin; lock table coverage");
  assert.match(assertStatus(await rig.run(["status"]), 1).stderr, new RegExp(`process ${other.processID} keeps readers out of coverage`));
});
