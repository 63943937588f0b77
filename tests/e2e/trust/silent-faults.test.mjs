// Endpoints that answer 200 with logs missing or wrong.
import { describe, test } from "node:test";
import { FAULTS } from "../../support/rigs/lies-faults.mjs";
import { atLevel, FILTERED, UNFILTERED } from "../../support/rigs/lies-rig.mjs";
import { tryAlone, tryBesideHonest } from "../../support/rigs/lies-trials.mjs";

// Most of a hopeless run is waiting, so several go at once.
describe("silent faults", { concurrency: 6 }, () => {
  for (const [level, faults] of Object.entries(FAULTS)) {
    for (const [name, fault] of Object.entries(faults)) {
      const filtered = atLevel(level, FILTERED);
      const unfiltered = level === "receipts" ? UNFILTERED : atLevel(level, UNFILTERED);
      test(`${name}: a filtered run at ${level} stores no false coverage`, (t) =>
        tryAlone(t, fault, filtered));
      test(`${name}: an unfiltered run at ${level} stores no false coverage`, (t) =>
        tryAlone(t, fault, unfiltered));
      test(`${name}: beside an honest node, a filtered run at ${level} is whole`, (t) =>
        tryBesideHonest(t, fault, filtered));
      test(`${name}: beside an honest node, an unfiltered run is whole`, (t) =>
        tryBesideHonest(t, fault, UNFILTERED));
    }
  }
});
