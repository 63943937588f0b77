// Deploys two tokens, an exchange and an NFT, and lets a few accounts use them, the same way every time.
import { readdirSync, readFileSync } from "node:fs";
import { id, MaxUint256, WeiPerEther } from "ethers";
import { compile } from "./solidity.mjs";

/** @typedef {import("./anvil.mjs").Anvil} Anvil */
/** @typedef {import("./anvil.mjs").Contract} Contract */
/** @typedef {{gold: Contract, dollar: Contract, exchange: Contract, collectible: Contract}} Market */

const CONTRACTS = new URL("contracts/", import.meta.url);
const TRADING_BLOCKS = 100;

/** @param {number} whole */
const tokens = (whole) => BigInt(whole) * WeiPerEther;

/** @returns {(limit: number) => number} Draws a number below `limit`, from a fixed sequence. */
function fixedDice() {
  let draws = 0;
  return (limit) => Number(BigInt(id(`draw ${draws++}`)) % BigInt(limit));
}

/**
 * @param {Anvil} chain
 * @param {string} founder
 * @returns {Promise<Market>}
 */
async function deploy(chain, founder) {
  const files = readdirSync(CONTRACTS).map((name) => [name, readFileSync(new URL(name, CONTRACTS), "utf8")]);
  const { Token, Exchange, Collectible } = compile(Object.fromEntries(files));
  const gold = await chain.deploy(founder, Token, "GOLD", tokens(100_000));
  const dollar = await chain.deploy(founder, Token, "USD", tokens(10_000_000));
  const exchange = await chain.deploy(founder, Exchange, gold.address, dollar.address);
  return { gold, dollar, exchange, collectible: await chain.deploy(founder, Collectible) };
}

/**
 * @param {Anvil} chain
 * @param {Market} market
 * @param {string} founder
 * @param {string[]} traders
 */
async function fund(chain, { gold, dollar, exchange }, founder, traders) {
  for (const account of [founder, ...traders]) {
    await chain.send(account, gold, "approve", exchange.address, MaxUint256);
    await chain.send(account, dollar, "approve", exchange.address, MaxUint256);
  }
  for (const trader of traders) {
    await chain.send(founder, gold, "transfer", trader, tokens(5_000));
    await chain.send(founder, dollar, "transfer", trader, tokens(500_000));
  }
  await chain.send(founder, exchange, "deposit", tokens(10_000), tokens(1_000_000));
  await chain.mine();
}

/**
 * @param {Anvil} chain
 * @param {Market} market
 * @param {string[]} traders
 */
async function trade(chain, { gold, exchange, collectible }, traders) {
  const below = fixedDice();
  const anyone = () => traders[below(traders.length)];
  let minted = 0;
  /** @type {((trader: string) => Promise<void>)[]} */
  const actions = [
    (trader) => chain.send(trader, exchange, "sell0", tokens(1 + below(50))),
    (trader) => chain.send(trader, exchange, "sell1", tokens(100 + below(5_000))),
    (trader) => chain.send(trader, gold, "transfer", anyone(), tokens(1 + below(100))),
    async (trader) => {
      await chain.send(trader, collectible, "mint");
      await chain.send(trader, collectible, "transferFrom", trader, anyone(), ++minted);
    },
  ];
  for (let block = 0; block < TRADING_BLOCKS; block++) {
    for (let left = below(5); left > 0; left--) await actions[below(actions.length)](anyone());
    await chain.mine();
  }
}

/**
 * @param {Anvil} chain
 * @returns {Promise<Market>}
 */
export async function playMarket(chain) {
  const [founder, ...traders] = (await chain.rpc("eth_accounts")).slice(0, 6);
  const market = await deploy(chain, founder);
  await fund(chain, market, founder, traders);
  await trade(chain, market, traders);
  return market;
}
