import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { ANY_PORT, apiOf } from "../../support/api.mjs";
import { AptosChain, longAddress, moduleEvent } from "../../support/mocks/aptos-chain.mjs";
import { addRecordedMarkets } from "../../support/aptos-recordings.mjs";
import { handleStream, HOLDER, MARKET, marketChain, setUpAptos } from "../../support/rigs/aptos-rig.mjs";
import { assertComplaint, assertStatus, REPOSITORY, runEthidx } from "../../support/ethidx.mjs";
import { serveHttp } from "../../support/loopback.mjs";
import { startNode } from "../../support/mocks/node.mjs";
import { NEEDS_RECORDINGS } from "../../support/recordings.mjs";
import { tokenChain } from "../../support/rigs/rig.mjs";
import { waitUntil } from "../../support/wait.mjs";

const KEY = "aptoslabs_s3cretK3y";
const NOTED = "0x1::notes::Noted";
const range = (from, to) => ["--chain", "aptos", "--from", from, "--to", to];

/** Versions 10, 20 and so on up to 100 each have a listing, a module event and a buy. */
function smallMarket() {
  const market = marketChain();
  const { chain, lists, buys } = market;
  for (let version = 10; version <= 100; version += 10) {
    chain.add([lists.event({}), moduleEvent(`${NOTED}<u8>`, { text: '=1,"2"' }), buys.event({})], { version });
  }
  return market;
}

describe("an Aptos node's gateway", { concurrency: 3 }, () => {
  test("gets the API key, which no output shows", async (t) => {
    const rig = await setUpAptos(t, smallMarket().chain, { apiKey: KEY });
    const refused = assertStatus(await rig.run([...range(0, 100), "--api-key", `${KEY}_old`]), 1);
    assert.match(refused.stderr, /not authorized: HTTP 401/);
    assert.doesNotMatch(refused.stderr, /s3cret/);
    const flags = rig.config('[chains.aptos]\napi_key = "${APTOS_KEY}"\nfrom = 0\nto = 100');
    const { stdout, stderr } = await rig.succeed([...flags, "--log-level", "debug"], { env: { APTOS_KEY: KEY } });
    assert.doesNotMatch(stdout + stderr + (await rig.succeed(["status", "--json"])).stdout, /s3cret/);
    await rig.assertStored();
  });

  test("alone gets a key that stands at the top of a file", async (t) => {
    const rig = await setUpAptos(t, smallMarket().chain, { apiKey: KEY });
    const keys = new Set();
    const deliver = ({ request }, honest) => keys.add(request.headers.authorization) && honest();
    const evm = await startNode(tokenChain(), { deliver });
    t.after(evm.close);
    const pools = [
      `[chains.aptos]\nrpc = "${rig.node.url}"`,
      `[chains.other]\nid = ${evm.chain.chainId}\nrpc = "${evm.url}"`,
    ];
    const flags = rig.config(`api_key = "${KEY}"\nfrom = 1\nto = 10`, ...pools);
    // The variable is ignored beside such a file, and keeps the runner from adding an --rpc.
    assertStatus(await runEthidx([...flags, "--db", rig.db.url], { env: { ETH_RPC_URL: evm.url } }), 0);
    assert.deepEqual([...keys], [undefined]);
    await rig.assertStored((row) => row.version <= 10);
  });

  test("cannot send the key on to another server", async (t) => {
    let visits = 0;
    const other = await serveHttp((_, response) => response.end(String(++visits)));
    t.after(other.close);
    const intercept = ({ kind }) =>
      kind === "index" ? undefined : { status: 302, body: "", headers: { location: other.url } };
    const rig = await setUpAptos(t, smallMarket().chain, { intercept });
    const { stderr } = assertStatus(await rig.run([...range(0, 0), "--api-key", KEY, "--give-up-after", 3]), 3);
    assert.match(stderr, /HTTP 302/);
    assert.equal(visits, 0);
  });

  const spent = (seconds) => ({
    status: 429,
    body: `Per anonymous IP rate limit exceeded. Limit: 50000 compute units per ${seconds} seconds window.`,
  });

  test("is left alone for its whole window, and what was fetched before is kept", async (t) => {
    const { chain, emit, buys } = marketChain();
    const allowed = emit(buys, 30);
    emit(buys, 20);
    const intercept = ({ version }) => (version > allowed ? spent(300) : undefined);
    const rig = await setUpAptos(t, chain, { intercept });
    const run = rig.start([...rig.config(handleStream("buys", buys, 'to = "latest"')), "--give-up-after", 1]);
    await waitUntil("it says why it waits", () => /rate limited, for another 4m/.test(run.stderr));
    await rig.assertStored((row) => row.version <= allowed);
    const refusals = rig.node.requests.filter((request) => request.status === 429);
    assert.ok(refusals.length <= 8 && run.running, `${refusals.length} requests were refused`);
  });

  test("is waited for when its allowance is spent from the start", async (t) => {
    const { chain, buys } = smallMarket();
    const rig = await setUpAptos(t, chain, { rateLimit: { calls: 0, seconds: 3 } });
    const run = rig.start(rig.config(handleStream("buys", buys, 'to = "latest"')));
    await waitUntil("it says why it waits", () => /every endpoint is rate limited/.test(run.stderr));
    rig.node.options.rateLimit = undefined;
    assertStatus(await run.finished, 0);
    await rig.assertStored(buys.selects);
  });

  test("gives way to another node while it is limited", async (t) => {
    const intercept = ({ kind }) => (kind === "transactions" ? spent(300) : undefined);
    const rig = await setUpAptos(t, smallMarket().chain, { intercept }, {});
    const isRefused = () => rig.node.requests.some((request) => request.status === 429);
    rig.nodes[1].options.intercept = async () => void (await waitUntil("the first refuses", isRefused));
    await rig.succeed(range(0, 100));
    await rig.assertStored();
  });
});

describe("on an Aptos chain", { concurrency: 3 }, () => {
  test("doctor, status, drop, redecode and verify", async (t) => {
    const rig = await setUpAptos(t, smallMarket().chain, { oldest: 15, pageCap: 40 });
    const bare = rig.node.url.replace("/v1", "");
    const [seen] = JSON.parse(
      (await rig.succeed(["doctor", "--chain", "aptos", "--json", "--rpc", bare])).stdout,
    ).endpoints;
    assert.deepEqual([seen.chain_id, seen.head, seen.earliest_block, seen.max_range], [-1, 100, 15, 40]);
    assert.match(assertStatus(await rig.run(["doctor", "--chain", "aptos-testnet"]), 1).stdout, /on chain -1, not -2/);
    assertComplaint(await rig.run(["--chain", "aptos-7", "--from", 20, "--to", 30]), 2, /no endpoint is on aptos-7/);

    await rig.succeed(range(20, 100));
    await rig.succeed(["redecode"]);
    assertComplaint(await rig.run(["verify", ...range(20, 30)]), 2, /no receipts/);
    const dropped = await rig.succeed(["drop", "--chain", "aptos", "--from", 61, "--yes"]);
    assert.match(dropped.stdout, /Removed 40 versions of aptos/);
    await rig.assertStored((row) => row.version >= 20 && row.version <= 60);
    assert.match(
      (await rig.succeed(["status"])).stdout,
      /Stream all: 41 of 81 versions stored\n.*20-60\n.*gaps +61-100/,
    );
    await rig.succeed(range(20, 100));
    await rig.assertStored((row) => row.version >= 20);
  });

  test("a run that does not name the chain is told to", async (t) => {
    const rig = await setUpAptos(t, smallMarket().chain);
    assertComplaint(await rig.run(["--from", 1, "--to", 2]), 1, /An Aptos node needs --chain aptos/);
  });

  test("export writes what is selected, and names a gap", async (t) => {
    const { chain, buys } = smallMarket();
    const rig = await setUpAptos(t, chain);
    const keyOf = ({ version, event_index }) => [version, event_index];
    async function assertExported(flags, selects, status = 0) {
      const result = assertStatus(await rig.run(["export", "--format", "jsonl", ...flags]), status);
      assert.deepEqual(result.stdout.trim().split("\n").map(JSON.parse).map(keyOf), chain.rows(selects).map(keyOf));
      return result;
    }
    await rig.succeed(range(0, 50));
    const { stdout } = await assertExported(["--event", NOTED], (row) => row.event_index === 1 && row.version <= 50);
    const { timestamp_us, ...row } = chain.rows()[1];
    const time = new Date(timestamp_us / 1000).toISOString().replace("Z", "000Z");
    assert.deepEqual(JSON.parse(stdout.split("\n")[0]), { ...row, chain_id: -1, block_timestamp: time });
    assert.match(
      (await rig.succeed(["export"])).stdout,
      /^chain_id,version,.*,data\n.*\n.*,"\{""text"": ""=1,\\""2\\""""\}"\n/,
    );

    const file = rig.config(handleStream("buys", buys, "from = 2", 'to = "latest"'));
    await rig.succeed(file);
    await assertExported(file, (one) => buys.selects(one) && one.sequence_number >= 2);
    const isThere = (one) => one.version >= 40 && (one.version <= 50 || buys.selects(one));
    assert.match((await assertExported(range(40, 100), isThere, 3)).stderr, /missing versions 51-100 of aptos/);
    assertComplaint(
      await rig.run(["export", "--stream", "buys", "--from", 3]),
      2,
      /a handle's stream is exported whole/,
    );

    const evm = await startNode(tokenChain());
    t.after(evm.close);
    await rig.succeed(["--from", 1, "--to", 2, "--rpc", evm.url]);
    assertComplaint(await rig.run(["export"]), 2, /choose .* with --chain/);
    await assertExported(range(0, 20), (one) => one.version <= 20);
  });

  test("the API finds events and pages through them", async (t) => {
    const { chain } = smallMarket();
    const rig = await setUpAptos(t, chain);
    await rig.succeed(range(0, 100));
    const api = await apiOf(rig.start(["serve", ...ANY_PORT]));
    async function assertFound(query, selects) {
      const found = [];
      for (let cursor = ""; cursor !== null;) {
        const page = await api.get("/api/events", { ...query, cursor, limit: 4 });
        found.push(...page.events.map(({ version, type, data }) => [version, type, data]));
        cursor = page.next;
      }
      const expected = chain.rows(selects).map(({ version, type, data }) => [version, type, data]);
      assert.deepEqual(found, query.order ? expected : expected.reverse());
    }
    await assertFound({ chain: "aptos" }, () => true);
    await assertFound({ order: "asc", from_block: 20, to_block: 50 }, (row) => row.version >= 20 && row.version <= 50);
    for (const event of [NOTED, `${NOTED}<u8>`, "notes::Noted", "noted"])
      await assertFound({ event }, (row) => row.event_index === 1);
    await assertFound({ event: `${NOTED}<u64>` }, () => false);
    for (const contract of [MARKET, longAddress(HOLDER)])
      await assertFound({ contract }, (row) => row.event_index !== 1);
    await assertFound({ transaction: chain.transaction(30).hash }, (row) => row.version === 30);
    for (const query of ["contract=0xg", "transaction=0x1", "cursor=1.2.3"]) {
      await api.refuses(400, /must be/, "GET", `/api/events?${query}`);
    }
  });

  test("the shipped example follows Wapal's listings", NEEDS_RECORDINGS, async (t) => {
    const chain = new AptosChain();
    const handles = Object.values(addRecordedMarkets(chain)).filter(({ field }) => field.startsWith("listing_"));
    const rig = await setUpAptos(t, chain, { oldest: 2_000_000_000 });
    const example = readFileSync(join(REPOSITORY, "conf/aptos.toml"), "utf8");
    rig.start(rig.config(example.replace(/https:[^"]+/, rig.node.url)));
    await waitUntil("they are stored", async () => (await rig.storedRows().catch(() => [])).length === 5);
    await rig.assertStored((row) => handles.some((handle) => handle.selects(row)));
  });
});
