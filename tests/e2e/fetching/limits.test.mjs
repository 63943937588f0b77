// The "Limits" of docs/reference/usage.md. A run that is slow or greedy to refuse one is killed by its caps.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { gzipSync } from "node:zlib";
import { assertComplaint, assertStatus, BINARY, IS_SANITIZED } from "../../support/ethidx.mjs";
import { FROM_CONFIG, setUpFollower, toml } from "../../support/rigs/follow-rig.mjs";
import { TOKENS, TRANSFER } from "../../support/mocks/logs.mjs";
import { pourSpaces, serveHttp } from "../../support/loopback.mjs";
import { times } from "../../support/lists.mjs";
import { writeProjection } from "../../support/projections.mjs";
import { madeUpAddress } from "../../support/random.mjs";
import { setUp, tokenChain } from "../../support/rigs/rig.mjs";
import { hasRows } from "../../support/stored-state.mjs";
import { tempFolder } from "../../support/temp-folder.mjs";

const MIB = 1 << 20;
const DEEP = 100_000;
const CAPS = IS_SANITIZED ? ["--cpu=100"] : [`--data=${1024 * MIB}`, "--cpu=10"];
const RANGE = ["--from", 1, "--to", 10];
const chain = tokenChain();
const folder = tempFolder();
const { write } = folder;

const nested = (open, core, close, depth = DEEP) => open.repeat(depth) + core + close.repeat(depth);
const dotted = (part) => times(DEEP / 2, () => part).join(".");

/** 4 GiB of spaces. */
const BOMB = write("bomb.gz", Buffer.concat(Array(4096).fill(gzipSync(Buffer.alloc(MIB, " ")))));

const config = (text) => () => ["--config", write("ethidx.toml", text)];
const endpoints = (text) => () => [...RANGE, "--rpcs", write("rpcs.json", text)];
const abi = (text) => () => [...RANGE, "--abi", write("abi.txt", text)];
const projection = (name, files) => () => [...RANGE, "--projection", writeProjection(folder, name, files)];
const mapping = (text) => () => [...RANGE, "--projection", "marketplace", "--mapping", write("shop.toml", text)];

const PAST_A_LIMIT = {
  "a config file that unpacks to 4 GiB": [() => ["--config", BOMB], /bomb.gz/, /16,777,216/],
  "a config file without an end": [() => ["--config", "/dev/zero"], /16,777,216/],
  "nested arrays in a config file": [config(`address = ${nested("[", "", "]")}`), /toml:1/, /256/],
  "nested tables in a config file": [config(`rpc = ${nested("{a=", "1", "}")}`), /toml:1/, /256/],
  "a key of many parts": [config(`from = 1\n${dotted("a")} = 1`), /toml:2/, /16 parts/],
  "a table's name of many parts": [config(`[${dotted("a")}]`), /toml:1/, /16 parts/],
  "a key of many quoted parts": [config(`${dotted(String.raw`"\"=,#" . '\'`)} = 1`), /toml:1/, /16 parts/],
  "a key of many parts after long strings": [
    config(`x = { c = """\n"#"""", b = '''\\''', ${dotted("a")} = 1 }`),
    /toml:2/,
    /16 parts/,
  ],

  "an endpoint file that unpacks to 4 GiB": [() => [...RANGE, "--rpcs", BOMB], /16,777,216/],
  "a nested endpoint file": [endpoints(nested("[", "", "]")), /rpcs.json/, /deep/],
  "too many endpoints": [endpoints(times(DEEP, (n) => `http://127.0.0.1:1/${n}`).join("\n")), /1,?000/],

  "an ABI that unpacks to 4 GiB": [() => [...RANGE, "--abi", BOMB], /134,217,728/],
  "a nested ABI": [abi(nested("[", "", "]")), /abi.txt/, /deep/],
  "nested components in an ABI": [
    abi(`[{"type":"event","name":"E","inputs":[${nested('{"type":"tuple","components":[', "", "]}", 1000)}]}]`),
    /32 deep/,
  ],
  "nested tuples": [abi(`event E${nested("(", "bool", ")")}`), /32 deep/],
  "nested arrays": [abi(`event E(bool${"[]".repeat(DEEP)})`), /32 deep/],
  "too many parameters": [abi(`event E(${times(DEEP, () => "bool")})`), /1,024/],
  "a long name": [abi(`event ${"E".repeat(DEEP)}()`), /512/],
  "a long declaration": [abi(`event E(${times(MIB, () => "bool")})`), /1,048,576/],
  "a long fixed array": [abi(`event E(bool[${MIB + 1}])`), /1,048,576/],
  "fixed arrays that multiply": [abi(`event E(bool${"[1000]".repeat(30)})`), /33,554,432/],
  "a signature list that unpacks to 4 GiB": [() => ["signatures", "import", BOMB], /268,435,456/],

  "too many files in a projection": [
    projection("many", Object.fromEntries(times(201, (n) => [`${n}.sql`, `-- event: ${TRANSFER}\nselect 1`]))),
    /200/,
  ],
  "a long file in a projection": [projection("long", { "tables.sql": " ".repeat(MIB + 1) }), /1,048,576/],
  "a long mapping": [mapping(" ".repeat(MIB)), /262,144/],
  "a mapping's key of many parts": [mapping(`${dotted("a")} = 1`), /shop.toml:1/, /16 parts/],
};

describe("input past a limit is refused within the caps", () => {
  for (const [what, [args, ...says]] of Object.entries(PAST_A_LIMIT)) {
    test(what, async (t) => {
      const { db, run } = await setUp(t, { chain });
      assertComplaint(await run([...CAPS, BINARY, ...args()], { binary: "prlimit" }), 2, ...says);
      assert.equal(await hasRows(db), false);
    });
  }
});

describe("a reply past a limit is dropped within the caps", { concurrency: 4 }, () => {
  const capped = (...args) => [[...CAPS, BINARY, ...args], { binary: "prlimit" }];
  async function endlessServer(t) {
    const { url, close } = await serveHttp((_, response) => pourSpaces(response));
    t.after(close);
    return url;
  }

  for (const [name, says] of Object.entries({ ethereum: /over 16 MB/, aptos: /over 64 MB/ })) {
    test(`from a node of ${name}`, async (t) => {
      const { run } = await setUp(t, { chain });
      const { stdout } = await run(...capped("doctor", "--chain", name, "--rpc", await endlessServer(t)));
      assert.match(stdout, says);
    });
  }

  test("from 4byte", async (t) => {
    const { run, assertStored } = await setUp(t, { chain });
    const result = await run(...capped(...RANGE, "--library", "off", "--fourbyte", await endlessServer(t)));
    assert.match(assertStatus(result, 0).stderr, /4byte is not answering.*over 1 MB/);
    await assertStored(1, 10);
  });

  test("from a WebSocket", async (t) => {
    const { node, start, eventually, keepsPace, stop } = await setUpFollower(t);
    const run = start(...capped("--from", 1, "--rpc", node.url, "--rpc", node.wsUrl));
    await eventually(() => assert.equal(node.ws.subscribers(), 1));
    node.ws.send(" ".repeat(5 * MIB));
    await eventually(() => assert.match(run.stderr, /announces no heads.*over 4/));
    await keepsPace(1);
    await stop(run);
  });
});

test("dots in strings and comments are no parts of a key", async (t) => {
  const { succeed, assertStored } = await setUp(t, { chain });
  const dots = ".".repeat(40);
  const text = `# it's ${dots}\nfrom = 1 # "${dots}\nto = 10\n[streams."a\\"${dots}"]\naddress = ['''${TOKENS[0]}''']`;
  await succeed(["--config", write("dots.toml", text)]);
  await assertStored(1, 10, { address: TOKENS[0] });
});

test("a stream may have 10,000 addresses", async (t) => {
  const { succeed, assertStored } = await setUp(t, { chain });
  const address = [...times(9999, (n) => madeUpAddress("idle", n)), TOKENS[0]];
  const file = write("many.toml", toml({ streams: { many: { from: 1, to: 60, address } } }));
  await succeed(["--config", file], FROM_CONFIG);
  await assertStored(1, 60, { address: TOKENS[0] });
});
