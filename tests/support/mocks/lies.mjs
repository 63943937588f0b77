// Manners of nodes that answer 200 with something other than the truth.
import { honestAnswer, RpcError } from "./honest-answers.mjs";
import { quantity } from "./rlp.mjs";

export const blockOf = (log) => Number(log.blockNumber);

/** `change(logs, filter)` gives the reply to eth_getLogs. */
export const inSearches = (change) => ({
  respond: (call, honest) => (call.method === "eth_getLogs" ? change(honest(), call.params[0]) : honest()),
});

/** `change(receipts)` edits a copy of that block's receipts. */
export const inReceiptsOf = (number, change) => ({
  respond(call, honest) {
    if (call.method !== "eth_getBlockReceipts" || call.blocks?.[0] !== number) return honest();
    const receipts = structuredClone(honest());
    change(receipts);
    return receipts;
  },
});

export const inEveryReceipt = (change) => ({
  respond: (call, honest) =>
    call.method === "eth_getBlockReceipts" ? (honest()?.map(change) ?? null) : honest(),
});

/** `change(logs)` applies to searches and to each receipt alike. */
export function inAllLogs(change) {
  const receipts = inEveryReceipt((receipt) => ({ ...receipt, logs: change(receipt.logs) }));
  return {
    respond: (call, honest) => receipts.respond(call, () => inSearches(change).respond(call, honest)),
  };
}

export const withoutReceipts = ({ respond = (_, honest) => honest() } = {}) => ({
  respond(call, honest) {
    if (call.method === "eth_getBlockReceipts") throw new RpcError(-32601, "Method not found");
    return respond(call, honest);
  },
});

/** Keeps the headers of the blocks that `isLost` picks, and answers for their logs and receipts with []. */
export const losingLogs = (isLost) => ({
  respond(call, honest) {
    if (call.method === "eth_getLogs") return honest().filter((log) => !isLost(blockOf(log)));
    return call.blocks && isLost(call.blocks[0]) ? [] : honest();
  },
});

/** The chain as a node sees it whose newest block is `head`. */
export function cutAt(chain, head) {
  const known = (block) => (block?.number <= head ? block : undefined);
  return {
    ...{ chainId: chain.chainId, head },
    finalized: Math.min(head, chain.finalized),
    safe: Math.min(head, chain.safe),
    at: (number) => known(chain.at(number)),
    withHash: (hash) => known(chain.withHash(hash)),
    logsBetween: (from, to) => chain.logsBetween(from, to),
  };
}

/** The range that a node searches, with no error, when asked beyond its head. Undefined gives []. */
export const BEYOND_HEAD = {
  "stops at its head": (from, head) => (from <= head ? [from, head] : undefined),
  "clamps both ends": (from, head) => [Math.min(from, head), head],
  "gives [] for the whole range": () => undefined,
};

export const lagging = (chain, head, beyond = BEYOND_HEAD["stops at its head"]) => ({
  respond(call, honest) {
    const [filter] = call.params ?? [];
    if (call.method !== "eth_getLogs" || filter.blockHash || call.blocks[1] <= head) {
      return honest(cutAt(chain, head));
    }
    const [fromBlock, toBlock] = beyond(call.blocks[0], head)?.map(quantity) ?? [];
    return toBlock ? honestAnswer(chain, { ...call, params: [{ ...filter, fromBlock, toBlock }] }) : [];
  },
});

/** Gives the true head number, as a second node behind the same URL would. */
export const claimingHead = (manners) => ({
  respond: (call, honest) => (call.method === "eth_blockNumber" ? honest() : manners.respond(call, honest)),
});

/** A load balancer that sends each HTTP request to `faulty` if `isFaulty(calls)`, else to an honest node. */
export function balanced(chain, faulty, isFaulty) {
  function envelope(call) {
    const head = { jsonrpc: "2.0", id: call.id };
    try {
      return { ...head, result: faulty.respond(call, (from = chain) => honestAnswer(from, call)) };
    } catch (error) {
      if (!(error instanceof RpcError)) throw error;
      return { ...head, error: { code: error.code, message: error.message } };
    }
  }
  return {
    deliver({ calls, reply }, send) {
      if (!isFaulty(calls)) return send();
      send(Array.isArray(reply) ? calls.map(envelope) : envelope(calls[0]));
    },
  };
}

export function everyOther() {
  let requests = 0;
  return () => requests++ % 2 === 1;
}

/** Nethermind's stream mode: a valid but shorter list, marked only by an extra member. */
export const truncatingStreams = (most) => ({
  deliver({ calls, reply }, send) {
    const cut = (envelope, index) =>
      calls[index].method === "eth_getLogs" && envelope.result?.length > most
        ? { ...envelope, result: envelope.result.slice(0, most), _streamStatus: "truncated" }
        : envelope;
    send(Array.isArray(reply) ? reply.map(cut) : cut(reply, 0));
  },
});

const flipped = (hex) => (hex === "0x" ? "0x01" : hex.slice(0, -1) + (hex.endsWith("0") ? "1" : "0"));

/** Numbers the logs anew, so that nothing but a proof shows the change. */
function relabel(receipts) {
  let index = 0;
  for (const { transactionHash, transactionIndex, logs } of receipts) {
    for (const log of logs) {
      Object.assign(log, { transactionHash, transactionIndex, logIndex: quantity(index++) });
    }
  }
}

function forgery(change) {
  return (receipts, isTarget = (receipt) => receipt.logs.length > 0) => {
    const target = receipts.find(isTarget);
    const other = receipts.find((receipt) => receipt !== target);
    change(target.logs, other?.logs);
    relabel(receipts);
  };
}

/** Each edits the first receipt that `isTarget` picks, by default one with logs. */
export const FORGERIES = {
  dropped: forgery((logs) => logs.pop()),
  altered: forgery(([log]) => (log.data = flipped(log.data))),
  moved: forgery((logs, others) => others.push(logs.pop())),
};
