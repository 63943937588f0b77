// Mistakes in a projection, events that it rejects, and history that it cannot get.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { ANY_PORT, apiOf, samplesOf } from "../../support/api.mjs";
import { assertStatus } from "../../support/ethidx.mjs";
import { FAST, fastChain, FROM_CONFIG, setUpFollower } from "../../support/rigs/follow-rig.mjs";
import { RpcError } from "../../support/mocks/honest-answers.mjs";
import { eventLog, HOLDERS, TOKENS, TRANSFER } from "../../support/mocks/logs.mjs";
import { setUpPool } from "../../support/rigs/pool-rig.mjs";
import { cursorsOf, statusOf, writeProjection } from "../../support/projections.mjs";
import { waitUntil } from "../../support/wait.mjs";

const NOTED = "Noted(uint256 indexed id, string text, bool urgent, uint8[] marks, uint256 projection)";
const NOTES = {
  "tables.sql": "create table notes (id numeric primary key,\n text text check (text <> 'bad'), urgent boolean, marks jsonb)",
  "Noted.sql": `-- event: ${NOTED}\ninsert into notes\nvalues (event.id + event.projection_2, event.text, event.urgent, event.marks);`,
};
const noted = (id, text) => eventLog(TOKENS[0], NOTED, [id, text, true, [1, 2], 0]);
const paid = eventLog(TOKENS[0], TRANSFER, [HOLDERS[0], HOLDERS[1], 1]);

async function setUp(t, chain) {
  const rig = await setUpPool(t, chain);
  const node = await rig.addNode();
  return { ...rig, node, index: (from, to, ...flags) => rig.run(["--from", from, "--to", to, "--rpc", node.url, ...flags]) };
}

describe("a projection's bad input", { concurrency: 2 }, () => {
  test("mistakes in the SQL are reported at the start, and change nothing", async (t) => {
    const { db, folder, node, index } = await setUp(t, fastChain());
    const handler = (sql) => ({ "Noted.sql": `-- event: ${NOTED}\n${sql}` });
    const tables = (sql) => ({ "tables.sql": `${NOTES["tables.sql"]}; ${sql}` });
    const MISTAKES = [
      [{ "tables.sql": "create tabel notes ()" }, /tables.sql, line 1: syntax error at or near "tabel"/],
      [tables("commit"), /tables.sql: .*transaction commands/],
      [tables("create table keyless (id int)"), /keyless needs a primary key/],
      [tables("create table counted (id serial primary key)"), /numbers of a sequence/],
      [tables("create table child (id numeric primary key references notes)"), /has a foreign key/],
      [tables("create table streams (id int primary key)"), /streams exists already/],
      [tables("create table public.elsewhere (id int primary key)"), /it writes elsewhere/],
      [{ "functions.sql": "create function" }, /functions.sql, line 1: syntax error/],
      [{ "functions.sql": "create table extra (id int primary key)" }, /functions.sql: it may create only functions/],
      [handler("insert into notes values (event.idd)"), /Noted.sql, line 2: .*event has no column idd, did you mean "id"/],
      [handler("insert into notes values (event.urgent)"), /Noted.sql, line 2: column "id" is of type numeric/],
      [handler("insert into notes values (1) on conflict (text) do nothing"), /Noted.sql: there is no unique/],
      [handler("delete from rpcs"), /Noted.sql: it writes rpcs/],
      [{ "Noted.sql": "-- event: Noted(uint257 id)" }, /Noted.sql: .*uint257/],
      [{ "Tranfser.sql": "select 1" }, /Tranfser.sql: no event .* did you mean Transfer/],
      [{ "Transfer.sql": "select 1" }, /different events are named Transfer; choose one/],
    ];
    for (const [number, [files, cause]] of MISTAKES.entries()) {
      const path = writeProjection(folder, `notes${number}`, { ...NOTES, ...files });
      assert.match(assertStatus(await index(1, 9, "--projection", path), 2).stderr, cause);
    }
    const notes = writeProjection(folder, "notes", NOTES);
    for (const [flags, cause] of [
      [["--projection", "erc-20"], /did you mean erc20/],
      [["--projection", folder.path], /has no tables.sql/],
      [["--projection", notes, "--event", TRANSFER], /let none of its events through/],
      [["--projection", "erc20", "--topic1", HOLDERS[0]], /leaves out some transfers/],
    ]) {
      assert.match(assertStatus(await index(1, 9, ...flags), 2).stderr, cause);
    }
    assert.deepEqual(node.fetches().filter(({ blocks }) => blocks[1] - blocks[0] > 1), []);
    assert.deepEqual(await db.query("table projections"), []);
    assert.equal(await db.value("select coalesce(to_regclass('notes'), to_regclass('public.elsewhere'))"), null);

    assertStatus(await index(1, 9, "--projection", notes), 0);
    const rival = await index(1, 9, "--projection", writeProjection(folder, "rival", NOTES));
    assert.match(assertStatus(rival, 2).stderr, /notes belongs to the projection notes/);
    const unsure = await index(1, 9, "--projection", "erc20", "--address", TOKENS[0]);
    assert.match(assertStatus(unsure, 0).stderr, /no endpoint can tell whether a token is older/);
  });

  test("mistakes in a section name its line", async (t) => {
    const { writeConfig, run, node } = await setUpFollower(t);
    const chains = { [FAST.name]: { rpc: [node.url] }, bsc: { rpc: [node.url] } };
    const streams = { a: { chain: FAST.name, from: 1 }, b: { chain: "bsc", from: 1 } };
    for (const [holders, cause] of [
      [{ streams: ["a"] }, /give it `use`/],
      [{ use: "erc20", stream: "a" }, /did you mean 'streams'/],
      [{ use: "erc20", streams: ["c"] }, /has no \[streams.c\]/],
      [{ use: "erc20", streams: ["a", "b"] }, /must be of one chain/],
    ]) {
      const config = writeConfig({ chains, streams, projections: { holders } });
      const { stderr } = assertStatus(await run(["--config", config], FROM_CONFIG), 2);
      assert.match(stderr, /ethidx.toml:\d+/);
      assert.match(stderr, cause);
    }
  });

  test("odd text is stored, and a file saved with a BOM and CRLF is the same SQL", async (t) => {
    const logs = new Map([[2, [noted(2n ** 256n - 1n, "a\0'; drop table notes; --\\")]]]);
    const { db, folder, index } = await setUp(t, fastChain({ logs }));
    const flags = ["--projection", writeProjection(folder, "it's $$ notes", NOTES)];
    assertStatus(await index(1, 9, ...flags), 0);
    assert.deepEqual(await db.query("table notes"), [
      { id: String(2n ** 256n - 1n), text: "a\ufffd'; drop table notes; --\\", urgent: true, marks: ["1", "2"] },
    ]);
    for (const [file, sql] of Object.entries(NOTES))
      folder.write(`it's $$ notes/${file}`, `\ufeff${sql}\n\n`.replaceAll("\n", "\r\n"));
    assert.match(assertStatus(await index(1, 9, ...flags), 0).stdout, /after 0 events/);
  });

  test("the SQL keeps its keys' names, and sees UTC whatever the session's time zone", async (t) => {
    const { db, folder, run, node } = await setUp(t, fastChain({ logs: new Map([[2, [noted(1, "a"), noted(2, "b")]]]) }));
    const zones = writeProjection(folder, "zones", {
      "tables.sql": "create table zones (zone text constraint one_each primary key, seen int)",
      "Noted.sql": `-- event: ${NOTED}
        insert into zones values (current_setting('TimeZone'), 1) on conflict on constraint one_each do update set seen = 2`,
    });
    assertStatus(await run(["--from", 1, "--to", 9, "--rpc", node.url, "--projection", zones], { env: { PGTZ: "Asia/Tokyo" } }), 0);
    assert.deepEqual(await db.query("table zones"), [{ zone: "UTC", seen: 2 }]);
  });

  test("a projection whose stream is edited without it says so", async (t) => {
    const { db, node, run, writeConfig } = await setUpFollower(t);
    const index = async (address, projections) => {
      const streams = { tokens: { chain: FAST.name, from: 1, to: 9, address } };
      const config = writeConfig({ chains: { [FAST.name]: { rpc: [node.url] } }, streams, projections });
      assertStatus(await run(["--config", config], FROM_CONFIG), 0);
    };
    await index([TOKENS[0]], { holders: { use: "erc20", streams: ["tokens"], partial: true } });
    await index(TOKENS, {});
    const { state, reason } = await statusOf(db, "holders");
    assert.equal(state, "blocked");
    assert.match(reason, /the stream tokens\S* was edited/);
  });

  test("a rejected event stops its projection alone, before its block, until the SQL is mended", async (t) => {
    const logs = (number) => [paid, noted(2 * number, "good"), noted(2 * number + 1, number === 23 ? "bad" : "good"), paid];
    const rig = await setUp(t, fastChain({ logs }));
    const { db, folder } = rig;
    const flags = ["--projection", writeProjection(folder, "notes", NOTES), "--projection", "erc20", "--partial"];
    const cause = /Noted.sql rejects the Noted at log 2 of block 23 \(transaction 0x\w{64}\): .*notes_text_check/;
    assert.match(assertStatus(await rig.index(1, 60, ...flags), 1).stderr, cause);
    assert.deepEqual([await cursorsOf(db, "notes"), await cursorsOf(db, "erc20")], [{ all: 22 }, { all: 60 }]);
    assert.equal(await db.value("select max(id) from notes"), "45");
    assert.match(assertStatus(await rig.run(["status"]), 0).stdout, cause);

    const api = await apiOf(rig.start(["--from", 1, "--rpc", rig.node.url, ...flags, ...ANY_PORT]));
    const { state, reason, cursors } = (await api.chain()).projections.find(({ name }) => name === "notes");
    assert.deepEqual([state, cursors], ["failed", [{ stream: "all", seqno: 22, unit: "block" }]]);
    assert.match(reason, cause);
    const { reasons } = await api.expect(503, "GET", "/readyz");
    assert.match(reasons.join(), /the projection notes has stopped at an error/);
    const metrics = await api.expect(200, "GET", "/metrics");
    assert.deepEqual(samplesOf(metrics, "projection_state", 'projection="notes",state="failed"'), [1]);
    assert.deepEqual(samplesOf(metrics, "stuck_projections"), [1]);
    assert.deepEqual(samplesOf(metrics, "projection_lag_blocks", 'projection="notes"'), [38]);

    folder.write("notes/tables.sql", NOTES["tables.sql"].replace("bad", "worse"));
    await waitUntil("it is rebuilt", async () => (await cursorsOf(db, "notes")).all === 60);
    assert.equal(await db.value("select count(*) from notes"), 120);
  });

  test("history that no endpoint holds is named with its remedy, which works", async (t) => {
    const rig = await setUp(t, fastChain({ head: 120 }));
    rig.node.manners.respond = (call, honest) => {
      if (call.blocks?.[0] < 20) throw new RpcError(4444, "pruned history unavailable");
      return honest();
    };
    const flags = ["--projection", "erc20", "--partial", "--address", TOKENS[0]];
    const cause = /no endpoint holds blocks 1-19 of the stream \S+; name an archive node, or start the stream after them/;
    assert.match(assertStatus(await rig.index(1, 40, ...flags), 3).stderr, cause);
    assert.match(assertStatus(await rig.run(["status"]), 0).stdout, cause);
    const api = await apiOf(rig.start(["serve", ...ANY_PORT]));
    assert.match((await api.expect(503, "GET", "/readyz")).reasons.join(), cause);

    assertStatus(await rig.index(20, 40, ...flags), 0);
    const { stderr } = assertStatus(await rig.index(50, 60, ...flags), 3);
    assert.match(stderr, /is at block 40: no run has asked for blocks 41-49/);
    assertStatus(await rig.index(41, 49, ...flags), 0);
    assert.equal((await statusOf(rig.db, "erc20")).applied_block, 60);

    // Once the older blocks are stored, a rebuild starts there.
    assert.match(assertStatus(await rig.run(["retry", "--rpc", (await rig.addNode()).url]), 0).stdout, /erc20: at block 60/);
    const all = (await rig.db.value("select count(*) from events where event_name = 'Transfer'")).toString();
    assert.match(assertStatus(await rig.run(["rebuild", "erc20"]), 0).stdout, new RegExp(`after ${all} events`));
  });
});
