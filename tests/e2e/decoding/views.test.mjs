import assert from "node:assert/strict";
import { test } from "node:test";
import { id as keccak } from "ethers";
import { Chain } from "../../support/mocks/chain.mjs";
import { assertStatus } from "../../support/ethidx.mjs";
import { eventLog, HOLDERS, TOKENS, topicOf, TRANSFER, word } from "../../support/mocks/logs.mjs";
import { setUp, tokenChain } from "../../support/rigs/rig.mjs";
import { parameterColumns, viewsIn } from "../../support/views.mjs";

const [USDC, OTHER] = TOKENS;
const [ALICE, BOB] = HOLDERS;
const LARGEST = 2n ** 256n - 1n;
const chainOf = (logs, options) => new Chain({ logs: new Map([[3, logs]]), ...options });
const parametersOf = async (db, view) =>
  (await db.query(`select * from ${view} order by block_number, log_index`)).map((row) =>
    Object.fromEntries(Object.entries(row).slice(8)),
  );

test("an ABI's events become views with typed columns under any names", async (t) => {
  const long = "x".repeat(70);
  const events = {
    kinds: "Kinds(address indexed from, string indexed tag, uint8[] indexed keys, uint256 value, int24 tickLower, " +
      "bool ok, string note, bytes blob, uint256[] ids, (address who, bool yes) pair)",
    first: "Moved(uint256 amount)",
    second: "Moved(address to, uint256 amount)",
    names: `Names(uint8, uint8 param_1, uint8 select, uint8 block_number, uint8 a, uint8 a, uint8 a_2, uint8 ${long}1, uint8 ${long}2)`,
    wide: `Wide(${Array.from({ length: 20 }, (_, i) => `uint8 n${i}`)}, int8 late, bool later, string[] last)`,
    longOne: `${long}One(uint8 one)`,
    longTwo: `${long}Two(uint8 two)`,
    snake: "NFTMinted()",
    camel: "NftMinted(bool camel)",
  };
  const values = {
    kinds: [ALICE, "tag", [], LARGEST, -5, true, "it's", "0xff", [1, LARGEST], [BOB, false]],
    first: [1],
    second: [BOB, 2],
    names: [1, 2, 3, 4, 5, 6, 7, 8, 9],
    wide: [...Array(20).keys(), -1, false, ['a"b']],
    longOne: [1],
    longTwo: [2],
    snake: [],
    camel: [true],
  };
  // ethers cannot hash an indexed array, and a hash is all that the log has of one.
  const encodable = { ...events, kinds: events.kinds.replace("uint8[] indexed", "bytes32 indexed") };
  values.kinds[2] = word(7);
  const logs = Object.keys(events).map((key) => eventLog(USDC, encodable[key], values[key]));
  logs[0].topics[0] = topicOf(events.kinds);
  const hidden = "Hidden(bytes32 indexed key, string secret)";
  const borrowedTopics = [events.first, events.camel].map(topicOf);
  for (const topic of borrowedTopics) logs.push({ ...eventLog(USDC, hidden, [topic, "psst"]), topics: [topic] });
  const { db, folder, index } = await setUp(t, { chain: chainOf(logs) });
  const abi = folder.write("My-TokenV2.txt", [...Object.values(events), hidden + " anonymous"].join("\n"));
  await index(1, 5, "--address", USDC, "--abi", abi, "--index", "Moved.amount");
  const rows = (event) => parametersOf(db, `decoded.my_token_v2_${event}`);

  await t.test("each type", async () => {
    assert.deepEqual(
      (await parameterColumns(db, "decoded.my_token_v2_kinds")).map(([, type]) => type),
      ["text", "text", "text", "numeric", "numeric", "boolean", "text", "text", "jsonb", "jsonb"],
    );
    assert.deepEqual(await rows("kinds"), [
      {
        ...{ from: ALICE, tag: keccak("tag"), keys: word(7), value: String(LARGEST), tickLower: "-5", ok: true },
        ...{ note: "it's", blob: "0xff", ids: ["1", String(LARGEST)], pair: [BOB, false] },
      },
    ]);
  });
  await t.test("the identifying columns", async () => {
    const columns = `chain_id, block_number, transaction_index, log_index, block_timestamp, block_hash,
                     transaction_hash, contract_address`;
    assert.deepEqual(
      await db.query("select * from decoded.my_token_v2_nft_minted"),
      await db.query(`select ${columns} from events where event_name = 'NFTMinted'`),
    );
  });
  await t.test("overloaded and colliding events", async () => {
    assert.deepEqual(await rows("moved"), [{ amount: "1" }]);
    assert.deepEqual(await rows("moved_2"), [{ to: BOB, amount: "2" }]);
    assert.deepEqual(await rows("nft_minted_2"), [{ camel: true }]);
    assert.deepEqual(await rows("x".repeat(51)), [{ one: "1" }]);
    assert.deepEqual(await rows("x".repeat(49) + "_2"), [{ two: "2" }]);
  });
  await t.test("unnamed, reserved, repeated and long parameters", async () => {
    assert.deepEqual(await rows("names"), [
      {
        ...{ param_1_2: "1", param_1: "2", select: "3", block_number_2: "4", a: "5", a_3: "6", a_2: "7" },
        ...{ ["x".repeat(63)]: "8", ["x".repeat(61) + "_2"]: "9" },
      },
    ]);
  });
  await t.test("more than 20 parameters", async () => {
    const [{ n19, late, later, last }] = await rows("wide");
    assert.deepEqual([n19, late, later, last], ["19", "-1", false, ['a"b']]);
  });
  await t.test("an anonymous event, though its first topic is another's signature", async () => {
    assert.deepEqual(await rows("hidden"), borrowedTopics.map((key) => ({ key, secret: "psst" })));
  });
  await t.test("a condition on a cast column meets no other event's row", async () => {
    const count = (view, condition) => db.value(`select count(*) from decoded.my_token_v2_${view} where ${condition}`);
    // A cheap condition runs before the view's own.
    assert.equal(await count("nft_minted_2", "camel"), 1);
    assert.equal(await count("moved", "amount > 0"), 1);
    assert.equal(await count("kinds", `ids @> '["1"]' and value > 0`), 1);
  });
});

test("a view has every row of its shape and scope, whichever declaration decoded it", async (t) => {
  const nft = "Transfer(address indexed from, address indexed to, uint256 indexed tokenId)";
  const transfer = (token, value) => eventLog(token, TRANSFER, [ALICE, BOB, value]);
  const chain = chainOf([transfer(USDC, 1), transfer(OTHER, 2), eventLog(OTHER, nft, [ALICE, BOB, 3])]);
  const { db, folder, index, node } = await setUp(t, { chain });
  const usdc = folder.write("usdc.txt", TRANSFER + "\nPaused()");
  const values = (view, column = "value") => db.column(`select ${column} from decoded.${view} order by 1`);

  const { stdout } = await index(1, 5, "--address", USDC, "--abi", usdc);
  assert.deepEqual(await viewsIn(db), ["erc20_transfer", "usdc_paused", "usdc_transfer"]);
  assert.deepEqual(await values("erc20_transfer"), ["1"]);
  assert.match(stdout, /select block_number, contract_address, "from", "to", value from decoded\.usdc_transfer/);

  await index(1, 5);
  assert.deepEqual(await values("usdc_transfer"), ["1"]);
  assert.deepEqual(await values("erc20_transfer"), ["1", "2"]);
  assert.deepEqual(await values("erc721_transfer", '"tokenId"'), ["3"]);

  // A newer ABI takes over the decoding, and has the name that the library's view already has.
  const renamed = folder.write("erc20.txt", TRANSFER.replace("value", "wad"));
  assert.match((await index(1, 5, "--address", USDC, "--abi", renamed)).stderr, /is erc20_transfer_2/);
  assert.deepEqual(await values("erc20_transfer_2", "wad"), ["1"]);
  assert.deepEqual(await values("usdc_transfer"), ["1"]);
  assert.deepEqual(await values("erc20_transfer"), ["1", "2"]);

  // On a second chain, the same ABI is of another contract.
  Object.assign(chain, { chainId: 777 });
  await db.query("delete from rpcs");
  await index(1, 5, "--rpc", node.url + "/second");
  assert.deepEqual(await values("usdc_transfer"), ["1"]);
  await index(1, 5, "--rpc", node.url + "/second", "--address", OTHER, "--abi", usdc);
  assert.deepEqual(await values("usdc_transfer", "chain_id || ':' || value"), ["31337:1", "777:2"]);
  assert.deepEqual(await values("erc20_transfer"), ["1", "1", "2", "2"]);
});

test("views are read through the indexes, in the partitions asked for", async (t) => {
  const { db, folder, index } = await setUp(t, { chain: tokenChain({ chainId: 1, head: 300_000, sparse: true,
    logs: new Map([249_999, 250_000].map((block) => [block, [eventLog(USDC, TRANSFER, [ALICE, BOB, 1])]])) }) });
  await index(249_999, 250_000, "--address", USDC, "--abi", folder.write("usdc.txt", TRANSFER));
  // Other events of other contracts, as a real chain is full of.
  await db.query(`insert into events (chain_id, block_number, transaction_index, log_index, block_timestamp,
                    block_hash, transaction_hash, contract_address, event_signature, data, decoding)
                  select 1, 250000 + n, 0, 0, now(), '', '', md5(n::text), md5(n::text), '', 'none'
                  from generate_series(1, 5000) n`);
  await db.query("analyze");
  for (const view of ["usdc_transfer", "erc20_transfer"]) {
    const plan = (await db.column(`explain select * from decoded.${view} where block_number >= 250000`)).join("\n");
    assert.match(plan, /events_1_250000_(signature|contract)/);
    assert.doesNotMatch(plan, /events_1_0\b/);
  }
});

test("beside another schema the views are in its own, for any number of runs at once", async (t) => {
  const { db, run, chain } = await setUp(t);
  const runs = [1, 21, 41].map((from) => run(["--from", from, "--to", from + 19, "--schema", "My Chain"]));
  for (const result of await Promise.all(runs)) {
    assert.doesNotMatch(assertStatus(result, 0).stderr, /view/);
    assert.match(result.stdout, /from "My Chain_decoded"\.erc20_/);
  }
  assert.deepEqual(await viewsIn(db, "My Chain_decoded"), ["erc20_approval", "erc20_transfer"]);
  assert.deepEqual(await viewsIn(db), []);
  assert.equal(
    await db.value(`select count(*) from "My Chain_decoded".erc20_transfer`),
    chain.logsBetween(1, 60).filter((log) => log.topics[0] === topicOf(TRANSFER)).length,
  );
});
