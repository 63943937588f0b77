// Triggers that have cost other indexers rows, each named after its public report.
import assert from "node:assert/strict";
import { test } from "node:test";
import { atLevel, FILTERED, knownChain, setUpPool, UNFILTERED } from "../../support/rigs/lies-rig.mjs";
import { tryAlone, tryBesideHonest } from "../../support/rigs/lies-trials.mjs";
import { balanced, claimingHead, inAllLogs, inSearches, lagging } from "../../support/mocks/lies.mjs";
import { eventLog, HOLDERS, signatureOf, TOKENS, TRANSFER, word } from "../../support/mocks/logs.mjs";

const RUNS = { filtered: FILTERED, unfiltered: UNFILTERED };
const transfer = (value) => eventLog(TOKENS[0], TRANSFER, [HOLDERS[0], HOLDERS[1], value]);
const chainWith = (number, ...logs) => knownChain({ logs: new Map([[number, logs]]) });

/** The first few requests for that block's logs reach a node whose head is `head`. */
function laggingAtFirst(chain, head, number) {
  let left = 2;
  const fetchesIt = ({ blocks }) => blocks?.[0] <= number && number <= blocks[1];
  return balanced(chain, lagging(chain, head), (calls) => calls.some(fetchesIt) && left-- > 0);
}

for (const [kind, run] of Object.entries(RUNS)) {
  const { flags, filter } = run;

  test(`${kind}: logs from a node 20 blocks behind the head lose nothing (go-ethereum 24078)`, async (t) => {
    const chain = knownChain();
    const rig = await setUpPool(t, { chain, manners: laggingAtFirst(chain, 180, 190) });
    await rig.index(170, "latest", ...flags);
    await rig.assertStored(170, 200, filter);
  });

  test(`${kind}: coverage stops at the last block that a node is shown to have (go-ethereum 24078)`, (t) =>
    tryAlone(t, { range: [170, 200], manners: (chain) => claimingHead(lagging(chain, 180)) }, run));

  test(`${kind}: [] from a node that lacks the block is not taken for no events (subql 1999)`, async (t) => {
    const chain = chainWith(200, transfer(1));
    const rig = await setUpPool(t, { chain, manners: laggingAtFirst(chain, 199, 200) });
    await rig.index(200, 200, ...flags);
    await rig.assertStored(200, 200, filter);
  });

  test(`${kind}: one event twice in a transaction gives two rows (celo-mondo 506)`, async (t) => {
    const { db, index, assertStored } = await setUpPool(t, { chain: chainWith(5, transfer(1), transfer(1)) });
    await index(1, 10, ...flags);
    await assertStored(1, 10, filter);
    assert.deepEqual(await db.column("select count(*) from events group by transaction_hash, data"), [2]);
  });

  test(`${kind}: a log dated 0x0 gets its header's time (l2beat 11842)`, async (t) => {
    const manners = inAllLogs((logs) => logs.map((log) => ({ ...log, blockTimestamp: "0x0" })));
    const { index, assertStored } = await setUpPool(t, { manners });
    await index(100, 160, ...flags);
    await assertStored(100, 160, filter);
  });

  test(`${kind}: a NUL in a string that goes to jsonb is stored (hyperindex 1195)`, async (t) => {
    const wide = `TurnipWide(${"uint8,".repeat(20)}string)`;
    const log = eventLog(TOKENS[0], wide, [...Array(20).fill(1), "a\0b"]);
    const rig = await setUpPool(t, {
      chain: chainWith(5, log, transfer(1)),
      signatures: [signatureOf(wide)],
    });
    await rig.index(1, 10, ...flags);
    await rig.assertStored(1, 10, filter);
    const extras = await rig.db.column("select extra_params from events order by log_index");
    assert.deepEqual(extras, [["a\ufffdb"], null]);
  });
}

const withoutSecond = (logs) => logs.filter((log) => log.data !== word(2));
const twoLogs = { chain: () => chainWith(5, transfer(1), transfer(2)), range: [1, 10], at: 5 };

for (const [kind, run] of Object.entries({ ...RUNS, filtered: atLevel("receipts", FILTERED) })) {
  test(`${kind}: a log that a search leaves out is taken from the receipts (hyperindex 1498)`, (t) =>
    tryAlone(t, { ...twoLogs, manners: () => inSearches(withoutSecond), recovers: true }, run));

  test(`${kind}: a log that the receipts lack too is taken from another node (hyperindex 1498)`, (t) =>
    tryBesideHonest(t, { ...twoLogs, manners: () => inAllLogs(withoutSecond) }, run));
}
