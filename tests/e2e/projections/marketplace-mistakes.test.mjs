// Seven mistakes of the marketplace indexer that users come from, each on the contract where it makes them.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { AptosChain, longAddress } from "../../support/mocks/aptos-chain.mjs";
import { failure } from "../../support/mocks/aptos-node.mjs";
import { handleStream, setUpAptos } from "../../support/rigs/aptos-rig.mjs";
import { assertStatus } from "../../support/ethidx.mjs";
import { fastChain, setUpFollower } from "../../support/rigs/follow-rig.mjs";
import { eventLog } from "../../support/mocks/logs.mjs";
import * as market from "../../support/marketplace.mjs";
import { cursorsOf, projected, statusOf } from "../../support/projections.mjs";
import { waitUntil } from "../../support/wait.mjs";

const { ANN, APT, ART, BEN, exhibitLog, fixedPriceMarket, GALLERY, marketLines, marketRows, marketSection } =
  market;
const [A, B] = ["0xa", "0xb"].map(longAddress);
const ON_GALLERY = ["--address", GALLERY, "--projection", "marketplace", "--mapping", "gallery"];

async function setUpShop(t, ...nodes) {
  const chain = new AptosChain();
  const shop = fixedPriceMarket(chain);
  const rig = await setUpAptos(t, chain, ...nodes);
  const streams = Object.entries(shop.handles).map(([name, handle]) =>
    handleStream(name, handle, 'to = "latest"'),
  );
  const flags = rig.config(
    ...streams,
    marketSection("shop", "fixed-price-market", Object.keys(shop.handles)),
  );
  const short = (line) => line.replaceAll(A, "a").replaceAll(B, "b").replace(/0x0+/g, "");
  const lines = async (table, columns) => (await marketLines(rig.db, table, columns)).map(short);
  return {
    ...rig,
    ...shop,
    chain,
    flags,
    lines,
    add: (...events) => chain.add(events, { version: chain.head + 100 }),
  };
}

async function setUpGallery(t, logs) {
  const rig = await setUpFollower(t, { chain: fastChain({ logs }) });
  return {
    ...rig,
    index: (to, ...flags) => rig.run(["--from", 1, "--to", to, "--rpc", rig.node.url, ...flags]),
  };
}

describe("the marketplace does not repeat the mistake", { concurrency: 2 }, () => {
  test("1: a buy that arrives before its listing closes it", async (t) => {
    const { add, list, buy, handles, chain, db, node, start, flags, lines, untilCovered } =
      await setUpShop(t);
    add(list(1));
    add(buy(1), list(2), buy(2), list(3));
    const release = node.hold(handles.list);
    const run = start(flags);
    await untilCovered(chain.head, 5);
    await waitUntil("it waits", async () =>
      (await statusOf(db, "shop"))?.reason?.includes("the stream list lacks"),
    );
    assert.equal(await db.value("select count(*) from aptos_events"), 2);
    release();
    assertStatus(await run.finished, 0);
    assert.deepEqual(await lines("orders", "id, status, buyer"), [
      "1/a sold b",
      "2/a sold b",
      "3/a listing -",
    ]);
    assert.equal(await db.value("select count(opened_at) from orders"), 3);
    assert.deepEqual(await lines("sales", "order_id, collection, token_id, price"), [
      "1/a c/Set one/0 100",
      "2/a c/Set one/0 100",
    ]);
    assert.deepEqual(await db.column("select distinct currency from sales"), [APT]);
    assert.deepEqual(await cursorsOf(db, "shop"), {
      list: 2,
      buy: 1,
      delist: -1,
      offer: -1,
      accept: -1,
      cancel: -1,
    });
  });

  test("2: events close the order or offer with their id, and no other of that token", async (t) => {
    const { add, list, buy, delist, offer, accept, cancel, db, succeed, flags, lines } = await setUpShop(t);
    const five = { token_amount: "5" };
    add(
      list(1),
      list(1, { seller: "0xd" }),
      list(2),
      list(3),
      list(4, five),
      offer(1),
      offer(2),
      offer(3),
      offer(4, five),
    );
    add(buy(1), delist(2), buy(4, { token_amount: "2", coin_amount: "201" }));
    add(accept(1), cancel(2), accept(4, { token_amount: "2", is_offer_end: false }));
    await succeed(flags);
    const orders = ["1/a sold 0", "1/d listing 1", "2/a canceled 1", "3/a listing 1", "4/a listing 3"];
    assert.deepEqual(await lines("orders", "id, status, remaining"), orders);
    const offers = ["1/b accepted 0", "2/b canceled 1", "3/b created 1", "4/b created 3"];
    assert.deepEqual(await lines("offers", "id, status, remaining"), offers);
    assert.deepEqual(await db.column("select distinct (expires_at - opened_at)::text from offers"), [
      "01:00:00",
    ]);
    const sales = ["1/a - a b 100 1 100", "4/a - a b 100 2 201", "- 1/b a b 90 1 90", "- 4/b a b 90 2 180"];
    assert.deepEqual(
      await lines("sales", "order_id, offer_id, seller, buyer, price, quantity, total"),
      sales,
    );
  });

  test("3: an unknown token, listing or offer holds up nothing", async (t) => {
    const { add, list, buy, delist, accept, cancel, succeed, flags, lines } = await setUpShop(t);
    add(accept(1), cancel(2), buy(1, { token: "un/known\0" }), delist(2));
    add(list(3, { token: "n".repeat(5000), price: String(2n ** 256n - 1n) }));
    await succeed(flags);
    assert.deepEqual(await lines("offers", "id, status, opened_at"), ["1/b accepted -", "2/b canceled -"]);
    const orders = ["1/a sold 100", "2/a canceled -", `3/a listing ${2n ** 256n - 1n}`];
    assert.deepEqual(await lines("orders", "id, status, price"), orders);
    assert.deepEqual(await lines("sales", "token_id, total"), ["one/0 90", "un\\/known\ufffd/0 100"]);
  });

  test("4: an error or a lagging node is not taken for the absence of events", async (t) => {
    const faults = [
      () => failure(500, "internal_error", "the storage is busy"),
      () => ({ status: 503, body: "no healthy upstream" }),
      (honest) => ({ ...honest(), body: [] }),
    ];
    const intercept = ({ kind }, honest) => (kind === "events" ? faults.shift()?.(honest) : undefined);
    const { add, list, buy, delist, succeed, flags, lines } = await setUpShop(t, { intercept }, { lag: 150 });
    add(list(1), list(2));
    add(buy(1));
    add(delist(2));
    await succeed(flags);
    assert.deepEqual([faults, await lines("orders", "id, status")], [[], ["1/a sold", "2/a canceled"]]);
  });

  test("5: a crash between two events of a block loses neither, and empty blocks move the cursor", async (t) => {
    const block = [
      exhibitLog("Listed", 2),
      exhibitLog("Sold", 2),
      exhibitLog("Sold", 1),
      exhibitLog("Listed", 3),
    ];
    const { db, start, node, index, kill, eventually } = await setUpGallery(
      t,
      new Map([
        [1, [exhibitLog("Listed", 1)]],
        [9, block],
      ]),
    );
    assertStatus(await index(5, ...ON_GALLERY), 0);
    assert.deepEqual(Object.values(await cursorsOf(db, "marketplace")), [5]);

    await db.query(`create function stall() returns trigger language plpgsql as $$ begin
                      while not exists (select from go) loop perform pg_sleep(0.05); end loop; return new; end $$;
                    create table go ();
                    create trigger stall before insert on sales for each row when (new.order_id = '1') execute function stall()`);
    const run = start(["--from", 1, "--to", 30, "--rpc", node.url, ...ON_GALLERY]);
    const stalled =
      "select count(*) from pg_locks join pg_stat_activity using (pid) where relation = 'go'::regclass";
    await eventually(async () => assert.equal(await db.value(stalled), 1));
    await kill(run);
    await db.query("insert into go default values");
    assert.deepEqual(await marketLines(db, "orders", "id, status"), ["1 listing"]);

    assertStatus(await index(30, ...ON_GALLERY), 0);
    assert.deepEqual(await marketLines(db, "orders", "id, status"), ["1 sold", "2 sold", "3 listing"]);
    assert.deepEqual(await marketLines(db, "sales", "order_id"), ["2", "1"]);
    assert.deepEqual(Object.values(await cursorsOf(db, "marketplace")), [30]);
  });

  test("6: a sale that a reorg takes back is undone, and an event that fails is not skipped", async (t) => {
    const onFork = [
      { 50: [exhibitLog("Listed", 1)], 58: [exhibitLog("Sold", 1)] },
      { 62: [exhibitLog("Sold", 1, { price: 13 })] },
    ];
    const rig = await setUpGallery(t, (number, fork) => onFork[fork][number] ?? []);
    const { db, chain } = rig;
    const run = rig.follow(...ON_GALLERY);
    await projected(rig, "marketplace", 60);
    assert.deepEqual(await marketLines(db, "sales", "order_id"), ["1"]);
    chain.reorg(57, 61);
    await projected(rig, "marketplace", 61);
    assert.deepEqual(await marketLines(db, "orders", "status, closed_at, seqno"), ["listing - 50"]);
    assert.deepEqual(await marketRows(db, "sales"), []);

    await db.query("alter table sales add constraint unlucky check (price <> 13)");
    chain.mine(2);
    await rig.logged(run, /ExhibitChanged at log 0 of block 62.*unlucky/);
    assert.deepEqual(Object.values(await cursorsOf(db, "marketplace")), [61]);
    await rig.stop(run);
    await db.query("alter table sales drop constraint unlucky");
    assertStatus(await rig.index(63, ...ON_GALLERY), 0);
    assert.deepEqual(await marketLines(db, "sales", "seqno, price"), ["62 13"]);
  });

  test("7: a sale's buyer is never the token's owner of today", async (t) => {
    const moved = (from, to) =>
      eventLog(ART, "Transfer(address indexed, address indexed, uint256 indexed)", [from, to, 7]);
    const logs = new Map([
      [2, [exhibitLog("Listed", 1), moved(ANN, BEN), exhibitLog("Sold", 1)]],
      [20, [moved(BEN, GALLERY)]],
    ]);
    const { db, node, index } = await setUpGallery(t, logs);
    assertStatus(await index(30, "--address", ART, ...ON_GALLERY), 0);
    assert.deepEqual(await marketLines(db, "sales", "collection, token_id, seller, buyer"), [
      `${ART} 7 ${ANN} -`,
    ]);
    const methods = new Set(node.calls.map(({ method }) => method));
    assert.deepEqual([methods.has("eth_getLogs"), methods.has("eth_call")], [true, false]);
  });
});
