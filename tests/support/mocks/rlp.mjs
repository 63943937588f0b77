// RLP and Keccak over Buffers. The encoder in ethers is too slow to build thousands of blocks.
import { keccak256 } from "ethers";

export const bytes = (hex) => Buffer.from(hex.slice(2), "hex");
export const toHex = (buffer) => "0x" + buffer.toString("hex");
export const keccak = (buffer) => bytes(keccak256(buffer));

/** A number as JSON-RPC spells it. */
export const quantity = (number) => "0x" + number.toString(16);

/** Big-endian with no leading zeros, so that 0 is empty. */
export function integer(value) {
  const digits = BigInt(value) === 0n ? "" : BigInt(value).toString(16);
  return Buffer.from(digits.length % 2 ? "0" + digits : digits, "hex");
}

function withLength(base, payload) {
  if (payload.length < 56) return Buffer.concat([Buffer.of(base + payload.length), payload]);
  const length = integer(payload.length);
  return Buffer.concat([Buffer.of(base + 55 + length.length), length, payload]);
}

/** Encodes a Buffer, or nested arrays of them. */
export function rlp(item) {
  if (Array.isArray(item)) return withLength(0xc0, Buffer.concat(item.map(rlp)));
  return item.length === 1 && item[0] < 0x80 ? item : withLength(0x80, item);
}
