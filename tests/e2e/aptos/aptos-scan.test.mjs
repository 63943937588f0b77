import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { AptosChain, longAddress, longType, moduleEvent } from "../../support/mocks/aptos-chain.mjs";
import { failure } from "../../support/mocks/aptos-node.mjs";
import { MARKET, marketChain, setUpAptos } from "../../support/rigs/aptos-rig.mjs";
import { assertComplaint, assertStatus } from "../../support/ethidx.mjs";
import { NEEDS_RECORDINGS, recordedFolders, recordedJson } from "../../support/recordings.mjs";
import { waitUntil } from "../../support/wait.mjs";

const PLACED = `${MARKET}::events::ListingPlaced`;
const DEPOSIT = "0x1::coin::Deposit";
const range = (from, to) => ["--chain", "aptos", "--from", from, "--to", to];
const between = (from, to) => (row) => row.version >= from && row.version <= to;

/** Every third version has a module event, a handle's event and a generic one. */
function busyChain(head = 900) {
  const { chain, buys } = marketChain();
  for (let version = 3; version <= head; version += 3) {
    const deposit = moduleEvent(`${DEPOSIT}<0x${1 + (version % 2)}::coin::Pair<0xa::a::A, u8>>`, { amount: "1" });
    chain.add([moduleEvent(PLACED, { price: String(version) }), buys.event({}), deposit], { version });
  }
  return chain;
}

describe("a scan of Aptos versions", { concurrency: 3 }, () => {
  test("stores every event whatever the node's cap on a page, and a rerun fetches nothing", async (t) => {
    const { succeed, assertStored, node, db } = await setUpAptos(t, busyChain(), { pageCap: 7 });
    const { stdout } = await succeed(range(0, 800));
    assert.match(stdout, /Stored 798 events from 801 versions of aptos/);
    assert.match(stdout, /266 +events::ListingPlaced/);
    await assertStored(between(0, 800));
    assert.deepEqual(await db.query("select chain_id, kind from chains"), [{ chain_id: -1, kind: "aptos" }]);
    assert.equal(await db.value("select max_range from rpcs"), 7);
    assert.equal((await db.query(/ethidx sql .*'(.*)'/.exec(stdout)[1])).length, 10);

    node.requests.length = 0;
    assert.match((await succeed(range(0, 800))).stdout, /Nothing to fetch/);
    assert.ok(node.requests.every((request) => request.kind === "index"));
  });

  test("stores NUL, escapes and numbers up to 2^256", async (t) => {
    const chain = new AptosChain();
    const data = { name: "a\0b", spelled: "\\u0000 \\\0 '\"\n😀", amount: String(2n ** 256n - 1n), vec: [{ "": 1 }] };
    chain.add([moduleEvent(PLACED, data)]);
    const { succeed, assertStored, db } = await setUpAptos(t, chain);
    await succeed(range(0, "latest"));
    await assertStored();
    assert.equal(await db.value("select data ->> 'spelled' from aptos_events"), "\\u0000 \\\ufffd '\"\n😀");
  });

  test("reads real transactions of every type", NEEDS_RECORDINGS, async (t) => {
    const filesIn = (folder) => recordedFolders(`aptos/${folder}`).map((file) => `aptos/${folder}/${file}`);
    const chain = new AptosChain();
    const real = [...filesIn("rest"), ...filesIn("go-sdk")].map(recordedJson).filter((one) => one.version);
    for (const one of real) chain.addTransaction({ ...one, version: String(chain.head + 1) });
    chain.addTransaction({ ...chain.transaction(50), type: "transaction_of_the_future", timestamp: undefined });
    assert.equal(new Set(real.map((one) => one.type)).size, 4);
    const { succeed, assertStored } = await setUpAptos(t, chain);
    await succeed(range(0, "latest"));
    await assertStored();
  });

  test("selects by type and by address, however they are spelled", async (t) => {
    const { succeed, assertStored, db } = await setUpAptos(t, busyChain(60));
    const exact = longType(`${DEPOSIT}<0x2::coin::Pair<0xa::a::A, u8>>`);
    await succeed([...range(0, 60), "--event", "0x01::coin::Deposit< 2::coin::Pair<0x0A::a::A,u8> >"]);
    await assertStored((row) => row.type === exact);
    await succeed([...range(0, 60), "--event", DEPOSIT, "--stream", "deposits"]);
    await assertStored((row) => row.type.includes("Deposit"));
    await succeed([...range(0, 60), "--address", "C0FFEE", "--stream", "market"]);
    await assertStored();
    const counts = "select count(*) from aptos_stream_events group by stream_id order by stream_id";
    assert.deepEqual(await db.column(counts), [10, 20, 40]);
    assert.equal(await db.value("select count(*) from changes"), 0);
    assert.equal(await db.value("select aptos_addr(' C0FFEE')"), longAddress(MARKET));
    assert.equal(await db.value("select aptos_type($1)", [`${DEPOSIT}<0x2::coin::Pair<0xa::a::A, u8>>`]), exact);
  });

  test("names the versions in which nodes give two streams different types for one event", async (t) => {
    const rig = await setUpAptos(t, busyChain(3));
    await rig.succeed([...range(3, 3), "--event", DEPOSIT]);
    rig.node.options.intercept = (_, honest) => ({
      ...honest(),
      body: JSON.stringify(honest().body).replace("::Deposit<", "::DepositEvent<"),
    });
    const { stderr } = assertStatus(await rig.run([...range(3, 3), "--event", `${DEPOSIT}Event`]), 3);
    assert.match(stderr, /giving up on versions 3: PostgreSQL refused the rows/);
    await rig.assertStored((row) => row.event_index === 2);
  });

  test("resolves dates", async (t) => {
    const chain = new AptosChain();
    const firstOf = (date) => Math.ceil((Date.parse(date) - 1_665_000_000_000) / 30);
    const midnight = firstOf("2022-10-07");
    for (const version of [midnight - 1, midnight, midnight + 5]) chain.add([moduleEvent(PLACED, {})], { version });
    const { succeed, assertStored } = await setUpAptos(t, chain);
    await succeed(range("2022-10-07", "latest"));
    await assertStored(between(midnight, Infinity));
  });

  test("names the versions that are pruned, and `retry` gets them from an archive", async (t) => {
    const rig = await setUpAptos(t, busyChain(), { oldest: 500 });
    const { stderr } = assertStatus(await rig.run(range(400, 700)), 3);
    assert.match(stderr, /versions 400-499: no endpoint can serve them.*pruned before version 500/);
    assert.deepEqual(await rig.gaps(), [[400, 499]]);
    await rig.assertStored(between(500, 700));
    rig.node.options.oldest = 0;
    await rig.succeed(["retry"]);
    await rig.assertStored(between(400, 700));
  });

  test("takes a 500 for pruning when the node has pruned since it was examined", async (t) => {
    const rig = await setUpAptos(t, busyChain(), { prunedStatus: 500 });
    rig.node.options.intercept = ({ kind }) => void (kind === "transactions" && (rig.node.options.oldest = 50));
    assertStatus(await rig.run(range(0, 200)), 3);
    assert.deepEqual(await rig.gaps(), [[0, 49]]);
    assert.match(await rig.db.value("select error from dead_tasks"), /pruned before version 50/);
  });

  test("takes no error, lagging node or mangled reply for the absence of events", async (t) => {
    const faults = [
      () => failure(503, "internal_error", "starting up"),
      () => ({ status: 502, body: "<html>Bad gateway</html>" }),
      (honest) => honest({ lag: 890 }),
      (honest) => ({ ...honest(), body: [] }),
      (honest) => ({ ...honest(), body: JSON.stringify(honest().body).slice(0, -40) }),
      (honest) => ({
        ...honest(),
        body: honest().body.map((one) => ({ ...one, type: "user_transaction", events: undefined })),
      }),
    ];
    let pages = 0;
    const intercept = ({ kind }, honest) =>
      kind === "transactions" && ++pages % 3 === 0 ? faults.shift()?.(honest) : undefined;
    const { succeed, assertStored } = await setUpAptos(t, busyChain(), { intercept, pageCap: 20 });
    await succeed(range(0, 900));
    assert.equal(faults.length, 0);
    await assertStored();
  });

  test("quarantines a node that leaves a version out, and sets aside one of another network", async (t) => {
    const intercept = ({ kind }, honest) =>
      kind === "transactions" ? { ...honest(), body: honest().body.slice(1) } : undefined;
    const rig = await setUpAptos(t, busyChain(), { intercept }, {}, {});
    const [liar, honest, testnet] = rig.nodes;
    testnet.options.intercept = (_, answer) => ({ body: { ...answer().body, chain_id: 2 } });
    honest.options.intercept = ({ kind }) =>
      kind === "index"
        ? undefined
        : waitUntil("the liar is asked", () => liar.requests.some((one) => one.start >= 0)).then(() => {});
    const { stderr } = await rig.succeed(range(0, 900));
    assert.match(stderr, /quarantined: wrong reply: it gave version \d+ in place of/);
    assert.ok(testnet.requests.every((request) => request.kind === "index"));
    await rig.assertStored();
  });

  test("follows the head beside a node that lags, and goes on after kill -9", async (t) => {
    const chain = busyChain(300);
    const rig = await setUpAptos(t, chain, { lag: 50 }, {});
    const flags = ["--chain", "aptos", "--from", 0];
    const first = rig.start(flags);
    await rig.untilCovered(300);
    first.kill("SIGKILL");
    await first.finished;
    chain.add([moduleEvent(PLACED, {})], { version: 1000 });
    const second = rig.start(flags);
    await rig.untilCovered(1000);
    chain.add([moduleEvent(PLACED, {})], { version: 2000 });
    await rig.untilCovered(2000);
    await rig.assertStored();
    second.kill("SIGTERM");
    assertStatus(await second.finished, 0);
  });

  test("does not follow a node to a version that it cannot show", async (t) => {
    const chain = busyChain(300);
    const rig = await setUpAptos(t, chain, {}, {});
    rig.start(["--chain", "aptos", "--from", 0]);
    await rig.untilCovered(300);
    let lies = 0;
    rig.nodes[1].options.intercept = ({ kind }, honest) =>
      kind === "index" && ++lies ? { body: { ...honest().body, ledger_version: "9000000000" } } : undefined;
    await waitUntil("it has lied twice", () => lies > 1);
    chain.add([moduleEvent(PLACED, {})], { version: 1000 });
    await rig.untilCovered(1000);
    await rig.assertStored();
    await waitUntil("the head is the true one", () => rig.db.value("select head_block = 1000 from chains"));
  });

  test("refuses what does not apply", async (t) => {
    const { run, node } = await setUpAptos(t, busyChain(3));
    for (const [flags, complaint] of [
      [["--event", "Transfer"], /not a Move struct/],
      [["--event", "0x1::coin::Deposit<u8"], /not a Move struct/],
      [["--address", `0x${"1".repeat(65)}`], /not an Aptos address/],
      [["--topic1", "0x1"], /--topic1: it does not apply to an Aptos chain/],
      [["--tasks", "transactions"], /no task but events/],
      [["--verify", "receipts"], /the only level is checked/],
    ]) {
      assertComplaint(await run([...range(0, 3), ...flags]), 2, complaint);
    }
    assert.deepEqual(node.requests, []);
  });
});
