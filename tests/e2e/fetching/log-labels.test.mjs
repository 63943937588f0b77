// No root covers a log's two indexes. They must be the same whichever call served the log.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { assertStatus } from "../../support/ethidx.mjs";
import { inEveryReceipt, inSearches, withoutReceipts } from "../../support/mocks/lies.mjs";
import { FILTERED, setUpPool, UNFILTERED } from "../../support/rigs/lies-rig.mjs";
import { editedChain, UNNAMED } from "../../support/mocks/odd-blocks.mjs";
import { madeUpHash } from "../../support/random.mjs";
import { quantity } from "../../support/mocks/rlp.mjs";

// Each transaction has two logs.
const restarted = (log) => ({ ...log, logIndex: quantity(log.logIndex % 2) });
const inReceipts = inEveryReceipt((receipt) => ({ ...receipt, logs: receipt.logs.map(restarted) }));
const capped = {
  respond: (call, honest) => inSearches((logs) => logs.slice(0, 2)).respond(call, () => inReceipts.respond(call, honest)),
};
const beyondList = inSearches((logs) => logs.map((log) => ({ ...log, transactionIndex: quantity(500 + Number(log.transactionIndex)) })));

const HABITS = {
  "receipts that count logs in each transaction": [inReceipts, UNFILTERED],
  "such receipts, read because a search is capped": [capped, FILTERED],
  "a search that counts logs in each transaction": [inSearches((logs) => logs.map(restarted)), FILTERED],
  "a search with transaction indexes beyond the block's": [beyondList, FILTERED],
};

describe("a log's indexes", { concurrency: 3 }, () => {
  for (const chainId of [1, UNNAMED]) {
    const chain = editedChain({ chainId });
    for (const [name, [manners, { flags, filter }]] of Object.entries(HABITS)) {
      test(`on chain ${chainId}, the true ones are stored from ${name}`, async (t) => {
        const rig = await setUpPool(t, { chain, manners });
        await rig.index(70, 75, ...flags, "--library", "off");
        await rig.assertStored(70, 75, filter);
        assert.equal((await rig.rpcOf(rig.node)).lies, 0);
      });
    }
  }

  test("where every call counts logs in each transaction, that is stored", async (t) => {
    const edit = ({ logs }) => logs.forEach((log) => Object.assign(log, restarted(log)));
    const rig = await setUpPool(t, { chain: editedChain({ edit }) });
    await rig.index(1, 5, ...FILTERED.flags, "--library", "off");
    await rig.assertStored(1, 5, FILTERED.filter);
    await rig.index(1, 5, "--library", "off");
    await rig.assertStored(1, 5);
  });

  test("on Ethereum, a log of a transaction that its header lacks is not stored", async (t) => {
    const relabelled = (logs) => logs.map((log) => ({ ...log, transactionHash: madeUpHash("none") }));
    const manners = withoutReceipts(inSearches(relabelled));
    const rig = await setUpPool(t, { chain: editedChain({ chainId: 1 }), manners });
    const result = await rig.run(["--from", 75, "--to", 75, "--give-up-after", 3, ...FILTERED.flags]);
    assertStatus(result, 3);
    assert.equal(await rig.db.value("select count(*) from events"), 0);
  });
});
