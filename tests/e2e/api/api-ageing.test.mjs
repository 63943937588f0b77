// The API over rows that are too old or too many for a test to make by running.
import assert from "node:assert/strict";
import { test } from "node:test";
import { A_YEAR_OF_FIGURES } from "../../support/aged-figures.mjs";
import { ANY_PORT, apiOf, samplesOf } from "../../support/api.mjs";
import { stallAt } from "../../support/mocks/manners.mjs";
import { setUp } from "../../support/rigs/rig.mjs";
import { waitUntil } from "../../support/wait.mjs";

const TOTALS = `
  select (select row(sum(seconds), sum(blocks), sum(events), sum(calls), sum(errors), sum(latency_total_ms))::text
          from run_samples where run_id = 1) as samples,
         (select row(sum(count), min(first_at), max(failed_at))::text from failures) as failures,
         (select row(sum(executions), sum(executions) filter (where status = 'failed'), sum(blocks), sum(duration))::text
          from consumer_metrics where run_id = 1) as executions`;

test("a year of figures is thinned to a few thousand rows, with the same totals", async (t) => {
  const { db, index, start } = await setUp(t);
  await index(1, 10);
  await db.query(A_YEAR_OF_FIGURES);
  const totals = await db.query(TOTALS);
  const count = (table) => db.value(`select count(*) from ${table}`);
  // A plan whose work grows with the square of the rows spills gigabytes.
  await db.query(`alter database ${await db.value("select current_database()")} set temp_file_limit = '32MB'`);
  await index(11, 20);
  assert.deepEqual(await db.query(TOTALS), totals);
  const most = { run_samples: 5300, failures: 1050, consumer_metrics: 1050 };
  for (const [table, rows] of Object.entries(most)) assert.ok((await count(table)) < rows, `${table}: ${await count(table)}`);

  const api = await apiOf(start(["serve", ...ANY_PORT]));
  for (const [seconds, step] of [[300, 2], [3600, 20], [365 * 86400, 2 * 86400]]) {
    const { points, step_seconds } = await api.get("/api/history", { run: 1, seconds });
    assert.equal(step_seconds, step);
    assert.ok(points.length > 100 && points.length <= 300, `${points.length} points`);
    const kinds = points.map((point) => [point.blocks_per_second, point.events_per_second, point.latency_ms].join());
    assert.deepEqual(new Set(kinds), new Set(["2,10,25"]));
  }

  const { groups, log, next } = await api.get("/api/errors", { cause: "timed out", limit: 2 });
  assert.deepEqual(groups.map(({ cause, count: times, message }) => [cause, times, message]), [
    ["rate limited", 10_000, "number 1"],
    ["timed out", 10_000, "number 2"],
  ]);
  const older = await api.get("/api/errors", { cause: "timed out", limit: 1, before: next });
  assert.deepEqual([...log, ...older.log].map((one) => one.message), ["number 2", "number 4", "number 6"]);
  assert.deepEqual(samplesOf(await api.get("/metrics"), "failures_total"), [10_000, 10_000]);
});

test("coverage of many rows comes as a bounded strip that adds up", async (t) => {
  const { db, index, start } = await setUp(t);
  await index(1, 10);
  // Of each ten blocks, one is missing, and two are below the strongest level.
  await db.query(`
    update wanted_ranges set blocks = '{[0,50000)}'; delete from coverage;
    insert into coverage (chain_id, stream_id, task, from_block, to_block, verification)
    select 31337, 1, 'events', n, n, case n % 10 when 1 then 'checked' when 2 then 'bloom' else 'receipts' end::verification_level
    from generate_series(0, 49999) n where n % 10 > 0;
    insert into streams (chain_id, name, addresses) values (31337, 'within', '{0x01}');
    insert into wanted_ranges select id, 'events', '{[5,15)}' from streams where name = 'within'`);
  const api = await apiOf(start(["serve", ...ANY_PORT]));
  const [all, within] = (await api.get("/api/coverage", { segments: 500, limit: 3 })).streams;
  const strip = Array.from({ length: 500 }, (_, n) => ({ from_block: 100 * n, to_block: 100 * n + 99 }));
  assert.deepEqual(all.segments, strip.map((range) => ({ ...range, checked: 10, bloom: 10, receipts: 70, missing: 10 })));
  assert.deepEqual([all.gap_count, all.gaps.length, all.range_count], [5000, 3, 15_000]);
  assert.deepEqual(all.ranges[2], { from_block: 3, to_block: 9, verification: "receipts" });
  assert.deepEqual([within.segments.length, within.gaps], [10, [{ from_block: 10, to_block: 10 }]]);
  const { streams } = await api.chain();
  assert.deepEqual(streams.map((one) => [one.covered_blocks, one.highest_block]), [[45_000, 49_999], [9, 14]]);
});

test("the state and readiness follow what the runs last said, and how long ago", async (t) => {
  const { db, node, index, start, succeed } = await setUp(t);
  await index(1, 100);
  const api = await apiOf(start(["serve", ...ANY_PORT]));
  const seen = async (query = "") => {
    const { state, reason } = await api.chain();
    const faults = (await api.send("GET", `/readyz?${query}`)).body.reasons.map((one) => one.split(": ")[1]);
    if (query === "") {
      const [shown] = JSON.parse((await succeed(["status", "--json"])).stdout).chains;
      assert.deepEqual([shown.state, shown.reason, shown.faults], [state, reason, faults], "the terminal agrees");
      assert.deepEqual(samplesOf(await api.get("/metrics"), "chain_ready"), [Number(shown.ready)], "the metrics agree");
    }
    return [state, reason, ...faults];
  };
  const follower = (state, target, age, reason = null) =>
    db.query("update chains set follow_state = $1, target_block = $2, followed_at = now() - $3::interval, follow_reason = $4", [state, target, age, reason]);
  await db.query("update system_metrics set started_at = now() - interval '1 day'");

  await follower("following", 160, "-1 h");
  assert.deepEqual(await seen(), ["following", null]);
  assert.deepEqual(await seen("max_lag=59"), ["following", null, "it is 60 blocks behind the head"]);
  await follower("stalled", 100, "-1 h", "no endpoint answers");
  assert.deepEqual(await seen(), ["stalled", "no endpoint answers", "it is stalled"]);
  await follower("following", 100, "16 s");
  assert.deepEqual(await seen(), ["idle", null, "its follower has ended"]);
  await follower("forked", 100, "1 h", "block 5 differs");
  assert.deepEqual((await seen()).slice(0, 2), ["forked", "block 5 differs"]);

  await db.query("update chains set follow_state = 'stopped', followed_at = now() - interval '2 h'");
  node.manners = stallAt(101);
  start(["--from", 101, "--to", 101]);
  await waitUntil("the run is alive", async () => (await api.chain()).live_runs === 1);
  assert.deepEqual(await seen(), ["backfilling", null, "it lacks 1 block"]);
  await db.query(`update system_metrics set started_at = started_at - interval '61 s';
                  update run_samples set sampled_at = sampled_at - interval '61 s'`);
  assert.deepEqual((await seen()).slice(0, 3), ["stalled", "nothing has been stored for a minute", "it is stalled"]);
});
