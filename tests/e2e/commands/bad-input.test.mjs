// Each mistake gets one line that names its cause.
import assert from "node:assert/strict";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { assertComplaint } from "../../support/ethidx.mjs";
import { TOKENS } from "../../support/mocks/logs.mjs";
import { freePort } from "../../support/loopback.mjs";
import { startNode } from "../../support/mocks/node.mjs";
import { setUp, tokenChain } from "../../support/rigs/rig.mjs";
import { hasRows } from "../../support/stored-state.mjs";
import { tempFolder } from "../../support/temp-folder.mjs";

const RANGE = ["--from", 1, "--to", 10];
const WRONG_CHECKSUM = "0xA0b86991c6218b36c1d19D4a2e9Eb0cE3606eb48";
const chain = tokenChain();
const { write } = tempFolder();
const UNVERIFIED = '{"status":"0","message":"NOTOK","result":"Contract source code not verified"}';

const MISTAKES = {
  "a reversed range": [["--from", 90, "--to", 20], /90/, /20/, /swap/i],
  "a --to past the head": [["--from", 1, "--to", 777], /777/, /head/, /200/, /latest/],
  "a --to without --from": [["--to", 10], /--from/],
  "a block that is no number": [["--from", "soon", "--to", 10], /soon/, /latest/],
  "a block too large for a number": [["--from", 1, "--to", "9".repeat(30)], /9999/],
  "a date that does not exist": [["--from", "2024-02-30", "--to", "latest"], /2024-02-30/],
  "a range of no blocks": [["--from", 5, "--to", "+0"], /\+0/],
  "an unknown flag": [[...RANGE, "--adress", TOKENS[0]], /--adress/, /--help|--address/],
  "an unknown command": [["statsu"], /statsu/, /--help|status/],
  "a wrong mixed-case checksum": [[...RANGE, "--address", WRONG_CHECKSUM], /checksum/, /lower/],
  "a short address": [[...RANGE, "--address", "0x1234"], /0x1234/, /40/],
  "addresses joined by commas": [[...RANGE, "--address", TOKENS.join()], /repeat the flag/],
  "a mapping given as a projection": [[...RANGE, "--projection", "seaport"], /marketplace --mapping seaport/],
  "a format for a query": [["sql", "--format", "csv", "select 1"], /to stdout csv header/],
  "a topic that is not hex": [[...RANGE, "--topic1", "alice"], /alice/],
  "an event name that nothing declares": [[...RANGE, "--event", "TurnipEaten"], /TurnipEaten/, /--abi/],
  "a broken declaration": [[...RANGE, "--event", "Transfer(address,uint257)"], /uint257/],
  "an unknown chain": [[...RANGE, "--chain", "etherium"], /etherium/, /ethereum/],
  "a chain that no endpoint is on": [[...RANGE, "--chain", "polygon"], /polygon|137/, /31337/],
  "a number of workers that is none": [[...RANGE, "--workers", "many"], /--workers/],
  "an unknown log level": [[...RANGE, "--log-level", "loud"], /--log-level/, /debug/],
  "an ABI file that is not there": [[...RANGE, "--abi", "nowhere.json"], /nowhere\.json/],
  "an ABI file that is cut off": [[...RANGE, "--abi", write("cut.json", '[{"type":"ev')], /cut\.json/],
  "an empty ABI file": [[...RANGE, "--abi", write("empty.json", "")], /empty\.json/],
  "Etherscan's refusal as an ABI": [
    [...RANGE, "--abi", write("no.json", UNVERIFIED)],
    /no\.json/,
    /verified/,
  ],
  "an unknown key in the config": [["--config", write("a.toml", "form = 1")], /a\.toml:1/, /form/],
  "a config that is not TOML": [["--config", write("b.toml", "from = = 1")], /b\.toml:1/, /TOML/],
  "drop of one task": [["drop", "--chain", 1, "--tasks", "transactions", "--yes"], /does not take --tasks/],
  "drop without a chain": [["drop", "--yes"], /--chain/],
};

for (const [what, [args, ...says]] of Object.entries(MISTAKES)) {
  test(`${what} is wrong usage, and nothing is stored`, async (t) => {
    const { db, run } = await setUp(t, { chain });
    assertComplaint(await run(args), 2, ...says);
    assert.equal(await hasRows(db), false);
  });
}

test("a signature list that is cut off or not there is wrong usage", async (t) => {
  const { run, succeed } = await setUp(t, { chain });
  await succeed(["migrate"]);
  const cut = write("cut.gz", gzipSync("Ping()\nPong(uint256)\n").subarray(0, 20));
  assertComplaint(await run(["signatures", "import", cut]), 2, /cut\.gz/);
  assertComplaint(await run(["signatures", "import", "nowhere.txt"]), 2, /nowhere\.txt/);
});

test("endpoints that tie on the chain are wrong usage", async (t) => {
  const { node, run } = await setUp(t, { chain });
  const other = await startNode(tokenChain({ chainId: 1 }));
  t.after(other.close);
  assertComplaint(await run([...RANGE, "--rpc", node.url, "--rpc", other.url]), 2, /--chain/);
});

test("a stream's name cannot be given to another filter", async (t) => {
  const { index, run, assertStored } = await setUp(t, { chain });
  await index(1, 10, "--stream", "gold", "--address", TOKENS[0]);
  assertComplaint(await run([...RANGE, "--stream", "gold", "--address", TOKENS[1]]), 2, /gold/, /--stream/);
  await assertStored(1, 10, { address: TOKENS[0] });
});

test("an unreachable database is a failure that names the address and the flag", async (t) => {
  const { db, run } = await setUp(t, { chain });
  const port = await freePort();
  const closed = `postgresql://postgres@127.0.0.1:${port}/events`;
  assertComplaint(await run([...RANGE, "--db", closed]), 1, new RegExp(port), /--db/);
  assertComplaint(await run([...RANGE, "--db", db.url + "_absent"]), 1, /_absent/, /--db|create/);
});
