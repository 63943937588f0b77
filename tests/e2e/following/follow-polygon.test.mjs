// Five reorgs that were recorded at Polygon's tip.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { FOLLOWERS_AT_ONCE, setUpFollower } from "../../support/rigs/follow-rig.mjs";
import { RecordedTip, recordedSightings } from "../../support/recorded-tip.mjs";
import { NEEDS_RECORDINGS } from "../../support/recordings.mjs";

// By the first block of a recording. The first sight of 13522239 is canonical, and its orphan comes second.
const REWRITES = {
  13522175: [[13522194, 13522194]],
  13522239: [
    [13522239, 13522239],
    [13522239, 13522239],
  ],
  13522908: [
    [13522944, 13522946],
    [13522952, 13522954],
    [13522959, 13522959],
  ],
};

describe("Polygon's recorded reorgs", { ...FOLLOWERS_AT_ONCE, ...NEEDS_RECORDINGS }, () => {
  for (const [first, rewrites] of Object.entries(REWRITES)) {
    test(`the recording from ${first} leaves exactly the canonical rows`, async (t) => {
      const from = Number(first);
      const sightings = recordedSightings(from);
      const chain = new RecordedTip(sightings);
      const { follow, caughtUp, assertCaughtUp, changes, stop } = await setUpFollower(t, {
        chain,
        manners: chain.manners,
      });
      const run = follow("--from", from);
      await caughtUp({ from });
      for (const block of sightings) {
        if (chain.holds(block)) continue;
        // Each fork is stored whole before it is given up.
        if (block.header.parentHash !== chain.at(chain.head).header.hash) await caughtUp({ from });
        chain.adopt(block);
      }
      await caughtUp({ from });
      await stop(run);

      const canonical = sightings.filter((block) => block.canonical).sort((a, b) => a.number - b.number);
      const dated = ({ header, logs }) => logs.map((log) => ({ ...log, blockTimestamp: header.timestamp }));
      await assertCaughtUp({ from, to: canonical.at(-1).number, logs: canonical.flatMap(dated) });
      assert.deepEqual(await changes(), rewrites);
    });
  }
});
