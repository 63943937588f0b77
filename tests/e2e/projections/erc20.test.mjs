// The built-in erc20 on tokens that are not the plain kind, and when several projections read one token.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { describe, test } from "node:test";
import { toQuantity, ZeroAddress } from "ethers";
import { Anvil } from "../../../demo/anvil.mjs";
import { compile } from "../../../demo/solidity.mjs";
import { Chain } from "../../support/mocks/chain.mjs";
import { assertStatus } from "../../support/ethidx.mjs";
import { FAST, fastChain, setUpFollower } from "../../support/rigs/follow-rig.mjs";
import { eventLog, HOLDERS, TOKENS, TRANSFER } from "../../support/mocks/logs.mjs";
import { balancesAfter, projected, writeProjection } from "../../support/projections.mjs";
import { madeUpAddress } from "../../support/random.mjs";

const ERC20 = ["--projection", "erc20", "--partial"];
const ETHER = "0x" + "f".repeat(39) + "e";
const [ANN, BOB] = HOLDERS;
const addresses = (...tokens) => tokens.flatMap((token) => ["--address", token]);

const transfer = (token, from, to, value) => eventLog(token, TRANSFER, [from, to, value]);
const deposit = (token, holder, value) => eventLog(token, "Deposit(address indexed, uint256)", [holder, value]);
const withdrawal = (token, holder, value) => eventLog(token, "Withdrawal(address indexed, uint256)", [holder, value]);
const chainOf = (...blocks) => fastChain({ logs: new Map(blocks.map((logs, index) => [index + 1, logs])) });

async function setUp(t, chain) {
  const rig = await setUpFollower(t, { chain });
  const succeed = async (...args) => assertStatus(await rig.run(args), 0);
  /** {"token holder": balance}, over the rows of every projection. */
  async function balances() {
    const rows = await rig.db.query("select token || ' ' || holder as key, balance from erc20_balances");
    const byKey = Object.fromEntries(rows.map(Object.values));
    assert.equal(Object.keys(byKey).length, rows.length, "a balance is there twice");
    return byKey;
  }
  /** Asserts that just these balances are not 0, those of the zero address aside. */
  async function assertHeld(...held) {
    const stored = Object.entries(await balances()).filter(([key, sum]) => sum !== "0" && !key.endsWith(ZeroAddress));
    const wanted = held.map(([token, holder, sum]) => [`${token} ${holder}`, String(sum)]);
    assert.deepEqual(Object.fromEntries(stored), Object.fromEntries(wanted));
  }
  const index = (from, to, ...flags) => succeed("--from", from, "--to", to, "--rpc", rig.node.url, ...flags);
  return { ...rig, succeed, index, balances, assertHeld };
}

describe("erc20", { concurrency: 2 }, () => {
  test("equals balanceOf on Anvil for a coin like WETH9, and for one that emits Transfer as well", async (t) => {
    const source = readFileSync(new URL("wrapped/Wrapped.sol", import.meta.url), "utf8");
    const artifacts = Object.values(compile({ "Wrapped.sol": source }));
    const anvil = await Anvil.start();
    t.after(anvil.stop);
    const [ann, bob] = await anvil.rpc("eth_accounts");
    const coins = [];
    for (const artifact of artifacts) coins.push(await anvil.deploy(ann, artifact));
    for (const coin of coins) {
      for (const [from, wei] of [[ann, 10n ** 18n + 7n], [bob, 500n]]) {
        const data = coin.abi.encodeFunctionData("deposit");
        await anvil.rpc("eth_sendTransaction", { from, to: coin.address, data, value: toQuantity(wei) });
      }
      await anvil.mine();
      await anvil.send(bob, coin, "transferFrom", ZeroAddress, ann, 0);
      await anvil.send(ann, coin, "transferFrom", ann, bob, 300);
      await anvil.send(bob, coin, "transferFrom", bob, ZeroAddress, 100);
      await anvil.send(bob, coin, "withdraw", 100);
      await anvil.mine();
    }
    const truth = [];
    for (const { address, abi } of coins) {
      for (const holder of [ann, bob]) {
        const call = { to: address, data: abi.encodeFunctionData("balanceOf", [holder]) };
        truth.push([address, holder, BigInt(await anvil.rpc("eth_call", call, "latest"))]);
      }
    }

    const named = addresses(...coins.map(({ address }) => address));
    for (const filter of [[...named, "--event", "Transfer"], named, []]) {
      const { succeed, assertHeld } = await setUp(t, new Chain({ chainId: 31337 }));
      await succeed("--from", 0, "--to", anvil.head, "--rpc", anvil.url, ...filter, "--projection", "erc20");
      await assertHeld(...truth);
    }
  });

  test("tells a wrapped coin from other contracts with its events, wherever batches end", async (t) => {
    const [coin, wallet, sale, late] = ["coin", "wallet", "sale", "late"].map((name) => madeUpAddress(name));
    const chain = chainOf(
      [deposit(coin, ANN, 50), deposit(wallet, ANN, 7), deposit(sale, ANN, 9), transfer(ETHER, ANN, BOB, 1)],
      [transfer(coin, ANN, BOB, 20), transfer(sale, ANN, BOB, 0), withdrawal(wallet, ANN, 2)],
      [withdrawal(coin, BOB, 5), transfer(sale, ZeroAddress, ANN, 900)],
      [transfer(late, ANN, ZeroAddress, 4), withdrawal(late, ANN, 4)],
    );
    const { index, succeed, balances, assertHeld } = await setUp(t, chain);
    for (const to of [1, 2, 3, 4]) await index(1, to, ...ERC20);
    await assertHeld([coin, ANN, 30], [coin, BOB, 15], [sale, ANN, 900], [late, ANN, -4]);
    const stepwise = await balances();
    await succeed("rebuild", "erc20");
    assert.deepEqual(await balances(), stepwise);
  });

  test("undoes deposits in a reorg, for a factory's children under `event` too", async (t) => {
    const [factory, coin] = TOKENS;
    const MADE = "Made(address child)";
    const logs = (number, fork) =>
      ({
        5: [eventLog(factory, MADE, [coin]), deposit(coin, ANN, 50), transfer(coin, ANN, BOB, 1)],
        55: [fork ? withdrawal(coin, ANN, 9) : deposit(coin, BOB, 3)],
      })[number] ?? [];
    const { chain, node, startConfig, eventually, assertHeld } = await setUp(t, fastChain({ logs }));
    const run = startConfig({
      chains: { [FAST.name]: { rpc: [node.url] } },
      streams: { coins: { from: 1, event: "Transfer", factory: { address: factory, event: MADE, parameter: "child" } } },
      projections: { erc20: { use: "erc20", streams: ["coins"] } },
    });
    await eventually(() => assertHeld([coin, ANN, 49], [coin, BOB, 4]));
    chain.reorg(54, 61);
    await eventually(() => assertHeld([coin, ANN, 40], [coin, BOB, 1]));
    assert.doesNotMatch(run.stderr, /rebuilt/);
  });

  test("reads each token by its own ABI, and takes no NFT for a token", async (t) => {
    const LAYOUTS = [
      "Transfer(address indexed from, address to, uint256 indexed value)",
      "Transfer(address from, address to, uint256 value)",
      "Transfer(address indexed from, address indexed to, uint256 indexed amount)",
      "Transfer(address indexed from, address indexed to, uint256 indexed tokenId)",
      TRANSFER,
    ];
    const tokens = LAYOUTS.map((_, index) => madeUpAddress("odd", index));
    const chain = chainOf(LAYOUTS.map((layout, index) => eventLog(tokens[index], layout, [ANN, BOB, 8])));
    const { folder, index, assertHeld } = await setUp(t, chain);
    await index(1, 2, ...addresses(...tokens), ...ERC20);
    // These runs name no projection, so the last shows that a stored one is put right.
    for (const [place, layout] of LAYOUTS.slice(0, -1).entries())
      await index(1, 2, "--address", tokens[place], "--abi", folder.write(`token${place}.txt`, layout));
    await assertHeld(...[0, 1, 2, 4].flatMap((place) => [[tokens[place], ANN, -8], [tokens[place], BOB, 8]]));
  });

  test("has each token once, from the projection that has most of its history", async (t) => {
    const { chain, db, index, succeed, balances } = await setUp(t);
    const [a, b, c] = TOKENS;
    const upTo = (token, to, from = 1) =>
      balancesAfter(chain.logsBetween(from, to).filter((log) => log.address === token));

    await index(1, 20, ...addresses(a), ...ERC20);
    await index(1, 30, ...addresses(a, b), "--stream", "both", ...ERC20);
    assert.deepEqual(await balances(), { ...upTo(a, 30), ...upTo(b, 30) });
    await index(1, 50, ...addresses(a), ...ERC20);
    await index(25, 60, ...ERC20);
    const expected = { ...upTo(a, 50), ...upTo(b, 30), ...upTo(c, 60, 25) };
    assert.deepEqual(await balances(), expected);
    await succeed("rebuild", `erc20:${FAST.name}:both`);
    assert.deepEqual(await balances(), expected);

    await succeed("drop", "--projection", "erc20", "--yes");
    assert.deepEqual(await balances(), { ...expected, ...upTo(a, 30) });
    for (const name of await db.column("select name from projections")) await succeed("drop", "--projection", name, "--yes");
    assert.equal(await db.value("select to_regclass('erc20_balances')"), null);
  });

  test("a follower takes a token over from a projection that has stopped, and goes on through a reorg", async (t) => {
    const rig = await setUp(t);
    const { chain } = rig;
    await rig.index(1, 50, ...addresses(TOKENS[0]), ...ERC20);
    rig.follow(...ERC20);
    const settled = () =>
      rig.eventually(async () => assert.deepEqual(await rig.balances(), balancesAfter(chain.logsBetween(1, chain.head))));
    await settled();
    chain.reorg(48, 62);
    await projected(rig, `erc20:${FAST.name}:all`, 62);
    await settled();
  });

  test("puts right what 0.1.0 stored, also for a projection that no run names any more", async (t) => {
    const [coin, other] = TOKENS;
    const chain = chainOf(
      [deposit(coin, ANN, 50), transfer(ETHER, ANN, BOB, 1)],
      [transfer(coin, ANN, BOB, 20), transfer(other, ZeroAddress, BOB, 3)],
      [withdrawal(coin, BOB, 5)],
    );
    const { db, folder, index, assertHeld } = await setUp(t, chain);
    const transfersOnly = {
      "tables.sql": readFileSync(new URL("../../../src/projection/tokens/erc20/tables.sql", import.meta.url), "utf8").split("\n--")[0],
      "erc20_transfer.sql": `insert into erc20_balances as old
        select event.chain_id, event.contract_address, *, event.projection
        from (values (event."from", -event.value), (event."to", event.value)) as sides
        on conflict (token, holder, projection) do update set balance = old.balance + excluded.balance`,
    };
    const documented = [...addresses(coin), "--event", "Transfer", "--stream", "coin"];
    await index(1, 9, ...documented, "--projection", writeProjection(folder, "old/erc20", transfersOnly));
    await index(1, 9, "--event", "Transfer", "--projection", writeProjection(folder, "wider", transfersOnly));
    await db.query("update projections set source = 'erc20'; create view mine as table erc20_balances");
    assert.equal(await db.value("select sum(balance) from mine where token = $1 and holder = $2", [coin, ANN]), "-40");

    await index(5, 6, ...documented, ...ERC20);
    await assertHeld([coin, ANN, 30], [coin, BOB, 15], [other, BOB, 3]);
    assert.deepEqual(await db.query("table gaps"), []);
  });
});
