// Chains and logs that are valid but unusual.
import assert from "node:assert/strict";
import { test } from "node:test";
import { concat, MaxUint256 } from "ethers";
import { Chain } from "../../support/mocks/chain.mjs";
import { decodedEvents } from "../../support/events-table.mjs";
import { RpcError } from "../../support/mocks/honest-answers.mjs";
import { eventLog, HOLDERS, signatureOf, TOKENS, topicOf, TRANSFER, word } from "../../support/mocks/logs.mjs";
import { setUp, tokenChain } from "../../support/rigs/rig.mjs";
import { rangesIn } from "../../support/stored-state.mjs";

const [address] = TOKENS;
const transfer = eventLog(address, TRANSFER, [HOLDERS[0], HOLDERS[1], 5]);
const chainOf = (...logs) =>
  new Chain({
    logs: new Map([
      [4, [transfer]],
      [5, logs],
      [6, [transfer]],
    ]),
  });

// A filtered run fetches by other calls than an unfiltered one.
const RUNS = { unfiltered: [], filtered: TOKENS.flatMap((token) => ["--address", token]) };

const NULL_ROUND_MANNERS = {
  null: {},
  "an error": {
    respond(call, honest) {
      const result = honest();
      if (result !== null) return result;
      throw new RpcError(12, `requested epoch was a null round (${Number(call.params[0])})`);
    },
  },
};

for (const [kind, flags] of Object.entries(RUNS)) {
  for (const [answer, manners] of Object.entries(NULL_ROUND_MANNERS)) {
    test(`${kind}: heights with no block, answered with ${answer}, are covered`, async (t) => {
      const chain = tokenChain({ chainId: 314, absent: [10, 33, 34, 35, 60, 150, 151] });
      const { db, index, assertStored } = await setUp(t, { chain, manners });
      await index(10, 60, ...flags);
      await assertStored(10, 60);
      await index(61, 170, ...flags);
      await assertStored(10, 170);
      assert.deepEqual(await rangesIn(db, "coverage"), [[10, 170]]);
    });
  }

  test(`${kind}: logs without blockTimestamp get their block's time`, async (t) => {
    const { index, assertStored } = await setUp(t, { chain: tokenChain({ logTimestamps: false }) });
    await index(1, 100, ...flags);
    await assertStored(1, 100);
  });

  test(`${kind}: a logIndex near 2^32 is stored as it is`, async (t) => {
    const chain = chainOf(...["0xfffffffc", "0xfffffffd"].map((logIndex) => ({ ...transfer, logIndex })));
    const { index, assertStored } = await setUp(t, { chain });
    await index(1, 10, ...flags);
    await assertStored(1, 10);
  });
}

const NOTE = "TurnipNote(string text)";
const LIST = "TurnipList(uint256[][] rows)";
const raw = (declaration, ...words) => ({ address, topics: [topicOf(declaration)], data: concat(words) });

test("logs that do not decode are stored raw, and the others are decoded", async (t) => {
  const misfits = [
    raw(NOTE, word(32), word(MaxUint256)),
    raw(NOTE, word(32), word(2 ** 31)),
    raw(NOTE, word(MaxUint256)),
    raw(LIST, word(32), word(2 ** 40), word(0)),
    { ...transfer, data: "0x05" },
    { ...transfer, topics: [...transfer.topics, word(1)] },
    { address, topics: [], data: "0x" },
  ];
  const signatures = [NOTE, LIST].map(signatureOf);
  const { db, index, assertStored } = await setUp(t, { chain: chainOf(...misfits), signatures });
  await index(1, 10);
  await assertStored(1, 10);
  const outcomes = (await decodedEvents(db)).map(({ decoding, params }) => [decoding, params.length]);
  assert.deepEqual(outcomes, [["known", 3], ...misfits.map(() => ["none", 0]), ["known", 3]]);
});

test("NUL and invalid UTF-8 in a string become U+FFFD, and a megabyte of text is kept", async (t) => {
  const long = "turnip ".repeat(150_000);
  const notes = [raw(NOTE, word(32), word(4), "0x6100ff62".padEnd(66, "0")), eventLog(address, NOTE, [long])];
  const rig = await setUp(t, { chain: chainOf(...notes), signatures: [signatureOf(NOTE)] });
  await rig.index(5, 5);
  await rig.assertStored(5, 5);
  const [odd, large] = await rig.db.column("select param_1 from events order by log_index");
  assert.equal(odd, "a\ufffd\ufffdb");
  assert.ok(large === long);
});

test("a range with no logs at all is covered", async (t) => {
  const { db, index } = await setUp(t, { chain: new Chain() });
  await index(0, 100);
  assert.equal(await db.value("select count(*) from events"), 0);
  assert.deepEqual(await rangesIn(db, "coverage"), [[0, 100]]);
});
