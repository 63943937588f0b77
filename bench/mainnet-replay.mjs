// A long chain of recorded mainnet blocks under new numbers, and a node that serves it at little cost.
import { ZeroHash } from "ethers";
import { Chain } from "../tests/support/mocks/chain.mjs";
import { headerHash } from "../tests/support/mocks/commitments.mjs";
import { startNode } from "../tests/support/mocks/node.mjs";
import { recordedBlocks } from "../tests/support/recordings.mjs";
import { quantity } from "../tests/support/mocks/rlp.mjs";

/** @typedef {{header: object, receipts: object[], logs: object[]}} Recorded */
/** @typedef {{header: object, logCount: number, receipts: string[]}} Mould */

const MERGE = 15_537_394;
const PLACEHOLDER = /@(hash|number|time|salt)@/;
const SALT_DIGITS = 8;

/**
 * The block's receipts as pieces of JSON, in which each second piece names a value to put in. The salt makes
 * the transaction hashes of each repeat its own, as the index on them would find them.
 * @param {Recorded} block
 * @returns {Mould}
 */
function mouldOf({ header, receipts, logs }) {
  /** @param {{transactionHash: string}} item */
  const placed = (item) => ({
    ...item,
    blockHash: "@hash@",
    blockNumber: "@number@",
    transactionHash: "0x@salt@" + item.transactionHash.slice(2 + SALT_DIGITS),
  });
  const moulded = receipts.map((receipt) => ({
    ...placed(receipt),
    logs: receipt.logs.map((log) => ({ ...placed(log), blockTimestamp: "@time@" })),
  }));
  return { header, logCount: logs.length, receipts: JSON.stringify(moulded).split(PLACEHOLDER) };
}

class ReplayedBlock {
  /** @type {string | undefined} */
  #prepared;

  /**
   * @param {Mould} mould
   * @param {{number: number, parentHash: string, timestamp: number}} place
   */
  constructor(mould, { number, parentHash, timestamp }) {
    const header = { ...mould.header, number: quantity(number), parentHash, timestamp: quantity(timestamp) };
    const hash = headerHash(header);
    const salt = hash.slice(2, 2 + SALT_DIGITS);
    const transactions = header.transactions.map((own) => "0x" + salt + own.slice(2 + SALT_DIGITS));
    this.values = { hash, salt, number: header.number, time: header.timestamp };
    this.header = { ...header, hash, transactions };
    this.number = number;
    this.mould = mould;
  }

  /** @returns {string} */
  receiptsText() {
    return (
      this.#prepared ?? this.mould.receipts.map((piece, i) => (i % 2 ? this.values[piece] : piece)).join("")
    );
  }

  /** Renders the reply ahead of the request. */
  prepare() {
    this.#prepared = this.receiptsText();
  }

  /** @returns {object[]} */
  get logs() {
    return JSON.parse(this.receiptsText()).flatMap((receipt) => receipt.logs);
  }
}

/** @type {Mould[] | undefined} */
let moulds;

export class ReplayedChain extends Chain {
  /** @type {ReplayedBlock[]} */
  #blocks = [];
  /** @type {Map<string, ReplayedBlock>} */
  #byHash = new Map();

  /** @param {{chainId: number, head: number, blockSeconds: number}} options */
  constructor(options) {
    super(options);
    moulds ??= recordedBlocks("blocks/ethereum")
      .filter(({ number, header }) => number > MERGE && header.transactions)
      .map(mouldOf);
    while (this.#blocks.length <= this.head) this.next();
  }

  /** @returns {ReplayedBlock} The block after the last one made, which `mine` then puts on the chain. */
  next() {
    const number = this.#blocks.length;
    const block = new ReplayedBlock(moulds[number % moulds.length], {
      number,
      parentHash: this.#blocks.at(-1)?.header.hash ?? ZeroHash,
      timestamp: this.genesisTime + Math.floor(number * this.blockSeconds),
    });
    this.#blocks.push(block);
    this.#byHash.set(block.header.hash, block);
    return block;
  }

  /** @param {number} number */
  at(number) {
    return number <= this.head ? this.#blocks[number] : undefined;
  }

  /** @param {string} hash */
  withHash(hash) {
    return this.at(this.#byHash.get(hash)?.number);
  }
}

/** @param {ReplayedChain} chain */
export function startReplayNode(chain) {
  const textOf = (envelope) =>
    envelope.result instanceof ReplayedBlock
      ? `{"jsonrpc":"2.0","id":${JSON.stringify(envelope.id)},"result":${envelope.result.receiptsText()}}`
      : JSON.stringify(envelope);
  return startNode(chain, {
    respond: (call, honest) =>
      call.method === "eth_getBlockReceipts" && call.blocks ? chain.at(call.blocks[0]) : honest(),
    deliver({ response, reply }) {
      const text = Array.isArray(reply) ? `[${reply.map(textOf)}]` : textOf(reply);
      response.writeHead(200, { "content-type": "application/json" }).end(text, "latin1");
    },
  });
}
