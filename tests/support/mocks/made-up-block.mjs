// One valid block around the given logs: its hash, blooms and receipts root are all true.
import { ZeroAddress, ZeroHash } from "ethers";
import { bloomOf, headerHash, receiptsRoot } from "./commitments.mjs";
import { madeUpBody, SIGNER } from "./made-up-body.mjs";
import { madeUpAddress, madeUpHash } from "../random.mjs";
import { keccak, quantity, rlp, toHex } from "./rlp.mjs";
import { orderedTrieRoot } from "./trie.mjs";

const NO_UNCLES = toHex(keccak(rlp([])));
const NO_TRANSACTIONS = orderedTrieRoot([]);
const GAS_PER_TRANSACTION = 50_000;
const LOGS_PER_TRANSACTION = 2;

export const senderAt = (index) => madeUpAddress("sender", index);

function unplacedReceipts(logs, salt) {
  return Array.from({ length: Math.ceil(logs.length / LOGS_PER_TRANSACTION) }, (_, index) => {
    const own = logs.slice(index * LOGS_PER_TRANSACTION, (index + 1) * LOGS_PER_TRANSACTION);
    return {
      type: index % 2 ? "0x0" : "0x2",
      status: "0x1",
      transactionHash: madeUpHash("transaction", salt, index),
      transactionIndex: quantity(index),
      from: senderAt(index),
      to: own[0].address,
      contractAddress: null,
      gasUsed: quantity(GAS_PER_TRANSACTION),
      cumulativeGasUsed: quantity(GAS_PER_TRANSACTION * (index + 1)),
      effectiveGasPrice: "0x7",
      logsBloom: bloomOf(own),
      logs: own,
    };
  });
}

function sealedHeader({ number, parentHash, timestamp, logs, receipts, body, salt }) {
  const header = {
    parentHash,
    sha3Uncles: NO_UNCLES,
    miner: ZeroAddress,
    stateRoot: madeUpHash("state", salt),
    transactionsRoot: body?.root ?? (receipts.length ? madeUpHash("transactions", salt) : NO_TRANSACTIONS),
    receiptsRoot: receiptsRoot(receipts),
    logsBloom: bloomOf(logs),
    difficulty: "0x0",
    number: quantity(number),
    gasLimit: quantity(3_000_000_000),
    gasUsed: quantity(GAS_PER_TRANSACTION * receipts.length),
    timestamp: quantity(timestamp),
    extraData: "0x",
    mixHash: ZeroHash,
    nonce: "0x0000000000000000",
    baseFeePerGas: "0x7",
  };
  const transactions = receipts.map((receipt) => receipt.transactionHash);
  return { ...header, hash: headerHash(header), transactions, uncles: [] };
}

/**
 * Each log is {address, topics, data}. Any other field that it has, such as logIndex, replaces the one that
 * a node would derive. Blocks of different forks differ even when their logs do not. With `bodies` it has
 * whole transactions, and their hashes and root are true too.
 */
export function madeUpBlock({ number, parentHash, timestamp, logs, fork = 0, logTimestamps = true, bodies }) {
  const salt = `${number}/${fork}`;
  const unplaced = unplacedReceipts(logs, salt);
  if (bodies === "signed") unplaced.forEach((receipt) => (receipt.from = SIGNER));
  const body = bodies ? madeUpBody(unplaced, salt) : undefined;
  body?.transactions.forEach(({ hash }, index) => (unplaced[index].transactionHash = hash));
  const header = sealedHeader({ number, parentHash, timestamp, logs, receipts: unplaced, body, salt });
  const inBlock = { blockHash: header.hash, blockNumber: header.number };
  let logIndex = 0;
  const place = ({ transactionHash, transactionIndex }, log) => ({
    ...inBlock,
    ...(logTimestamps && { blockTimestamp: header.timestamp }),
    transactionHash,
    transactionIndex,
    logIndex: quantity(logIndex++),
    removed: false,
    ...log,
  });
  const receipts = unplaced.map((receipt) => ({
    ...receipt,
    ...inBlock,
    logs: receipt.logs.map((log) => place(receipt, log)),
  }));
  const transactions = body?.transactions.map((transaction) => ({ ...transaction, ...inBlock }));
  return { number, header, transactions, receipts, logs: receipts.flatMap((receipt) => receipt.logs) };
}
