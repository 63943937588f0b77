import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { test } from "node:test";
import { Chain } from "../../support/mocks/chain.mjs";
import { assertComplaint, assertStatus, BINARY } from "../../support/ethidx.mjs";
import { matches } from "../../support/mocks/honest-answers.mjs";
import { APPROVAL, eventLog, HOLDERS, TOKENS, topicOf, TRANSFER, word } from "../../support/mocks/logs.mjs";
import { postgresProgram } from "../../support/postgres.mjs";
import { setUp, tokenChain } from "../../support/rigs/rig.mjs";
import { holdOpen } from "../../support/views.mjs";
import { waitUntil } from "../../support/wait.mjs";

const MIDNIGHT = Date.parse("2024-03-01") / 1000;
const jsonLines = (text) => text.split("\n").slice(0, -1).map(JSON.parse);
const placeOf = (row) => `${row.block_number}/${row.log_index}`;

/** Reads CSV with PostgreSQL's own parser, which tells a null from an empty string. */
async function readCsv(db, text) {
  const columns = text.slice(0, text.indexOf("\n")).split(",");
  await db.query(`create table csv (line serial, ${columns.map((name) => `${name} text`)})`);
  const psql = spawn(postgresProgram("psql"), [db.url, "-c", `copy csv (${columns}) from stdin csv header`]);
  psql.stdin.end(text);
  assert.deepEqual(await once(psql, "close"), [0, null]);
  return db.query(`select ${columns} from csv order by line`);
}

test("text from the chain stays text", async (t) => {
  const NOTED = "Noted(string note, int256 change, bool, (uint8 n, string s)[] list)";
  const WIDE = `Wide(${Array.from({ length: 21 }, (_, i) => `int8 n${i}`)})`;
  const formulas = ["=1+1", "+1", "-1+2", "@A1", "\t=1", "\r=1", "\n=1", "  =1", "＝1", "-", "'kept", '=A("x",1)'];
  const plain = ["", "-5", "-1.5", 'say "hi", twice', "two\nlines\r\n", "a;b", "é😀", "\\.", "1=1"];
  const notes = [...formulas, ...plain];
  const logs = [
    ...notes.map((note) => eventLog(TOKENS[0], NOTED, [note, -(2n ** 255n), true, [[1, note]]])),
    eventLog(TOKENS[0], WIDE, Array.from({ length: 21 }, (_, i) => -i)),
    { address: TOKENS[0], topics: [], data: "0x00ff" },
  ];
  const chain = new Chain({ logs: new Map([[3, logs]]), genesisTime: MIDNIGHT });
  const { db, folder, index, succeed } = await setUp(t, { chain });
  await index(1, 5, "--abi", folder.write("notes.txt", `${NOTED}\n${WIDE}`));
  const sent = chain.logsBetween(3, 3).at(-1);
  const last = {
    ...{ chain_id: 31337, block_number: 3, transaction_index: Number(sent.transactionIndex) },
    ...{ log_index: logs.length - 1, block_timestamp: "2024-03-01T00:00:36Z", block_hash: sent.blockHash },
    ...{ transaction_hash: sent.transactionHash, contract_address: TOKENS[0], event_signature: null },
    ...{ topic_1: null, topic_2: null, topic_3: null, data: "0x00ff", event_name: null, decoding: "none" },
  };

  await t.test("in CSV", async () => {
    const rows = await readCsv(db, (await succeed(["export"])).stdout);
    assert.deepEqual(
      rows.slice(0, notes.length).map((row) => row.param_1),
      [...formulas.map((note) => "'" + note), ...plain],
    );
    assert.equal(rows[0].param_2, String(-(2n ** 255n)));
    assert.equal(rows.at(-2).extra_params, '["-20"]');
    for (const [name, value] of Object.entries(last)) assert.equal(rows.at(-1)[name], value?.toString() ?? null);
  });
  await t.test("in JSON lines, with named parameters", async () => {
    const rows = jsonLines((await succeed(["export", "--format", "jsonl"])).stdout);
    assert.deepEqual(
      rows.slice(0, notes.length).map((row) => row.params),
      notes.map((note) => ({ note, change: String(-(2n ** 255n)), param_3: true, list: [["1", note]] })),
    );
    assert.equal(rows.at(-2).params.n20, "-20");
    assert.deepEqual(rows.at(-1), { ...last, params: null });
  });
  await t.test("and a stored ABI's event is selected by its name", async () => {
    assert.equal(jsonLines((await succeed(["export", "--format", "jsonl", "--event", "Wide"])).stdout).length, 1);
  });
});

test("an export is narrowed like a run, and names its gaps", async (t) => {
  // A day has 48 blocks, and block 48 is the first of 2 March.
  const chain = tokenChain({ genesisTime: MIDNIGHT, blockSeconds: 1800 });
  const { db, node, folder, index, run } = await setUp(t, { chain });
  const [first, second, third] = TOKENS;
  async function assertExport(flags, ranges, { filter = {}, gaps = [] } = {}) {
    const calls = node.calls.length;
    const result = assertStatus(await run(["export", "--format", "jsonl", ...flags]), gaps.length ? 3 : 0);
    const logs = ranges.flatMap((range) => chain.logsBetween(...range)).filter((log) => matches(log, filter));
    assert.deepEqual(
      jsonLines(result.stdout).map(placeOf),
      logs.map((log) => `${Number(log.blockNumber)}/${Number(log.logIndex)}`),
      result.command,
    );
    assert.deepEqual(result.stderr.match(/(?<=missing blocks )[\d-]+/g) ?? [], gaps, result.command);
    assert.equal(node.calls.length, calls);
    return result;
  }

  await t.test("where only narrower streams are stored", async () => {
    await index(48, 95, "--address", first, "--stream", "first");
    await index(48, 95, "--address", second, "--stream", "second");
    const both = { address: [first, second] };
    assert.match((await assertExport([], [[48, 95]], { filter: both })).stderr, /only .* first, second/);
    await assertExport(["--address", first, "--address", second], [[48, 95]], { filter: both });
    await assertExport(["--address", first, "--address", third], [[48, 95]], {
      filter: { address: first },
      gaps: ["48-95"],
    });
    await assertExport(["--from", "2024-03-02", "--to", "2024-03-02"], [[48, 95]], { filter: both });
  });

  await index(144, 170);
  await index(48, 95);
  const stored = [[48, 95], [144, 170]];
  await t.test("by blocks", async () => {
    await assertExport([], stored, { gaps: ["96-143"] });
    await assertExport(["--from", 50, "--to", "+10"], [[50, 59]]);
    await assertExport(["--from", "latest-5", "--to", "latest"], [[165, 170]]);
    await assertExport(["--from", 40, "--to", 180], stored, { gaps: ["40-47", "96-143", "171-180"] });
    await assertExport(["--from", 190], [], { gaps: ["190-200"] });
  });
  await t.test("by dates", async () => {
    await assertExport(["--to", "2024-03-02"], [[48, 95]]);
    await assertExport(["--from", "2024-03-04"], [[144, 170]]);
    await assertExport(["--from", "2024-03-01", "--to", "2024-03-03"], [[48, 95]], { gaps: ["0-47", "96-143"] });
  });
  await t.test("by contract, event, topic and stream", async () => {
    const day = ["--from", 48, "--to", 95];
    await assertExport([...day, "--address", third, "--event", "Transfer", "--topic2", HOLDERS[1]], [[48, 95]], {
      filter: { address: third, topics: [topicOf(TRANSFER), null, word(HOLDERS[1])] },
    });
    await assertExport([...day, "--stream", "second", "--event", APPROVAL], [[48, 95]], {
      filter: { address: second, topics: [topicOf(APPROVAL)] },
    });
  });
  await t.test("by the streams of a file, each row once", async () => {
    const streams = `[streams.first]\naddress = "${first}"\nfrom = 60\nto = 70\n[streams.all]\nfrom = 60\nto = 80`;
    await assertExport(["--config", folder.write("ethidx.toml", streams)], [[60, 80]]);
  });
  await t.test("by chain", async () => {
    chain.chainId = 777;
    await db.query("delete from rpcs");
    await index(150, 160);
    await assertExport(["--chain", 777], [[150, 160]]);
    await assertExport(["--from", "2024-03-04", "--to", "latest", "--stream", "first"], [[144, 170]], {
      filter: { address: first },
    });
    await assertExport(["--from", "latest-1"], [[159, 160], [169, 170]]);
  });
  await t.test("and refuses what it cannot mean", async () => {
    for (const [flags, complaint] of [
      [["--from", 150], /choose it with --chain/],
      [["--chain", "bsc"], /nothing is stored for bsc/],
      [["--stream", "frist"], /did you mean first\?/],
      [["--stream", "first", "--address", second], /takes nothing that --address names/],
      [["--chain", 777, "--from", 9, "--to", 8], /holds no block/],
      [["--format", "xlsx"], /give csv, jsonl or parquet/],
      [["--tasks", "Events,transactions"], /one table/],
    ]) {
      assertComplaint(await run(["export", ...flags]), 2, complaint);
    }
  });
});

test("an export and its reader", async (t) => {
  const { db, index, run } = await setUp(t);
  await index(1, 20);
  // Far more than the pipe and the sockets hold.
  await db.query(`insert into events (chain_id, block_number, transaction_index, log_index, block_timestamp,
                    block_hash, transaction_hash, contract_address, data, decoding)
                  select 31337, 10, 1000, n, now(), '', '', '', repeat('x', 10000)::bytea, 'none'
                  from generate_series(1, 1500) n`);
  const shell = (script) => run(["-c", script, BINARY, "export"], { binary: "bash" });
  const exporter = "pg_stat_activity where application_name = 'ethidx' and query like 'SELECT \"chain_id\"%'";

  /** Starts an export whose output nobody reads yet. */
  async function startUnread() {
    const child = spawn(BINARY, ["export", "--db", db.url], { env: {} });
    t.after(() => child.kill("SIGKILL"));
    await waitUntil("it waits for its reader", () => db.value(`select wait_event = 'ClientWrite' from ${exporter}`));
    return child;
  }
  async function outcomeOf(child) {
    const output = { stdout: "", stderr: "" };
    for (const name of Object.keys(output)) child[name].on("data", (text) => (output[name] += text));
    const [status] = await once(child, "close");
    return { status, ...output };
  }

  await t.test("a closed pipe ends it quietly", async () => {
    const { stdout, stderr } = assertStatus(await shell('set -o pipefail; "$0" "$@" | head -1'), 0);
    assert.match(stdout, /^chain_id,[^\n]*\n$/);
    assert.equal(stderr, "");
  });
  await t.test("even while it has nothing to write", async (inner) => {
    await holdOpen(inner, db, "lock events");
    assert.equal(assertStatus(await shell('set -o pipefail; "$0" "$@" | true'), 0).stderr, "");
  });
  await t.test("a full disk is an error", async () => {
    assertComplaint(await shell('"$0" "$@" > /dev/full'), 1, /No space left on device.*incomplete/);
  });
  await t.test("a signal ends it though its reader has stalled", async () => {
    const child = await startUnread();
    child.kill("SIGTERM");
    assert.deepEqual(await once(child, "exit"), [143, null]);
    child.stdout.destroy();
    await waitUntil("its query has ended", async () => (await db.value(`select count(*) from ${exporter}`)) === 0);
  });
  await t.test("a lost connection is an error, and repeats no row", async () => {
    const child = await startUnread();
    await db.query(`select pg_terminate_backend(pid) from ${exporter}`);
    const { status, stdout, stderr } = await outcomeOf(child);
    assert.equal(status, 1);
    assert.match(stderr, /incomplete/);
    assert.equal(stdout.match(/^chain_id,/gm).length, 1);
  });
  await t.test("it is of one moment, across chains", async () => {
    const first = await db.value("select count(*) from events");
    await db.query(`insert into chains (chain_id, name, kind, partition_blocks) values (99999, 'later', 'evm', 10);
                    insert into streams (chain_id, name) values (99999, 'all');
                    insert into coverage select 99999, max(id), 'events', 1, 1, 'checked' from streams;
                    create table events_later partition of events for values in (99999);
                    insert into events (chain_id, block_number, transaction_index, log_index, block_timestamp,
                      block_hash, transaction_hash, contract_address, data, decoding)
                    values (99999, 1, 0, 0, now(), '', '', '', '', 'none')`);
    const child = await startUnread();
    await db.query("delete from events where chain_id = 99999");
    const { status, stdout } = await outcomeOf(child);
    assert.equal(status, 0);
    assert.equal(stdout.split("\n").length - 2, first + 1);
    assert.match(stdout.slice(-200), /\n99999,1,0,0,/);
  });
});
