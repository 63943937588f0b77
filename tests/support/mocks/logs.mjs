// Logs to fill a made-up chain with, encoded by ethers.
import { EventFragment, Interface } from "ethers";
import { madeUpAddress, seededRandom } from "../random.mjs";

export const TRANSFER = "Transfer(address indexed from, address indexed to, uint256 value)";
export const APPROVAL = "Approval(address indexed owner, address indexed spender, uint256 value)";
export const TOKENS = [0, 1, 2].map((index) => madeUpAddress("token", index));
export const HOLDERS = [0, 1, 2, 3, 4].map((index) => madeUpAddress("holder", index));

const parsed = new Map();

/** The ethers fragment of a declaration that is written without the `event` keyword. */
export function fragmentOf(declaration) {
  if (!parsed.has(declaration)) parsed.set(declaration, EventFragment.from("event " + declaration));
  return parsed.get(declaration);
}

export const topicOf = (declaration) => fragmentOf(declaration).topicHash;
export const signatureOf = (declaration) => fragmentOf(declaration).format("sighash");
export const word = (value) => "0x" + BigInt(value).toString(16).padStart(64, "0");

export function eventLog(address, declaration, values) {
  return { address, ...new Interface([]).encodeEventLog(fragmentOf(declaration), values) };
}

/** For Chain's `logs`: mostly transfers, up to `most` logs a block, and some blocks empty. */
export function tokenTraffic({ seed = 1, most = 6 } = {}) {
  const topics = [TRANSFER, TRANSFER, APPROVAL].map(topicOf);
  return (number, fork) => {
    const random = seededRandom(seed, number, fork);
    return Array.from({ length: number === 0 ? 0 : random.below(most + 1) }, () => ({
      address: random.pick(TOKENS),
      topics: [random.pick(topics), word(random.pick(HOLDERS)), word(random.pick(HOLDERS))],
      data: word(random.below(1e12)),
    }));
  };
}
