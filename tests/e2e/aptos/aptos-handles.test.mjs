import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { AptosChain, moduleEvent } from "../../support/mocks/aptos-chain.mjs";
import { failure } from "../../support/mocks/aptos-node.mjs";
import { addRecordedMarkets } from "../../support/aptos-recordings.mjs";
import { handleStream, HOLDER, MARKET, marketChain, setUpAptos } from "../../support/rigs/aptos-rig.mjs";
import { assertComplaint, assertStatus } from "../../support/ethidx.mjs";
import { NEEDS_RECORDINGS } from "../../support/recordings.mjs";
import { waitUntil } from "../../support/wait.mjs";

const TO_LATEST = 'to = "latest"';
const numbered =
  (handle, first, last = Infinity) =>
  (row) =>
    handle.selects(row) && row.sequence_number >= first && row.sequence_number <= last;

describe("an Aptos event handle", { concurrency: 3 }, () => {
  test("gives the recorded mainnet events their place, time and hash", NEEDS_RECORDINGS, async (t) => {
    const chain = new AptosChain();
    const handles = Object.values(addRecordedMarkets(chain));
    const rig = await setUpAptos(t, chain, { pageCap: 3, oldest: 2_000_000_000 });
    await rig.succeed(rig.config(...handles.map((handle, index) => handleStream(`s${index}`, handle, TO_LATEST))));
    await rig.assertStored((row) => handles.some((handle) => handle.selects(row)));
    assert.equal((await rig.storedRows()).length, 33);
    assert.deepEqual(await rig.gaps(), []);
    assert.ok(rig.node.requests.every((request) => request.kind !== "transactions"));
  });

  test("is read once, in parts, and a rerun asks only for what is new", async (t) => {
    const { chain, emit, buys, lists } = marketChain();
    emit(buys, 199, 5_000_000);
    chain.add([buys.event({}), lists.event({}), moduleEvent("0x1::a::A", {}), buys.event({}), buys.event({})]);
    emit(buys, 450);
    const rig = await setUpAptos(t, chain, { pageCap: 67 });
    const flags = rig.config(handleStream("buys", buys, TO_LATEST));
    await rig.succeed(flags);
    await rig.assertStored(buys.selects);
    assert.equal(rig.node.requests.filter((request) => request.kind === "transaction").length, 650);

    rig.node.requests.length = 0;
    emit(buys);
    await rig.succeed(flags);
    await rig.assertStored(buys.selects);
    assert.deepEqual(
      rig.node.requests.filter((one) => one.kind === "events").map((one) => one.start),
      [652],
    );
  });

  test("runs from one sequence number to another, in a generic resource that another account made", async (t) => {
    const chain = new AptosChain();
    const struct = "0x1::coin::Store<0x1::a::A, vector<u8>>";
    const pays = chain.handle({ account: HOLDER, creator: MARKET, struct, field: "pays", type: "0x1::coin::Paid" });
    for (let count = 0; count < 4; count++) chain.add([pays.event({}), pays.event({})], { version: chain.head + 10 });
    const rig = await setUpAptos(t, chain);
    await rig.succeed(rig.config(handleStream("pays", pays, "from = 3", "to = 5")));
    await rig.assertStored(numbered(pays, 3, 5));
    rig.node.options.oldest = chain.advance(1);
    await rig.succeed(rig.config(handleStream("pays", pays, "from = 3", "to = 5")));
  });

  test("is an error when it is mistyped", async (t) => {
    const { chain, emit, buys } = marketChain();
    emit(buys, 2);
    const rig = await setUpAptos(t, chain);
    const typed = (right, wrong) => handleStream("buys", { toml: buys.toml.replace(right, wrong) });
    for (const [section, complaint] of [
      [
        typed("buy_events", "buy_event"),
        /ethidx.toml:3: handle: .* has no event handle 'buy_event'; did you mean buy_events/,
      ],
      [typed("buy_events", "fee_numerator"), /no event handle 'fee_numerator'; it has list_events, buy_events/],
      [typed("::Events", "::Event"), /holds no 0x0+c0ffee::events::Event;/],
      [typed(HOLDER, MARKET), /the account 0x0+c0ffee holds no/],
      [typed("::Events", ""), /not a Move struct/],
      [typed("buy_events", "../x"), /not the name of a field/],
      [typed("field", "feild"), /did you mean 'field'/],
      [typed(/, field.*"/, ""), /it needs `field`/],
      [handleStream("buys", buys, "from = 2_386_455_000"), /has had only 2 events/],
      [handleStream("buys", buys, 'from = "2025-01-01"'), /give a sequence number or earliest/],
      [handleStream("buys", buys).replace("aptos", "bsc"), /only Aptos has handles/],
    ]) {
      assertComplaint(await rig.run(rig.config(section)), 2, complaint);
    }
    assert.equal(await rig.db.value("select count(*) from streams"), 0);
  });

  for (const prunedStatus of [410, 500]) {
    test(`names its pruned events behind a ${prunedStatus}, and \`earliest\` starts after them`, async (t) => {
      const { chain, emit, buys } = marketChain();
      const oldest = emit(buys, 137) + 1;
      emit(buys, 20);
      const rig = await setUpAptos(t, chain, { oldest, prunedStatus });
      const { stderr } = assertStatus(await rig.run(rig.config(handleStream("buys", buys, TO_LATEST))), 3);
      assert.match(stderr, /pruned events 0-136 of buy_events; name an archive node, or give the stream from = 137/);
      assert.deepEqual(await rig.gaps(), [[0, oldest - 1]]);
      await rig.assertStored(numbered(buys, 137));

      const flags = rig.config(handleStream("buys", buys, 'from = "earliest"', TO_LATEST));
      await rig.succeed(flags);
      assert.deepEqual([await rig.gaps(), await rig.db.query("select from dead_tasks")], [[], []]);
      await rig.assertStored(numbered(buys, 137));

      // It was resolved once, so it does not hide what is pruned later.
      rig.node.options.oldest = emit(buys, 2) + 1;
      emit(buys);
      assert.match(assertStatus(await rig.run(flags), 3).stderr, /pruned events 157-158/);
    });
  }

  test("tells caught up from pruned by its counter, when the node lists nothing for either", async (t) => {
    const { chain, emit, buys, lists } = marketChain();
    emit(buys, 3);
    emit(lists, 3);
    const rig = await setUpAptos(t, chain);
    const flags = rig.config(handleStream("buys", buys, TO_LATEST), handleStream("lists", lists, TO_LATEST));
    await rig.succeed(flags);
    const left = chain.head;
    emit(buys, 2);
    rig.node.options.oldest = chain.advance(1000);
    chain.advance(1000);
    assert.match(assertStatus(await rig.run(flags), 3).stderr, /pruned events 3-4 of buy_events/);
    assert.deepEqual(await rig.db.query("select stream, from_block, to_block from gaps"), [
      { stream: "buys", from_block: left + 1, to_block: rig.node.options.oldest - 1 },
    ]);
  });

  test("takes its old events from the archive among its nodes", async (t) => {
    const { chain, emit, buys } = marketChain();
    const oldest = emit(buys, 30);
    emit(buys, 30);
    const rig = await setUpAptos(t, chain, { oldest }, { lag: 20_000 });
    await rig.succeed(rig.config(handleStream("buys", buys, `to = 59`)));
    await rig.assertStored(buys.selects);
  });

  // The indexer that users come from asks a random node, and counts any reply but 200 as "no events".
  const faults = {
    "a 500": () => failure(500, "internal_error", "the storage is busy"),
    "a 503": () => ({ status: 503, body: "no healthy upstream" }),
    "a 404": () => failure(404, "resource_not_found", "not found"),
    "a 410 from another node": () => failure(410, "version_pruned", "pruned"),
    "a node that lags": (honest) => honest({ lag: 3000 }),
    "an empty page": (honest) => ({ ...honest(), body: [] }),
    "a reply without the ledger's headers": (honest) => ({ body: honest({ lag: 3000 }).body }),
  };
  test("takes no error and no lagging node for the absence of events", async (t) => {
    const { chain, emit, buys } = marketChain();
    const oldest = chain.advance(500);
    emit(buys);
    const rig = await setUpAptos(t, chain, { oldest });
    const follower = rig.start(rig.config(handleStream("buys", buys)));
    await waitUntil("it has caught up", async () => (await rig.storedRows().catch(() => [])).length === 1);
    for (const [name, fault] of Object.entries(faults)) {
      const unspoiled = new Set(["resource", "events"]);
      rig.node.options.intercept = ({ kind }, honest) => (unspoiled.delete(kind) ? fault(honest) : undefined);
      await rig.untilCovered(emit(buys, 2));
      assert.deepEqual([name, unspoiled.size, await rig.storedRows()], [name, 0, chain.rows()]);
    }
    assert.ok(follower.running);
  });

  test("skips no event for a passing 500 beside pruned history", async (t) => {
    const { chain, emit, buys } = marketChain();
    const oldest = emit(buys, 8) + 1;
    emit(buys, 8);
    const spoiled = new Set();
    const intercept = ({ kind, start }) =>
      kind === "events" && start < 11 && spoiled.size < spoiled.add(start).size ? faults["a 500"]() : undefined;
    const rig = await setUpAptos(t, chain, { oldest, prunedStatus: 500, intercept });
    await rig.succeed(rig.config(handleStream("buys", buys, 'from = "earliest"', TO_LATEST)));
    await rig.assertStored(numbered(buys, 8));
  });

  test("is fetched again from another node, once one contradicts its own transactions", async (t) => {
    const { chain, emit, buys } = marketChain();
    const trusted = emit(buys, 3);
    const intercept = ({ kind, version }, honest) => {
      if (kind !== "transaction") return undefined;
      const reply = honest();
      const events = version > trusted ? [] : [{ ...reply.body.events[0], data: { price: "false" } }];
      return { ...reply, body: { ...reply.body, events } };
    };
    const rig = await setUpAptos(t, chain, { intercept }, {});
    const flags = rig.config(handleStream("buys", buys, TO_LATEST));
    await rig.succeed([...flags, "--rpc", rig.node.url]);
    emit(buys);
    const { stderr } = assertStatus(await rig.run([...flags, "--rpc", rig.node.url]), 3);
    assert.match(stderr, /quarantined: wrong reply: buy_events lists events 3 at version 4000, and that transaction/);
    await rig.succeed(flags);
    await rig.assertStored();
    assert.ok((await rig.db.column("select kind from changes")).includes("repair"));
  });

  test("is missing, not empty, on a node with no event index, and is given up whole", async (t) => {
    const { chain, emit, buys } = marketChain();
    emit(buys, 3, 1_000_000_000);
    const intercept = ({ kind }) => (kind === "events" ? faults["a 500"]() : undefined);
    const rig = await setUpAptos(t, chain, { intercept });
    const { stderr } = assertStatus(await rig.run(rig.config(handleStream("buys", buys, TO_LATEST))), 3);
    assert.match(stderr, /its event index may be off/);
    assert.deepEqual(await rig.gaps(), [[0, chain.head]]);
    assert.deepEqual(await rig.db.column("select attempts from dead_tasks"), [6]);
  });

  test("stores what a node holds though its pruning never stands still", async (t) => {
    const { chain, emit, buys } = marketChain();
    const oldest = emit(buys, 37) + 1;
    emit(buys, 5, 1_000_000);
    const rig = await setUpAptos(t, chain, { oldest, intercept: () => void rig.node.options.oldest++ });
    assertStatus(await rig.run(rig.config(handleStream("buys", buys, TO_LATEST))), 3);
    await rig.assertStored(numbered(buys, 37));
  });

  test("waits for a slow archive before it settles on `earliest`, and names one that stays silent", async (t) => {
    const { chain, emit, buys } = marketChain();
    const oldest = emit(buys, 3) + 1;
    emit(buys, 3);
    const rig = await setUpAptos(t, chain, { oldest }, { intercept: faults["a 503"] });
    const flags = rig.config(handleStream("buys", buys, 'from = "earliest"', TO_LATEST));
    assert.match(assertStatus(await rig.run(flags), 1).stderr, /an endpoint has not said .*HTTP 503.* from = 3/);

    rig.node.requests.length = 0;
    const hasAnswered = () => rig.node.requests.some((request) => request.kind === "events");
    rig.nodes[1].options.intercept = async () => void (await waitUntil("the other has answered", hasAnswered));
    await rig.succeed(flags);
    await rig.assertStored();
  });

  test("covers nothing on the 410s of a node that has pruned more than the one with the counter", async (t) => {
    const { chain, buys } = marketChain();
    for (const version of [500, 3000]) chain.add([buys.event({})], { version });
    chain.advance(5000);
    let hasSwitched = false;
    const intercept = ({ kind }, honest) => {
      if (kind === "events") hasSwitched = true;
      if (kind === "events") return faults["a 410 from another node"]();
      return kind === "index" && hasSwitched ? honest({ oldest: 5000 }) : undefined;
    };
    const rig = await setUpAptos(t, chain, { oldest: 1000, intercept });
    assertStatus(await rig.run(rig.config(handleStream("buys", buys, TO_LATEST))), 3);
    assert.deepEqual(await rig.gaps(), [[0, 4999]]);
  });

  test("is not searched again at each new head, though none of its events is stored", async (t) => {
    const { chain, emit, buys } = marketChain();
    const oldest = emit(buys, 3) + 1;
    chain.advance(1000);
    const rig = await setUpAptos(t, chain, { oldest });
    const untilHeadIsCovered = (head) =>
      waitUntil("the head is covered", () =>
        rig.db.value("select bool_or(to_block = $1) from coverage", [head]).catch(() => false),
      );
    const run = rig.start(rig.config(handleStream("buys", buys)));
    await waitUntil("it has caught up", () => /following the head/.test(run.stderr));
    await untilHeadIsCovered(chain.head);
    rig.node.requests.length = 0;
    for (let step = 0; step < 2; step++) await untilHeadIsCovered(chain.advance(10));
    assert.ok(rig.node.requests.every((request) => request.kind !== "events"));
  });

  test("is followed while another is held up, and its coverage moves while it is idle", async (t) => {
    const { chain, emit, buys, lists } = marketChain();
    const rig = await setUpAptos(t, chain);
    const coveredTo = (name) =>
      rig.db.value("select max(to_block) from coverage join streams s on s.id = stream_id where name = $1", [name]);
    rig.start(rig.config(handleStream("buys", buys), handleStream("lists", lists)));
    await rig.untilCovered(chain.advance(1_000_000), 2);
    assert.ok(rig.node.requests.every((request) => request.kind !== "events"));

    const release = rig.node.hold(lists);
    const listed = emit(lists);
    await rig.untilCovered(emit(buys));
    assert.ok((await coveredTo("lists")) < listed);
    await rig.assertStored(buys.selects);
    release();
    await rig.untilCovered(listed, 2);
    await rig.assertStored();
  });

  test("needs no request where a scan of everything is stored", async (t) => {
    const { chain, emit, buys } = marketChain();
    emit(buys, 5, 10);
    const rig = await setUpAptos(t, chain);
    await rig.succeed(["--chain", "aptos", "--from", 0, "--to", 35]);
    await rig.succeed(rig.config(handleStream("buys", buys, TO_LATEST)));
    await rig.assertStored();
    assert.deepEqual(
      rig.node.requests.filter((one) => one.kind === "events").map((one) => one.start),
      [3],
    );
  });
});
