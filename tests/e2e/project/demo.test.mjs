import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { BINARY, REPOSITORY } from "../../support/ethidx.mjs";
import { setUp } from "../../support/rigs/rig.mjs";
import { hasTable } from "../../support/stored-state.mjs";

test("the demo ignores the user's settings, decodes every event and repeats exactly", async (t) => {
  const { db, node, fourByte, folder } = await setUp(t);
  const env = {
    ...{ PATH: process.env.PATH, HOME: folder.path, ETHIDX_BIN: BINARY },
    ...{ POSTGRES_CONNECTION: db.url, ETH_RPC_URL: node.url, FOURBYTE_API_URL: fourByte.url },
  };
  const run = async (program, args, input) => {
    const running = promisify(execFile)(program, args, { env });
    running.child.stdin.end(input);
    return (await running).stdout;
  };
  const demo = () => run(process.execPath, [join(REPOSITORY, "demo/run.mjs"), folder.path]);
  const queriesOf = (output) => output.slice(output.indexOf("\n-- "));

  const shown = queriesOf(await demo());
  for (const name of ["Transfer", "Approval", "Swap", "Sync", "Mint"]) {
    assert.match(shown, new RegExp(`\\| ${name} +\\| known`));
  }
  assert.doesNotMatch(shown, /\| none|\(0 rows\)/);
  assert.equal(queriesOf(await demo()), shown);

  const howToQuery = shown.split("\n").find((line) => line.includes(" sql --data-dir "));
  assert.match(
    await run("sh", ["-c", howToQuery], "select 'last=' || max(to_block) from coverage;"),
    /last=105/,
  );
  assert.deepEqual([await hasTable(db, "events"), node.calls, fourByte.topicsAsked()], [false, [], []]);
});
