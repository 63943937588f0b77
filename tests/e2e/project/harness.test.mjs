// The other tests mean little unless the made-up chains are valid and the comparison can fail.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Chain } from "../../support/mocks/chain.mjs";
import { bloomOf, headerHash, receiptsRoot } from "../../support/mocks/commitments.mjs";
import { assertEventsEqual } from "../../support/events-table.mjs";
import { eventLog, HOLDERS, TOKENS, TRANSFER } from "../../support/mocks/logs.mjs";
import { NEEDS_RECORDINGS, recordedBlocks } from "../../support/recordings.mjs";
import { setUp, tokenChain } from "../../support/rigs/rig.mjs";

test("the recipes for made-up blocks reproduce the commitments of real ones", NEEDS_RECORDINGS, () => {
  const blocks = recordedBlocks("blocks/ethereum").filter((_, index) => index % 5 === 0);
  assert.ok(blocks.some(({ receipts }) => receipts.length > 128));
  for (const { header, receipts, logs } of blocks) {
    assert.equal(headerHash(header), header.hash);
    assert.equal(bloomOf(logs), header.logsBloom);
    assert.equal(receiptsRoot(receipts), header.receiptsRoot);
  }
});

test("a made-up chain links across absent heights and after a reorg", () => {
  const chain = tokenChain({ absent: [11, 12] });
  const orphan = chain.at(20).header.hash;
  chain.reorg(15);
  assert.equal(chain.at(13).header.parentHash, chain.at(10).header.hash);
  assert.equal(chain.at(15).header.parentHash, chain.at(14).header.hash);
  assert.notEqual(chain.at(20).header.hash, orphan);
  assert.equal(chain.withHash(orphan), undefined);
});

test("a sparse chain serves ten million blocks and links those asked for together", () => {
  const transfer = eventLog(TOKENS[0], TRANSFER, [HOLDERS[0], HOLDERS[1], 5]);
  const chain = new Chain({ head: 10_000_000, sparse: true, logs: new Map([[7_000_000, [transfer]]]) });
  const hashes = chain.logsBetween(0, chain.head).map((log) => log.blockHash);
  assert.deepEqual(hashes, [chain.at(7_000_001).header.parentHash]);
});

test("the comparison with the chain notices a missing, an extra and an altered row", async (t) => {
  const { chain, db, index } = await setUp(t);
  await index(1, 10);
  const compare = (logs) => assertEventsEqual(db, chain.chainId, logs);
  const [first, ...rest] = chain.expectedLogs(1, 10);
  await compare([first, ...rest]);
  await assert.rejects(compare(chain.expectedLogs(1, 20)), /missing/);
  await assert.rejects(compare(rest), /not on the chain/);
  await assert.rejects(compare([{ ...first, data: "0x00" }, ...rest]), /data/);
});
