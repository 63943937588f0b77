// `-- every:` in a projection's file.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { assertStatus } from "../../support/ethidx.mjs";
import { Chain } from "../../support/mocks/chain.mjs";
import { TOKENS, TRANSFER } from "../../support/mocks/logs.mjs";
import { projected, writeProjection } from "../../support/projections.mjs";
import { setUpFollower } from "../../support/rigs/follow-rig.mjs";
import { transfers } from "../../support/rigs/pool-rig.mjs";

const counting = (ending, period) => ({
  "tables.sql": `create table total (id int primary key, events bigint);
    create table marks (start timestamptz primary key, block bigint, at timestamptz, hash text, events bigint)`,
  [`count${ending}`]: `-- event: ${TRANSFER}
    insert into total select 1, ${ending === ".sql" ? "1" : "count(*) from batch"} on conflict (id) do update set events = total.events + excluded.events`,
  "mark.sql": `-- every: ${period}
    insert into marks select event.period_start, event.block_number, event.block_timestamp, event.block_hash, coalesce((select events from total), 0)`,
});

const logs = (number, fork) => (number % 7 === 3 ? [] : transfers(1 + ((number + fork) % 2), 0).map((log) => ({ ...log, address: TOKENS[0] })));
const timeOf = (chain, number) => Number(chain.at(number).header.timestamp);

/** What `marks` must have for the periods whose last block is from `from` to `to`. */
function trueMarks(chain, from, to, seconds) {
  const marks = [];
  let events = 0;
  for (let number = from; number <= to; number++) {
    if (!chain.at(number)) continue;
    events += chain.at(number).logs.length;
    const next = chain.at(number + 1) ? number + 1 : number + 2;
    for (let period = Math.floor(timeOf(chain, number) / seconds); period < Math.floor(timeOf(chain, next) / seconds); period++)
      marks.push([period * seconds, next - 1, timeOf(chain, number), chain.at(number).header.hash, events]);
  }
  return marks;
}

async function setUp(t, options, files) {
  const rig = await setUpFollower(t, { chain: new Chain({ chainId: 777, head: 300, finality: 20, logs, ...options }) });
  const flags = ["--rpc", rig.node.url, "--address", TOKENS[0], "--projection", writeProjection(rig.folder, "marks", files)];
  const query = "select extract(epoch from start)::int as start, block::int, extract(epoch from at)::int as at, hash, events::int from marks order by 1";
  return {
    ...{ ...rig, flags },
    index: async (from, to) => assertStatus(await rig.run(["--from", from, "--to", to, ...flags]), 0),
    marks: async () => (await rig.db.query(query)).map(Object.values),
  };
}

describe("schedules", { concurrency: 3 }, () => {
  for (const ending of [".sql", ".batch.sql"]) {
    test(`a file runs after the last block of each period, and sees just the events of a ${ending} file up to it`, async (t) => {
      const rig = await setUp(t, {}, counting(ending, "5 minutes"));
      const [, end] = trueMarks(rig.chain, 10, 200, 300)[2];
      // A run that ends with a period has that period, and the next run does not have it again.
      for (const to of [end, end + 1, 200]) {
        await rig.index(10, to);
        assert.deepEqual(await rig.marks(), trueMarks(rig.chain, 10, to, 300));
      }
      const calls = rig.node.calls.length;
      assertStatus(await rig.run(["rebuild", "marks"]), 0);
      assert.deepEqual([await rig.marks(), rig.node.calls.length], [trueMarks(rig.chain, 10, 200, 300), calls]);
    });
  }

  test("periods with no block, and heights with none, are not left out", async (t) => {
    const rig = await setUp(t, { blockSeconds: 150, absent: [20, 31] }, counting(".sql", "minute"));
    await rig.index(10, 40);
    assert.deepEqual(await rig.marks(), trueMarks(rig.chain, 10, 40, 60));
  });

  test("a count of blocks runs after each multiple, with no file for an event", async (t) => {
    const { "count.sql": _, ...files } = counting(".sql", "100 blocks");
    const rig = await setUp(t, {}, files);
    await rig.index(50, 300);
    assert.deepEqual(await rig.marks(), [100, 200, 300].map((block) => [timeOf(rig.chain, block - 99), block, timeOf(rig.chain, block), rig.chain.at(block).header.hash, 0]));
  });

  test("a reorg undoes it", async (t) => {
    const rig = await setUp(t, { head: 60 }, counting(".batch.sql", "1 minute"));
    rig.follow(...rig.flags);
    for (const change of [() => rig.chain.mine(4), () => rig.chain.reorg(52, 66), () => rig.chain.mine(1), () => rig.chain.reorg(67, 71)]) {
      change();
      await projected(rig, "marks", rig.chain.head);
      await rig.eventually(async () => assert.deepEqual(await rig.marks(), trueMarks(rig.chain, 1, rig.chain.head - 1, 60)));
    }
  });

  test("a failure names the period, and the cursor stands before it", async (t) => {
    const rig = await setUp(t, {}, { ...counting(".sql", "1 hour"), "mark.sql": "-- every: 50 blocks\nselect 1 / (event.block_number - 100)" });
    const { stderr } = assertStatus(await rig.run(["--from", 1, "--to", 200, ...rig.flags]), 1);
    assert.match(stderr, /is at block 99: mark\.sql rejects the period that ends with block 100: division by zero/);
  });
});
