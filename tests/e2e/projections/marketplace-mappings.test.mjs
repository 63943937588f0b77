// What a mapping can say, and what becomes of mistakes in one.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { encodeBytes32String, getAddress, MaxUint256 } from "ethers";
import { AptosChain, longAddress, moduleEvent } from "../../support/mocks/aptos-chain.mjs";
import { handleStream, marketChain, setUpAptos } from "../../support/rigs/aptos-rig.mjs";
import { Chain } from "../../support/mocks/chain.mjs";
import { assertComplaint, assertStatus, REPOSITORY } from "../../support/ethidx.mjs";
import { eventLog } from "../../support/mocks/logs.mjs";
import * as market from "../../support/marketplace.mjs";
import { setUpPool } from "../../support/rigs/pool-rig.mjs";
import { statusOf } from "../../support/projections.mjs";

const { ANN, ART, BEN, exhibitLog, GALLERY, marketLines, marketRows, marketSection, offerLog } = market;

/** Each log is in a block of its own. `index` takes a mapping's name or path. */
async function setUpLogs(t, logs) {
  const rig = await setUpPool(
    t,
    new Chain({ head: 100, logs: new Map(logs.map((log, index) => [index + 1, [log]])) }),
  );
  const { url } = await rig.addNode();
  const index = (mapping, to = 30) =>
    rig.run(["--from", 1, "--to", to, "--rpc", url, "--projection", "marketplace", "--mapping", mapping]);
  return { ...rig, index };
}

describe("a marketplace's mapping", { concurrency: 2 }, () => {
  test("gallery gives each state, and keeps the ids of two contracts apart", async (t) => {
    const changes = ["Listed", "Sold", "Canceled", "Frozen", "Redeemed", "Renamed"];
    const { db, index } = await setUpLogs(t, [
      ...changes.flatMap((change, id) => [exhibitLog("Listed", id), exhibitLog(change, id, { price: 5 })]),
      ...["Created", "Accepted", "Rejected", "Canceled"].flatMap((change, id) => [
        offerLog("Created", id),
        offerLog(change, id),
      ]),
      exhibitLog("Listed", 1, { contract: ART, price: MaxUint256, expiration: 1_800_000_000 }),
    ]);
    // To the planner, a scan of so small a table is cheapest, and it would go on scanning as the table grows.
    assertStatus(await index("gallery", 1), 0);
    await db.query("vacuum analyze orders");
    assertStatus(await index("gallery"), 0);
    assert.ok(
      (await db.value("select seq_tup_read from pg_stat_user_tables where relid = 'orders'::regclass")) < 10,
    );
    const orders = [
      "0 listing 5 2",
      "1 sold 100 4",
      "2 reserved 100 6",
      "3 frozen 100 8",
      "4 redeemed 100 10",
      "5 listing 100 11",
    ];
    assert.deepEqual(
      await marketLines(db, "orders", "id, status, price, seqno", `contract = '${GALLERY}'`),
      orders,
    );
    assert.deepEqual(
      await marketRows(db, "orders", { columns: "price, expires_at", where: "expires_at is not null" }),
      [{ price: String(MaxUint256), expires_at: 1_800_000_000_000 }],
    );
    assert.equal(
      await db.value(
        "select opened_at = (select min(block_timestamp) from events) from orders where id = '0'",
      ),
      true,
    );
    assert.deepEqual(await marketLines(db, "offers", "status"), [
      "created",
      "accepted",
      "rejected",
      "canceled",
    ]);
    assert.deepEqual(await marketLines(db, "sales", "market, order_id, price, total"), ["gallery 1 5 5"]);
  });

  test("the example of docs/guides/marketplace.md works as written, and an edit rebuilds", async (t) => {
    const page = readFileSync(join(REPOSITORY, "docs/guides/marketplace.md"), "utf8");
    const [, text] = /`shop.toml`[^]*?```toml\n([^]*?)```/.exec(page);
    const [listed, repriced, bought, canceled] = [...text.matchAll(/^event = "(.*)"$/gm)].map(
      ([, event]) => event,
    );
    const { db, index, folder } = await setUpLogs(t, [
      eventLog(GALLERY, listed, [1, ANN, ART, 7, 100, 5]),
      eventLog(GALLERY, bought, [1, BEN, 2]),
      eventLog(GALLERY, repriced, [1, 80]),
      eventLog(GALLERY, bought, [1, BEN, 1]),
      eventLog(GALLERY, canceled, [1]),
    ]);
    assertStatus(await index(folder.write("shop.toml", text)), 0);
    assert.deepEqual(await marketLines(db, "orders", "market, status, price, quantity, remaining"), [
      "shop canceled 80 5 2",
    ]);
    const sales = [`${ANN} ${BEN} 7 100 2 200`, `${ANN} ${BEN} 7 80 1 80`];
    assert.deepEqual(
      await marketLines(db, "sales", "seller, buyer, token_id, price, quantity, total"),
      sales,
    );

    const epoch = () => db.value("select epoch from projections");
    const before = await epoch();
    assertStatus(
      await index(folder.write("shop.toml", `\ufeff# Saved again.\n${text}\n\n`.replaceAll("\n", "\r\n"))),
      0,
    );
    assert.equal(await epoch(), before);
    assertStatus(await index(folder.write("shop.toml", `${text}status = "withdrawn"`)), 0);
    assert.deepEqual(await marketLines(db, "orders", "status"), ["withdrawn"]);
  });

  test("its text stays text, and its functions and conditions work", async (t) => {
    const odd = "'); drop table events; --\\ $$ {0}\n-- event: Other()\n\0";
    const event =
      "Sold(string projection, (address who, uint8[] parts)[] deals, bytes32 coin, bool isFinal, int8 level, uint64)";
    const sold = (name, who, level = -1) =>
      eventLog(GALLERY, event, [
        name,
        [[who, [3, 4]]],
        encodeBytes32String("a\0é"),
        true,
        level,
        1_800_000_000_250,
      ]);
    const { db, index, folder } = await setUpLogs(t, [
      sold(odd, ANN),
      sold("a/b", ANN),
      sold("c", ANN),
      sold(odd, BEN),
      sold(odd, ANN, 1),
    ]);
    const mapping = `
      [[buy]]
      event = "${event}"
      when = { projection = [${JSON.stringify(odd)}, "a/b"], deals.0.who = "${getAddress(ANN)}", isFinal = true, level = -1 }
      id = ["projection", "deals.0.parts.1"]
      collection = ${JSON.stringify(`concat('${odd.replaceAll("'", "''")}', 5)`)}
      seller = "first(deals.1.who, deals.0.0)"
      total = "sum(deals.0.parts.0, deals.0.parts.1, 10)"
      currency = "utf8(coin)"
      expires_at = "milliseconds(param_6)"
      status = ${JSON.stringify(odd)}
      [[sale]]
      event = "${event}"
      when = { projection = "a/b" }
      contract = "'${getAddress(ART)}'"`;
    assertStatus(await index(folder.write("it's {odd}.toml", mapping)), 0);
    const stored = odd.replace("\0", "\ufffd");
    const row = {
      market: "it's {odd}",
      collection: `${stored}5`,
      seller: ANN,
      price: "17",
      currency: "a\ufffdé",
      status: stored,
    };
    assert.deepEqual(await marketRows(db, "orders", { columns: `id, expires_at, ${Object.keys(row)}` }), [
      { id: `${stored.replace("\\", "\\\\")}/4`, expires_at: 1_800_000_000_250, ...row },
      { id: "a\\/b/4", expires_at: 1_800_000_000_250, ...row },
    ]);
    assert.deepEqual(await marketLines(db, "sales", "seqno, item, contract"), [
      `1 0 ${GALLERY}`,
      `2 0 ${GALLERY}`,
      `2 1 ${ART}`,
    ]);
  });

  test("mistakes are reported at the start, with their file, line and key", async (t) => {
    const { db, index, run, folder } = await setUpLogs(t, []);
    const rule =
      '[[buy]]\nevent = "Sold(uint256 id, address buyer, string indexed note, (uint8 price, bool[2] flags) terms)"\nid = "id"\n';
    for (const [text, complaint] of [
      ["", /m.toml has no rule/],
      ["[[buy]", /m.toml:1: this is not valid TOML/],
      [rule.replace("[[buy]]", "[buy]"), /m.toml:1: buy: start each rule with a line \[\[buy\]\]/],
      [rule.replace("[[buy]]", "[[bye]]"), /m.toml:1: there is no key 'bye' here/],
      [rule.replace('id = "id"', ""), /m.toml:1: buy: the rule needs an id/],
      [rule.replace("uint256", "uint257"), /m.toml:2: event: .*uint257/],
      [rule.replace(/Sold.*\)/, "NoSuchThing"), /m.toml:2: event: .*NoSuchThing/],
      [rule + rule, /m.toml:5: event: the same rule would be applied to this event twice/],
      [rule.repeat(101), /m.toml has more than 100 rules/],
      [`${rule}prise = 1`, /m.toml:4: there is no key 'prise' here; did you mean 'price'/],
      [`${rule}buyer = "byer"`, /m.toml:4: buyer: Sold has no field 'byer'; did you mean 'buyer'/],
      [`${rule}price = "buyer"`, /m.toml:4: price: it needs a number, but this is an address/],
      [`${rule}price = "terms"`, /m.toml:4: price: terms has several values; choose one, as in terms.price/],
      [`${rule}closes = "terms.flags.2"`, /m.toml:4: closes: terms.flags has no element 2/],
      [
        `${rule}price = "id; drop table events"`,
        /m.toml:4: price: '; drop table events' stands where the end should come/,
      ],
      [`${rule}price = "pg_sleep(9)"`, /m.toml:4: price: there is no function pg_sleep/],
      [`${rule}price = "${"sum(".repeat(99)}"`, /m.toml:4: price: functions may be nested 16 deep/],
      [`${rule}price = 1.5`, /m.toml:4: price: give it as a string/],
      [`${rule}currency = "${ART}"`, /m.toml:4: currency: .* write text in quotes/],
      [`${rule}when = { buyer = "0x12" }`, /m.toml:4: when.buyer: '0x12' is not an address/],
      [`${rule}with = "terms"`, /m.toml:4: with: there is no table \[common.terms\]/],
    ]) {
      assertComplaint(await index(folder.write("m.toml", text)), 2, complaint);
    }
    assertComplaint(
      await index("wappal"),
      2,
      /--mapping: 'wappal' is neither a file nor a shipped mapping; did you mean wapal/,
    );
    assertComplaint(await index("wapal"), 2, /wapal.toml:\d+: address: this is for Aptos/);
    assertComplaint(
      await run(["--from", 1, "--projection", "marketplace"]),
      2,
      /marketplace needs a mapping/,
    );
    assertComplaint(
      await run(["--from", 1, "--projection", "erc20", "--mapping", "wapal"]),
      2,
      /only marketplace takes a mapping/,
    );
    assertComplaint(await run(["--from", 1, "--mapping", "wapal"]), 2, /add --projection marketplace/);
    assert.equal(await db.value("select to_regclass('orders')"), null);
  });

  test("on Aptos, a stream that no rule takes is refused, and a mistyped field stops the projection", async (t) => {
    const { chain, buys } = marketChain();
    chain.add([buys.event({ listing: { vec: [{ inner: "0x5" }] }, price: "7", buyer: { vec: [] } })]);
    const { db, run, config, folder } = await setUpAptos(t, chain);
    const rule = '[[buy]]\nhandle = "buy_events"\nid = "listing"\nbuyer = "buyer"\nprice = "price"';
    const index = (text, mapping = "m.toml") => {
      folder.write("m.toml", text);
      return run(
        config(handleStream("buys", buys, 'to = "latest"'), marketSection("shop", mapping, ["buys"])),
      );
    };
    assertComplaint(
      await index(rule.replace("buy_events", "buy_event")),
      2,
      /mapping: no rule takes the events of the stream buys/,
    );
    assertComplaint(await index("", "wapal"), 2, /mapping: no rule takes the events of the stream buys/);
    assertComplaint(await index("", "gallery"), 2, /gallery.toml:\d+: event: this is an EVM event/);
    assertComplaint(
      await index(rule.replace("buy_events", "x\\nselect 1")),
      2,
      /m.toml:2: handle: .* is not of the form/,
    );

    assertStatus(await index(rule.replace('"price"', '"prise"')), 1);
    assert.match(
      (await statusOf(db, "shop")).reason,
      /rule-001a-buy.*Bought at event 0 of version 1.*there is no prise in/,
    );
    assertStatus(await index(rule), 0);
    assert.deepEqual(await marketLines(db, "sales", "order_id, buyer, price"), [`${longAddress("0x5")} - 7`]);
  });

  test("tradeport follows an older token through a new price, a sale, a second listing and bids", async (t) => {
    const chain = new AptosChain();
    const token_id = {
      property_version: "0",
      token_data_id: { creator: "0xc", collection: "Set", name: "one" },
    };
    const collection_id = { collection_creator: "0xc", collection_name: "Set" };
    const emit = (type, data) =>
      chain.add([
        moduleEvent(`0xe11c12ec495f3989c35e1c6a0af414451223305b579291fc8f3d9d0575a23c26::${type}Event`, data),
      ]);
    const bid = { nonce: "1", bid_buyer: "0xd", price: "3" };
    emit("listings::InsertListing", { token_id, owner: "0xa", price: "9" });
    emit("listings::Buy", { token_id, owner: "0xa", buyer: "0xb", price: "9" });
    emit("listings::InsertListing", { token_id, owner: "0xb", price: "20" });
    emit("listings::UpdateListing", { token_id, owner: "0xb", price: "15", old_price: "20" });
    emit("biddings::InsertTokenBid", { ...bid, token_id });
    emit("biddings::InsertCollectionBid", { ...bid, collection_id, amount: "2" });
    emit("biddings::AcceptCollectionBid", { ...bid, token_id, bid_seller: "0xb" });
    emit("biddings::DeleteTokenBid", { ...bid, token_id });
    const { db, succeed } = await setUpAptos(t, chain);
    await succeed([
      "--chain",
      "aptos",
      "--from",
      0,
      "--to",
      chain.head,
      "--projection",
      "marketplace",
      "--mapping",
      "tradeport",
    ]);
    assert.deepEqual(await marketLines(db, "orders", "status, price, buyer, closed_at, seqno"), [
      "listing 15 - - 4",
    ]);
    assert.deepEqual(await marketLines(db, "offers", "token_id, status, remaining"), [
      "- created 1",
      "one/0 canceled -",
    ]);
    assert.deepEqual(await marketLines(db, "sales", "token_id, price"), ["one/0 9", "one/0 3"]);
  });
});
