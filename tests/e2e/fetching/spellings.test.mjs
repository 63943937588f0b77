// Nodes that spell the usual values in other ways.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { Chain } from "../../support/mocks/chain.mjs";
import { assertStatus } from "../../support/ethidx.mjs";
import { levelsIn, setUpPool } from "../../support/rigs/lies-rig.mjs";
import { eventLog, HOLDERS, TOKENS, TRANSFER } from "../../support/mocks/logs.mjs";
import { quantity } from "../../support/mocks/rlp.mjs";
import { assertTransactionsStored } from "../../support/transactions-table.mjs";

const NOBODY = "0x" + "00".repeat(20);
const logs = (number) => [
  eventLog(TOKENS[0], TRANSFER, [NOBODY, HOLDERS[0], number]),
  { address: TOKENS[1], topics: [], data: "0x" },
  eventLog(TOKENS[0], TRANSFER, [HOLDERS[0], HOLDERS[1], 1]),
];
const chain = new Chain({ chainId: 987654, logs, bodies: true, head: 80 });

/** `change(key, value)` gives each value of every result. */
const respelling = (change) => ({
  respond: (_, honest) => JSON.parse(JSON.stringify(honest(), change)),
});
const isAddress = (key, value) => ["address", "from", "to", "miner"].includes(key) && value;
const inTopics = (change) => (key, value) => (key === "topics" ? change(value) : value);
const timeIn = (perSecond) => (key, value) =>
  /timestamp$/i.test(key) ? quantity(BigInt(value) * perSecond + perSecond - 1n) : value;

// A header's time is hashed as it is spelled, so these mock headers no longer hash.
const SPELLINGS = {
  "null topics": [inTopics((topics) => (topics.length ? topics : null))],
  "topics filled up with nulls": [inTopics((topics) => [0, 1, 2, 3].map((i) => topics[i] ?? null))],
  "topics without leading zeros": [inTopics((topics) => topics.map((one) => one.replace(/^0x0*/, "0x")))],
  "null for no data": [(key, value) => (key === "data" && value === "0x" ? null : value)],
  "addresses after xdc": [(key, value) => (isAddress(key, value) ? "xdc" + value.slice(2) : value)],
  "addresses after ronin:": [(key, value) => (isAddress(key, value) ? "ronin:" + value.slice(2) : value)],
  "a status that is true": [(key, value) => (key === "status" ? true : value)],
  "times in milliseconds": [timeIn(1000n), "checked"],
  "times in nanoseconds": [timeIn(10n ** 9n), "checked"],
};

describe("other spellings", { concurrency: 3 }, () => {
  for (const [name, [change, level = "receipts"]] of Object.entries(SPELLINGS)) {
    test(`${name}: both tasks store the usual form, at ${level}`, async (t) => {
      const rig = await setUpPool(t, { chain, manners: respelling(change) });
      await rig.index(1, 4, "--tasks", "events,transactions", "--library", "off");
      await rig.assertStored(1, 4);
      await assertTransactionsStored(rig, 1, 4);
      assert.deepEqual(await levelsIn(rig.db), [level]);
    });
  }

  test("an address that is too long is not cut to fit", async (t) => {
    const manners = respelling((key, value) => (key === "address" ? "0xab" + value.slice(2) : value));
    const rig = await setUpPool(t, { chain, manners });
    const result = await rig.run(["--from", 1, "--to", 1, "--give-up-after", 3, "--library", "off"]);
    assertStatus(result, 3);
    assert.equal(await rig.db.value("select count(*) from events"), 0);
  });
});
