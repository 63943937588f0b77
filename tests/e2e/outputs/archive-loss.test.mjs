// An archive whose folder is not what the database last saw.
import assert from "node:assert/strict";
import { renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { assertComplaint, assertStatus, runEthidx } from "../../support/ethidx.mjs";
import { TOKENS } from "../../support/mocks/logs.mjs";
import { startNode } from "../../support/mocks/node.mjs";
import { archived, hourlyChain, logsOf, setUpHourly } from "../../support/rigs/archive-rig.mjs";
import { FOLLOWERS_AT_ONCE } from "../../support/rigs/follow-rig.mjs";
import { rpcFlags } from "../../support/rigs/pool-rig.mjs";

describe("an archive's folder", FOLLOWERS_AT_ONCE, () => {
  test("that is gone holds the rows back, even from a run that does not name it", async (t) => {
    const { index, run, lake, covered } = await setUpHourly(t);
    await index(1, 200, "--archive", lake);
    rmSync(lake, { recursive: true });
    assert.match((await index(1, 200, "--keep", "100h")).stderr, /1-100 are past --keep, and stay for the archive/);
    assertComplaint(await run(["drop", "--to", 60, "--yes"]), 1, /the archive has not had blocks 1-60/);
    assert.deepEqual(await covered(), [[1, 200]]);
  });

  test("that has lost removed rows is reported until it is back, and no more are removed", async (t) => {
    const { chain, index, run, succeed, node, lake, covered } = await setUpHourly(t);
    await index(1, 100, "--archive", lake, "--keep", "0h");
    await index(1, 100, "--archive", lake, "--keep", "0h");
    assert.match((await succeed(["status"])).stdout, /Archive .*: up to 100/);
    renameSync(lake, `${lake}.away`);
    const more = ["--from", 101, "--to", 150, "--archive", lake, "--keep", "0h", ...rpcFlags(node)];
    for (let round = 0; round < 2; round++) {
      assert.match(assertStatus(await run(more), 3).stderr, /blocks 1-100 were removed from the database, and their files are gone/);
      assert.deepEqual(await covered(), [[101, 150]]);
    }
    renameSync(`${lake}.away`, lake);
    await succeed(more);
    assert.deepEqual([await archived(lake), await covered()], [logsOf(chain, 1, 150), []]);
  });

  test("that has the blocks of a chain that was reset is reported", async (t) => {
    const { index, run, succeed, lake } = await setUpHourly(t);
    await index(1, 200, "--archive", lake);
    await succeed(["drop", "--chain", "anvil", "--yes"]);
    const node = await startNode(hourlyChain({ head: 60 }));
    t.after(() => node.close());
    assert.match(assertStatus(await run(["--from", 1, "--to", 60, "--archive", lake, ...rpcFlags(node)]), 3).stderr, /blocks 1-190 have changed.*chain was reset/);
  });

  test("that another database wrote is written again before any row is removed", async (t) => {
    const { chain, node, lake, folder } = await setUpHourly(t);
    // New clusters give their tables and streams the same numbers.
    for (const [name, ...flags] of [["one", "--address", TOKENS[0]], ["other", "--keep", "0h"]]) {
      const cluster = ["--data-dir", join(folder.path, name)];
      t.after(() => runEthidx(["sql", "--stop", ...cluster]));
      assertStatus(await runEthidx(["--from", 1, "--to", 100, "--archive", lake, ...flags, ...cluster, ...rpcFlags(node)]), 0);
    }
    assert.deepEqual(await archived(lake), logsOf(chain, 1, 100));
  });
});
