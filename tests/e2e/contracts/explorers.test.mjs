// ABIs from explorers, and explorers that misbehave.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { Interface } from "ethers";
import { assertStatus } from "../../support/ethidx.mjs";
import { pourSpaces, sendJson } from "../../support/loopback.mjs";
import { Chain } from "../../support/mocks/chain.mjs";
import { startExplorer } from "../../support/mocks/explorer.mjs";
import { eventLog, HOLDERS, TRANSFER } from "../../support/mocks/logs.mjs";
import { madeUpAddress } from "../../support/random.mjs";
import { NEEDS_RECORDINGS, recordedText } from "../../support/recordings.mjs";
import { setUpFollower } from "../../support/rigs/follow-rig.mjs";

const PARKED = "Parked(address owner, address indexed lot, uint256 hours)";
const USDT = "0xdac17f958d2ee523a2206206994597c13d831ec7";
const [GARAGE, QUIET] = ["garage", "quiet"].map((name) => madeUpAddress(name));
const KEY = "SECRETKEY1234567";
const abiOf = (...events) => JSON.parse(new Interface(events.map((event) => "event " + event)).formatJson());
const parked = (address) => eventLog(address, PARKED, [HOLDERS[0], HOLDERS[1], 3]);
const transfer = (address) => eventLog(address, TRANSFER, [HOLDERS[0], HOLDERS[1], 5]);

async function setUp(t, logs = (number) => [parked(GARAGE), transfer(GARAGE), ...(number === 5 ? [parked(QUIET)] : [])]) {
  const rig = await setUpFollower(t, { chain: new Chain({ chainId: 1, head: 100, logs }) });
  const explorer = await startExplorer(t);
  for (const address of [GARAGE, QUIET]) explorer.contracts.set(address, { name: "Garage", abi: abiOf(PARKED, TRANSFER, "Closed()") });
  const flags = (more) => ["--from", 1, "--rpc", rig.node.url, ...(more.includes("--explorer") ? [] : ["--explorer", explorer.url]), ...more];
  const rows = async (text) => (await rig.db.query(text.replaceAll("decoded.", `${rig.schema}_decoded.`))).map(Object.values);
  return {
    ...{ ...rig, explorer, rows, flags },
    index: async (more, options) => assertStatus(await rig.run(["--to", 10, ...flags(more)], options), 0),
    decodings: () => rows("select decoding, count(*)::int from events group by 1 order by 1"),
  };
}

describe("explorers", { concurrency: 4 }, () => {
  test("a named contract gets its ABI and views, the library's rows stay known, and a rerun asks nothing", async (t) => {
    const rig = await setUp(t);
    await rig.index(["--address", GARAGE]);
    assert.deepEqual(await rig.decodings(), [["known", 10], ["verified", 10]]);
    assert.deepEqual(await rig.rows("select distinct owner, lot, hours from decoded.garage_parked"), [[HOLDERS[0], HOLDERS[1], "3"]]);
    assert.deepEqual(await rig.rows("select count(*)::int from decoded.garage_transfer union all select count(*)::int from decoded.garage_closed"), [[10], [0]]);
    await rig.index(["--address", GARAGE]);
    assertStatus(await rig.run(["redecode"]), 0);
    assert.deepEqual([await rig.decodings(), rig.explorer.requests.length], [[["known", 10], ["verified", 10]], 1]);
  });

  test("an unfiltered run looks up the busiest undecoded contracts first, and no others", async (t) => {
    const token = madeUpAddress("plain token");
    const rig = await setUp(t, (number) => [transfer(token), parked(GARAGE), ...(number === 5 ? [parked(QUIET)] : [])]);
    await rig.index([]);
    assert.deepEqual(await rig.decodings(), [["known", 10], ["verified", 11]]);
    assert.deepEqual(rig.explorer.requests.map(({ pathname }) => pathname.slice(-42)), [GARAGE, QUIET]);
    assert.deepEqual(await rig.rows("select count(distinct contract_address)::int from decoded.garage_parked"), [[2]]);
  });

  test("the user's ABI comes first, and takes the names of its views back", async (t) => {
    const rig = await setUp(t);
    await rig.index([]);
    await rig.index(["--address", QUIET, "--abi", rig.folder.write("Garage.txt", "Parked(address indexed driver, address lot, uint256 hours)")]);
    assert.deepEqual(await rig.rows("select driver, contract_address from decoded.garage_parked"), [[HOLDERS[1], QUIET]]);
    assert.deepEqual(await rig.rows("select count(*)::int from decoded.garage_parked_2"), [[10]]);
  });

  test("a contract's name cannot take a view of the library, or leave SQL", async (t) => {
    const rig = await setUp(t);
    rig.explorer.contracts.get(GARAGE).name = "ERC20";
    rig.explorer.contracts.get(GARAGE).abi = abiOf(PARKED, "Approval(address indexed a, address indexed b, uint256 c)");
    rig.explorer.contracts.get(QUIET).name = `x"; drop table events; --\u0000`;
    await rig.index(["--address", GARAGE, "--address", QUIET]);
    const views = (await rig.rows("select name from view_names where name ~ 'approval|parked' order by 1")).flat();
    assert.deepEqual(views, ["erc20_approval_2", "erc20_parked", "x_drop_table_events_parked"]);
  });

  test("Etherscan is asked after Sourcify, with the key, which reaches no log", async (t) => {
    const rig = await setUp(t);
    const sourcify = await startExplorer(t);
    const flags = ["--address", GARAGE, "--explorer", sourcify.url, "--etherscan", rig.explorer.etherscanUrl, "--log-level", "debug"];
    rig.explorer.intercept = (_, response) => sendJson(response, { status: "0", message: "NOTOK", result: `Invalid API Key ${KEY}` }) ?? true;
    const refused = await rig.index(flags, { env: { ETHERSCAN_API_KEY: KEY } });
    assert.match(refused.stderr, /is not asked again in this run: Invalid API Key \*\*\*/);
    assert.equal(rig.explorer.requests.length, 1);

    let tries = 0;
    rig.explorer.intercept = (_, response) => tries++ === 0 && (sendJson(response, { status: "0", message: "NOTOK", result: "Max rate limit reached" }) ?? true);
    const served = await rig.index(flags, { env: { ETHERSCAN_API_KEY: KEY } });
    assert.deepEqual(await rig.decodings(), [["known", 10], ["verified", 10]]);
    assert.deepEqual([sourcify.askedAbout(GARAGE), rig.explorer.requests.at(-1).searchParams.get("apikey")], [2, KEY]);
    assert.ok(!(refused.stderr + served.stderr).includes(KEY));
  });

  test("--explorer off asks nobody, though the shell has a key", async (t) => {
    const rig = await setUp(t);
    const { stderr } = await rig.index(["--address", GARAGE, "--explorer", "off"], { env: { ETHERSCAN_API_KEY: KEY } });
    assert.doesNotMatch(stderr, /etherscan|it asks/);
  });

  const FAULTS = {
    "never answers": () => true,
    "pours out a reply without end": (_, response) => pourSpaces(response) ?? true,
    "gives a web page": (_, response) => response.writeHead(403, { "content-type": "text/html" }).end("<html>Just a moment</html>"),
    "is rate limited for an hour": (_, response) => response.writeHead(429, { "retry-after": "3600" }).end(),
    "does not serve the chain": (_, response) => sendJson(response, { customCode: "unsupported_chain", message: "no" }, 400) ?? true,
    "answers for another contract": (_, response) => sendJson(response, { match: "match", address: QUIET, abi: abiOf(PARKED) }) ?? true,
  };
  for (const [fault, intercept] of Object.entries(FAULTS)) {
    test(`one that ${fault} fails no run, and is not remembered as a miss`, async (t) => {
      const rig = await setUp(t);
      rig.explorer.intercept = intercept;
      await rig.index([]);
      assert.deepEqual(await rig.decodings(), [["known", 10], ["none", 11]]);
      assert.deepEqual(await rig.rows("select address from explorer_contracts"), []);
      rig.explorer.intercept = () => false;
      await rig.index([]);
      assert.deepEqual(await rig.decodings(), [["known", 10], ["verified", 11]]);
    });
  }

  test("a follower keeps pace while the explorer is down, and decodes the rows when it is back", async (t) => {
    const rig = await setUp(t);
    rig.explorer.intercept = (_, response) => response.destroy();
    rig.start(rig.flags(["--address", GARAGE]));
    await rig.eventually(async () => assert.deepEqual(await rig.decodings(), [["known", 100], ["none", 100]]));
    rig.chain.mine(2);
    await rig.eventually(async () => assert.deepEqual(await rig.decodings(), [["known", 102], ["none", 102]]));
    rig.explorer.intercept = () => false;
    await rig.eventually(async () => assert.deepEqual(await rig.decodings(), [["known", 102], ["verified", 102]]));
  });

  test("Sourcify's recorded reply decodes USDT's own events", NEEDS_RECORDINGS, async (t) => {
    const rig = await setUp(t, () => [eventLog(USDT, "Params(uint256 feeBasisPoints, uint256 maxFee)", [1, 2])]);
    rig.explorer.intercept = (_, response) => response.end(recordedText("explorers/sourcify/v2-contract-usdt.json.gz"));
    await rig.index(["--address", USDT]);
    assert.deepEqual(await rig.rows(`select distinct "feeBasisPoints", "maxFee" from decoded.tether_token_params`), [["1", "2"]]);
  });
});
