// Projections share the process's pool of connections.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { TRANSFER } from "../../support/mocks/logs.mjs";
import { isTransfer, projected, writeProjection } from "../../support/projections.mjs";
import { fastChain, setUpFollower } from "../../support/rigs/follow-rig.mjs";

const COUNTS = {
  "tables.sql": "create table counts (projection text primary key, events integer)",
  "erc20_transfer.batch.sql": `insert into counts select projection, count(*) from batch group by 1
    on conflict (projection) do update set events = counts.events + excluded.events`,
};

describe("projections and the pool", () => {
  test("twenty followed chains, each with a projection, fit in 100 connections", async (t) => {
    const rig = await setUpFollower(t);
    const { db } = rig;
    assert.equal(await db.value("show max_connections"), "100");
    writeProjection(rig.folder, "counts", COUNTS);
    const chains = Array.from({ length: 20 }, (_, i) => fastChain({ chainId: 9000 + i, head: 25 }));
    const config = { chains: {}, streams: {}, projections: {} };
    for (const [i, chain] of chains.entries()) {
      const node = await rig.addNode({ respond: (call, honest) => honest(chain) });
      config.chains[`c${i}`] = { id: chain.chainId, rpc: [node.url] };
      config.streams[`s${i}`] = { chain: `c${i}`, from: 1, event: TRANSFER };
      config.projections[`p${i}`] = { use: "counts", streams: [`s${i}`] };
    }
    const run = rig.startConfig(config);
    for (let round = 0; round < 2; round++) {
      for (const chain of chains) chain.mine();
      const expected = chains.map((chain) => chain.logsBetween(1, chain.head).filter(isTransfer).length);
      const stored = "select events from counts order by substr(projection, 2)::integer";
      await rig.eventually(async () => assert.deepEqual(await db.column(stored), expected));
    }
    assert.ok((await db.value("select count(*) from pg_stat_activity where application_name = 'ethidx'")) <= 50);
    assert.doesNotMatch(run.stderr, /too many clients|waiting for PostgreSQL/);
  });

  test("an idle projection sends no query, and leaves nothing on its connection", async (t) => {
    const rig = await setUpFollower(t);
    const { db, chain } = rig;
    const untidy = writeProjection(rig.folder, "counts", {
      "tables.sql": `${COUNTS["tables.sql"]}; set default_transaction_read_only = on`,
      "erc20_transfer.batch.sql": `${COUNTS["erc20_transfer.batch.sql"]};
        select set_config('statement_timeout', '1h', false), pg_advisory_lock(79)`,
    });
    const run = rig.follow("--projection", untidy);
    await projected(rig, "counts", 60);
    const leftovers = `select from pg_proc where proname like 'ethidx_handler%'
      union all select from pg_locks where locktype = 'advisory' and objid = 79`;
    await rig.eventually(async () => assert.deepEqual(await db.query(leftovers), []));

    // Reading the cursor would now wait for this lock, where it can be seen.
    await sleep(3000);
    await db.query("begin; lock table range_consumers");
    await sleep(2000);
    const waiting = await db.query("select from pg_locks where not granted and relation = 'range_consumers'::regclass");
    await db.query("commit");
    assert.deepEqual(waiting, []);

    chain.mine(3);
    await projected(rig, "counts", 63);
    assert.doesNotMatch(run.stderr, /has failed|waiting for PostgreSQL/);
  });
});
