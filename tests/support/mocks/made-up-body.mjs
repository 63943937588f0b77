// Transactions to go with made-up receipts. Their hashes and root are true; nobody signed them, unless a test asks.
import { computeAddress, SigningKey, toBeHex } from "ethers";
import { madeUpHash } from "../random.mjs";
import { bytes, integer, keccak, quantity, rlp, toHex } from "./rlp.mjs";
import { orderedTrieRoot } from "./trie.mjs";

const LAYOUTS = {
  "0x0": "nonce gasPrice gas to value input v r s".split(" "),
  "0x2": "chainId nonce maxPriorityFeePerGas maxFeePerGas gas to value input accessList v r s".split(" "),
};
const FEE_CAPS = { chainId: "0x1", maxPriorityFeePerGas: "0x0", maxFeePerGas: "0x9", accessList: [] };

const KEY = new SigningKey(toBeHex(1, 32));
export const SIGNER = computeAddress(KEY).toLowerCase();

function encodeFields(transaction, names) {
  const field = (name) => {
    if (name === "accessList") return [];
    return name === "to" || name === "input" ? bytes(transaction[name]) : integer(transaction[name]);
  };
  return Buffer.concat([integer(transaction.type), rlp(names.map(field))]);
}

export const encodeTransaction = (transaction) => encodeFields(transaction, LAYOUTS[transaction.type]);

function signed(transaction) {
  const { r, s, v, yParity } = KEY.sign(keccak(encodeFields(transaction, LAYOUTS[transaction.type].slice(0, -3))));
  return { ...transaction, v: quantity(transaction.type === "0x2" ? yParity : v), r: quantity(BigInt(r)), s: quantity(BigInt(s)) };
}

export function madeUpBody(receipts, salt) {
  const unhashed = receipts.map(({ type, from, to, transactionIndex, effectiveGasPrice }) => {
    const draw = madeUpHash("body", salt, transactionIndex);
    return {
      ...{ type, from, to, transactionIndex, gasPrice: effectiveGasPrice },
      ...(type === "0x2" ? { ...FEE_CAPS, v: "0x1" } : { v: "0x1b" }),
      ...{ nonce: transactionIndex, gas: "0x186a0", value: quantity(BigInt(draw)), input: draw.slice(0, 10) },
      ...{ r: quantity(BigInt(draw)), s: "0x1" },
    };
  }).map((transaction) => (transaction.from === SIGNER ? signed(transaction) : transaction));
  const encodings = unhashed.map(encodeTransaction);
  return {
    transactions: unhashed.map((fields, index) => ({ ...fields, hash: toHex(keccak(encodings[index])) })),
    root: orderedTrieRoot(encodings),
  };
}
