// What erc20 costs, on the recorded mainnet blocks: a backfill of every transfer with it and without, and a rebuild.
//   node bench/projections.mjs [--blocks N] [--rounds N]
import assert from "node:assert/strict";
import { parseArgs } from "node:util";
import { assertStatus, runEthidx } from "../tests/support/ethidx.mjs";
import { topicOf, TRANSFER } from "../tests/support/mocks/logs.mjs";
import { startNode } from "../tests/support/mocks/node.mjs";
import { postgres } from "../tests/support/postgres.mjs";
import { addressIn, balancesAfter, isTransfer, storedBalances } from "../tests/support/projections.mjs";
import { ReplayedChain } from "./mainnet-replay.mjs";

const { values: options } = parseArgs({
  options: { blocks: { type: "string", default: "2000" }, rounds: { type: "string", default: "3" } },
});
const blocks = Number(options.blocks);
const chain = new ReplayedChain({ chainId: 1, head: blocks, blockSeconds: 12 });
const cluster = await postgres({ fsync: "on" });

const [DEPOSIT, WITHDRAWAL] = ["Deposit(address, uint256)", "Withdrawal(address, uint256)"].map(topicOf);
const logs = Array.from({ length: blocks + 1 }, (_, number) => chain.at(number).logs);
const transfers = logs.slice(1).flat().filter(isTransfer);

// Replies are rendered ahead, so that the node takes little of the machine.
const textsByTopics = new Map(
  [[topicOf(TRANSFER)], [DEPOSIT, WITHDRAWAL].sort(), [topicOf(TRANSFER), DEPOSIT, WITHDRAWAL].sort()].map((wanted) => [
    String(wanted),
    logs.map((own) => JSON.stringify(own.filter(({ topics }) => wanted.includes(topics[0]))).slice(1, -1)),
  ]),
);

/** The sums of the transfers, with the deposits and withdrawals of the tokens that are wrapped coins. */
function trueBalances() {
  const sums = balancesAfter(transfers);
  const wraps = logs
    .slice(1)
    .flat()
    .filter(({ topics, data }) => [DEPOSIT, WITHDRAWAL].includes(topics[0]) && topics.length === 2 && data.length === 66);
  const coins = new Set(transfers.map(({ address }) => address));
  const withDeposits = new Set(wraps.filter(({ topics }) => topics[0] === DEPOSIT).map(({ address }) => address));
  for (const { address, topics, data } of transfers) {
    const [from, to] = [BigInt(topics[1]), BigInt(topics[2])];
    const mintsOrBurns = from === 0n || from === BigInt(address) || (to === 0n && !withDeposits.has(address));
    if (mintsOrBurns && BigInt(data) > 0n) coins.delete(address);
  }
  for (const { address, topics, data } of wraps.filter((log) => coins.has(log.address))) {
    const key = `${address} ${addressIn(topics[1])}`;
    sums[key] = String(BigInt(sums[key] ?? 0) + (topics[0] === DEPOSIT ? BigInt(data) : -BigInt(data)));
  }
  return sums;
}

/** @param {{id: number, result?: {rendered?: string}}} envelope */
const textOf = (envelope) =>
  envelope.result?.rendered
    ? `{"jsonrpc":"2.0","id":${envelope.id},"result":${envelope.result.rendered}}`
    : JSON.stringify(envelope);

const node = await startNode(chain, {
  respond({ blocks: range, params }, honest) {
    const texts = range && !params[0].address && textsByTopics.get(String(params[0].topics));
    if (!texts) return honest();
    return { rendered: `[${texts.slice(range[0], range[1] + 1).filter(Boolean)}]` };
  },
  deliver: ({ response, reply }) => response.end(Array.isArray(reply) ? `[${reply.map(textOf)}]` : textOf(reply)),
});

/**
 * Over the whole life of the process.
 * @param {{url: string}} db
 * @param {(string | number)[]} args
 * @returns {Promise<number>}
 */
async function secondsOf(db, ...args) {
  const started = performance.now();
  const result = await runEthidx([...args, "--db", db.url, "--rpc", node.url], { timeLimitMs: 1_800_000 });
  assertStatus(result, 0);
  return (performance.now() - started) / 1000;
}

const backfill = ["--from", 1, "--to", blocks, "--event", TRANSFER];
const truth = trueBalances();
const rounds = [];
for (let round = 0; round < Number(options.rounds); round++) {
  const without = await secondsOf(await cluster.freshDatabase(), ...backfill);
  const db = await cluster.freshDatabase();
  const beside = await secondsOf(db, ...backfill, "--projection", "erc20", "--partial");
  assert.deepEqual(await storedBalances(db), truth);
  const rebuild = await secondsOf(db, "rebuild", "erc20");
  assert.deepEqual(await storedBalances(db), truth);

  // The recorded blocks repeat, so their holders do too. At worst, each transfer goes to a new one.
  await db.query("update events set topic_2 = '0x' || lpad(md5(block_number || '/' || log_index), 64, '0') where topic_2 is not null");
  await db.query("vacuum events");
  const worst = await secondsOf(db, "rebuild", "erc20");
  rounds.push({
    "without, s": +without.toFixed(2),
    "with, s": +beside.toFixed(2),
    times: +(beside / without).toFixed(2),
    "rebuild, transfers/s": Math.round(transfers.length / rebuild),
    "with a new holder in each": Math.round(transfers.length / worst),
  });
}
console.log(`${transfers.length} transfers, ${Object.keys(truth).length} balances`);
console.table(rounds);
process.exit(0);
