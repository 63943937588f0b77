// `-- call:` in a projection's file.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { assertStatus } from "../../support/ethidx.mjs";
import { RpcError } from "../../support/mocks/honest-answers.mjs";
import { projected, statusOf, writeProjection } from "../../support/projections.mjs";
import { compileFiles, pruned, setUpAnvil } from "../../support/rigs/anvil-rig.mjs";

const { Coin, Echo } = compileFiles("tests/e2e/contracts/Tokens.sol");

const ALLOWANCES = {
  "tables.sql": "create table allowances (block bigint, place bigint, allowed numeric, primary key (block, place))",
  "Approval.sql": `-- event: Approval(address indexed owner, address indexed spender, uint256 value)
    -- call: allowed = contract_address.allowance(address owner, address spender) returns (uint256)
    insert into allowances values (event.block_number, event.log_index, event.allowed)`,
};

/** Each of ten blocks has two approvals, of which the second is the block's number. */
async function setUpApprovals(t, files = ALLOWANCES) {
  const rig = await setUpAnvil(t);
  const [coin, echo] = [await rig.deploy(Coin, "USD", 6), await rig.deploy(Echo)];
  async function approve(blocks, bonus = 0) {
    for (let i = 0; i < blocks; i++) {
      await rig.send(coin, "approve", rig.accounts[1], 999);
      await rig.transact(coin, "approve", rig.accounts[1], rig.anvil.head + 1 + bonus);
    }
  }
  await approve(10);
  const write = (some) => writeProjection(rig.folder, "allowances", some);
  const flags = ["--from", 1, "--address", coin.address, "--metadata", "off", "--explorer", "off", "--projection", write(files)];
  const assertRight = async (count = 20) => assert.deepEqual(await rig.rows("select allowed - block, count(*)::int from allowances group by 1"), [["0", count]]);
  return { ...rig, coin, echo, approve, write, flags, assertRight };
}

const withCalls = (...calls) => ({
  "tables.sql": "create table answers (block bigint primary key, answer jsonb)",
  "Approval.sql": `-- event: Approval(address indexed owner, address indexed spender, uint256 value)
    ${calls.map((call) => "-- call: " + call).join("\n")}
    insert into answers values (event.block_number, to_jsonb(event)) on conflict do nothing`,
});

describe("calls", { concurrency: 3 }, () => {
  test("an answer is of the block's end, by its hash, is asked for once, and serves a rebuild", async (t) => {
    const rig = await setUpApprovals(t);
    await rig.index(rig.flags);
    await rig.assertRight();
    const calls = rig.front.calls.filter(({ method }) => method === "eth_call");
    assert.deepEqual([calls.length, calls.every(({ params }) => params[1].blockHash)], [10, true]);
    assert.deepEqual(await rig.rows("select count(*)::int from contract_calls where contract_address = $1", [rig.coin.address]), [[10]]);
    assertStatus(await rig.run(["rebuild", "allowances"]), 0);
    rig.write({ "Approval.sql": ALLOWANCES["Approval.sql"] + " -- edited" });
    await rig.index(rig.flags);
    await rig.assertRight();
    assert.equal(rig.front.count("eth_call"), 10);

    rig.write({ "Approval.sql": "-- call: supply = contract_address.totalSupply() returns (uint256)\n" + ALLOWANCES["Approval.sql"] });
    assert.match(assertStatus(await rig.run(["rebuild", "allowances"]), 3).stderr, /asks no endpoint; a run of the projection does/);
    await rig.index(rig.flags);
    assert.equal(rig.front.count("eth_call"), 20);
  });

  test("constants, earlier answers and several results keep their types, and a failed call is null", async (t) => {
    const rig = await setUpApprovals(t);
    const echo = rig.echo.address;
    rig.write(withCalls(
      `me = ${echo}.self() returns (address)`,
      "height = me.height() view returns (uint256 number)",
      `echoed = me.echo(int16 -5, string 'it''s, (odd)', uint256[] [1, "2"], bool true, bytes event."owner") returns (int16, string memory, uint256[], bool, bytes)`,
      "refused = me.refuse() returns (uint256)",
      "spun = me.spin() returns (uint256)",
      "of_nobody = owner.height() returns (uint256)",
      "misread = me.height() returns (string)",
      "after_null = contract_address.allowance(address owner, uint256 refused) returns (uint256)",
      "too_large = me.echo(int8 value) returns (int8)"));
    await rig.index(rig.flags);
    const [[answer]] = await rig.rows("select answer from answers where block = 5");
    assert.deepEqual([answer.me, answer.height, answer.echoed], [echo, 5, ["-5", "it's, (odd)", ["1", "2"], true, rig.accounts[0]]]);
    assert.deepEqual([answer.refused, answer.spun, answer.of_nobody, answer.misread, answer.after_null, answer.too_large], Array(6).fill(null));
  });

  const LACKS = {
    "says so": undefined,
    "gives empty answers": ({ method }) => (method === "eth_getTransactionCount" ? "0x0" : "0x"),
    "reverts": ({ method }) => ({ eth_call: new RpcError(-32000, "execution reverted"), eth_getCode: "0x" })[method] ?? "0x0",
    "gives null": () => null,
  };
  for (const [way, lack] of Object.entries(LACKS)) {
    test(`a node without old state that ${way} blocks the projection, until an archive node is named`, async (t) => {
      const rig = await setUpApprovals(t);
      rig.front.respond = pruned(8, lack);
      const { stderr } = assertStatus(await rig.attempt(rig.flags, "--to", "latest"), 3);
      assert.match(stderr, /no endpoint has the state of block \d .*name an archive node/);
      assert.equal((await statusOf(rig.db, "allowances")).state, "blocked");
      assert.deepEqual(await rig.rows("select block_number from contract_calls where block_number < 8"), []);
      await rig.index(rig.flags, "--rpc", rig.front.url, "--rpc", (await rig.addFront()).url);
      await rig.assertRight();
    });
  }

  test("failures, rate limits and a cap on batches are sat out", async (t) => {
    const rig = await setUpApprovals(t);
    const errors = [[-32000, "execution aborted (timeout = 5s)"], [-32005, "rate limit exceeded"], [-32603, "internal error"], [-32000, "header for hash not found"],
      [-32003, "out of gas: gas required exceeds: 600000"]];
    let calls = 0;
    rig.front.respond = (call, honest) => (call.method === "eth_call" && calls++ < 15 ? new RpcError(...errors[calls % errors.length]) : honest());
    await rig.index(rig.flags);
    await rig.assertRight();
  });

  test("a call that runs out of gas on one endpoint is put to another", async (t) => {
    const rig = await setUpApprovals(t);
    const [stingy, slow] = [rig.front, await rig.addFront()];
    stingy.respond = (call, honest) => (call.method === "eth_call" ? new RpcError(-32000, "out of gas") : honest());
    slow.respond = (_, honest) => new Promise((resolve) => setTimeout(resolve, 60)).then(() => honest());
    await rig.index(rig.flags, "--rpc", stingy.url, "--rpc", slow.url);
    await rig.assertRight();
    assert.ok(stingy.count("eth_call") > 0);
  });

  for (const takesHashes of [true, false]) {
    test(`a follower gets the answers of the new branch, from a node that takes ${takesHashes ? "a" : "no"} block hash`, async (t) => {
      const rig = await setUpApprovals(t);
      const refusal = new RpcError(-32602, "invalid argument 1: json: cannot unmarshal object into Go value of type string");
      rig.front.respond = (call, honest) => (!takesHashes && call.method === "eth_call" && call.params[1].blockHash ? refusal : honest());
      rig.begin(rig.flags);
      await projected(rig, "allowances", 12);
      await rig.rollBack(2);
      await rig.approve(3, 100);
      await projected(rig, "allowances", 13);
      assert.deepEqual(await rig.rows("select distinct allowed from allowances where block >= 10 order by 1"), [["10"], ["111"], ["112"], ["113"]]);
    });
  }

  test("a mistake in a call is reported at the start, with the file", async (t) => {
    const rig = await setUpApprovals(t, withCalls("allowed = contract_address.allowance(address ownr) returns (uint256)"));
    assert.match(assertStatus(await rig.attempt(rig.flags), 2).stderr, /Approval\.sql: `-- call: allowed.*did you mean owner\?/);
  });
});
