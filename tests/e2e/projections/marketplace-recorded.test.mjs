// The shipped mappings on recorded mainnet trades.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { longAddress } from "../../support/mocks/aptos-chain.mjs";
import { failure } from "../../support/mocks/aptos-node.mjs";
import { handleStream, setUpAptos } from "../../support/rigs/aptos-rig.mjs";
import { marketLines, marketRows, marketSection, marketTables } from "../../support/marketplace.mjs";
import { statusOf } from "../../support/projections.mjs";
import { recordedMarkets } from "../../support/recorded-markets.mjs";
import { NEEDS_RECORDINGS } from "../../support/recordings.mjs";
import { waitUntil } from "../../support/wait.mjs";

const TO_LATEST = 'to = "latest"';
const PRUNED = { oldest: 2_000_000_000, pageCap: 2 };

const sectionsOf = (name, { streams }) => [
  ...Object.entries(streams).map(([stream, handle]) => handleStream(stream, handle, TO_LATEST)),
  marketSection(name, name, Object.keys(streams)),
];
const tablesOf = (db, name) => marketTables(db, { where: `market = '${name}'` });

describe("Wapal and Tradeport", { concurrency: 2, ...NEEDS_RECORDINGS }, () => {
  test("a buy whose listing is older than the stream is still a sale, through errors, pruning and lag", async (t) => {
    const { chain, markets } = recordedMarkets({ withOpenings: false });
    let requests = 0;
    const intercept = () =>
      ++requests % 7 ? undefined : failure(500, "internal_error", "the storage is busy");
    const nodes = [{ ...PRUNED, intercept }, { oldest: 2_382_000_000 }, { ...PRUNED, lag: 5_000_000 }];
    const rig = await setUpAptos(t, chain, ...nodes);
    await rig.succeed(rig.config(...Object.entries(markets).flatMap((market) => sectionsOf(...market))));
    for (const [name, market] of Object.entries(markets))
      assert.deepEqual(await tablesOf(rig.db, name), market.tables());

    assert.deepEqual(
      await marketLines(rig.db, "sales", "market, event_index, token_id, price", "seqno = 2382221134"),
      [
        "tradeport 7 Bruh Bear #3428/1 398000000",
        "wapal 13 Bruh Bear #4084/1 397900000",
        "tradeport 21 Bruh Bear #3770/1 398000000",
      ],
    );
    assert.deepEqual(
      await rig.db.column("select count(*) from sales group by market order by market"),
      [11, 3],
    );
    assert.deepEqual(await marketRows(rig.db, "offers", { columns: "*", where: "id ~ '^0x892b542f'" }), [
      {
        ...{
          chain_id: -1,
          market: "tradeport",
          projection: "tradeport",
          status: "canceled",
          price: "3000000000",
        },
        contract: "0xe11c12ec495f3989c35e1c6a0af414451223305b579291fc8f3d9d0575a23c26",
        id: "0x892b542fbc8724a065e3c1138b637712ab063ab8db92680ef2533121b8fba172",
        token_id: "0xfa0f4628e8737fe9149070e0aa5801a4c0c872f519fa622c363c7f397cf38229",
        buyer: "0xf05f4dbe6ad3dfe4b626751b2bd7e5b9da81fe8b4dc63e56adb03d329559a202",
        ...{ opened_at: 1739969888265, closed_at: 1739970113672, seqno: 2386142672 },
        transaction_hash: chain.transaction(2386142672).hash,
      },
    ]);
  });

  test("a scan of every event gives each market its own", async (t) => {
    const { chain, markets } = recordedMarkets({ withOpenings: false });
    const [wapal, version] = [markets.wapal.streams.events_listing_filled_events, 2382221134];
    const { type, data } = wapal.events()[0];
    chain.add([wapal.event(data, type.replace(/^\w+/, longAddress("0xbad")))], { version: version + 1 });
    const rig = await setUpAptos(t, chain);
    const range = ["--chain", "aptos", "--from", version - 5, "--to", version + 5];
    await rig.succeed([...range, "--projection", "marketplace", "--mapping", "wapal"]);
    assert.deepEqual(await marketLines(rig.db, "sales", "seqno, event_index"), [`${version} 13`]);
  });

  for (const name of ["wapal", "tradeport"]) {
    test(`${name} is right whichever handle is delayed, and applies nothing ahead of it`, async (t) => {
      const { chain, markets } = recordedMarkets({ withOpenings: true });
      const market = markets[name];
      const rig = await setUpAptos(t, chain, PRUNED);
      const flags = rig.config(...sectionsOf(name, market));
      const streams = Object.entries(market.streams);
      assert.ok(market.tables().orders.every((order) => order.status !== "sold" || order.opened_at));

      for (const [stream, handle] of streams) {
        await rig.db.query(`alter database ${rig.db.url.split("/").at(-1)} set search_path = ${stream}`);
        const release = rig.node.hold(handle);
        const run = rig.start([...flags, "--schema", stream]);
        await rig.untilCovered(chain.head, streams.length - 1);
        const { applied_block } = await waitUntil("the projection waits", async () => {
          const standing = await statusOf(rig.db, name);
          return standing?.state === "waiting" && standing;
        });
        const first = Number(handle.events()[0].version);
        assert.ok(applied_block < first, `${stream} lacks version ${first}, but ${applied_block} is applied`);
        assert.equal(await rig.db.value("select count(*) from sales where seqno >= $1", [first]), 0);
        release();
        assert.equal((await run.finished).status, 0, run.stderr);
        assert.deepEqual([stream, await tablesOf(rig.db, name)], [stream, market.tables()]);
      }
    });
  }
});
