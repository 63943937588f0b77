// Contracts whose events change, and contracts that give a well-known topic another layout.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { gunzipSync } from "node:zlib";
import { Chain } from "../../support/mocks/chain.mjs";
import { decodedEvents } from "../../support/events-table.mjs";
import { FAST, toml } from "../../support/rigs/follow-rig.mjs";
import { eventLog, HOLDERS, TOKENS } from "../../support/mocks/logs.mjs";
import { runScript } from "../../support/postgres.mjs";
import { writeProjection } from "../../support/projections.mjs";
import { setUp } from "../../support/rigs/rig.mjs";
import { viewsIn } from "../../support/views.mjs";
import { waitUntil } from "../../support/wait.mjs";

const [PROXY] = TOKENS;
const [ALICE, BOB] = HOLDERS;
const BEFORE = "Linked(address indexed source, address target)";
const AFTER = "Linked(address source, address indexed target)";
const RIGHT = ["abi", ALICE, BOB];
const outline = async (db) => (await decodedEvents(db)).map((row) => [row.decoding, ...row.params]);

/** Each of `events` is a declaration and its values, in a block of its own from 1 on. */
async function setUpProxy(t, events) {
  const logs = new Map(events.map(([event, ...values], i) => [i + 1, [eventLog(PROXY, event, values)]]));
  const rig = await setUp(t, { chain: new Chain({ logs, chainId: FAST.id, head: 30, finality: 20, blockSeconds: 1 }) });
  return { ...rig, abi: (name, ...lines) => ["--address", PROXY, "--abi", rig.folder.write(name, lines.join("\n"))] };
}

const setUpUpgrade = (t) => setUpProxy(t, [BEFORE, BEFORE, AFTER].map((event) => [event, ALICE, BOB]));

test("each stream's ABI decodes its own blocks, and an edit moves the border", async (t) => {
  const { db, folder, succeed } = await setUpUpgrade(t);
  const stream = (name, event, from, to) =>
    `[streams.${name}]\nfrom = ${from}\nto = ${to}\naddress = "${PROXY}"\nabi = "${folder.write(name, event)}"\n`;
  const config = (last, first) => [
    "--config",
    folder.write("ethidx.toml", stream("before", BEFORE, 1, last) + stream("after", AFTER, first, 5)),
  ];
  await succeed(config(1, 2));
  assert.deepEqual(await outline(db), [RIGHT, ["abi", BOB, ALICE], RIGHT]);
  await succeed(config(2, 2));
  assert.deepEqual(await db.column("select decoding from events order by block_number"), ["abi", "guessed", "abi"]);
  await succeed(["redecode", ...config(2, 3)]);
  assert.deepEqual(await outline(db), [RIGHT, RIGHT, RIGHT]);
  assert.deepEqual(await db.column("select block_number from decoded.before_linked order by 1"), [1, 2]);
});

test("a projection's file runs only for the logs that have its layout, and follows the border", async (t) => {
  const { db, folder, succeed } = await setUpUpgrade(t);
  const handler = (event) => `-- event: ${event}\ninsert into links values (event.block_number, event.source, event.target)`;
  const tables = "create table links (block bigint, source text, target text, primary key (block, source))";
  writeProjection(folder, "links", { "tables.sql": tables, "Before.sql": handler(BEFORE), "After.sql": handler(AFTER) });
  const stream = (event, from, to) => ({ from, to, address: PROXY, abi: folder.write(`from-${event === BEFORE}`, event) });
  async function run(border, to) {
    const streams = { before: stream(BEFORE, 1, border - 1), after: stream(AFTER, border, to) };
    const config = toml({ streams, projections: { links: { use: "links", streams: ["before", "after"] } } });
    return (await succeed(["--config", folder.write("ethidx.toml", config)])).stderr;
  }
  const links = async () => (await db.query("table links order by block")).map(Object.values);
  await run(2, 5);
  assert.deepEqual(await links(), [[1, ALICE, BOB], [2, BOB, ALICE], [3, ALICE, BOB]]);
  assert.match(await run(3, 5), /rebuilt/);
  assert.deepEqual(await links(), [1, 2, 3].map((block) => [block, ALICE, BOB]));
  assert.doesNotMatch(await run(3, 9), /rebuilt/);
});

test("runs add to the blocks of their ABIs, and redecode keeps them", async (t) => {
  const { db, abi, index, succeed } = await setUpUpgrade(t);
  await index(1, 1, ...abi("before", BEFORE));
  await index(3, 5, ...abi("after", AFTER));
  await index(2, 2, ...abi("before", BEFORE));
  await succeed(["redecode", ...abi("after", AFTER)]);
  assert.deepEqual(await outline(db), [RIGHT, RIGHT, RIGHT]);
});

test("an ABI from a later block takes over from a follower's", async (t) => {
  const { db, abi, index, start, succeed } = await setUpUpgrade(t);
  await succeed(["migrate"]);
  const follower = start(["--from", 1, ...abi("before", BEFORE)]);
  await waitUntil("the rows are stored", async () => (await outline(db)).length === 3);
  follower.kill("SIGTERM");
  await follower.finished;
  await index(3, 5, ...abi("after", AFTER));
  assert.deepEqual(await outline(db), [RIGHT, RIGHT, RIGHT]);
});

test("two layouts for the same blocks are a guess, in one file or two", async (t) => {
  const [one, two] = [await setUpUpgrade(t), await setUpUpgrade(t)];
  await one.index(1, 5, ...one.abi("both", BEFORE, AFTER));
  await two.index(1, 5, ...two.abi("before", BEFORE));
  await two.index(1, 5, ...two.abi("after", AFTER));
  for (const { db } of [one, two])
    assert.deepEqual(await db.column("select decoding from events"), ["guessed", "guessed", "guessed"]);
});

test("a rebuilt file leaves decoded the events that it lacks, with their views", async (t) => {
  const older = ["Gone(uint8 n)", "Grown(uint8 n)", "Marked(uint8 n)"];
  const newer = ["Grown(uint8 n, bool more)", "Marked(uint8 indexed n)"];
  const events = [[older[0], 1], [older[1], 2], [older[2], 3], [newer[0], 4, true], [newer[1], 5], [older[0], 6]];
  const { db, abi, index, succeed } = await setUpProxy(t, events);
  await index(1, 3, ...abi("pool.txt", ...older, "Unseen()"));
  await index(1, 5, ...abi("pool.txt", ...newer));
  await index(1, 6, ...abi("pool.txt", ...newer, "Added()"));
  await succeed(["redecode"]);
  assert.deepEqual(await outline(db), events.map(([, ...values]) => ["abi", ...values.map(String)]));
  const views = { added: [], gone: [1, 6], grown: [4], grown_2: [2], marked: [5], marked_2: [3] };
  assert.deepEqual(await viewsIn(db), Object.keys(views).map((name) => `pool_${name}`));
  for (const [name, blocks] of Object.entries(views))
    assert.deepEqual(await db.column(`select block_number from decoded.pool_${name} order by 1`), blocks, name);
});

test("the events that 0.1.0 forgot in a rebuilt file are decoded again", async (t) => {
  const { db, succeed } = await setUp(t);
  runScript(db, ["-f", "-"], gunzipSync(readFileSync(new URL("../../released/0.1.0.sql.gz", import.meta.url))));
  await db.query(`update abis set declaration_ids = '{}' where name = 'ping';
                  update events set decoding = 'none', declaration_id = null, param_2 = null where event_name = 'Ping'`);
  await succeed(["migrate"]);
  await succeed(["redecode"]);
  assert.deepEqual(await db.column("select note from decoded.ping_ping order by block_number"), ["señal"]);
});

test("a topic of the library is known only with values that suit its declaration", async (t) => {
  const [ether, time] = [10n ** 18n, 1_700_000_000];
  const swap = "Swap(address indexed a, address indexed b, uint256 c, uint256 d, uint256 e, uint256 f)";
  const cases = [
    ["known", "Transfer(address indexed from, address indexed to, uint256 value)", ALICE, BOB, ether],
    ["guessed", "Transfer(address indexed from, address to, uint256 indexed value)", ALICE, BOB, ether],
    ["known", "Deposit(address indexed user, uint256 indexed pid, uint256 amount)", ALICE, 3, ether],
    ["guessed", "Deposit(address indexed user, uint256 amount, uint256 indexed time)", ALICE, ether, time],
    ["guessed", "Withdraw(address indexed user, uint256 amount, uint256 indexed time)", ALICE, 5, time],
    ["known", swap, ALICE, BOB, ether, 0, 0, time],
    ["guessed", swap, ALICE, BOB, 1, 10n ** 25n, 5, time],
  ];
  const expected = cases.map(([decoding, , ...values]) => [decoding, ...values.map(String)]);
  const { db, index, succeed } = await setUpProxy(t, cases.map(([, ...event]) => event));
  await index(1, 10);
  assert.deepEqual(await outline(db), expected);

  await db.query("update events set decoding = 'known', param_2 = 'as 0.1.0 read it' where decoding = 'guessed'");
  await succeed(["redecode"]);
  assert.deepEqual(await outline(db), expected);
});
