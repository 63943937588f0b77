import assert from "node:assert/strict";
import { test } from "node:test";
import { assertStatus } from "../../support/ethidx.mjs";
import { APPROVAL, signatureOf, topicOf, TRANSFER } from "../../support/mocks/logs.mjs";
import { stallAt } from "../../support/mocks/manners.mjs";
import { setUp } from "../../support/rigs/rig.mjs";
import { hasRows } from "../../support/stored-state.mjs";
import { assertDecoded, assertUndecoded, farmChain, PLANTED, WATERED } from "../../support/unlisted-events.mjs";
import { gate, waitUntil } from "../../support/wait.mjs";

const chain = farmChain({ head: 700 });
const signatures = [PLANTED, WATERED].map(signatureOf);
const answersFor = (db, declaration) =>
  db.column("select signature from signatures where topic = $1", [topicOf(declaration)]);

test("a topic is looked up once across threads and runs", async (t) => {
  const rig = await setUp(t, { chain, signatures });
  await rig.index(1, 400, "--workers", 4);
  await rig.index(401, 600, "--workers", 4);
  for (const declaration of [PLANTED, WATERED]) {
    assert.equal(rig.fourByte.lookUps(topicOf(declaration)), 1);
    assert.deepEqual(await answersFor(rig.db, declaration), [signatureOf(declaration)]);
  }
  await assertDecoded(rig, PLANTED, /^guessed$/);
  await assertDecoded(rig, WATERED, /^inferred$/);
});

test("a topic that the library decodes is not looked up, unless the library is off", async (t) => {
  const rig = await setUp(t, { signatures: [TRANSFER, APPROVAL].map(signatureOf) });
  await rig.index(1, 30);
  assert.deepEqual(rig.fourByte.topicsAsked(), []);
  await assertDecoded(rig, TRANSFER, /^known$/);

  const bare = await setUp(t, { signatures: [TRANSFER, APPROVAL].map(signatureOf) });
  await bare.index(1, 30, "--library", "off");
  assert.equal(bare.fourByte.lookUps(topicOf(TRANSFER)), 1);
  await assertDecoded(bare, TRANSFER);
});

test("an answer that does not hash to the topic is neither used nor stored", async (t) => {
  const rig = await setUp(t, { chain, signatures });
  rig.fourByte.texts.set(topicOf(PLANTED), "Impostor(address,uint256)");
  await rig.index(1, 30);
  assert.ok(rig.fourByte.lookUps(topicOf(PLANTED)) > 0);
  await assertUndecoded(rig, PLANTED);
  await assertDecoded(rig, WATERED);
  assert.deepEqual((await answersFor(rig.db, PLANTED)).filter(Boolean), []);
});

test("a miss is remembered for a while, then asked about again", async (t) => {
  const rig = await setUp(t, { chain });
  await rig.index(1, 30);
  await rig.index(31, 60);
  assert.equal(rig.fourByte.lookUps(topicOf(PLANTED)), 1);
  assert.deepEqual(await answersFor(rig.db, PLANTED), [null]);
  await assertUndecoded(rig, PLANTED);

  await rig.db.query("update signatures set checked_at = checked_at - interval '1 year'");
  await rig.index(61, 90);
  assert.equal(rig.fourByte.lookUps(topicOf(PLANTED)), 2);
});

test("an outage stops nothing and is not remembered, and the next run decodes the rows", async (t) => {
  const rig = await setUp(t, { chain, signatures });
  rig.fourByte.down = true;
  await rig.index(1, 60);
  await rig.assertStored(1, 60);
  await assertUndecoded(rig, PLANTED);
  assert.deepEqual(await answersFor(rig.db, PLANTED), []);

  rig.fourByte.down = false;
  await rig.index(1, 60);
  await assertDecoded(rig, PLANTED);
  await assertDecoded(rig, WATERED);
});

test("rows stored during an outage are decoded when it ends in the same run", async (t) => {
  const stall = stallAt(590);
  const rig = await setUp(t, { chain, signatures, manners: stall });
  rig.fourByte.down = true;
  const run = rig.start(["--from", 1, "--to", 600]);
  await waitUntil("rows are stored", () => hasRows(rig.db));
  await assertUndecoded(rig, PLANTED);

  rig.fourByte.down = false;
  await waitUntil("the answer is stored", async () => (await answersFor(rig.db, PLANTED)).length);
  stall.release();
  assertStatus(await run.finished, 0);
  await rig.assertStored(1, 600);
  await assertDecoded(rig, PLANTED);
});

test("a slow answer does not hold rows back, and decodes them when it comes", async (t) => {
  const rig = await setUp(t, { chain, signatures });
  const answer = gate();
  rig.fourByte.beforeReply = () => answer.opened;
  const run = rig.start(["--from", 1, "--to", 100]);
  await waitUntil("rows are stored", () => hasRows(rig.db));
  answer.open();
  assertStatus(await run.finished, 0);
  await assertDecoded(rig, PLANTED);
  assert.equal(rig.fourByte.lookUps(topicOf(PLANTED)), 1);
});
