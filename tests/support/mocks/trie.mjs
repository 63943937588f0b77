// The root of a Merkle-Patricia trie that is keyed by position, as the receipts of a block are.
import { integer, keccak, rlp, toHex } from "./rlp.mjs";

const EMPTY = Buffer.alloc(0);
const NIBBLES = [..."0123456789abcdef"];

function packedPath(nibbles, { leaf }) {
  const odd = nibbles.length % 2;
  return Buffer.from(`${(leaf ? 2 : 0) + odd}${odd ? "" : "0"}${nibbles}`, "hex");
}

function reference(node) {
  const encoded = rlp(node);
  return encoded.length < 32 ? node : keccak(encoded);
}

// No key is a prefix of another, so a branch never holds a value.
function nodeOf(entries, depth) {
  if (entries.length === 0) return EMPTY;
  const [{ key, value }] = entries;
  if (entries.length === 1) return [packedPath(key.slice(depth), { leaf: true }), value];
  let fork = depth;
  while (entries.every((entry) => entry.key[fork] === key[fork])) fork++;
  if (fork > depth) {
    return [packedPath(key.slice(depth, fork), { leaf: false }), reference(nodeOf(entries, fork))];
  }
  const under = (nibble) => entries.filter((entry) => entry.key[depth] === nibble);
  return [...NIBBLES.map((nibble) => reference(nodeOf(under(nibble), depth + 1))), EMPTY];
}

export function orderedTrieRoot(values) {
  const entries = values.map((value, index) => ({ key: rlp(integer(index)).toString("hex"), value }));
  return toHex(keccak(rlp(nodeOf(entries, 0))));
}
