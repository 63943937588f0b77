// The built-in marketplace against a real contract, whose storage is the truth.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { MaxUint256, ZeroAddress } from "ethers";
import { Anvil } from "../../../demo/anvil.mjs";
import { compile } from "../../../demo/solidity.mjs";
import { Chain } from "../../support/mocks/chain.mjs";
import { assertStatus, REPOSITORY } from "../../support/ethidx.mjs";
import { setUpFollower } from "../../support/rigs/follow-rig.mjs";
import { byId, marketTables, withoutNulls } from "../../support/marketplace.mjs";
import { seededRandom } from "../../support/random.mjs";

const SEED = process.env.FOLLOW_SEED ?? 1;
const ROUNDS = Number(process.env.FOLLOW_ROUNDS ?? 6);
const NEVER = [0n, 2n ** 64n - 1n];

const source = (path) => readFileSync(join(REPOSITORY, path), "utf8");
const { Token, Bazaar } = compile({
  "Token.sol": source("demo/contracts/Token.sol"),
  "Bazaar.sol": source("tests/e2e/projections/bazaar/Bazaar.sol"),
});

async function openBazaar(anvil) {
  const traders = (await anvil.rpc("eth_accounts")).slice(0, 3);
  const token = await anvil.deploy(traders[0], Token, "TKN", MaxUint256);
  const bazaar = await anvil.deploy(traders[0], Bazaar, token.address, traders);
  for (const trader of traders) {
    await anvil.send(traders[0], token, "transfer", trader, MaxUint256 / 3n);
    await anvil.send(trader, token, "approve", bazaar.address, MaxUint256);
  }
  await anvil.mine();
  async function state() {
    const data = bazaar.abi.encodeFunctionData("state", [traders]);
    return bazaar.abi.decodeFunctionResult(
      "state",
      await anvil.rpc("eth_call", { to: bazaar.address, data }, "latest"),
    );
  }
  return { traders, token, bazaar, state };
}

/** The rows that the contract's storage stands for. */
function tablesOf([listings, offers, sales], { token, bazaar }) {
  const account = (address) => (address === ZeroAddress ? null : address.toLowerCase());
  const time = (seconds) => (NEVER.includes(seconds) ? null : Number(seconds) * 1000);
  const traded = (good) => ({ collection: bazaar.address, token_id: String(good), currency: token.address });
  const row = (id, deal, maker, taker, statuses) =>
    withoutNulls({
      ...{ id, ...traded(deal.terms.good), [maker]: account(deal.maker), [taker]: account(deal.taker) },
      ...{
        price: String(deal.terms.price),
        quantity: String(deal.terms.quantity),
        remaining: String(deal.remaining),
      },
      ...{
        opened_at: time(deal.openedAt),
        expires_at: time(deal.terms.expiry),
        closed_at: time(deal.closedAt),
      },
      ...{ status: [null, ...statuses, "canceled", "rejected"][deal.status], seqno: Number(deal.changedIn) },
    });
  const order = (deal, slot) =>
    row(`${account(deal.maker)}/${slot}`, deal, "seller", "buyer", ["listing", "sold"]);
  return {
    orders: byId([...listings].flatMap((slots) => [...slots].map(order)).filter(({ status }) => status)),
    offers: byId(
      [...offers].map((deal, number) =>
        row(String(number), deal, "buyer", "seller", ["created", "accepted"]),
      ),
    ),
    sales: [...sales].map((sale) => ({
      ...(sale.ofOffer
        ? { offer_id: String(sale.number) }
        : { order_id: `${account(sale.seller)}/${sale.number}` }),
      ...{ ...traded(sale.good), seller: account(sale.seller), buyer: account(sale.buyer) },
      ...{
        price: String(sale.total / sale.quantity),
        quantity: String(sale.quantity),
        total: String(sale.total),
      },
      ...{ sold_at: time(sale.soldAt), seqno: Number(sale.soldIn) },
    })),
  };
}

function anyCall(random, traders, offerCount) {
  const price = () => BigInt(1 + random.below(1e9)) << BigInt(random.below(215));
  const terms = () => [random.below(2), price(), 1 + random.below(4), random.pick([...NEVER, 1_900_000_000])];
  const [slot, quantity] = [random.below(3), 1 + random.below(2)];
  const number = Math.max(0, offerCount - random.below(5));
  const buy = ["buy", random.pick(traders), slot, quantity];
  const accept = ["accept", number, quantity];
  const others = [
    ["reprice", slot, price()],
    ["delist", slot],
    ["offer", terms()],
    ["refund", number],
  ];
  return random.pick([["list", slot, terms()], ["list", slot, terms()], buy, buy, accept, accept, ...others]);
}

test(`marketplace equals the contract and a rebuild, after reorgs and kill -9 (seed ${SEED})`, async (t) => {
  const anvil = await Anvil.start();
  t.after(anvil.stop);
  const market = await openBazaar(anvil);
  const { traders, bazaar, state } = market;
  const firstTrade = anvil.head + 1;
  const rig = await setUpFollower(t, { chain: new Chain({ chainId: 31337 }) });
  const flags = [
    ...[
      "--rpc",
      anvil.url,
      "--address",
      bazaar.address,
      "--abi",
      rig.folder.write("abi.json", JSON.stringify(Bazaar.abi)),
    ],
    ...["--projection", "marketplace", "--mapping", join(REPOSITORY, "tests/e2e/projections/bazaar/bazaar.toml")],
  ];
  const random = seededRandom(SEED, "bazaar");

  async function trade(blocks) {
    for (let i = 0; i < blocks; i++) {
      const offerCount = (await state())[1].length;
      for (const trader of traders) {
        const calls = Array.from({ length: 6 }, () => anyCall(random, traders, offerCount));
        await anvil.send(
          trader,
          bazaar,
          "attempt",
          calls.map(([name, ...values]) => bazaar.abi.encodeFunctionData(name, values)),
        );
      }
      await anvil.mine();
    }
  }
  async function reorg() {
    const depth = 1 + random.below(Math.min(3, anvil.head - firstTrade));
    await anvil.rpc("anvil_rollback", depth);
    anvil.head -= depth;
    await trade(1 + random.below(depth + 2));
  }
  async function settled() {
    const truth = tablesOf(await state(), market);
    await rig.eventually(async () => assert.deepEqual(await marketTables(rig.db), truth));
    return truth;
  }

  await trade(10);
  let run = rig.follow(...flags);
  for (let round = 0; round < ROUNDS; round++) {
    // Otherwise the kill comes while it starts or catches up.
    if (round % 2) await settled();
    await reorg();
    await sleep(random.below(400));
    await rig.kill(run);
    if (random.below(2)) await reorg();
    run = rig.follow(...flags);
  }
  await settled();
  await reorg();
  const { offers, sales } = await settled();
  await rig.stop(run);
  assert.ok((await rig.changes()).length > ROUNDS / 2);
  assert.ok(sales.some((sale) => sale.order_id) && sales.some((sale) => sale.offer_id));
  assert.ok(offers.some(({ quantity, remaining }) => remaining !== "0" && remaining !== quantity));

  const followed = await marketTables(rig.db, { columns: "*" });
  await rig.db.query("delete from sales");
  assertStatus(await rig.run(["rebuild", "marketplace"]), 0);
  assert.deepEqual(await marketTables(rig.db, { columns: "*" }), followed);
});
