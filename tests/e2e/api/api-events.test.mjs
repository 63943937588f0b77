import assert from "node:assert/strict";
import { test } from "node:test";
import { getAddress } from "ethers";
import { ANY_PORT, apiOf } from "../../support/api.mjs";
import { Chain } from "../../support/mocks/chain.mjs";
import { eventLog, HOLDERS, signatureOf, TOKENS, tokenTraffic, topicOf, TRANSFER, word } from "../../support/mocks/logs.mjs";
import { setUp } from "../../support/rigs/rig.mjs";

const NOTE = "Note(address indexed author, string text, uint8)";
const WIDE = `Wide(${Array.from({ length: 22 }, (_, index) => `uint8 p${index}`).join(", ")})`;
const OVERLOADED = "Transfer(bytes32 indexed what)";
const HOSTILE = `<script>"\\' \u2028 ${"é".repeat(5000)}`;
const COUNTING = Array.from({ length: 22 }, (_, index) => index);

// The blocks lie on both sides of a partition's edge.
const [FIRST, LAST] = [999_970, 1_000_030];
const traffic = tokenTraffic();
const logs = new Map(Array.from({ length: LAST - FIRST }, (_, index) => [FIRST + index, traffic(index + 1, 0)]));
logs.set(LAST, [
  eventLog(TOKENS[0], OVERLOADED, [word(1)]),
  eventLog(TOKENS[0], WIDE, COUNTING),
  { address: TOKENS[1], topics: [], data: "0x1234" },
  eventLog(TOKENS[0], NOTE, [HOLDERS[0], HOSTILE, 7]),
]);

const keyOf = (event) => [event.block_number, event.transaction_index, event.log_index].join();

test("/api/events", async (t) => {
  const { db, folder, index, start } = await setUp(t, { chain: new Chain({ head: LAST + 100, sparse: true, logs }) });
  const abi = folder.write("mine.txt", [NOTE, WIDE, OVERLOADED].map((one) => `event ${one}`).join("\n"));
  await index(FIRST, LAST, "--abi", abi, "--verify", "checked");
  const api = await apiOf(start(["serve", ...ANY_PORT]));
  const stored = await db.query("select * from events order by block_number desc, transaction_index desc, log_index desc");

  /** Follows `next` to the end. */
  async function pagesOf(query) {
    const pages = [await api.get("/api/events", query)];
    while (pages.at(-1).next) pages.push(await api.get("/api/events", { ...query, cursor: pages.at(-1).next }));
    return pages;
  }

  async function assertSearchesAgreeWithTheTable() {
    const { transaction_hash } = stored.at(-5);
    const inMiddle = (row) => row.block_number >= FIRST + 20 && row.block_number <= LAST - 20;
    const searches = [
      [{}, () => true],
      [{ contract: getAddress(TOKENS[1]) }, (row) => row.contract_address === TOKENS[1]],
      [{ event: "transfer" }, (row) => row.event_name === "Transfer"],
      [{ event: signatureOf(TRANSFER) }, (row) => row.event_signature === topicOf(TRANSFER)],
      ...[
        "event Transfer(address indexed src, address indexed dst, uint wad);",
        "Transfer(address,address,uint)",
        "erc20_transfer",
        "decoded.erc20_transfer",
      ].map((event) => [{ event }, (row) => row.event_signature === topicOf(TRANSFER)]),
      [{ transaction: transaction_hash }, (row) => row.transaction_hash === transaction_hash],
      [{ from_block: FIRST + 20, to_block: LAST - 20 }, inMiddle],
      [
        { contract: TOKENS[2], event: topicOf(TRANSFER), from_block: FIRST + 20, to_block: LAST - 20 },
        (row) => row.contract_address === TOKENS[2] && row.event_name === "Transfer" && inMiddle(row),
      ],
    ];
    for (const [query, matches] of searches) {
      const expected = stored.filter(matches).map(keyOf);
      assert.ok(expected.length > 0);
      for (const [order, limit] of [["desc", 17], ["asc", Math.ceil(expected.length / 2)]]) {
        const pages = await pagesOf({ ...query, order, limit });
        const found = pages.flatMap((page) => page.events.map(keyOf));
        assert.deepEqual(order === "asc" ? found.reverse() : found, expected, JSON.stringify(query));
        assert.ok(pages.every((page) => page.note || page.events.length > 0), "no page is empty");
      }
    }
    assert.deepEqual((await api.get("/api/events", { event: "x' or '1'='1" })).events, []);
  }

  await t.test("names the parameters, says how each row was decoded, and cuts long values", async () => {
    const [note, bare, wide, , token] = (await api.get("/api/events", { limit: 5 })).events;
    assert.deepEqual([note.decoding, note.declaration.text, note.declaration.source], ["abi", NOTE, "mine"]);
    assert.deepEqual(note.parameters, [
      { name: "author", type: "address", indexed: true, value: HOLDERS[0], truncated: false },
      { name: "text", type: "string", indexed: false, value: HOSTILE.slice(0, 4096), truncated: true },
      { name: null, type: "uint8", indexed: false, value: "7", truncated: false },
    ]);
    assert.deepEqual([note.data.length, note.data_bytes], [2 + 2 * 4096, stored[0].data.length]);
    assert.deepEqual([bare.decoding, bare.parameters, bare.topics, bare.data], ["none", [], [], "0x1234"]);
    assert.deepEqual(wide.parameters.map(({ value }) => Number(value)), COUNTING);
    assert.deepEqual([token.decoding, token.parameters[2].value], ["known", stored[4].param_3]);
  });

  await t.test("finds and pages what the table holds", assertSearchesAgreeWithTheTable);

  await t.test("does the same in a partition that lacks its indexes", async () => {
    const leaf = "events_31337_1000000";
    await db.query(`drop index ${leaf}_contract, ${leaf}_signature, ${leaf}_transaction`);
    await assertSearchesAgreeWithTheTable();
  });

  await t.test("stops a search that runs out of time, and goes on from there", async () => {
    // The policy makes these few rows as slow to read as a large partition.
    await db.query(`
      create role reader login; grant select on all tables in schema public to reader;
      alter table events_31337_1000000 enable row level security;
      create policy slowly on events_31337_1000000 using (pg_sleep(0.01) is not null)`);
    const slow = await apiOf(start(["serve", ...ANY_PORT, "--db", db.url.replace("postgres@", "reader@")]));
    const wanted = stored.at(-1);
    const query = { transaction: wanted.transaction_hash, limit: 1, order: "desc" };
    let page = await slow.get("/api/events", query);
    assert.deepEqual(page.events, []);
    assert.match(page.note, /ran out of time at block \d+/);
    while (page.events.length === 0) page = await slow.get("/api/events", { ...query, cursor: page.next });
    assert.equal(page.events[0].transaction_hash, wanted.transaction_hash);
  });
});
