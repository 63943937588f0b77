// Chains whose blocks were edited after they were made, and nodes that edit their replies.
import { Chain } from "./chain.mjs";
import { headerHash } from "./commitments.mjs";
import { eventLog, HOLDERS, TOKENS, TRANSFER } from "./logs.mjs";

export const UNNAMED = 987654;

/** Three transactions of two logs each. Every other log is of the first token. */
export const sixLogs = (number) =>
  [0, 1, 2, 3, 4, 5].map((i) => eventLog(TOKENS[i % 2], TRANSFER, [HOLDERS[0], HOLDERS[1], 10 * number + i]));

/**
 * A chain of `head` blocks, on which `edit(block, blocks)` has changed each block from 1 on. The headers are then
 * linked and hashed again; without `hashes`, not as Ethereum's are.
 */
export function editedChain({ edit = () => {}, hashes = true, head = 80, logs = sixLogs, ...options }) {
  const settings = { chainId: UNNAMED, head, logs, bodies: true, ...options };
  const original = new Chain(settings);
  const blocks = Array.from({ length: head + 1 }, (_, number) => structuredClone(original.at(number)));
  for (const block of blocks.slice(1)) edit(block, blocks);
  for (const { number, header } of blocks) {
    header.parentHash = blocks[number - 1]?.header.hash ?? header.parentHash;
    header.hash = headerHash(hashes ? header : { ...header, extraData: "0x01" });
  }
  for (const block of blocks) {
    block.header.transactions = block.transactions.map(({ hash }) => hash);
    for (const item of [...block.transactions, ...block.receipts, ...block.logs])
      item.blockHash = blocks[Number(item.blockNumber)].header.hash;
  }
  const chain = new Chain({ ...settings, given: blocks });
  const receipts = blocks.flatMap((block) => block.receipts);
  chain.receiptOf = (hash) => receipts.find(({ transactionHash }) => transactionHash === hash);
  return chain;
}

/** An `edit` for one block only. */
export const inBlock = (number, edit) => (block, blocks) => block.number === number && edit(block, blocks);

/** `change(result, call)` gives the answers to one method. */
export const inResultsOf = (method, change) => ({
  respond: (call, honest) =>
    call.method === method && honest() ? change(structuredClone(honest()), call) : honest(),
});
