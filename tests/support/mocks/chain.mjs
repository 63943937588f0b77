// A valid chain whose blocks are made when first asked for. A block is {number, header, receipts, logs},
// and may have `transactions`.
import { ZeroHash } from "ethers";
import { madeUpBlock } from "./made-up-block.mjs";
import { madeUpHash } from "../random.mjs";

const SPARSE_RUN_BLOCKS = 4;

export class Chain {
  #blocks = new Map();
  #blocksByHash = new Map();
  #forkPoints = [];
  #listeners = new Set();

  /**
   * @param logs       A Map from block number to logs, or a function (number, fork) that returns them.
   * @param finality   How far `finalized` trails the head; `safe` trails by half of that.
   * @param tags       Heights for `safe` and `finalized` to stay at. With null, a node lacks that tag.
   * @param absent     Heights that have no block.
   * @param sparse     For millions of blocks, with `logs` as a Map. Hashing them all would take minutes, so
   *                   links hold only above finality and within a run that is first asked for upwards.
   * @param bodies     Whether blocks have whole transactions, which take longer to make. With "signed", even longer.
   * @param cap        The most logs that a node gives for one search. It does not say that there were more.
   * @param given      Finished blocks to serve in place of made-up ones.
   */
  constructor({
    chainId = 31337,
    head = 200,
    logs = new Map(),
    finality = 64,
    tags = {},
    absent = [],
    sparse = false,
    bodies = false,
    cap,
    given = [],
    logTimestamps = true,
    genesisTime = 1_700_000_000,
    blockSeconds = 12,
  } = {}) {
    Object.assign(this, { chainId, head, logs, finality, sparse, logTimestamps, genesisTime, blockSeconds });
    Object.assign(this, { tags, bodies, cap });
    this.absent = new Set(absent);
    for (const block of given) this.#keep(block);
  }

  get finalized() {
    return this.tags.finalized ?? this.#presentAtOrBelow(Math.max(0, this.head - this.finality));
  }

  get safe() {
    return this.tags.safe ?? this.#presentAtOrBelow(Math.max(0, this.head - (this.finality >> 1)));
  }

  /** Undefined where the chain has no block. */
  at(number) {
    if (!(number >= 0 && number <= this.head) || this.absent.has(number)) return undefined;
    if (!this.#blocks.has(number)) this.#buildUpTo(number);
    return this.#blocks.get(number);
  }

  timeOf(number) {
    return this.genesisTime + number * this.blockSeconds;
  }

  receiptOf(transactionHash) {
    for (const { header, receipts } of this.#blocks.values()) {
      const index = header.transactions.indexOf(transactionHash);
      if (index >= 0) return receipts[index];
    }
    return undefined;
  }

  withHash(hash) {
    return this.#blocksByHash.get(hash);
  }

  /** The logs as a node sends them. */
  logsBetween(from, to) {
    const numbers = this.sparse
      ? [...this.logs.keys()].filter((number) => number >= from && number <= to).sort((a, b) => a - b)
      : Array.from({ length: to - from + 1 }, (_, offset) => from + offset);
    return numbers.flatMap((number) => this.at(number)?.logs ?? []);
  }

  /** The logs, each with its block's time whether or not the node sends it: what `events` must hold. */
  expectedLogs(from, to) {
    const timeOf = (log) => this.at(Number(log.blockNumber)).header.timestamp;
    return this.logsBetween(from, to).map((log) => ({ ...log, blockTimestamp: timeOf(log) }));
  }

  /** Calls `listener` with the height of each new head, until the function that it returns is called. */
  onHead(listener) {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  mine(count = 1) {
    this.head += count;
    for (const listener of this.#listeners) {
      for (let number = this.head - count + 1; number <= this.head; number++) listener(number);
    }
  }

  /** Replaces every block from `number` on with that of a new fork. As in geth, only its head is announced. */
  reorg(number, head = this.head) {
    this.head = head;
    this.#forkPoints.push(number);
    for (const block of [...this.#blocks.values()].filter((kept) => kept.number >= number)) {
      this.#blocks.delete(block.number);
      this.#blocksByHash.delete(block.header.hash);
    }
    for (const listener of this.#listeners) listener(head);
  }

  #presentAtOrBelow(number) {
    while (this.absent.has(number)) number--;
    return number;
  }

  #keep(block) {
    this.#blocks.set(block.number, block);
    this.#blocksByHash.set(block.header.hash, block);
  }

  #buildUpTo(last) {
    const lowest = this.sparse ? Math.max(0, Math.min(last, this.finalized) - SPARSE_RUN_BLOCKS) : 0;
    let first = last;
    while (first > lowest && !this.#blocks.has(first - 1)) first--;
    for (let number = first; number <= last; number++) {
      if (!this.absent.has(number)) this.#keep(this.#build(number));
    }
  }

  #build(number) {
    const fork = this.#forkPoints.findLastIndex((point) => point <= number) + 1;
    const parent = this.#blocks.get(this.#presentAtOrBelow(number - 1));
    return madeUpBlock({
      number,
      fork,
      parentHash: parent?.header.hash ?? (number ? madeUpHash("parent", number) : ZeroHash),
      timestamp: this.timeOf(number),
      logs: (this.logs instanceof Map ? this.logs.get(number) : this.logs(number, fork)) ?? [],
      logTimestamps: this.logTimestamps,
      bodies: this.bodies,
    });
  }
}
