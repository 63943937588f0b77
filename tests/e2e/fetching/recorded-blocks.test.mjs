import assert from "node:assert/strict";
import { test } from "node:test";
import { assertEventsEqual } from "../../support/events-table.mjs";
import {
  consecutiveRanges,
  NEEDS_RECORDINGS,
  RECORDED_CHAINS,
  recordedBlocks,
  recordedChain,
} from "../../support/recordings.mjs";
import { setUp } from "../../support/rigs/rig.mjs";
import { rangesIn } from "../../support/stored-state.mjs";

for (const folder of [...RECORDED_CHAINS.map((name) => `blocks/${name}`), "blocks-logs-only/polygon"]) {
  test(`every block in ${folder} gives rows equal to the recording`, NEEDS_RECORDINGS, async (t) => {
    const blocks = recordedBlocks(folder);
    const { chain, db, index } = await setUp(t, { chain: recordedChain(blocks) });
    const ranges = consecutiveRanges(blocks);
    for (const [from, to] of ranges) await index(from, to, "--fourbyte", "off");

    const logs = blocks.flatMap(({ logs, header }) =>
      logs.map((log) => ({ ...log, blockTimestamp: header.timestamp })),
    );
    assert.ok(logs.length > 0);
    await assertEventsEqual(db, chain.chainId, logs);
    assert.deepEqual(await rangesIn(db, "coverage"), ranges);
  });
}
