import assert from "node:assert/strict";
import { copyFileSync, readdirSync, readFileSync, rmSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { asyncBufferFromFile, parquetMetadataAsync, parquetReadObjects } from "hyparquet";
import { compressors } from "hyparquet-compressors";
import { assertStatus, startEthidx } from "../../support/ethidx.mjs";
import { askDuck } from "../../support/lake.mjs";
import { Chain } from "../../support/mocks/chain.mjs";
import { eventLog, TOKENS } from "../../support/mocks/logs.mjs";
import { tracing } from "../../support/mocks/tracer.mjs";
import { consecutiveRanges, NEEDS_RECORDINGS, recordedBlocks, recordedChain } from "../../support/recordings.mjs";
import { setUp, tokenChain } from "../../support/rigs/rig.mjs";

const TABLES = { events: "events", transactions: "transactions", blocks: "block_headers", traces: "transaction_traces" };

/** A value of any reader, as PostgreSQL's text for it. */
function asText(value) {
  if (value instanceof Uint8Array) return "\\x" + Buffer.from(value).toString("hex");
  if (value instanceof Date) return String(value.getTime());
  return value == null ? null : String(value);
}

async function setUpLake(t, options) {
  const rig = await setUp(t, options);
  const lake = join(rig.folder.path, "lake");
  const folderOf = (task = "events") => join(lake, task, `chain_id=${rig.chain.chainId}`);
  const files = (task) => readdirSync(folderOf(task)).filter((name) => name.endsWith(".parquet")).sort((a, b) => parseInt(a) - parseInt(b));
  const attempt = (...flags) => startEthidx(["export", "--format", "parquet", "--out", lake, "--db", rig.db.url, ...flags]).finished;

  async function stored(task, where) {
    const columns = await rig.db.query(
      "select column_name as name, udt_name as type from information_schema.columns where table_name = $1 and column_name not in ('declaration_id', 'stream_ids') order by ordinal_position",
      [TABLES[task]],
    );
    const text = ({ name, type }) =>
      type === "timestamptz" ? `(extract(epoch from ${name}) * 1000)::bigint` : type === "_int4" ? `to_json(${name})` : `"${name}"`;
    return rig.db.query(`select ${columns.map((column) => `${text(column)}::text as "${column.name}"`)} from ${TABLES[task]} where ${where}`);
  }

  /** Asserts that both readers find exactly those rows of the table. */
  async function assertSameRows(task = "events", where = "true") {
    const spelled = (rows) => rows.map((row) => JSON.stringify(Object.entries(row).map(([name, value]) => [name, asText(value)]).sort())).sort();
    const expected = spelled(await stored(task, where));
    assert.ok(expected.length > 0);
    const byDuck = await askDuck(`select * from '${lake}/${task}/*/*.parquet'`);
    const byHyparquet = [];
    for (const name of files(task)) {
      for (const row of await parquetReadObjects({ file: await asyncBufferFromFile(join(folderOf(task), name)), compressors, utf8: false }))
        byHyparquet.push({ chain_id: rig.chain.chainId, ...row });
    }
    for (const found of [spelled(byDuck), spelled(byHyparquet)]) {
      expected.forEach((row, index) => assert.equal(found[index], row));
      assert.equal(found.length, expected.length);
    }
  }

  return {
    ...{ ...rig, folderOf, files, attempt, assertSameRows },
    write: async (...flags) => assertStatus(await attempt(...flags), 0),
    manifest: (task) => JSON.parse(readFileSync(join(folderOf(task), "_manifest.json"), "utf8")),
  };
}

describe("Parquet", { concurrency: 2 }, () => {
  test("each task's rows read back as PostgreSQL has them", async (t) => {
    const chain = tokenChain({ bodies: true });
    const rig = await setUpLake(t, { chain, manners: tracing(chain) });
    await rig.index(1, 100, "--tasks", Object.keys(TABLES).join());
    await rig.db.query("update transaction_traces set reverted = true where (block_number + trace_index) % 3 = 0");
    for (const task of Object.keys(TABLES)) {
      await rig.write("--tasks", task);
      assert.deepEqual(rig.files(task), ["1-100.parquet"]);
      await rig.assertSameRows(task);
    }
  });

  test("text, long values and 256-bit numbers stay exact, over many pages", async (t) => {
    const notes = ["", "é😀", "two\nlines", "x".repeat(300_000)];
    const logs = (number) => notes.map((note) => eventLog(TOKENS[0], "Noted(string note, uint256 amount)", [note + number, 2n ** 256n - BigInt(number + 1)]));
    const rig = await setUpLake(t, { chain: new Chain({ logs, head: 100 }), signatures: ["Noted(string,uint256)"] });
    await rig.index(1, 12);
    await rig.write();
    await rig.assertSameRows();
    assert.equal(await rig.db.value("select max(param_2) from events"), (2n ** 256n - 2n).toString());
  });

  test("the recorded blocks take under 110 bytes a row", NEEDS_RECORDINGS, async (t) => {
    const blocks = recordedBlocks("blocks/ethereum");
    const rig = await setUpLake(t, { chain: recordedChain(blocks) });
    for (const [from, to] of consecutiveRanges(blocks)) await rig.index(from, to, "--verify", "checked");
    // The heights between them count as stored and empty, so that all the rows are one file, as real ones would be.
    await rig.db.query("delete from coverage where from_block > (select min(from_block) from coverage); update coverage set to_block = " + blocks.at(-1).number);
    await rig.write();
    await rig.assertSameRows();
    const [{ bytes, rows }] = rig.manifest().files;
    t.diagnostic(`${(bytes / rows).toFixed(1)} bytes for each of ${rows} rows`);
    assert.ok(bytes / rows < 110, `${bytes / rows} bytes a row`);
  });

  test("a file has the bounds of its columns", async (t) => {
    const rig = await setUpLake(t);
    await rig.index(1, 100);
    await rig.write();
    const [{ columns }] = (await parquetMetadataAsync(await asyncBufferFromFile(join(rig.folderOf(), "1-100.parquet")))).row_groups;
    for (const name of ["block_number", "contract_address", "topic_3"]) {
      const { min_value, max_value, null_count } = columns.find(({ meta_data }) => meta_data.path_in_schema[0] === name).meta_data.statistics;
      const [expected] = await rig.db.query(`select min(${name})::text, max(${name})::text, (count(*) - count(${name}))::text from events`);
      assert.deepEqual([min_value, max_value, null_count].map(asText), Object.values(expected));
    }
  });

  test("files hold only final blocks, and end at a gap", async (t) => {
    const rig = await setUpLake(t);
    await rig.index(1, 50);
    await rig.index(61, 200, "--verify", "checked");
    const { stderr } = assertStatus(await rig.attempt(), 3);
    assert.match(stderr, /missing blocks 51.60[^]*blocks 137.200 were not final/);
    assert.deepEqual(
      rig.manifest().files.map((file) => [file.name, file.verification, file.confirmed]),
      [["1-50.parquet", "receipts", true], ["61-136.parquet", "checked", false]],
    );
    await rig.assertSameRows("events", "block_number <= 136");
  });

  test("a rerun writes only what is new, repaired or decoded again", async (t) => {
    const logs = (number) => [eventLog(TOKENS[0], number === 45 ? "Rare(uint256 n)" : "Deposit(address indexed dst, uint256 wad)", number === 45 ? [1] : [TOKENS[1], number])];
    const rig = await setUpLake(t, { chain: new Chain({ logs }) });
    const written = async () => {
      const before = new Map(rig.files().map((name) => [name, statSync(join(rig.folderOf(), name)).ino]));
      await rig.write();
      await rig.assertSameRows();
      return rig.files().filter((name) => before.get(name) !== statSync(join(rig.folderOf(), name)).ino);
    };
    await rig.index(1, 30);
    await rig.db.query("delete from events where block_number = 7");
    await rig.write();
    assert.deepEqual(await written(), []);
    await rig.index(31, 60);
    assert.deepEqual(await written(), ["31-60.parquet"]);
    await rig.succeed(["verify", "--repair", "--from", 1, "--to", 60]);
    assert.deepEqual(await written(), ["1-30.parquet"]);
    assertStatus(await startEthidx(["redecode", "--db", rig.db.url, "--abi", rig.folder.write("rare.txt", "event Rare(uint256 n)")]).finished, 0);
    assert.deepEqual(await written(), ["31-60.parquet"]);
  });

  test("a new stream's rows reach the files of blocks that another had", async (t) => {
    const rig = await setUpLake(t);
    for (const address of TOKENS.slice(0, 2)) {
      await rig.index(1, 100, "--address", address);
      await rig.write();
      await rig.assertSameRows();
    }
  });

  test("a file that is lost, cut short or left by a killed export is written again", async (t) => {
    const rig = await setUpLake(t);
    await rig.index(1, 90);
    for (const last of [30, 60]) await rig.write("--to", last);
    const path = (name) => join(rig.folderOf(), name);
    copyFileSync(path("1-30.parquet"), path("61-70.parquet"));
    writeFileSync(path("_manifest.json"), JSON.stringify({ ...rig.manifest(), pending: "61-70.parquet" }));
    writeFileSync(path(".rows.tmp"), "PAR1");
    rmSync(path("1-30.parquet"));
    truncateSync(path("31-60.parquet"), 100);
    await rig.write();
    assert.deepEqual(readdirSync(rig.folderOf()).sort(), ["1-30.parquet", "31-60.parquet", "61-90.parquet", "_manifest.json"]);
    await rig.assertSameRows();
  });

  test("a file outlasts its dropped rows", async (t) => {
    const rig = await setUpLake(t);
    await rig.index(1, 90);
    await rig.write();
    const before = readFileSync(join(rig.folderOf(), "1-90.parquet"));
    assertStatus(await startEthidx(["drop", "--chain", rig.chain.chainId, "--from", 41, "--yes", "--db", rig.db.url]).finished, 0);
    assert.match(assertStatus(await rig.attempt(), 3).stderr, /files of blocks 1.90 may be out of date, and are kept/);
    assert.deepEqual(rig.files(), ["1-90.parquet"]);
    assert.deepEqual(readFileSync(join(rig.folderOf(), "1-90.parquet")), before);
  });

  test("a database with narrower streams does not replace a fuller file", async (t) => {
    const rig = await setUpLake(t);
    await rig.index(1, 90);
    await rig.write();
    await rig.index(1, 90, "--schema", "narrow", "--address", TOKENS[0]);
    assert.match(assertStatus(await rig.attempt("--schema", "narrow"), 3).stderr, /delete the files to have what is stored now/);
    assert.equal(rig.manifest().files[0].rows, rig.chain.logsBetween(1, 90).length);
  });

  test("mistakes are named, and cost no file", async (t) => {
    const rig = await setUpLake(t);
    await rig.index(1, 20);
    await rig.write();
    const refused = async (result) => assertStatus(await result, 2).stderr;
    const plain = (...flags) => startEthidx(["export", "--db", rig.db.url, ...flags]).finished;
    assert.match(await refused(plain("--format", "parquet")), /name their folder with --out/);
    assert.match(await refused(plain("--out", rig.folder.path)), /it is for --format parquet/);
    assert.match(await refused(plain("--format", "parquet", "--out", "s3://bucket/key")), /give a local folder/);
    assert.match(await refused(rig.attempt("--address", TOKENS[0])), /holds rows of other filters/);
    assert.match(assertStatus(await plain("--format", "parquet", "--out", rig.folder.write("file", "")), 1).stderr, /cannot make the folder/);
    writeFileSync(join(rig.folderOf(), "_manifest.json"), "{}");
    assert.match(await refused(rig.attempt()), /is no manifest that ethidx wrote/);
    rmSync(join(rig.folderOf(), "_manifest.json"));
    assert.match(await refused(rig.attempt()), /1-20.parquet is not in that folder's manifest/);
    await rig.assertSameRows();
  });
});
