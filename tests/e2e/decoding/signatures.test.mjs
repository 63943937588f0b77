import assert from "node:assert/strict";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { fragmentOf, signatureOf } from "../../support/mocks/logs.mjs";
import { setUp } from "../../support/rigs/rig.mjs";
import { rangesIn } from "../../support/stored-state.mjs";
import { assertDecoded, assertUndecoded, farmChain, PLANTED, WATERED } from "../../support/unlisted-events.mjs";

const chain = farmChain();
const NO_4BYTE = ["--fourbyte", "off"];

const IMPORTS = {
  "text signatures": ["list.txt", `Other(uint8)\r\n\r\n${signatureOf(PLANTED)}\r\n`, /^guessed$/],
  "gzipped signatures": ["list.txt.gz", gzipSync(signatureOf(PLANTED) + "\n"), /^guessed$/],
  declarations: ["list.txt", PLANTED + "\n", /^known$/],
  "ABI JSON": ["farm.json", `[${fragmentOf(PLANTED).format("json")}]`, /^known$/],
};

for (const [what, [name, content, decoding]] of Object.entries(IMPORTS)) {
  test(`imported ${what} decode a later run`, async (t) => {
    const rig = await setUp(t, { chain });
    await rig.succeed(["migrate"]);
    await rig.succeed(["signatures", "import", rig.folder.write(name, content)]);
    await rig.index(1, 20, ...NO_4BYTE);
    await assertDecoded(rig, PLANTED, decoding);
    await assertUndecoded(rig, WATERED);
  });
}

test("redecode upgrades rows with no RPC call, keeps their bytes and records the change", async (t) => {
  const rig = await setUp(t, { chain });
  await rig.index(1, 50);
  await assertUndecoded(rig, PLANTED);
  rig.node.calls.length = 0;

  await rig.succeed(["signatures", "import", rig.folder.write("bare.txt", signatureOf(PLANTED))]);
  await rig.succeed(["redecode"]);
  await assertDecoded(rig, PLANTED, /^guessed$/);
  await assertUndecoded(rig, WATERED);
  assert.deepEqual(await rangesIn(rig.db, "changes where kind = 'redecode'"), [[1, 50]]);

  await rig.succeed(["signatures", "import", rig.folder.write("declared.txt", PLANTED)]);
  await rig.succeed(["redecode"]);
  await assertDecoded(rig, PLANTED, /^known$/);
  await rig.assertStored(1, 50);
  assert.deepEqual(rig.node.calls, []);
});

test("redecode with nothing new rewrites nothing", async (t) => {
  const { db, index, succeed } = await setUp(t);
  await index(1, 50);
  const versions = () => db.column("select distinct xmin::text from events order by 1");
  const before = await versions();
  await succeed(["redecode"]);
  assert.deepEqual(await versions(), before);
  assert.deepEqual(await db.query("select * from changes"), []);
});
