import assert from "node:assert/strict";
import { test } from "node:test";
import { getAddress } from "ethers";
import { APPROVAL, HOLDERS, signatureOf, TOKENS, topicOf, TRANSFER, word } from "../../support/mocks/logs.mjs";
import { setUp, tokenChain } from "../../support/rigs/rig.mjs";
import { assertDecoded, farmChain, PLANTED } from "../../support/unlisted-events.mjs";

const chain = tokenChain();
const [token, otherToken] = TOKENS;
const [alice, bob] = HOLDERS;
const approvals = { topics: [topicOf(APPROVAL)] };

const CASES = {
  "an address in lower case": [["--address", token], { address: token }],
  "an address in upper case": [["--address", "0x" + token.slice(2).toUpperCase()], { address: token }],
  "an address with its checksum": [["--address", getAddress(token)], { address: token }],
  "either of two addresses": [
    ["--address", token, "--address", otherToken],
    { address: [token, otherToken] },
  ],
  "an event's declaration": [["--event", APPROVAL], approvals],
  "an event's signature": [["--event", signatureOf(APPROVAL)], approvals],
  "an event's topic": [["--event", topicOf(APPROVAL)], approvals],
  "an event's name in the library": [["--event", "Approval"], approvals],
  "the name of an event's view": [["--event", "erc20_approval"], approvals],
  "a topic given as an address": [["--topic1", alice], { topics: [null, word(alice)] }],
  "either of two topics": [
    ["--topic2", word(alice), "--topic2", bob],
    { topics: [null, null, [word(alice), word(bob)]] },
  ],
  "an address, an event and a topic together": [
    ["--address", token, "--event", TRANSFER, "--topic2", bob],
    { address: token, topics: [topicOf(TRANSFER), null, word(bob)] },
  ],
};

for (const [what, [flags, filter]] of Object.entries(CASES)) {
  test(`a run is narrowed to ${what}`, async (t) => {
    const { index, assertStored } = await setUp(t, { chain });
    await index(1, 100, ...flags);
    await assertStored(1, 100, filter);
  });
}

test("an event's name is looked up in --abi", async (t) => {
  const rig = await setUp(t, { chain: farmChain() });
  await rig.index(1, 20, "--abi", rig.folder.write("farm.txt", PLANTED), "--event", "TurnipPlanted");
  await rig.assertStored(1, 20, { topics: [topicOf(PLANTED)] });
});

test("a declaration given to --event also decodes its rows", async (t) => {
  const rig = await setUp(t, { chain: farmChain() });
  await rig.index(1, 20, "--event", PLANTED);
  await assertDecoded(rig, PLANTED, /^(abi|known)$/);
});

test("a filter has one stream however it is spelled, and the run prints its name", async (t) => {
  const { db, index } = await setUp(t, { chain });
  const { stdout, stderr } = await index(1, 20, "--address", token, "--address", otherToken);
  await index(21, 40, "--address", getAddress(otherToken), "--address", token);
  const [name, ...others] = await db.column("select name from streams");
  assert.deepEqual(others, []);
  assert.ok(name !== "all" && (stdout + stderr).includes(name), `${name} in ${stdout}${stderr}`);
});

test("--stream names the stream", async (t) => {
  const { db, index } = await setUp(t, { chain });
  await index(1, 20, "--address", token, "--stream", "gold");
  assert.deepEqual(await db.column("select distinct name from streams join coverage on stream_id = id"), [
    "gold",
  ]);
});
