// Transactions to go with made-up receipts. Their hashes, root and signatures are true.
import { computeAddress, SigningKey, toBeHex } from "ethers";
import { madeUpHash } from "../random.mjs";
import { bytes, integer, keccak, quantity, rlp, toHex } from "./rlp.mjs";
import { orderedTrieRoot } from "./trie.mjs";

const LAYOUTS = {
  "0x0": "nonce gasPrice gas to value input v r s".split(" "),
  "0x2": "chainId nonce maxPriorityFeePerGas maxFeePerGas gas to value input accessList v r s".split(" "),
};
const FEE_CAPS = { chainId: "0x1", maxPriorityFeePerGas: "0x0", maxFeePerGas: "0x9", accessList: [] };

const CURVE_ORDER = 0xfffffffffffffffffffffffffffffffebaaedce6af48a03bbfd25e8cd0364141n;
// With 1 as every signature's secret number, signing takes one multiplication and no arithmetic on the curve.
const GENERATOR_X = BigInt(new SigningKey(toBeHex(1, 32)).compressedPublicKey.replace("0x02", "0x"));
const SENDERS = 16;
const keys = new Map();
const senders = [];

export function senderAt(index) {
  const key = BigInt(madeUpHash("key", index % SENDERS));
  const sender = (senders[index % SENDERS] ??= computeAddress(toBeHex(key, 32)).toLowerCase());
  keys.set(sender, key);
  return sender;
}

function encodeFields(transaction, names) {
  const field = (name) => {
    if (name === "accessList") return [];
    return name === "to" || name === "input" ? bytes(transaction[name]) : integer(transaction[name]);
  };
  return Buffer.concat([integer(transaction.type), rlp(names.map(field))]);
}

export const encodeTransaction = (transaction) => encodeFields(transaction, LAYOUTS[transaction.type]);

function signed(transaction) {
  const digest = BigInt(toHex(keccak(encodeFields(transaction, LAYOUTS[transaction.type].slice(0, -3)))));
  const s = (digest + GENERATOR_X * keys.get(transaction.from)) % CURVE_ORDER;
  return { ...transaction, v: transaction.type === "0x2" ? "0x0" : "0x1b", r: quantity(GENERATOR_X), s: quantity(s) };
}

export function madeUpBody(receipts, salt) {
  const unhashed = receipts.map(({ type, from, to, transactionIndex, effectiveGasPrice }) => {
    const draw = madeUpHash("body", salt, transactionIndex);
    return signed({
      ...{ type, from, to, transactionIndex, gasPrice: effectiveGasPrice },
      ...(type === "0x2" && FEE_CAPS),
      ...{ nonce: transactionIndex, gas: "0x186a0", value: quantity(BigInt(draw)), input: draw.slice(0, 10) },
    });
  });
  const encodings = unhashed.map(encodeTransaction);
  return {
    transactions: unhashed.map((fields, index) => ({ ...fields, hash: toHex(keccak(encodings[index])) })),
    root: orderedTrieRoot(encodings),
  };
}
