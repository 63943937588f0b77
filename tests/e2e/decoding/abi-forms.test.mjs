// ABIs, events and addresses in the forms that other tools and chains give them.
import assert from "node:assert/strict";
import { test } from "node:test";
import { id } from "ethers";
import { Chain } from "../../support/mocks/chain.mjs";
import { assertComplaint } from "../../support/ethidx.mjs";
import { decodedEvents } from "../../support/events-table.mjs";
import { FAST } from "../../support/rigs/follow-rig.mjs";
import { eventLog, fragmentOf, HOLDERS, TOKENS, TRANSFER, word } from "../../support/mocks/logs.mjs";
import { madeUpAddress } from "../../support/random.mjs";
import { setUp } from "../../support/rigs/rig.mjs";
import { assertDecoded, farmChain, PLANTED, WATERED } from "../../support/unlisted-events.mjs";
import { viewsIn } from "../../support/views.mjs";
import { waitUntil } from "../../support/wait.mjs";

const [CONTRACT] = TOKENS;
const [ALICE] = HOLDERS;
const chainOf = (logs, options) => new Chain({ logs: new Map([[3, logs]]), ...options });
const outline = async (db) => (await decodedEvents(db)).map((row) => [row.decoding, ...row.params]);
const entryOf = (declaration) => JSON.parse(fragmentOf(declaration).format("json"));
const artifact = (events, more) => JSON.stringify({ abi: events.map(entryOf), ...more });

test("a TypeScript constant decodes, and a subgraph's signature selects and decodes", async (t) => {
  const rig = await setUp(t, { chain: farmChain() });
  const module = `export const farmAbi = [
    { type: 'event', name: 'TurnipWatered', inputs: [{ name: 'weather', type: 'string' }, { type: 'uint32' },] },
  ] as const;`;
  await rig.index(1, 5, "--event", "TurnipWatered", "--abi", rig.folder.write("Farm.ts", module));
  assert.deepEqual(await viewsIn(rig.db), ["farm_turnip_watered"]);
  await rig.index(1, 5, "--event", "TurnipPlanted(indexed address,uint256)");
  await rig.assertStored(1, 5);
  for (const event of [PLANTED, WATERED]) await assertDecoded(rig, event, /^abi$/);
});

test("a build folder is one ABI of its contracts, without tests and build records", async (t) => {
  const rig = await setUp(t, { chain: farmChain() });
  const mistaken = "TurnipPlanted(address farmer, uint256 indexed seeds)";
  const ofForgeStd = { metadata: { settings: { compilationTarget: { "lib/forge-std/src/Test.sol": "Test" } } } };
  const files = {
    "Farm.sol/Farm.json": artifact([PLANTED]),
    "Farm.sol/Farm.dbg.json": '{"buildInfo": "../build-info/1.json"}',
    "IFarm.sol/IFarm.json": artifact([PLANTED]),
    "deep/Can.sol/Can.json": artifact([WATERED]),
    "Math.sol/Math.json": artifact([]),
    "Farm.t.sol/FarmTest.json": artifact([mistaken]),
    "Test.sol/Test.json": artifact(["log(string)"], ofForgeStd),
    "build-info/1.json": artifact([mistaken]),
    "cache.json": '{"files": {}}',
    "notes.md": "Built on Monday",
  };
  for (const [name, content] of Object.entries(files)) rig.folder.write(`out/${name}`, content);
  await rig.index(1, 5, "--abi", `${rig.folder.path}/out/`);
  for (const event of [PLANTED, WATERED]) await assertDecoded(rig, event, /^abi$/);
  assert.deepEqual(await viewsIn(rig.db), ["out_turnip_planted", "out_turnip_watered"]);

  const runWith = (path) => rig.run(["--from", 1, "--to", 5, "--abi", `${rig.folder.path}/${path}`]);
  assertComplaint(await runWith("out/Math.sol"), 2, /Math\.sol declares an event/);
  rig.folder.write("out/Cut.sol/Cut.json", '{"abi": [');
  assertComplaint(await runWith("out"), 2, /Cut\.json: line 1.*broken JSON/);
});

test("a follower takes up a contract that is built into its folder", async (t) => {
  const rig = await setUp(t, { chain: farmChain({ chainId: FAST.id, head: 30, finality: 20, blockSeconds: 1 }) });
  await rig.succeed(["migrate"]);
  rig.folder.write("artifacts/contracts/Farm.sol/Farm.json", artifact([PLANTED]));
  rig.start(["--from", 1, "--abi", `${rig.folder.path}/artifacts`]);
  const decoded = (rows) => async () => (await rig.db.value("select count(*) from events where decoding = 'abi'")) === rows;
  await waitUntil("the first event is decoded", decoded(30));
  rig.folder.write("artifacts/contracts/Can.sol/Can.json", artifact([WATERED]));
  await waitUntil("the second is too", decoded(60));
});

test("a library's event is found whether its compiler hashed the types' names or not", async (t) => {
  const signatures = ["Placed(IERC20,Book.Side)", "Placed(address,uint8)"];
  const logs = signatures.map((text) => ({ address: CONTRACT, topics: [id(text), word(ALICE)], data: word(1) }));
  const { db, index } = await setUp(t, { chain: chainOf(logs) });
  const { stderr } = await index(1, 5, "--event", "Placed(IERC20 indexed token, Book.Side side)");
  assert.match(stderr, /Book\.Side is taken for an enum/);
  assert.deepEqual(await outline(db), signatures.map(() => ["abi", ALICE, "1"]));
});

test("an anonymous event needs no final padding", async (t) => {
  const note = "Noted(address indexed who, bytes text) anonymous";
  const log = { address: CONTRACT, topics: [word(ALICE)], data: word(32) + word(3).slice(2) + "abcdef" };
  const { db, folder, index } = await setUp(t, { chain: chainOf([log]) });
  await index(1, 5, "--address", CONTRACT, "--abi", folder.write("note.txt", note));
  assert.deepEqual(await outline(db), [["abi", ALICE, "0xabcdef"]]);
});

test("an address may carry the checksum of its own chain, and of no other", async (t) => {
  const summedFor = (chainId) => {
    const hash = id(chainId + CONTRACT);
    return CONTRACT.replace(/[a-f]/g, (letter, at) => (hash[at] >= "8" ? letter.toUpperCase() : letter));
  };
  const logs = [eventLog(CONTRACT, TRANSFER, [ALICE, ALICE, 1])];
  const rootstock = await setUp(t, { chain: chainOf(logs, { chainId: 30 }) });
  const runWith = (...flags) => rootstock.run(["--from", 1, "--to", 5, "--address", ...flags]);
  assertComplaint(await runWith(summedFor(31)), 2, /checksum of another chain/);
  assertComplaint(await runWith(summedFor(31), "--chain", 30), 2, /wrong checksum/);
  await rootstock.index(1, 5, "--address", summedFor(30));
  await rootstock.assertStored(1, 5);

  const other = await setUp(t, { chain: chainOf(logs, { chainId: 33 }) });
  await other.index(1, 5, "--chain", 33, "--address", summedFor(33));
  await other.assertStored(1, 5);
});

test("a factory's child may be a field of a struct, of fixed size or not", async (t) => {
  const fixed = "Fixed(uint8 indexed n, uint8[2] pair, (address asset, (bool on, address feed) inner) terms)";
  const sized = "Sized(string memo, (string name, uint8[2] pair, (bytes key, address feed) inner) terms, uint8 indexed n)";
  const [first, second, stranger] = ["first", "second", "stranger"].map((name) => madeUpAddress(name));
  const broken = (offset) => ({
    ...eventLog(CONTRACT, sized, ["", ["", [0, 0], ["0x", stranger]], 0]),
    data: word(0) + word(offset).slice(2) + word(stranger).slice(2),
  });
  const logs = [
    eventLog(CONTRACT, fixed, [1, [2, 3], [stranger, [true, first]]]),
    eventLog(CONTRACT, sized, ["x".repeat(40), ["name", [2, 3], ["0x01", second]], 1]),
    ...[64n, 2n ** 32n - 1n, 2n ** 255n].map(broken),
    ...[first, second, stranger].map((token) => eventLog(token, TRANSFER, [ALICE, ALICE, 1])),
  ];
  const rig = await setUp(t, { chain: chainOf(logs) });
  const config = (parameter) => [
    "--config",
    rig.folder.write(
      "ethidx.toml",
      `[streams.feeds]
       factory = { address = "${CONTRACT}", event = ["${fixed}", "${sized}"], parameter = "${parameter}" }`,
    ),
  ];
  assertComplaint(await rig.run(["--from", 1, "--to", 5, ...config("terms.inner.fed")]), 2, /terms\.inner\.feed/);
  await rig.index(1, 5, ...config("terms.inner.feed"));
  assert.deepEqual(await rig.db.column("select address from factory_children order by 1"), [first, second].sort());
  await rig.assertStored(1, 5, { address: [CONTRACT, first, second] });
});
