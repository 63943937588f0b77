// Uniswap V2, an upgraded proxy, an ERC-721 and an ERC-1155 on Anvil, with nothing given but their addresses.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { formatUnits, ZeroAddress } from "ethers";
import { REPOSITORY } from "../../support/ethidx.mjs";
import { projected, writeProjection } from "../../support/projections.mjs";
import { seededRandom } from "../../support/random.mjs";
import { compileFiles, setUpAnvil, uniswapArtifact } from "../../support/rigs/anvil-rig.mjs";

const SEED = process.env.FOLLOW_SEED ?? 1;
const ROUNDS = Number(process.env.FOLLOW_ROUNDS ?? 6);
const artifacts = compileFiles("tests/e2e/contracts/Tokens.sol", "tests/e2e/contracts/Proxies.sol");
const [FACTORY, PAIR] = ["UniswapV2Factory", "UniswapV2Pair"].map(uniswapArtifact);

const CANDLES = {
  "tables.sql": `
    create table prices (pool text primary key, price numeric not null, high numeric not null, low numeric not null);
    create table candles (pool text, hour timestamptz, high numeric, low numeric, close numeric, primary key (pool, hour));
    create table pools (pool text primary key, token0 text, symbol0 text, reserves jsonb);`,
  "Sync.sql": `-- event: Sync(uint112 reserve0, uint112 reserve1)
    -- call: token0 = contract_address.token0() returns (address)
    -- call: symbol0 = token0.symbol() returns (string)
    -- call: reserves = contract_address.getReserves() returns (uint112, uint112)
    insert into pools values (event.contract_address, event.token0, event.symbol0, event.reserves)
    on conflict (pool) do update set reserves = excluded.reserves;
    insert into prices select event.contract_address, p, p, p from div(event.reserve1 * 1e18, event.reserve0) as p
    on conflict (pool) do update set price = excluded.price, high = greatest(prices.high, excluded.price), low = least(prices.low, excluded.price);`,
  "hourly.sql": `-- every: 1 hour
    insert into candles select pool, event.period_start, high, low, price from prices;
    update prices set high = price, low = price;`,
};

async function setUpMarket(t) {
  const rig = await setUpAnvil(t);
  const [owner] = rig.accounts;
  await rig.mine(3);
  const coins = [await rig.deploy(artifacts.Coin, "USD", 6), await rig.deploy(artifacts.Coin, "GAS", 18), await rig.deploy(artifacts.Coin, "ORE", 8)];
  const factory = await rig.deploy(FACTORY, owner);
  factory.verify("UniswapV2Factory");
  const pairs = [];
  for (const other of coins.slice(1)) {
    await rig.transact(factory, "createPair", coins[0].address, other.address);
    const pair = rig.at(await rig.read(factory, "getPair", [coins[0].address, other.address]), PAIR);
    pair.coins = [coins[0], other].sort((a, b) => (a.address < b.address ? -1 : 1));
    for (const coin of pair.coins) await rig.send(coin, "transfer", pair.address, 10n ** 21n);
    await rig.transact(pair, "mint", owner);
    rig.explorer.contracts.set(pair.address, { name: "UniswapV2Pair", abi: PAIR.abi });
    pairs.push(pair);
  }
  /** Adds a swap to the next block. It must be the only one of that pair. */
  async function swap(pair, side, amount) {
    const reserves = await rig.read(pair, "getReserves");
    const out = (amount * 997n * reserves[1 - side]) / (reserves[side] * 1000n + amount * 997n);
    await rig.send(pair.coins[side], "transfer", pair.address, amount);
    await rig.send(pair, "swap", ...(side ? [out, 0] : [0, out]), owner, "0x");
    return side ? [out, amount] : [amount, out];
  }
  return { rig, coins, factory, pairs, swap };
}

test(`events, pools, candles, owners and balances equal the contracts' own, through reorgs and kill -9 (seed ${SEED})`, async (t) => {
  const { rig, coins, factory, pairs, swap } = await setUpMarket(t);
  const random = seededRandom(SEED, "addresses");
  const holders = rig.accounts.slice(0, 4);
  const versions = [await rig.deploy(artifacts.VaultOne), await rig.deploy(artifacts.VaultTwo)];
  const proxy = await rig.deploy(artifacts.ERC1967Proxy, versions[0].address, versions[0].abi.encodeFunctionData("start"));
  const [art, items] = [await rig.deploy(artifacts.Art), await rig.deploy(artifacts.Items)];
  for (const [name, contract] of Object.entries({ VaultOne: versions[0], VaultTwo: versions[1], ERC1967Proxy: proxy, Art: art, Items: items }))
    contract.verify(name);
  const vault = rig.at(proxy.address, artifacts.VaultOne);
  const settled = rig.anvil.head;

  async function act(blocks) {
    for (let i = 0; i < blocks; i++) {
      for (const pair of pairs.filter(() => random.below(3))) await swap(pair, random.below(2), BigInt(1 + random.below(1e6)) * 10n ** 14n);
      await rig.send(vault, "stash", 7, 1000 + random.below(1000));
      if (random.below(4) === 0) await rig.send(vault, "upgradeToAndCall", random.pick(versions).address, "0x");
      await rig.send(vault, "stash", 7, 1000 + random.below(1000));
      const id = random.below(9);
      // OpenZeppelin cannot tell a burned id of the first run from one that was never moved, if it is minted again.
      if (id >= 5 || (await rig.read(art, "holderOf", [id])) !== ZeroAddress) await rig.send(art, "move", random.pick([...holders, ZeroAddress]), id);
      const [from, ids] = [random.pick(holders), random.below(2) ? [random.below(3)] : [0, 1, 2]];
      await rig.send(items, "move", ZeroAddress, from, ids, ids.map(() => 5));
      await rig.send(items, "move", from, random.pick([...holders, ZeroAddress]), ids, ids.map(() => random.below(6)));
      rig.anvil.secondsSkipped += random.pick([0, 0, 1500, 9000]);
      await rig.anvil.mine();
    }
  }

  async function trueCandles(pair, times) {
    const candles = [];
    let candle;
    for (let block = factory.block + 1; block < rig.anvil.head; block++) {
      const [reserve0, reserve1] = await rig.read(pair, "getReserves", [], block).catch(() => [0n]);
      if (reserve0 === 0n) continue;
      const price = (reserve1 * 10n ** 18n) / reserve0;
      candle = [candle?.[0] > price ? candle[0] : price, candle?.[1] < price ? candle[1] : price];
      for (let hour = Math.floor(times[block] / 3600); hour < Math.floor(times[block + 1] / 3600); hour++) {
        candles.push([hour, ...candle, price].map(String));
        candle = [price, price];
      }
    }
    return candles;
  }

  async function assertTruth() {
    const { head } = rig.anvil;
    for (const name of ["candles", "erc20", "erc721", "erc1155"]) await projected(rig, name, head);
    const times = [];
    for (let block = 0; block <= head; block++) times.push(Number((await rig.anvil.rpc("eth_getBlockByNumber", "0x" + block.toString(16), false)).timestamp));
    const truth = { pools: [], candles: [], owners: [], items: [], coins: [] };
    for (const pair of [...pairs].sort((a, b) => (a.address < b.address ? -1 : 1))) {
      const [first, second] = pair.coins;
      const reserves = (await rig.read(pair, "getReserves")).slice(0, 2).map(String);
      truth.pools.push([pair.address, factory.address, first.address, second.address, await rig.read(first, "symbol"), reserves]);
      truth.candles.push(...(await trueCandles(pair, times)));
    }
    for (let id = 0; id < 9; id++) truth.owners.push([String(id), (await rig.read(art, "holderOf", [id])).toLowerCase()]);
    for (const holder of [...holders].sort()) {
      for (const id of [0, 1, 2]) truth.items.push([holder, String(id), String(await rig.read(items, "balanceOf", [holder, id]))]);
    }
    for (const holder of [holders[0], ...pairs.map(({ address }) => address)].sort())
      truth.coins.push([holder, String(await rig.read(coins[0], "balanceOf", [holder]))]);
    const logs = await rig.anvil.rpc("eth_getLogs", { fromBlock: "0x0", address: addresses });
    const stashes = logs.filter(({ topics }) => topics[0] === vault.abi.getEvent("Stashed").topicHash);

    await rig.eventually(async () => {
      assert.deepEqual(await rig.rows("select count(*)::int, count(*) filter (where decoding in ('known', 'verified'))::int as sure from events"), [[logs.length, logs.length]]);
      // By the other version's ABI, the account and the amount would be swapped.
      assert.deepEqual(await rig.rows("select param_1, decoding, count(*)::int from events where event_name = 'Stashed' group by 1, 2"), [["7", "verified", stashes.length]]);
      assert.deepEqual(await rig.rows("select pool, factory, p.token0, token1, symbol0, reserves from pools p join pool_metadata m on (address, m.token0) = (pool, p.token0) order by 1"), truth.pools);
      assert.deepEqual(await rig.rows("select (extract(epoch from hour)::bigint / 3600)::text, high, low, close from candles order by pool, hour"), truth.candles);
      assert.deepEqual(await rig.rows("select token_id, owner from erc721_owners order by 1"), truth.owners.filter(([, owner]) => owner !== ZeroAddress));
      assert.deepEqual(await rig.rows("select holder, token_id, balance from erc1155_balances order by 1, 2"), truth.items.filter(([, , balance]) => balance !== "0"));
      assert.deepEqual(await rig.rows("select holder, balance from erc20_balances where token = $1 and balance > 0 order by 1", [coins[0].address]), truth.coins);
    });
    return truth;
  }

  const addresses = [...coins, factory, ...pairs, proxy, art, items].map(({ address }) => address);
  const projections = [writeProjection(rig.folder, "candles", CANDLES), "erc20", "erc721", "erc1155"];
  const flags = [...addresses.flatMap((address) => ["--address", address]), ...projections.flatMap((use) => ["--projection", use])];
  await act(12);
  let run = rig.begin(flags);
  for (let round = 0; round < ROUNDS; round++) {
    if (round % 2 === 0) await assertTruth();
    const depth = 1 + random.below(Math.min(4, rig.anvil.head - settled - 1));
    await rig.rollBack(depth);
    await act(depth + random.below(3));
    await sleep(random.below(700));
    if (round % 3 === 0) continue;
    await rig.kill(run);
    await act(2);
    run = rig.begin(flags);
  }
  const truth = await assertTruth();
  assert.ok(truth.candles.length > 10);
  assert.deepEqual(await rig.rows("select min(from_block)::int from coverage"), [[coins[0].block]]);
  assert.deepEqual(await rig.rows("select count(distinct implementation)::int from contract_implementations where address = $1", [proxy.address]), [[3]]);
  assert.deepEqual(await rig.rows("select distinct account from decoded.vault_one_stashed union all select distinct account from decoded.vault_two_stashed"), [["7"], ["7"]]);
  assert.deepEqual(await rig.rows("select token from erc20_checks where differs"), []);
});

test("the recipes give the top tokens and pools, with symbols and in whole units", async (t) => {
  const { rig, coins, pairs, swap } = await setUpMarket(t);
  const moved = [await swap(pairs[0], 0, 1_234_567n), await swap(pairs[1], 0, 10n ** 9n)];
  await rig.anvil.mine();
  moved.push(await swap(pairs[1], 1, 3n * 10n ** 9n + 1n));
  await rig.anvil.mine();

  async function cook(title) {
    const section = readFileSync(join(REPOSITORY, "docs/guides/recipes.md"), "utf8").split(`## ${title}\n`)[1];
    const [command, query] = [...section.matchAll(/```\w+\n(.*?)```/gs)].map((block) => block[1].trim());
    // Anvil's blocks are older than a day.
    const flags = command.replace("1d", "2000w").replace("--to latest ", "").split(" ").slice(1);
    await rig.index(flags);
    return rig.rows(query);
  }
  const whole = async (coin, amount) => formatUnits(amount, await rig.read(coin, "decimals")).replace(/\.0$/, "");
  const symbols = async (pair) => `${await rig.read(pair.coins[0], "symbol")}/${await rig.read(pair.coins[1], "symbol")}`;
  const volumes = (pair, swaps) => Promise.all([0, 1].map((side) => whole(pair.coins[side], swaps.reduce((sum, one) => sum + one[side], 0n))));

  // No event of the tokens is stored yet.
  assert.deepEqual(await cook("Top pools"), [
    [await symbols(pairs[1]), pairs[1].address, 2, ...(await volumes(pairs[1], moved.slice(1)))],
    [await symbols(pairs[0]), pairs[0].address, 1, ...(await volumes(pairs[0], moved.slice(0, 1)))],
  ]);
  const logs = await rig.anvil.rpc("eth_getLogs", { fromBlock: "0x0", address: coins[0].address });
  const volume = await whole(coins[0], logs.reduce((sum, log) => sum + BigInt(log.data), 0n));
  assert.deepEqual((await cook("Top tokens"))[0], ["USD", coins[0].address, logs.length, volume]);
});
