import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Chain } from "../../support/mocks/chain.mjs";
import { assertStatus } from "../../support/ethidx.mjs";
import { eventLog, HOLDERS, TOKENS } from "../../support/mocks/logs.mjs";
import { setUp } from "../../support/rigs/rig.mjs";

const FIRST_INDEXED = "Linked(address indexed a, address b)";
const SECOND_INDEXED = "Linked(address a, address indexed b)";
const OTHER = "Counted(uint256 n)";

const logs = [eventLog(TOKENS[0], FIRST_INDEXED, HOLDERS.slice(0, 2)), eventLog(TOKENS[1], OTHER, [7])];
const chain = () => new Chain({ logs: new Map([[3, logs]]) });

test("a corrected --event declaration supersedes the earlier one, whichever came first", async (t) => {
  const rig = await setUp(t, { chain: chain() });
  for (const declaration of [FIRST_INDEXED, SECOND_INDEXED, FIRST_INDEXED]) {
    await rig.index(1, 5, "--event", declaration);
    assert.equal(await rig.db.value("select param_1 from events"), HOLDERS[declaration === FIRST_INDEXED ? 0 : 1]);
  }
});

test("another contract's file of the same name is refused, and the first keeps its rows", async (t) => {
  const rig = await setUp(t, { chain: chain() });
  const [first, second] = [FIRST_INDEXED, OTHER].map((declaration, index) => {
    const folder = join(rig.folder.path, String(index));
    mkdirSync(folder);
    writeFileSync(join(folder, "abi.txt"), declaration);
    return ["--address", TOKENS[index], "--abi", join(folder, "abi.txt")];
  });
  await rig.index(1, 5, ...first);
  assert.match(assertStatus(await rig.run(["--from", 1, "--to", 5, ...second]), 2).stderr, /rename/);
  await rig.succeed(["redecode"]);
  assert.deepEqual(await rig.db.column("select decoding from events"), ["abi"]);
});
