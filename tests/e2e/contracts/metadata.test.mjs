// token_metadata for tokens of every manner, the built-ins for NFTs, and erc20's check against balanceOf.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { AbiCoder, encodeBytes32String, id, ZeroAddress } from "ethers";
import { RpcError } from "../../support/mocks/honest-answers.mjs";
import { word } from "../../support/mocks/logs.mjs";
import { compileFiles, MULTICALL, setUpAnvil } from "../../support/rigs/anvil-rig.mjs";

const { Art, Coin, Items, Multicall, Puppet, Rebasing } = compileFiles("tests/e2e/contracts/Tokens.sol");
const text = (bytes) => AbiCoder.defaultAbiCoder().encode(["bytes"], [Buffer.from(bytes)]);

// [its answers, the row]
const ODD_TOKENS = [
  [{ name: encodeBytes32String("Maker"), symbol: encodeBytes32String("MKR"), decimals: word(18) }, ["Maker", "MKR", 18]],
  [{}, [null, null, null]],
  [{ name: text("a\0b\n'); --"), symbol: text([0x41, 0xff]), decimals: word(0) }, ["ab '); --", "A\ufffd", 0]],
  [{ name: text("x".repeat(3000)), symbol: text(""), decimals: word(2n ** 200n) }, ["x".repeat(256) + "...", null, null]],
  [{ "*": word(1), symbol: text("FALL") }, [null, "FALL", null]],
  [{ name: word(32) + "f".repeat(64), symbol: "0x1234", decimals: word(24) }, [null, null, 24]],
  [{ name: "0x01", symbol: "0x01", decimals: word(2) }, [null, null, 2]],
];

async function deployOddTokens(rig) {
  const expected = [];
  for (const [answers, row] of ODD_TOKENS) {
    const puppet = await rig.deploy(Puppet);
    for (const [name, answer] of Object.entries(answers)) await rig.send(puppet, "teach", name === "*" ? "0x00000000" : id(name + "()").slice(0, 10), answer);
    expected.push([puppet.address, "erc20", ...row]);
  }
  const [art, items] = [await rig.deploy(Art), await rig.deploy(Items)];
  await rig.send(art, "move", rig.accounts[1], 1);
  await rig.transact(items, "move", ZeroAddress, rig.accounts[0], [1], [1]);
  return [...expected, [art.address, "erc721", "Art", "ART", null], [items.address, "erc1155", null, null, null]].sort();
}

const tokens = (rig) => rig.rows("select address, standard, name, symbol, decimals from token_metadata order by 1");
const addMulticall = async (rig) => rig.anvil.rpc("anvil_setCode", MULTICALL, await rig.anvil.rpc("eth_getCode", (await rig.deploy(Multicall)).address, "latest"));

describe("metadata", { concurrency: 3 }, () => {
  for (const hasMulticall of [false, true]) {
    test(`bytes32, reverts, NUL, huge strings and burnt gas are ordinary, ${hasMulticall ? "with" : "without"} Multicall3`, async (t) => {
      const rig = await setUpAnvil(t);
      if (hasMulticall) await addMulticall(rig);
      const expected = await deployOddTokens(rig);
      await rig.index("--from", 1);
      assert.deepEqual(await tokens(rig), expected);
      const calls = rig.front.count("eth_call");
      await rig.index("--from", 1);
      assert.equal(rig.front.count("eth_call"), calls);
    });
  }

  test("with Multicall3, forty tokens take two calls", async (t) => {
    const rig = await setUpAnvil(t);
    await addMulticall(rig);
    for (let i = 0; i < 40; i++) await rig.deploy(Coin, "C" + i, 2 + i);
    await rig.index("--from", 1, "--explorer", "off");
    assert.deepEqual(await rig.rows("select count(*)::int from token_metadata where symbol = 'C' || decimals - 2"), [[40]]);
    assert.ok(rig.front.count("eth_call") <= 3, `${rig.front.count("eth_call")} calls`);
  });

  test("--metadata off asks nothing, an endpoint's failure is no answer, and a later run makes up for both", async (t) => {
    const rig = await setUpAnvil(t);
    const coin = await rig.deploy(Coin, "USD", 6);
    await rig.index("--from", 1, "--metadata", "off");
    assert.deepEqual([await tokens(rig), rig.front.count("eth_call")], [[], 0]);
    const symbol = id("symbol()").slice(0, 10);
    rig.front.respond = (call, honest) => (call.params[0]?.data === symbol ? new RpcError(-32000, "execution aborted (timeout = 5s)") : honest());
    await rig.index("--from", 1);
    assert.deepEqual(await tokens(rig), []);
    rig.front.respond = (_, honest) => honest();
    await rig.index("--from", 1);
    assert.deepEqual(await tokens(rig), [[coin.address, "erc20", "USD Coin", "USD", 6]]);
  });

  test("a follower stores new blocks while no call is answered, and forgets a token that a reorg has replaced", async (t) => {
    const rig = await setUpAnvil(t);
    await rig.mine(2);
    let release;
    const held = new Promise((resolve) => (release = resolve));
    rig.front.respond = (call, honest) => (call.method === "eth_call" ? held.then(() => honest()) : honest());
    const coin = await rig.deploy(Coin, "OLD", 6);
    rig.begin("--from", 1);
    await rig.eventually(() => assert.ok(rig.front.count("eth_call") > 0));
    await rig.transact(coin, "transfer", rig.accounts[1], 1);
    await rig.eventually(async () => assert.deepEqual(await rig.rows("select count(*)::int from events"), [[2]]));
    release();
    const symbols = (expected) => rig.eventually(async () => assert.deepEqual(await rig.rows("select address, symbol from token_metadata"), expected));
    await symbols([[coin.address, "OLD"]]);
    await rig.rollBack(2);
    await rig.deploy(Coin, "NEW", 6);
    await rig.mine(2);
    await symbols([[coin.address, "NEW"]]);
  });
});

describe("holdings", { concurrency: 2 }, () => {
  test("erc20 marks the token whose sums differ from balanceOf", async (t) => {
    const rig = await setUpAnvil(t);
    const [coin, rebasing] = [await rig.deploy(Coin, "USD", 6), await rig.deploy(Rebasing)];
    for (const token of [coin, rebasing]) await rig.transact(token, "transfer", rig.accounts[1], 10n ** 30n);
    const flags = ["--address", coin.address, "--address", rebasing.address, "--projection", "erc20"];
    const checks = () => rig.rows("select token = $1, holders, differs, holder, balance::float, balance_of::float from erc20_checks order by 1", [rebasing.address]);
    await rig.index(flags);
    assert.deepEqual(await checks(), [[false, 2, false, null, null, null], [true, 2, false, null, null, null]]);
    await rig.transact(rebasing, "rebase");
    assert.match((await rig.index(flags)).stderr, new RegExp(`the balances of ${rebasing.address} differ from balanceOf`));
    assert.deepEqual(await checks(), [[false, 2, false, null, null, null], [true, 2, true, rig.accounts[1], 1e30, 2e30]]);
  });

  test("a collection that two streams read is there once, and stays when either projection is dropped", async (t) => {
    const rig = await setUpAnvil(t);
    const [art, items, coin] = [await rig.deploy(Art), await rig.deploy(Items), await rig.deploy(Coin, "USD", 6)];
    await rig.send(art, "move", ZeroAddress, 0);
    await rig.transact(items, "move", ZeroAddress, rig.accounts[0], [1, 2, 1], [3, 4, 5]);
    const flags = ["--address", art.address, "--address", items.address, "--projection", "erc721", "--projection", "erc1155"];
    const assertOnce = async () =>
      assert.deepEqual([await rig.rows("select token_id from erc721_owners order by 1"), await rig.rows("select token_id, balance from erc1155_balances order by 1")],
        [[["1"], ["2"], ["3"], ["4"]], [["1", "8"], ["2", "4"]]]);
    assert.match((await rig.index(flags)).stdout, /Its state is in erc721_owners\./);
    await rig.index(flags, "--address", coin.address);
    await assertOnce();
    assert.equal((await rig.run(["drop", "--projection", "erc721", "--projection", "erc1155", "--yes"])).status, 0);
    await assertOnce();
  });
});
