// Adds tracing and account state to a mock node, as its `respond`.
import { noSuchMethod } from "./honest-answers.mjs";
import { quantity } from "./rlp.mjs";

export const CALL_TRACER = ["debug_traceBlockByHash", "debug_traceBlockByNumber", "debug_traceTransaction"];
export const FLAT = ["trace_block"];

/** A root call that emits the receipt's logs through calls to their contracts, and passes on 1 wei. */
export function madeUpTree(transaction, receipt) {
  const { from, to, value, input, gas } = transaction;
  const call = (callee, more) => ({ type: "CALL", from: to, to: callee, value: "0x0", gas: "0x9", gasUsed: "0x5", input: "0x", ...more });
  const emitting = receipt.logs.map(({ address, topics, data }) => call(address, { logs: [{ address, topics, data, position: "0x0" }] }));
  return { type: "CALL", from, to, value, input, gas, gasUsed: receipt.gasUsed, calls: [...emitting, call(from, { value: "0x1" })] };
}

/** A callTracer frame and those under it, each with its `path` and `reverted`. */
export function framesOf(root) {
  const frames = [];
  for (const open = [{ ...root, path: [], reverted: !!root.error }]; open.length > 0; ) {
    const frame = open.pop();
    frames.push(frame);
    const children = (frame.calls ?? []).map((child, index) => ({ ...child, path: [...frame.path, index], reverted: frame.reverted || !!child.error }));
    open.push(...children.reverse());
  }
  return frames;
}

function flatEntries(block, { txHash, result }, transactionPosition) {
  return framesOf(result).map(({ type, from, to, value, gas, input, gasUsed, output = "0x", error, path, calls = [] }) => ({
    type: "call",
    action: { callType: type.toLowerCase(), from, to, value, gas, input },
    ...(error ? { error } : { result: { gasUsed, output } }),
    ...{ traceAddress: path, subtraces: calls.length, transactionHash: txHash, transactionPosition },
    ...{ blockHash: block.header.hash, blockNumber: block.number },
  }));
}

/**
 * `methods` are those that it serves besides a plain node's. `treeOf(transaction, receipt)` gives a root call, and
 * `alter(call, result)` may change a result of those methods, or throw an RpcError.
 */
export function tracing(chain, { methods = CALL_TRACER, treeOf = madeUpTree, alter = (_, result) => result } = {}) {
  const treesOf = (block) => (block.transactions ?? []).map((one, index) => ({ txHash: one.hash, result: treeOf(one, block.receipts[index]) }));
  const flatOf = (block) => treesOf(block).flatMap((tree, index) => flatEntries(block, tree, index));
  const busyBlocks = (from, to) => [...new Set(chain.logsBetween(from, to).map((log) => Number(log.blockNumber)))].map((number) => chain.at(number));
  let everyEntry;
  const entriesUpTo = (last) => (everyEntry ??= busyBlocks(0, chain.head).flatMap(flatOf)).filter((entry) => entry.blockNumber <= Number(last));
  const answers = {
    debug_traceBlockByHash: (hash) => treesOf(chain.withHash(hash)),
    debug_traceBlockByNumber: (number) => treesOf(chain.at(Number(number))),
    debug_traceTransaction: (hash) => treesOf(chain.withHash(chain.receiptOf(hash).blockHash)).find(({ txHash }) => txHash === hash).result,
    trace_block: (number) => flatOf(chain.at(Number(number))),
    trace_filter: ({ fromBlock, toBlock, fromAddress = [], toAddress = [] }) =>
      entriesUpTo(toBlock).filter(({ blockNumber, action }) => blockNumber >= Number(fromBlock) && (fromAddress.includes(action.from) || toAddress.includes(action.to))),
    eth_getTransactionCount: (account, block) =>
      quantity(entriesUpTo(block).filter(({ traceAddress, action }) => traceAddress.length === 0 && action.from === account).length),
  };
  return {
    respond(call, honest) {
      if (!(call.method in answers)) return honest();
      if (!methods.includes(call.method)) throw noSuchMethod(call.method);
      return alter(call, answers[call.method](...call.params));
    },
  };
}
