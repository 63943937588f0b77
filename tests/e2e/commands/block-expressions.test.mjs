import assert from "node:assert/strict";
import { test } from "node:test";
import { Chain } from "../../support/mocks/chain.mjs";
import { setUp, tokenChain } from "../../support/rigs/rig.mjs";
import { rangesIn } from "../../support/stored-state.mjs";

const long = new Chain({ head: 19_000_000, sparse: true });
// A block an hour, so that block 24 is the first of 1 March and the head is the ninth of 8 March.
const hourly = tokenChain({ head: 200, genesisTime: Date.UTC(2024, 1, 29) / 1000, blockSeconds: 3600 });

const CASES = [
  [long, "18000000", "18_000_002", [18_000_000, 18_000_002]],
  [long, "18M", "0x112a881", [18_000_000, 18_000_001]],
  [hourly, "0", "0", [0, 0]],
  [hourly, "10", "+100", [10, 109]],
  [hourly, "latest-30", "latest", [170, 200]],
  [hourly, "100", "finalized", [100, 136]],
  [hourly, "finalized", "latest-60", [136, 140]],
  [hourly, "2024-03-01", "2024-03-02", [24, 71]],
  [hourly, "2024-03-08", "2024-03-08", [192, 200]],
];

for (const [chain, from, to, range] of CASES) {
  test(`--from ${from} --to ${to} is blocks ${range.join(" to ")}`, async (t) => {
    const { db, succeed } = await setUp(t, { chain });
    await succeed(["--from", from, "--to", to], { env: { TZ: "Pacific/Auckland" } });
    assert.deepEqual(await rangesIn(db, "coverage"), [range]);
  });
}
