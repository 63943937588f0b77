// What a block header commits to: its own hash, the bloom of its logs and the root of its receipts.
import { bytes, integer, keccak, rlp, toHex } from "./rlp.mjs";
import { orderedTrieRoot } from "./trie.mjs";

const HEADER_FIELDS = `parentHash sha3Uncles miner stateRoot transactionsRoot receiptsRoot logsBloom
  difficulty number gasLimit gasUsed timestamp extraData mixHash nonce baseFeePerGas withdrawalsRoot
  blobGasUsed excessBlobGas parentBeaconBlockRoot requestsHash`.split(/\s+/);
const INTEGER_FIELDS = /difficulty|number|gas|timestamp/i;

export function headerHash(header) {
  const encode = (name) => (INTEGER_FIELDS.test(name) ? integer(header[name]) : bytes(header[name]));
  return toHex(keccak(rlp(HEADER_FIELDS.filter((name) => header[name] != null).map(encode))));
}

const hashes = new Map();
function hashOf(word) {
  if (!hashes.has(word)) hashes.set(word, keccak(bytes(word)));
  return hashes.get(word);
}

export function bloomOf(logs) {
  const bloom = Buffer.alloc(256);
  for (const word of logs.flatMap((log) => [log.address, ...log.topics])) {
    for (const offset of [0, 2, 4]) {
      const bit = hashOf(word).readUInt16BE(offset) & 2047;
      bloom[255 - (bit >> 3)] |= 1 << (bit & 7);
    }
  }
  return toHex(bloom);
}

function encodeReceipt({ type = 0, root, status, cumulativeGasUsed, logsBloom, logs }) {
  const outcome = status == null ? bytes(root) : integer(status);
  const entries = logs.map((log) => [bytes(log.address), log.topics.map(bytes), bytes(log.data)]);
  const body = rlp([outcome, integer(cumulativeGasUsed), bytes(logsBloom), entries]);
  return Buffer.concat([integer(type), body]);
}

/** For Ethereum's own receipt types. */
export const receiptsRoot = (receipts) => orderedTrieRoot(receipts.map(encodeReceipt));
