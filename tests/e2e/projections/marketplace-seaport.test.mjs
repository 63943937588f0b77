// Seaport's sales, against what the tokens' own logs say has moved.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { Interface, ZeroAddress } from "ethers";
import { Chain } from "../../support/mocks/chain.mjs";
import { eventLog, fragmentOf, topicOf, TRANSFER, word } from "../../support/mocks/logs.mjs";
import { marketRows, ORDER_FULFILLED } from "../../support/marketplace.mjs";
import { setUpPool } from "../../support/rigs/pool-rig.mjs";
import { addressIn } from "../../support/projections.mjs";
import { madeUpAddress } from "../../support/random.mjs";
import { NEEDS_RECORDINGS, recordedBlocks, recordedChain } from "../../support/recordings.mjs";
import { quantity } from "../../support/mocks/rlp.mjs";

const MATCHED = "OrdersMatched(bytes32[])";
const TRANSFER_SINGLE = "TransferSingle(address indexed, address indexed, address indexed, uint256, uint256)";
/** Orders name it in place of OpenSea's shared collection, whose tokens it moves. */
const LAZY_MINTER = "0xa604060890923ff400e8c6f5290461a83aedacec";

/** The sales of each of these transactions, which are lists of logs. */
async function salesOf(t, chain, transactions, columns) {
  const rig = await setUpPool(t, chain);
  const { url } = await rig.addNode();
  const [from, to] = [transactions[0], transactions.at(-1)].map(([log]) => Number(log.blockNumber));
  const events = [ORDER_FULFILLED, MATCHED].flatMap((event) => ["--event", topicOf(event)]);
  await rig.index(from, to, "--rpc", url, ...events, "--projection", "marketplace", "--mapping", "seaport");
  const sales = await marketRows(rig.db, "sales", { columns: `transaction_hash, ${columns}` });
  return transactions.map(([log]) => sales.filter((sale) => sale.transaction_hash === log.transactionHash));
}

/** "collection token seller buyer quantity" of an ERC-721 or ERC-1155 transfer. */
function nftMove({ address, topics, data }) {
  const [, first, second, third] = topics;
  if (topics[0] === topicOf(TRANSFER) && third)
    return [address, BigInt(third), addressIn(first), addressIn(second), 1].join(" ");
  if (topics[0] !== topicOf(TRANSFER_SINGLE)) return undefined;
  const collection = addressIn(first) === LAZY_MINTER ? LAZY_MINTER : address;
  return [
    collection,
    BigInt(data.slice(0, 66)),
    addressIn(second),
    addressIn(third),
    BigInt(`0x${data.slice(66)}`),
  ].join(" ");
}

const sum = (amounts) => amounts.reduce((total, amount) => total + BigInt(amount), 0n);
const ordersIn = (logs) =>
  logs
    .filter(({ topics }) => topics[0] === topicOf(ORDER_FULFILLED))
    .map(({ data, topics }) => new Interface([]).decodeEventLog(fragmentOf(ORDER_FULFILLED), data, topics));

describe("Seaport", { concurrency: 2 }, () => {
  test(
    "the recorded sales are the NFTs that moved, for the money that moved",
    NEEDS_RECORDINGS,
    async (t) => {
      const blocks = recordedBlocks("blocks/ethereum");
      const transactions = blocks
        .flatMap(({ receipts }) => receipts.map(({ logs }) => logs))
        .filter((logs) => ordersIn(logs).length > 0);
      const columns = "collection, token_id, seller, buyer, quantity, total, currency";
      const stored = await salesOf(t, recordedChain(blocks), transactions, columns);

      for (const [index, logs] of transactions.entries()) {
        const [sales, orders] = [stored[index], ordersIn(logs)];
        const items = orders.flatMap(({ offer, consideration }) => [...offer, ...consideration]);
        const traded = new Set(
          items.filter(({ kind }) => kind > 1).map(({ token, id }) => `${token.toLowerCase()} ${id}`),
        );
        assert.deepEqual(
          sales.map((sale) => `${sale.collection} ${sale.token_id}`).sort(),
          [...traded].sort(),
        );
        for (const { collection, token_id, seller, buyer, quantity: amount } of sales) {
          assert.ok(
            logs.map(nftMove).includes([collection, token_id, seller, buyer, amount].join(" ")),
            `${collection} ${token_id}`,
          );
        }
        // Ether leaves no log, but all of it is in the orders' considerations.
        const paid = (currency, buyer) =>
          currency === ZeroAddress
            ? items.filter(({ kind }) => kind === 0n).map(({ amount }) => amount)
            : logs
                .filter(({ address, topics }) => address === currency && topics[0] === topicOf(TRANSFER))
                .filter(({ topics }) => addressIn(topics[1]) === buyer)
                .map(({ data }) => data);
        for (const { currency, buyer } of sales) {
          const same = sales.filter(
            (sale) => sale.currency === currency && (currency === ZeroAddress || sale.buyer === buyer),
          );
          assert.equal(sum(same.map(({ total }) => total)), sum(paid(currency, buyer)));
        }
      }
      t.diagnostic(`${transactions.flatMap(ordersIn).length} orders gave ${stored.flat().length} sales`);
      assert.equal(transactions.flatMap(ordersIn).length, 138);
    },
  );

  test("matches, flips, bundles, private listings and swaps count each trade once", async (t) => {
    const names = ["seaport", "ann", "ben", "bot", "art", "weth"];
    const [seaport, ann, ben, bot, art, weth] = names.map((name) => madeUpAddress(name));
    const nft = (id, amount = 1) => [3, art, id, amount];
    const money = (amount, token = weth) => [1, token, 0, amount];
    const order = (hash, offerer, taker, offer, asked) =>
      eventLog(seaport, ORDER_FULFILLED, [
        word(hash),
        offerer,
        ZeroAddress,
        taker,
        offer,
        asked.map((item) => [...item, offerer].slice(0, 5)),
      ]);
    const ask = (taker, amount = 1, hash = 1) =>
      order(hash, ann, taker, [nft(7, amount)], [money(90 * amount)]);
    const bid = (taker, amount = 1, hash = 2) =>
      order(hash, ben, taker, [money(100 * amount)], [nft(7, amount), [...money(5), bot]]);
    const matched = (...hashes) => eventLog(seaport, MATCHED, [hashes.map(word)]);
    const ONE = "7 ann ben 1 100";
    const cases = [
      [[ask(ZeroAddress), bid(ZeroAddress)], [ONE]],
      [[bid(ann), ask(ann)], [ONE]],
      [[ask(ben), bid(ben), matched(1, 2)], [ONE]],
      [[ask(bot), bid(bot), matched(1, 2)], [ONE]],
      [
        [ask(bot), bid(bot)],
        ["7 ann bot 1 90", "7 bot ben 1 100"],
      ],
      [
        [bid(ann), bid(ann, 2, 3), ask(ann, 3), matched(1, 2, 3)],
        [ONE, "7 ann ben 2 200"],
      ],
      [
        [ask(bot), ask(bot, 1, 3), bid(bot, 2), matched(1, 2, 3)],
        [ONE, ONE],
      ],
      [
        [ask(ben), ask(ben)],
        ["7 ann ben 1 90", "7 ann ben 1 90"],
      ],
      [
        [order(1, ann, ben, [nft(7), nft(8, 2)], [money(99), [...money(1), bot]])],
        ["7 ann ben 1 33", "8 ann ben 2 67"],
      ],
      [
        [
          order(1, ann, ZeroAddress, [nft(7)], [money(100), [...nft(7), ben]]),
          order(2, ben, ZeroAddress, [money(100)], []),
        ],
        [ONE],
      ],
      [[order(1, ann, ben, [nft(7)], [nft(8), money(5)])], ["7 ann ben 1", "8 ben ann 1"]],
      [[order(1, ann, ben, [nft(7)], [money(5), money(5, art)])], ["7 ann ben 1"]],
      [[order(1, ann, ben, [nft(7)], [money(2n ** 256n - 1n), money(1)])], [`7 ann ben 1 ${2n ** 256n}`]],
      [
        [
          order(1, ann, ben, [nft(7, 0)], [money(5)]),
          order(2, ann, ben, [], []),
          order(3, ann, ben, [money(1)], [money(2, art)]),
        ],
        [],
      ],
    ];
    const transactions = cases.map(([logs], index) =>
      logs.map((log) => ({
        ...log,
        blockNumber: "0x1",
        transactionIndex: quantity(index),
        transactionHash: word(index + 1),
      })),
    );
    const chain = new Chain({ head: 70, logs: new Map([[1, transactions.flat()]]) });
    const stored = await salesOf(t, chain, transactions, "token_id, seller, buyer, quantity, total");
    const named = (value) => names.find((name) => madeUpAddress(name) === value) ?? value;
    const lines = (sales) => sales.map((sale) => Object.values(sale).slice(1).map(named).join(" "));
    assert.deepEqual(
      stored.map(lines),
      cases.map(([, sales]) => sales),
    );
  });
});
