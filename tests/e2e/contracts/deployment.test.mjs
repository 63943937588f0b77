// Where a run with no --from starts.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { assertStatus } from "../../support/ethidx.mjs";
import { RpcError } from "../../support/mocks/honest-answers.mjs";
import { madeUpAddress } from "../../support/random.mjs";
import { compileFiles, pruned, setUpAnvil, uniswapArtifact } from "../../support/rigs/anvil-rig.mjs";
import { FROM_CONFIG } from "../../support/rigs/follow-rig.mjs";

const { Coin } = compileFiles("tests/e2e/contracts/Tokens.sol");

/** The coin is deployed in a final block, and is moved in each of the 80 after it. */
async function setUpCoin(t) {
  const rig = await setUpAnvil(t);
  await rig.mine(20);
  const coin = await rig.deploy(Coin, "USD", 6);
  for (let i = 0; i < 80; i++) await rig.transact(coin, "transfer", rig.accounts[1], 1);
  const start = async () => (await rig.rows("select min(from_block)::int from coverage"))[0][0];
  return { ...rig, coin, start, flags: ["--address", coin.address, "--metadata", "off"] };
}

const asErigon2 = ({ method }) => ({ eth_getTransactionCount: "0x0", eth_getStorageAt: "0x" + "0".repeat(64) })[method] ?? "0x";

describe("the first block", { concurrency: 3 }, () => {
  test("an explorer's is confirmed with two calls, and is not asked for again", async (t) => {
    const rig = await setUpCoin(t);
    rig.coin.verify("Coin");
    const old = () => rig.front.calls.filter(({ method, params }) => method === "eth_getCode" && params[1] !== "latest").map(({ params }) => Number(params[1]));
    const { stderr } = await rig.index(rig.flags);
    assert.match(stderr, /it asks 127\.0\.0\.1:\d+ about contracts/);
    assert.deepEqual([await rig.start(), old()], [21, [20, 21]]);
    await rig.index(rig.flags);
    assert.deepEqual([old().length, rig.explorer.requests.filter(({ search }) => search.includes("deployment")).length], [2, 1]);
  });

  for (const block of [5, 40, 10 ** 9]) {
    test(`an explorer that says ${block} is found out, and the chain is bisected`, async (t) => {
      const rig = await setUpCoin(t);
      rig.coin.verify("Coin", { block });
      assert.match((await rig.index(rig.flags)).stderr, /was deployed in block \d+, and the chain does not/);
      assert.equal(await rig.start(), 21);
    });
  }

  test("of several contracts it is the earliest, and an address without code is passed over", async (t) => {
    const rig = await setUpCoin(t);
    const later = [await rig.deploy(Coin, "A", 6), await rig.deploy(Coin, "B", 6)].map(({ address }) => address);
    await rig.index(rig.flags, [...later, "0x" + "f".repeat(40)].flatMap((address) => ["--address", address]), "--explorer", "off");
    assert.equal(await rig.start(), 21);
  });

  test("a pruned node finds one that is within its state", async (t) => {
    const rig = await setUpCoin(t);
    rig.front.respond = pruned(15);
    await rig.index(rig.flags);
    assert.equal(await rig.start(), 21);
  });

  for (const [way, lack] of Object.entries({ "an error": undefined, "empty answers": asErigon2 })) {
    test(`a node that gives ${way} for older state is not taken to show it; the run names the flag`, async (t) => {
      const rig = await setUpCoin(t);
      rig.front.respond = pruned(60, lack);
      const { stderr } = assertStatus(await rig.attempt(rig.flags, "--to", "latest"), 2);
      assert.match(stderr, /older than the endpoints' state, which starts at block 60.*--from/);
    });
  }

  test("with no old state, the receipt confirms Etherscan's transaction, and erc20 knows that a start is late", async (t) => {
    const rig = await setUpCoin(t);
    rig.front.respond = pruned(90);
    rig.coin.verify("Coin");
    const flags = [...rig.flags, "--explorer", "off", "--etherscan", rig.explorer.etherscanUrl, "--projection", "erc20"];
    assert.match(assertStatus(await rig.attempt(flags, "--from", 30, "--to", 40), 2).stderr, /--from deployment/);
    await rig.index(flags);
    assert.equal(await rig.start(), 21);
  });

  test("a node that fails is not taken to show no code", async (t) => {
    const rig = await setUpCoin(t);
    let calls = 0;
    rig.front.respond = (call, honest) => (call.method === "eth_getCode" && calls++ % 2 ? new RpcError(-32603, "internal error") : honest());
    await rig.index(rig.flags);
    assert.equal(await rig.start(), 21);
  });

  test("an address with no code, a --to before the deployment and a stream with no address are refused", async (t) => {
    const rig = await setUpCoin(t);
    assert.match(assertStatus(await rig.attempt("--address", madeUpAddress("nobody")), 2).stderr, /has no code at block 101; check the address/);
    assert.match(assertStatus(await rig.attempt(rig.flags, "--to", 10), 2).stderr, /before the deployment, in block 21/);
    assert.match(assertStatus(await rig.attempt("--from", "deployment"), 2).stderr, /name it with --address/);
    assert.match(assertStatus(await rig.attempt(rig.flags, "--dry-run", "--to", "latest"), 0).stdout, /81 rows/);
  });

  for (const [when, respond] of [
    ["", (_, honest) => honest()],
    [", though the endpoint has no state to show it", pruned(Infinity)],
  ]) {
    test(`a follower goes back if a reorg has moved the deployment to an earlier block${when}`, async (t) => {
      const rig = await setUpAnvil(t);
      await rig.mine(10);
      const coin = await rig.deploy(Coin, "USD", 6);
      rig.begin("--address", coin.address);
      const blocks = (expected) => rig.eventually(async () => assert.deepEqual(await rig.rows("select block_number::int from events"), expected));
      await blocks([[11]]);
      rig.front.respond = respond;
      await rig.rollBack(3);
      assert.equal((await rig.deploy(Coin, "USD", 6)).address, coin.address);
      await rig.mine(3);
      await blocks([[9]]);
    });
  }

  test("a factory is read from its deployment, unless it is stored from block 1", async (t) => {
    const rig = await setUpCoin(t);
    const factory = await rig.deploy(uniswapArtifact("UniswapV2Factory"), rig.accounts[0]);
    await rig.transact(factory, "createPair", rig.coin.address, madeUpAddress("other"));
    await rig.mine(70);
    const run = async (name, more, stream) => {
      const rule = { address: factory.address, event: "uniswap_v2_pair_created", parameter: "pair", ...more };
      const file = rig.writeConfig({ chains: { local: { id: 31337, rpc: rig.front.url } }, streams: { [name]: { factory: rule, to: "latest", ...stream } } });
      assertStatus(await rig.run(["--config", file], FROM_CONFIG), 0);
      return rig.rows("select from_block::int from factories order by id");
    };
    assert.deepEqual(await run("pairs"), [[factory.block]]);
    assert.deepEqual(await run("recent", {}, { from: 150 }), [[factory.block]]);
    assert.deepEqual(await run("old", { from: 1 }, { from: 150 }), [[factory.block], [1]]);
    assert.deepEqual(await run("old", {}, { from: 150 }), [[factory.block], [1]]);
    assert.deepEqual(await rig.rows("select name from streams where retired"), []);
  });

  test("an age counts back from now", async (t) => {
    const rig = await setUpCoin(t);
    rig.anvil.secondsSkipped = Math.floor((Date.now() - Date.UTC(2025, 0, 1)) / 1000) - 5 * 3600;
    await rig.transact(rig.coin, "transfer", rig.accounts[1], 1);
    await rig.index(rig.flags, "--from", "12h");
    assert.equal(await rig.start(), 102);
  });
});
