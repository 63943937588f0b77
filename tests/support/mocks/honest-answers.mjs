// What an honest node answers to each JSON-RPC call about a Chain.
import { quantity } from "./rlp.mjs";

export class RpcError extends Error {
  constructor(code, message, data) {
    super(message);
    Object.assign(this, { code, data });
  }
}

export const noSuchMethod = (name) =>
  new RpcError(-32601, `the method ${name} does not exist/is not available`);

function allows(wanted, value) {
  const any = [wanted ?? []].flat();
  return any.length === 0 || any.some((one) => one.toLowerCase() === value.toLowerCase());
}

/** As in geth, a wildcard topic must still exist. */
export function matches(log, { address, topics }) {
  const topicFits = (wanted, i) => i < log.topics.length && allows(wanted, log.topics[i]);
  return allows(address, log.address) && (topics ?? []).every(topicFits);
}

function heightOf(chain, tag = "latest") {
  const tags = { latest: chain.head, safe: chain.safe, finalized: chain.finalized, earliest: 0 };
  return tags[tag] ?? Number(tag);
}

const isHash = (key) => typeof key === "string" && key.length === 66;
const blockOf = (chain, key) => (isHash(key) ? chain.withHash(key) : chain.at(heightOf(chain, key)));

/** [from, to] of the blocks whose logs or receipts a call asks for; undefined for any other call. */
export function blocksFetchedBy(chain, { method, params: [first] = [] }) {
  if (method === "eth_getLogs" && !first.blockHash) {
    return [heightOf(chain, first.fromBlock), heightOf(chain, first.toBlock)];
  }
  if (method !== "eth_getLogs" && method !== "eth_getBlockReceipts") return undefined;
  const block = blockOf(chain, first.blockHash ?? first);
  return block && [block.number, block.number];
}

function getLogs(chain, filter) {
  const range = blocksFetchedBy(chain, { method: "eth_getLogs", params: [filter] });
  if (!range) throw new RpcError(-32000, "unknown block");
  const [from, to] = range;
  if (from > to) throw new RpcError(-32602, "invalid block range params");
  if (to > chain.head) throw new RpcError(-32602, "block range extends beyond current head block");
  return chain.logsBetween(from, to).filter((log) => matches(log, filter)).slice(0, chain.cap);
}

function getHeader(chain, key, withTransactions) {
  if (chain.tags?.[key] === null) throw new RpcError(-39001, `${key} block not found`);
  const block = blockOf(chain, key);
  if (!block || !withTransactions || block.header.transactions.length === 0) return block?.header ?? null;
  if (!block.transactions) throw new RpcError(-32602, "this node keeps no transaction bodies");
  return { ...block.header, transactions: block.transactions };
}

function getReceipts(chain, key) {
  if (chain.lacksReceipts) throw noSuchMethod("eth_getBlockReceipts");
  return blockOf(chain, key)?.receipts ?? null;
}

function getReceipt(chain, hash) {
  if (!chain.bodies) throw noSuchMethod("eth_getTransactionReceipt");
  return chain.receiptOf(hash) ?? null;
}

const METHODS = new Map([
  ["eth_chainId", (chain) => quantity(chain.chainId)],
  ["eth_blockNumber", (chain) => quantity(chain.head)],
  ["eth_getBlockByNumber", getHeader],
  ["eth_getBlockByHash", getHeader],
  ["eth_getBlockReceipts", getReceipts],
  ["eth_getTransactionReceipt", getReceipt],
  ["eth_getLogs", getLogs],
]);

/** The result shares objects with the chain: copy what you change. */
export function honestAnswer(chain, { method, params = [] }) {
  if (!METHODS.has(method)) throw noSuchMethod(method);
  return METHODS.get(method)(chain, ...params);
}
